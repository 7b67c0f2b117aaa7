#pragma once

#include <absl/functional/function_ref.h>

#include <cstdint>
#include <string_view>

#include "platform/thread_pool.hpp"

namespace hubwire {

enum class GraphKind {
  /// Graph500: 16 edges for each of 2^scale scrambled ids, with power-law degrees. Some edges
  /// are duplicates, some are self-loops, and many ids never occur.
  kronecker,
  /// 16 edges for each of 2^scale ids, with uniformly sampled endpoints.
  uniform,
  /// A square lattice of about 2^scale vertices (2048 x 2048 at scale 22), numbered by rows, less a
  /// random quarter of its edges. Like a road map it has no hubs and a large diameter.
  grid,
  /// 2^scale points in a hyperbolic disk, with mean degree 20 and power-law exponent 2.3. Like a
  /// social network it has hubs and high clustering.
  hyperbolic,
  /// 2^scale points in a rectangle, adjacent within the distance that gives mean degree 13.
  geometric,
};

enum class GeneratedIds {
  /// As the model numbers them. In grid, hyperbolic and geometric graphs this order has locality.
  native,
  /// A seeded permutation of the native ids.
  shuffled,
  /// Distinct unsigned 64-bit hashes of the native ids.
  hashed,
};

struct GenerateOptions {
  GraphKind kind;
  int scale;
  std::uint64_t seed = 1;
  /// Adds a column of weights from 1 to 255 to the same edges.
  bool weighted = false;
  GeneratedIds ids = GeneratedIds::native;
};

/// Streams a bare edge list, one direction of each edge, as whole lines to `write` on the calling
/// thread. The text depends on `options` alone. Throws InputError for a scale outside 1 to 40.
void generate_graph(const GenerateOptions& options, ThreadPool& pool,
                    absl::FunctionRef<void(std::string_view)> write);

}  // namespace hubwire
