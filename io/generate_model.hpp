#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "platform/counter_random.hpp"

namespace hubwire {

/// The output of SplitMix64 is fixed, unlike that of the standard distributions, and it is cheap
/// enough to seed once per edge or vertex, so any thread can generate any of them.
class GeneratorRng : public SplitMix64 {
 public:
  GeneratorRng(std::uint64_t seed, std::uint64_t stream)
      : SplitMix64(mix_bits(mix_bits(seed) + stream * kIncrement)) {}
};

struct GeneratedEdge {
  std::uint64_t source;
  std::uint64_t target;
  /// The random bits from which the weight is derived.
  std::uint64_t weight_bits;
};

/// A random graph as a sequence of chunks of edges that can be generated independently.
class RandomGraphModel {
 public:
  virtual ~RandomGraphModel() = default;

  /// An exclusive upper bound on the ids.
  virtual std::uint64_t get_vertex_count() const = 0;
  virtual std::uint64_t get_chunk_count() const = 0;
  virtual void append_edges(std::uint64_t chunk_index, std::vector<GeneratedEdge>& edges) const = 0;
};

std::unique_ptr<RandomGraphModel> make_geometric_model(int scale, std::uint64_t seed);
std::unique_ptr<RandomGraphModel> make_hyperbolic_model(int scale, std::uint64_t seed);

}  // namespace hubwire
