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
function(truenear_install layout lib_dir include_dir)
  cmake_parse_arguments(PARSE_ARGV 3 arg "" "" "RULE;LIBRARY")
  install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/truenear DESTINATION ${include_dir} ${arg_RULE})
  install(TARGETS truenear truenear_runtime_load_headers truenear_plugin_headers EXPORT ${layout}
    LIBRARY DESTINATION ${lib_dir} ${arg_RULE} ${arg_LIBRARY}
    INCLUDES DESTINATION ${include_dir})
  if(TRUENEAR_SHIPPED_PLUGINS)
    install(TARGETS ${TRUENEAR_SHIPPED_PLUGINS} LIBRARY DESTINATION ${lib_dir} ${arg_RULE})
  endif()
  get_property(modules GLOBAL PROPERTY TRUENEAR_PLUGIN_MODULES)
  if(modules)
    install(FILES ${modules} DESTINATION ${lib_dir} ${arg_RULE})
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
endfunction()

truenear_install(truenear_prefix ${CMAKE_INSTALL_LIBDIR} ${CMAKE_INSTALL_INCLUDEDIR})
