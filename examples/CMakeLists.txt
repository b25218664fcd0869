# Each example checks its own answer, so running it is its test.
foreach(source c/search.c c/identify.c cpp/search.cpp cpp/filters.cpp cpp/files.cpp
               cpp/identify.cpp)
  string(REGEX REPLACE "^(.*)/(.*)\\..*$" "example_\\1_\\2" name ${source})
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE truenear::truenear)
  truenear_warnings(${name})
  add_test(NAME ${name} COMMAND ${name})
endforeach()

# The conformance suite is its test.
add_subdirectory(plugin)
truenear_warnings(truenear_example_plugin)
