# What the platform layer promises, checked in the same way on every system that can be run.
add_executable(file_peer file_peer.cpp)
target_link_libraries(file_peer PRIVATE truenear_internal)
add_executable(loading_peer loading_peer.cpp)
target_link_libraries(loading_peer PRIVATE truenear::runtime_load)
foreach(peer file_peer loading_peer)
  target_compile_options(${peer} PRIVATE -O0)
  truenear_warnings(${peer})
endforeach()

truenear_test(platform_test truenear_internal files_test.cpp processes_test.cpp programs_test.cpp)
add_dependencies(platform_test file_peer loading_peer truenear truenear_example_plugin)
target_compile_definitions(platform_test PRIVATE
  FILE_PEER="$<TARGET_FILE:file_peer>" LOADING_PEER="$<TARGET_FILE:loading_peer>"
  LIBRARY_FILE="$<TARGET_FILE:truenear>" PLUGIN_FILE="$<TARGET_FILE:truenear_example_plugin>")
