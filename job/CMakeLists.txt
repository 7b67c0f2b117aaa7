find_package(nlohmann_json REQUIRED)
hubwire_layer(job PUBLIC hubwire_algorithms hubwire_partition
              PRIVATE absl::flat_hash_map absl::strings $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
target_include_directories(hubwire_job SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
