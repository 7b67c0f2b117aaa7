cmake_minimum_required(VERSION 3.25)
project(hubwire VERSION 0.1.0 LANGUAGES CXX)

option(HUBWIRE_BUILD_TESTS "Build the C++ tests" OFF)
option(HUBWIRE_BUILD_BENCHMARKS "Build the micro-benchmarks" OFF)
option(HUBWIRE_BUILD_FUZZERS "Build the libFuzzer programs (Clang only)" OFF)
option(HUBWIRE_BUILD_PYTHON "Build the Python package" OFF)
set(HUBWIRE_SANITIZE "" CACHE STRING "Sanitizers, as -fsanitize takes them")

include(cmake/Allocator.cmake)
include(cmake/Arrow.cmake)
include(cmake/Compiler.cmake)
include(cmake/Layer.cmake)

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(absl REQUIRED)
find_package(fmt REQUIRED)

add_subdirectory(platform)
add_subdirectory(transport)
add_subdirectory(io)
add_subdirectory(graph)
add_subdirectory(partition)
add_subdirectory(core)
add_subdirectory(algorithms)
add_subdirectory(job)
add_subdirectory(cli)
add_subdirectory(arrow_module)

include(cmake/Install.cmake)

if(HUBWIRE_BUILD_PYTHON)
  add_subdirectory(python)
endif()

if(HUBWIRE_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(examples/cpp)
endif()

if(HUBWIRE_BUILD_FUZZERS)
  add_subdirectory(tests/fuzz)
endif()

if(HUBWIRE_BUILD_BENCHMARKS)
  add_subdirectory(bench)
endif()
