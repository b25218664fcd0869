# truenear as outside programs meet it. A few small programs are built once; the scripts copy them
# into temporary folders and run them there.
if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux" OR CMAKE_CROSSCOMPILING)
  message(STATUS "Skipping the consumer tests, which inspect ELF files and glibc's loader")
  return()
endif()
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter)

# As users build: without the project's hidden visibility.
set(CMAKE_CXX_VISIBILITY_PRESET default)
set(CMAKE_VISIBILITY_INLINES_HIDDEN OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_compile_options(-O0)

add_custom_target(consumers)
add_dependencies(consumers truenear truenear_static ${TRUENEAR_SHIPPED_PLUGINS})

function(truenear_consumer target)
  target_link_libraries(${target} PRIVATE ${ARGN})
  truenear_warnings(${target})
  add_dependencies(consumers ${target})
endfunction()

add_library(consumer_commands OBJECT programs/commands.cpp)
truenear_consumer(consumer_commands truenear::runtime_load)
set(runtime_load consumer_commands truenear::runtime_load Threads::Threads)

add_executable(consumer programs/main.cpp programs/trace.c)
truenear_consumer(consumer ${runtime_load})
target_link_options(consumer PRIVATE LINKER:--wrap=dlopen,--wrap=dlsym)
# Its modules would use its copy of the front end if they could.
set_target_properties(consumer PROPERTIES ENABLE_EXPORTS ON)

add_library(consumer_module MODULE)
truenear_consumer(consumer_module ${runtime_load})

add_library(consumer_linked_module MODULE programs/commands.cpp)
truenear_consumer(consumer_linked_module truenear::truenear Threads::Threads)

add_executable(consumer_future programs/future.cpp)
truenear_consumer(consumer_future truenear::runtime_load)

function(truenear_fake_library name)
  add_library(fake_${name} MODULE programs/fake_library.c)
  truenear_consumer(fake_${name} truenear::plugin ${CMAKE_DL_LIBS})
  target_compile_definitions(fake_${name} PRIVATE _GNU_SOURCE ${ARGN})
endfunction()
truenear_fake_library(current FAKE_MAJOR=TN_ABI_MAJOR FAKE_MINOR=TN_ABI_MINOR)
truenear_fake_library(next_minor FAKE_MAJOR=TN_ABI_MAJOR FAKE_MINOR=TN_ABI_MINOR+1)
truenear_fake_library(next_major FAKE_MAJOR=TN_ABI_MAJOR+1 FAKE_MINOR=TN_ABI_MINOR)
truenear_fake_library(last_major FAKE_MAJOR=TN_ABI_MAJOR-1 FAKE_MINOR=99)
truenear_fake_library(unversioned)

# Compiling them is the test.
add_library(abi_pins OBJECT abi/functions.c abi/identity_types.c abi/plugin_types.c abi/types.c)
truenear_consumer(abi_pins truenear::plugin)

list(TRANSFORM TRUENEAR_SHIPPED_PLUGINS REPLACE "(.+)" "$<TARGET_FILE:\\1>" OUTPUT_VARIABLE plugins)
list(JOIN plugins "\", \"" plugins)
file(GENERATE OUTPUT build.json CONTENT "{
  \"root\": \"${PROJECT_BINARY_DIR}\",
  \"version\": \"${PROJECT_VERSION}\",
  \"library\": \"$<TARGET_SONAME_FILE:truenear>\",
  \"plugins\": [\"${plugins}\"],
  \"binding\": \"$<$<TARGET_EXISTS:_core>:$<TARGET_FILE:$<IF:$<TARGET_EXISTS:_core>,_core,truenear>>>\",
  \"example_plugin\": \"$<TARGET_FILE:truenear_example_plugin>\",
  \"lib_dir\": \"${CMAKE_INSTALL_LIBDIR}\",
  \"cmake\": \"${CMAKE_COMMAND}\",
  \"generator\": \"${CMAKE_GENERATOR}\",
  \"make_program\": \"${CMAKE_MAKE_PROGRAM}\",
  \"cc\": \"${CMAKE_C_COMPILER}\",
  \"cxx\": \"${CMAKE_CXX_COMPILER}\",
  \"sanitize\": \"${TRUENEAR_SANITIZE}\"
}
")

foreach(topic search_order opening modules binaries install)
  add_test(NAME consumer_${topic}
    COMMAND Python::Interpreter -B -m unittest --verbose test_${topic}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(consumer_${topic} PROPERTIES
    ENVIRONMENT CONSUMER_BUILD=${CMAKE_CURRENT_BINARY_DIR} TIMEOUT 900)
endforeach()
