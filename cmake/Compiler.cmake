set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

# The score is defined operation by operation, so the compiler may neither fuse nor reorder them,
# whatever flags the user adds.
add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:-fno-fast-math;-ffp-contract=off>")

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
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wpedantic -Wshadow -Wconversion
                                           -Wno-missing-field-initializers)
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
