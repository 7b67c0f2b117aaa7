find_package(benchmark REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS micro/*.cpp)
get_property(layers GLOBAL PROPERTY HUBWIRE_LAYERS)
add_executable(micro_benchmarks ${sources})
target_link_libraries(micro_benchmarks PRIVATE ${layers} benchmark::benchmark_main)
set_target_properties(micro_benchmarks PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
