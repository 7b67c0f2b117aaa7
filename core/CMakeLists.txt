hubwire_layer(core PUBLIC hubwire_graph)
# Honours `omp simd`, which lets a loop reorder its sums. It needs no OpenMP runtime.
target_compile_options(hubwire_core PUBLIC -fopenmp-simd)
