# Makes libtruenear-NAME.tnm beside the plug-in NAME, through the library's own tn_module_compile.
# `target` is such as "cuda" or "hip"; the cache variable TRUENEAR_<NAME>_TARGETS narrows it.
function(truenear_plugin_module name target)
  string(TOUPPER TRUENEAR_${name}_TARGETS variable)
  if(NOT target STREQUAL "opencl")
    set(${variable} "" CACHE STRING
      "Architectures to compile ${name}'s kernels for, or source; empty for the common ones")
  endif()
  # A plug-in with no module file uses the source that it holds.
  if(CMAKE_CROSSCOMPILING OR TRUENEAR_SANITIZE)
    return()
  endif()

  set(compiler auto)
  string(REPLACE ";" "," architectures "${${variable}}")
  if(architectures STREQUAL "source")
    set(compiler none)
  elseif(architectures)
    string(REGEX REPLACE ":.*" "" target ${target})
    string(APPEND target ":${architectures}")
  endif()

  # The forced fallback keeps the build from opening drivers and half-linked plug-ins. Depending on
  # the module code alone spares compiling the kernels again at each change to the library.
  set(file ${PROJECT_BINARY_DIR}/src/libtruenear-${name}.tnm)
  add_custom_command(OUTPUT ${file}
    COMMAND ${CMAKE_COMMAND} -E env TRUENEAR_FORCE_FALLBACK=1
            $<TARGET_FILE:truenear_make_module> ${target} ${compiler} ${file}
    DEPENDS truenear_module_code
    COMMENT "Making the module for ${target}"
    VERBATIM)
  add_custom_target(truenear_${name}_module DEPENDS ${file})
  add_dependencies(truenear_${name}_module truenear_make_module)
  add_dependencies(truenear-${name} truenear_${name}_module)
  set_property(GLOBAL APPEND PROPERTY TRUENEAR_PLUGIN_MODULES ${file})
endfunction()
