cmake_minimum_required(VERSION 3.25)
project(widest_path LANGUAGES CXX)

if(NOT TARGET hubwire::hubwire)
  find_package(hubwire 0.1 REQUIRED)
endif()

add_executable(widest_path widest_path.cpp)
target_link_libraries(widest_path PRIVATE hubwire::hubwire)

add_executable(neighbor_degree neighbor_degree.cpp)
target_link_libraries(neighbor_degree PRIVATE hubwire::hubwire)
