include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

# Before 1.0 a minor release may change the C++ front end.
write_basic_package_version_file(${PROJECT_BINARY_DIR}/package/truenear-config-version.cmake
  COMPATIBILITY SameMinorVersion)

# Finds its folders from where it lies itself, so that the installed tree can be moved.
function(truenear_configure_pkg_config output lib_dir include_dir flags libraries)
  cmake_path(ABSOLUTE_PATH lib_dir BASE_DIRECTORY "${CMAKE_INSTALL_PREFIX}/")
  cmake_path(ABSOLUTE_PATH include_dir BASE_DIRECTORY "${CMAKE_INSTALL_PREFIX}/")
  cmake_path(RELATIVE_PATH include_dir BASE_DIRECTORY ${lib_dir})
  cmake_path(GET output STEM name)
  configure_file(${CMAKE_CURRENT_FUNCTION_LIST_DIR}/truenear.pc.in ${output} @ONLY)
endfunction()

# Installs the headers, the library, its plug-ins with their modules, and both kinds of package file.
#   RULE     options of every install() rule, such as COMPONENT
#   LIBRARY  further options of the library's rule
#   TARGETS  further libraries
#   DLL_DIR  where DLLs go, if not into lib_dir
function(truenear_install layout lib_dir include_dir)
  cmake_parse_arguments(PARSE_ARGV 3 arg "" DLL_DIR "RULE;LIBRARY;TARGETS")
  # The plug-ins lie beside the library, which Windows looks for among the programs.
  set(run_dir ${lib_dir})
  if(WIN32 AND arg_DLL_DIR)
    set(run_dir ${arg_DLL_DIR})
  endif()
  install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/truenear DESTINATION ${include_dir} ${arg_RULE})
  install(TARGETS truenear truenear_runtime_load_headers truenear_plugin_headers ${arg_TARGETS}
    EXPORT ${layout}
    LIBRARY DESTINATION ${lib_dir} ${arg_RULE} ${arg_LIBRARY}
    ARCHIVE DESTINATION ${lib_dir} ${arg_RULE}
    RUNTIME DESTINATION ${run_dir} ${arg_RULE}
    INCLUDES DESTINATION ${include_dir})
  if(TRUENEAR_SHIPPED_PLUGINS)
    install(TARGETS ${TRUENEAR_SHIPPED_PLUGINS} LIBRARY DESTINATION ${run_dir} ${arg_RULE})
  endif()
  get_property(modules GLOBAL PROPERTY TRUENEAR_PLUGIN_MODULES)
  if(modules)
    install(FILES ${modules} DESTINATION ${run_dir} ${arg_RULE})
  endif()

  set(package ${PROJECT_BINARY_DIR}/package)
  install(EXPORT ${layout} NAMESPACE truenear:: FILE truenear-targets.cmake
    DESTINATION ${lib_dir}/cmake/truenear ${arg_RULE})
  install(FILES ${PROJECT_SOURCE_DIR}/cmake/truenear-config.cmake
    ${package}/truenear-config-version.cmake DESTINATION ${lib_dir}/cmake/truenear ${arg_RULE})

  set(linked ${package}/${layout}/truenear.pc)
  set(runtime_load ${package}/${layout}/truenear-runtime-load.pc)
  list(TRANSFORM CMAKE_DL_LIBS PREPEND -l OUTPUT_VARIABLE dl_flags)
  truenear_configure_pkg_config(${linked} ${lib_dir} ${include_dir} "" [[-L${libdir} -ltruenear]])
  truenear_configure_pkg_config(${runtime_load} ${lib_dir} ${include_dir} -DTRUENEAR_RUNTIME_LOAD
    "${dl_flags}")
  install(FILES ${linked} ${runtime_load} DESTINATION ${lib_dir}/pkgconfig ${arg_RULE})
  if(truenear_static IN_LIST arg_TARGETS)
    # With the C++ runtime, which a C compiler does not add.
    set(runtime ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES})
    list(FILTER runtime INCLUDE REGEX "^(stdc\\+\\+|c\\+\\+|m)$")
    list(TRANSFORM runtime PREPEND -l)
    list(JOIN runtime " " runtime)
    set(static ${package}/${layout}/truenear-static.pc)
    truenear_configure_pkg_config(${static} ${lib_dir} ${include_dir} ""
      "-L\${libdir} -ltruenear-static ${runtime} ${dl_flags} -pthread")
    install(FILES ${static} DESTINATION ${lib_dir}/pkgconfig ${arg_RULE})
  endif()
endfunction()

truenear_install(truenear_prefix ${CMAKE_INSTALL_LIBDIR} ${CMAKE_INSTALL_INCLUDEDIR}
  TARGETS truenear_static DLL_DIR ${CMAKE_INSTALL_BINDIR})
