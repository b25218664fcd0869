cmake_minimum_required(VERSION 3.21)
project(truenear VERSION 0.1.0 DESCRIPTION "Exact similarity search" LANGUAGES C CXX)

option(TRUENEAR_BUILD_TESTS "Build the tests and examples" OFF)
option(TRUENEAR_FUZZ "Build the libFuzzer targets; needs Clang" OFF)
option(TRUENEAR_WERROR "Treat warnings as errors" OFF)
set(TRUENEAR_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

include(cmake/Compiler.cmake)
include(cmake/Modules.cmake)
find_package(Threads REQUIRED)

add_subdirectory(backends)
add_subdirectory(src)
include(cmake/Targets.cmake)
include(cmake/Install.cmake)

if(SKBUILD)
  add_subdirectory(python)
endif()

if(TRUENEAR_FUZZ)
  add_subdirectory(tests/fuzz)
endif()

if(TRUENEAR_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(tests/consumer)
  add_subdirectory(examples)
endif()
