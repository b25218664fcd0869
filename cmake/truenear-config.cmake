# find_package(truenear) defines:
#   truenear::truenear      the headers, linked to the library
#   truenear::static        the same with the static library, which a wheel does not have
#   truenear::runtime_load  the C++ front end, opening the library at first use
#   truenear::plugin        the headers alone, for a back-end plug-in
include(CMakeFindDependencyMacro)
find_dependency(Threads)
include("${CMAKE_CURRENT_LIST_DIR}/truenear-targets.cmake")
