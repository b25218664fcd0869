find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module
             ${SKBUILD_SABI_COMPONENT})
find_package(nanobind CONFIG REQUIRED)

# nanobind keeps to the stable ABI from Python 3.12 on.
if(SKBUILD_SABI_COMPONENT)
  set(stable_abi STABLE_ABI)
endif()
nanobind_add_module(_core NB_SUPPRESS_WARNINGS ${stable_abi}
  binding/annex.cpp
  binding/arrays.cpp
  binding/backends.cpp
  binding/call.cpp
  binding/device_module.cpp
  binding/errors.cpp
  binding/files.cpp
  binding/gallery.cpp
  binding/identity.cpp
  binding/keys.cpp
  binding/log.cpp
  binding/module.cpp
  binding/result.cpp
  binding/scores.cpp
  binding/search.cpp
  binding/survey.cpp
  binding/transaction.cpp
  binding/values.cpp
  binding/writes.cpp)
truenear_warnings(_core)
target_link_libraries(_core PRIVATE truenear)
target_include_directories(_core PRIVATE ${PROJECT_SOURCE_DIR}/src)

if(APPLE)
  set_target_properties(_core PROPERTIES INSTALL_RPATH "@loader_path/lib")
else()
  set_target_properties(_core PROPERTIES INSTALL_RPATH "$ORIGIN/lib")
  truenear_export_only(_core "PyInit_*")
endif()

# The wheel builds only _core, and installs only this component.
if(TRUENEAR_SHIPPED_PLUGINS)
  add_dependencies(_core ${TRUENEAR_SHIPPED_PLUGINS})
endif()
set(wheel_only COMPONENT python EXCLUDE_FROM_ALL)
install(TARGETS _core LIBRARY DESTINATION truenear ${wheel_only})

# Wheels hold no symbolic links. The library goes in once, under its SONAME, and a linker script
# takes the place of the link that -ltruenear looks for.
truenear_install(truenear_wheel truenear/lib truenear/include
  RULE ${wheel_only} LIBRARY NAMELINK_SKIP)
if(APPLE)
  # Its linker takes no such script, so a copy does.
  install(FILES $<TARGET_FILE:truenear> DESTINATION truenear/lib RENAME libtruenear.dylib
          ${wheel_only})
elseif(NOT WIN32)
  set(script ${CMAKE_CURRENT_BINARY_DIR}/libtruenear.ld)
  file(GENERATE OUTPUT ${script} CONTENT "INPUT($<TARGET_SONAME_FILE_NAME:truenear>)\n")
  install(FILES ${script} DESTINATION truenear/lib RENAME libtruenear.so ${wheel_only})
endif()
