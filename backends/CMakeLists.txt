truenear_inner_library(truenear_codes STATIC
  codes/encoder.cpp
  codes/frame.cpp
  codes/row_coder.cpp)

truenear_inner_library(truenear_builtin_backends OBJECT
  cpu/avx2/scan.cpp
  cpu/backend.cpp
  cpu/portable/scan.cpp
  cpu/scanner.cpp
  cpu/segment.cpp
  reference/backend.cpp)
