set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

if(NOT CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang")
  message(FATAL_ERROR "truenear needs GCC or Clang, whose vector types it is written in. With "
                      "Visual Studio, choose clang-cl: cmake -T ClangCL")
endif()

if(MSVC AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 19)
  message(FATAL_ERROR "truenear needs clang-cl 19 or later; older ones hide the AVX intrinsics")
endif()

# Sets a variable to options of GCC and Clang, in the form that this compiler's driver takes.
function(truenear_options variable)
  if(MSVC)
    list(TRANSFORM ARGN PREPEND /clang:)
  endif()
  set(${variable} ${ARGN} PARENT_SCOPE)
endfunction()

# The score is defined operation by operation, so the compiler may neither fuse nor reorder them,
# whatever flags the user adds.
truenear_options(exact_math -fno-fast-math -ffp-contract=off)
add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:${exact_math}>")
truenear_options(TRUENEAR_FUSED_MATH -ffp-contract=fast -fno-math-errno)
truenear_options(TRUENEAR_QUIET_MATH -fno-math-errno -fno-trapping-math)

if(WIN32)
  # Windows has no run paths: a program finds the library by lying beside it.
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/src)
endif()

if(MSVC)
  add_compile_options(/utf-8)
  add_compile_definitions(_CRT_SECURE_NO_WARNINGS)
elseif(MINGW AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # There, GCC spills AVX registers with aligned moves to a stack that it has not aligned.
  add_compile_options(-Wa,-muse-unaligned-vector-move)
endif()

if(TRUENEAR_FUZZ)
  set(TRUENEAR_SANITIZE address,undefined)
  add_compile_options(-O1 -gline-tables-only -fsanitize=fuzzer-no-link)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
endif()

if(TRUENEAR_SANITIZE)
  add_compile_options(-fsanitize=${TRUENEAR_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${TRUENEAR_SANITIZE})
  if(TRUENEAR_SANITIZE MATCHES "address|undefined")
    add_compile_definitions(TRUENEAR_CHECKS_ACCESSES)
  endif()
endif()

function(truenear_warnings target)
  truenear_options(warnings -Wall -Wextra -Wpedantic -Wshadow -Wconversion
                            -Wno-missing-field-initializers)
  target_compile_options(${target} PRIVATE ${warnings})
  if(TRUENEAR_WERROR)
    target_compile_options(${target} PRIVATE -Werror)
  endif()
endfunction()

# A static library of inner code, which sees the public and the inner headers.
function(truenear_inner_library target kind)
  add_library(${target} ${kind} ${ARGN})
  target_include_directories(${target} PUBLIC ${PROJECT_SOURCE_DIR}/include
                             ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/backends)
  truenear_warnings(${target})
endfunction()
