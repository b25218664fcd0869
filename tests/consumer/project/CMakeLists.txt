# An outside project, which test_install.py builds against an installed truenear.
cmake_minimum_required(VERSION 3.21)
project(consumer LANGUAGES CXX)

find_package(truenear 0.1 REQUIRED)

foreach(mode truenear static runtime_load)
  add_executable(with_${mode} ../programs/main.cpp ../programs/commands.cpp)
  target_link_libraries(with_${mode} PRIVATE truenear::${mode} ${CMAKE_DL_LIBS})
endforeach()
