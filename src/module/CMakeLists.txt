# Kernel files are joined in the order of their names.
set(kernels ${PROJECT_SOURCE_DIR}/backends/gpu/kernels)
file(GLOB portable_kernels CONFIGURE_DEPENDS ${kernels}/*.cl)
file(GLOB cuda_kernels CONFIGURE_DEPENDS ${kernels}/*.cu)
set(kernel_files ${portable_kernels} ${cuda_kernels})
set(embedded ${CMAKE_CURRENT_BINARY_DIR}/kernel_sources.cpp)
add_custom_command(OUTPUT ${embedded}
  COMMAND ${CMAKE_COMMAND} "-DFILES=${kernel_files}" -DOUTPUT=${embedded}
          -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake
  DEPENDS embed.cmake ${kernel_files}
  COMMENT "Embedding the kernels' sources"
  VERBATIM)

# The library and each GPU plug-in get their own copy.
truenear_inner_library(truenear_module_code STATIC
  cache.cpp
  compile.cpp
  compiler_libraries.cpp
  compiler_programs.cpp
  generate.cpp
  image.cpp
  target.cpp
  toolkit.cpp
  workshop.cpp
  ${embedded})
target_link_libraries(truenear_module_code PUBLIC truenear_base)

add_executable(truenear_make_module EXCLUDE_FROM_ALL make_module.c)
target_link_libraries(truenear_make_module PRIVATE truenear)
truenear_warnings(truenear_make_module)
