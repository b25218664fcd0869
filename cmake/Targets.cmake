# What users of the library see: its SONAME, its exported symbols, and a target for each way to use
# it. The same names exist in the build tree and in an installed package.

set(abi_header ${PROJECT_SOURCE_DIR}/include/truenear/c/library.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${abi_header})
file(STRINGS ${abi_header} abi_major REGEX "^#define TN_ABI_MAJOR ")
string(REGEX MATCH "[0-9]+" abi_major "${abi_major}")
set_target_properties(truenear PROPERTIES SOVERSION ${abi_major})

if(WIN32)
  set_target_properties(truenear PROPERTIES PREFIX "")
  file(GLOB c_headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/truenear/c/*.h)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${c_headers})
  set(exports "EXPORTS\n")
  foreach(header IN LISTS c_headers)
    file(READ ${header} text)
    string(REGEX MATCHALL "\nTN_API [^(]*" functions "${text}")
    list(TRANSFORM functions REPLACE ".*[ \n*](tn_[a-z0-9_]+)$" "\\1\n")
    string(APPEND exports ${functions})
  endforeach()
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/exports/truenear.def CONTENT "${exports}")
  target_sources(truenear PRIVATE ${PROJECT_BINARY_DIR}/exports/truenear.def)
endif()

# Hidden visibility is not enough: the standard library marks its own templates as visible.
function(truenear_export_only target pattern)
  set(script ${PROJECT_BINARY_DIR}/exports/${target}.map)
  if(APPLE)
    file(CONFIGURE OUTPUT ${script} CONTENT "_${pattern}\n")
    target_link_options(${target} PRIVATE "LINKER:-exported_symbols_list,${script}")
  elseif(NOT WIN32)
    file(CONFIGURE OUTPUT ${script} CONTENT "{ global: ${pattern}; local: *; };\n")
    target_link_options(${target} PRIVATE "LINKER:--version-script=${script}")
  else()
    return()
  endif()
  set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS ${script})
endfunction()

truenear_export_only(truenear "tn_*")
get_property(TRUENEAR_SHIPPED_PLUGINS GLOBAL PROPERTY TRUENEAR_PLUGINS)
foreach(plugin IN LISTS TRUENEAR_SHIPPED_PLUGINS)
  truenear_export_only(${plugin} tn_plugin_entry)
endforeach()

function(truenear_header_target name)
  add_library(truenear_${name}_headers INTERFACE)
  add_library(truenear::${name} ALIAS truenear_${name}_headers)
  set_target_properties(truenear_${name}_headers PROPERTIES EXPORT_NAME ${name})
  target_include_directories(truenear_${name}_headers
    INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
endfunction()

truenear_header_target(plugin)

truenear_header_target(runtime_load)
target_compile_definitions(truenear_runtime_load_headers INTERFACE TRUENEAR_RUNTIME_LOAD)
target_compile_features(truenear_runtime_load_headers INTERFACE cxx_std_20)
target_link_libraries(truenear_runtime_load_headers INTERFACE ${CMAKE_DL_LIBS})
