hubwire_layer(partition PUBLIC hubwire_graph PRIVATE absl::flat_hash_map)
