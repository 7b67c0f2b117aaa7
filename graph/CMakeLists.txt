hubwire_layer(graph PUBLIC hubwire_io absl::flat_hash_map PRIVATE absl::flat_hash_set)
target_include_directories(hubwire_graph SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
