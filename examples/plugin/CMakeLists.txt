cmake_minimum_required(VERSION 3.21)
project(truenear_example_plugin LANGUAGES C)

# The target is already there when this folder is built as a part of truenear.
if(NOT TARGET truenear::plugin)
  find_package(truenear REQUIRED)
endif()

add_library(truenear_example_plugin MODULE example.c)
target_link_libraries(truenear_example_plugin PRIVATE truenear::plugin $<$<NOT:$<PLATFORM_ID:Windows>>:m>)
target_compile_features(truenear_example_plugin PRIVATE c_std_99)
set_target_properties(truenear_example_plugin PROPERTIES
  PREFIX lib OUTPUT_NAME truenear-example C_VISIBILITY_PRESET hidden)
