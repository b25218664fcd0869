cmake_minimum_required(VERSION 3.21)
project(places LANGUAGES CXX)

find_package(truenear REQUIRED)

add_executable(places places.cpp)
target_link_libraries(places PRIVATE truenear::truenear)
