add_executable(fuzz_gallery
  gallery.cpp
  gallery_checksums.cpp
  gallery_mutator.cpp
  memory_file_system.cpp)
target_link_libraries(fuzz_gallery PRIVATE truenear_internal)

add_executable(fuzz_module module.cpp)
target_link_libraries(fuzz_module PRIVATE truenear_module_code)

foreach(target fuzz_gallery fuzz_module)
  target_link_options(${target} PRIVATE -fsanitize=fuzzer)
  truenear_warnings(${target})
endforeach()
