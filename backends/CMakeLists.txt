truenear_inner_library(truenear_codes STATIC
  codes/encoder.cpp
  codes/frame.cpp
  codes/row_coder.cpp)

truenear_inner_library(truenear_builtin_backends OBJECT
  cpu/avx2/multiply.cpp
  cpu/avx2/scan.cpp
  cpu/backend.cpp
  cpu/portable/multiply.cpp
  cpu/portable/scan.cpp
  cpu/scanner.cpp
  cpu/segment.cpp
  reference/backend.cpp)

# Builds libtruenear-NAME.so beside the library, where the registry looks for it.
function(truenear_plugin name)
  truenear_inner_library(truenear-${name} MODULE ${ARGN})
  set_target_properties(truenear-${name} PROPERTIES
    SUFFIX .so LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/src)
  set_property(GLOBAL APPEND PROPERTY TRUENEAR_PLUGINS truenear-${name})
endfunction()

truenear_inner_library(truenear_blas_code STATIC blas/backend.cpp blas/cblas.cpp)
target_link_libraries(truenear_blas_code PUBLIC truenear_base)
truenear_plugin(blas blas/entry.cpp)
target_link_libraries(truenear-blas PRIVATE truenear_blas_code)
