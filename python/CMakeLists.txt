find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(_core NB_SUPPRESS_WARNINGS
  binding/arrays.cpp
  binding/call.cpp
  binding/errors.cpp
  binding/gallery.cpp
  binding/keys.cpp
  binding/module.cpp
  binding/result.cpp
  binding/search.cpp
  binding/writes.cpp)
truenear_warnings(_core)
target_link_libraries(_core PRIVATE truenear)

if(APPLE)
  set_target_properties(_core PROPERTIES INSTALL_RPATH "@loader_path/lib")
else()
  set_target_properties(_core PROPERTIES INSTALL_RPATH "$ORIGIN/lib")
endif()

install(TARGETS _core LIBRARY DESTINATION truenear COMPONENT python)
# Wheels hold no symbolic links, so ship one file, under the name that the loader asks for.
install(PROGRAMS $<TARGET_FILE:truenear> DESTINATION truenear/lib
  RENAME $<TARGET_SONAME_FILE_NAME:truenear> COMPONENT python)
