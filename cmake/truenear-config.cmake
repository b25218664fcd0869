# find_package(truenear) defines:
#   truenear::truenear      the headers, linked to the library
#   truenear::runtime_load  the C++ front end, opening the library at first use
#   truenear::plugin        the headers alone, for a back-end plug-in
include("${CMAKE_CURRENT_LIST_DIR}/truenear-targets.cmake")
