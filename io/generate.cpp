#include "io/generate.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <memory>
#include <utility>
#include <vector>

#include "io/generate_model.hpp"
#include "platform/error.hpp"

namespace hubwire {
namespace {

constexpr int kMaxGeneratedScale = 40;
constexpr std::uint64_t kEdgeFactor = 16;
constexpr std::uint64_t kMaxGeneratedWeight = 255;
constexpr std::uint64_t kSamplesPerChunk = 1 << 15;
constexpr std::size_t kGeneratedChunksPerThread = 4;
constexpr std::uint64_t kKroneckerPermutationStream = std::numeric_limits<std::uint64_t>::max();
constexpr std::uint64_t kIdPermutationStream = kKroneckerPermutationStream - 1;

/// A seeded permutation of [0, `count`), where `count` is at least 2.
class GeneratedIdPermutation {
 public:
  GeneratedIdPermutation(std::uint64_t count, GeneratorRng rng)
      : count_(count), mask_(std::bit_ceil(count) - 1), shift_((std::countr_one(mask_) + 1) / 2) {
    for (std::uint64_t& key : keys_) key = rng.draw_bits();
  }

  /// Every step is invertible. Cycle walking restricts the permutation to ids below `count_`.
  std::uint64_t permute_id(std::uint64_t id) const {
    do {
      for (const std::uint64_t key : keys_) {
        id = (id * (key | 1) + (key >> 20)) & mask_;
        id ^= id >> shift_;
      }
    } while (id >= count_);
    return id;
  }

  std::uint64_t hash_id(std::uint64_t id) const { return GeneratorRng::mix_bits(id + keys_[0]); }

 private:
  std::uint64_t count_;
  std::uint64_t mask_;
  int shift_;
  std::array<std::uint64_t, 3> keys_{};
};

/// A graph as a sequence of independent samples, each of which gives at most one edge.
class SampledEdgeModel final : public RandomGraphModel {
 public:
  explicit SampledEdgeModel(const GenerateOptions& options)
      : options_(options),
        id_mask_((std::uint64_t{1} << options.scale) - 1),
        side_(std::llround(std::exp2(options.scale / 2.0))),
        sample_count_(options.kind == GraphKind::grid ? 2 * side_ * side_
                                                      : kEdgeFactor << options.scale),
        permutation_(id_mask_ + 1, {options.seed, kKroneckerPermutationStream}) {}

  std::uint64_t get_vertex_count() const override {
    return options_.kind == GraphKind::grid ? side_ * side_ : id_mask_ + 1;
  }
  std::uint64_t get_chunk_count() const override {
    return (sample_count_ + kSamplesPerChunk - 1) / kSamplesPerChunk;
  }

  void append_edges(std::uint64_t chunk_index, std::vector<GeneratedEdge>& edges) const override {
    const std::uint64_t end = std::min((chunk_index + 1) * kSamplesPerChunk, sample_count_);
    for (std::uint64_t index = chunk_index * kSamplesPerChunk; index < end; ++index) {
      GeneratorRng rng(options_.seed, index);
      if (options_.kind == GraphKind::grid) {
        sample_grid_edge(index, rng, edges);
      } else if (options_.kind == GraphKind::kronecker) {
        edges.push_back(sample_kronecker_edge(rng));
      } else {
        edges.push_back({rng.draw_bits() & id_mask_, rng.draw_bits() & id_mask_, rng.draw_bits()});
      }
    }
  }

 private:
  /// An even `index` is a vertex's horizontal edge, and an odd one its vertical edge.
  void sample_grid_edge(std::uint64_t index, GeneratorRng& rng,
                        std::vector<GeneratedEdge>& edges) const {
    const std::uint64_t vertex = index / 2;
    const bool is_vertical = index % 2 == 1;
    const std::uint64_t position = is_vertical ? vertex / side_ : vertex % side_;
    if (position == side_ - 1 || rng.draw_bits() % 4 == 0) return;
    edges.push_back({vertex, vertex + (is_vertical ? side_ : 1), rng.draw_bits()});
  }

  /// Recursively selects quadrants of the adjacency matrix with probabilities 0.57, 0.19, 0.19 and
  /// 0.05, and permutes the ids so that their order is independent of degree.
  GeneratedEdge sample_kronecker_edge(GeneratorRng& rng) const {
    constexpr auto kTopLeft = static_cast<std::uint16_t>(0.57 * 65536);
    constexpr auto kTop = static_cast<std::uint16_t>(0.76 * 65536);
    constexpr auto kNotBottomRight = static_cast<std::uint16_t>(0.95 * 65536);
    std::uint64_t row = 0;
    std::uint64_t column = 0;
    std::uint64_t bits = 0;
    for (int level = 0; level < options_.scale; ++level) {
      bits = level % 4 == 0 ? rng.draw_bits() : bits >> 16;
      const auto sample = static_cast<std::uint16_t>(bits);
      const unsigned quadrant =
          (sample >= kTopLeft) + (sample >= kTop) + (sample >= kNotBottomRight);
      row = row * 2 + quadrant / 2;
      column = column * 2 + quadrant % 2;
    }
    return {permutation_.permute_id(row), permutation_.permute_id(column), rng.draw_bits()};
  }

  GenerateOptions options_;
  std::uint64_t id_mask_;
  std::uint64_t side_;
  std::uint64_t sample_count_;
  GeneratedIdPermutation permutation_;
};

std::unique_ptr<RandomGraphModel> make_graph_model(const GenerateOptions& options) {
  const auto [scale, seed] = std::pair{options.scale, options.seed};
  if (options.kind == GraphKind::geometric) return make_geometric_model(scale, seed);
  if (options.kind == GraphKind::hyperbolic) return make_hyperbolic_model(scale, seed);
  return std::make_unique<SampledEdgeModel>(options);
}

void format_generated_edges(const std::vector<GeneratedEdge>& edges, const GenerateOptions& options,
                            const GeneratedIdPermutation& permutation, fmt::memory_buffer& text) {
  const auto append_number = [&](std::uint64_t number, char separator) {
    const fmt::format_int digits(number);
    text.append(digits.data(), digits.data() + digits.size());
    text.push_back(separator);
  };
  const auto map_id = [&](std::uint64_t id) {
    if (options.ids == GeneratedIds::native) return id;
    return options.ids == GeneratedIds::hashed ? permutation.hash_id(id)
                                               : permutation.permute_id(id);
  };
  text.clear();
  for (const GeneratedEdge& edge : edges) {
    append_number(map_id(edge.source), ' ');
    append_number(map_id(edge.target), options.weighted ? ' ' : '\n');
    if (options.weighted) append_number(1 + edge.weight_bits % kMaxGeneratedWeight, '\n');
  }
}

}  // namespace

void generate_graph(const GenerateOptions& options, ThreadPool& pool,
                    absl::FunctionRef<void(std::string_view)> write) {
  if (options.scale < 1 || options.scale > kMaxGeneratedScale) {
    throw InputError(fmt::format("the scale must be from 1 to {} (for 2^scale vertices), not {}",
                                 kMaxGeneratedScale, options.scale));
  }
  const std::unique_ptr<RandomGraphModel> model = make_graph_model(options);
  const GeneratedIdPermutation permutation(std::max<std::uint64_t>(model->get_vertex_count(), 2),
                                           {options.seed, kIdPermutationStream});
  std::vector<fmt::memory_buffer> texts(kGeneratedChunksPerThread * pool.size());
  std::vector<std::vector<GeneratedEdge>> edge_buffers(pool.size());
  for (std::uint64_t first = 0; first < model->get_chunk_count(); first += texts.size()) {
    const auto count = std::min<std::size_t>(texts.size(), model->get_chunk_count() - first);
    pool.parallel_for_tasks(count, [&](std::size_t index, int thread_index) {
      // Moved out while in use, because adjacent vector headers share a cache line.
      std::vector<GeneratedEdge> edges = std::move(edge_buffers[thread_index]);
      edges.clear();
      model->append_edges(first + index, edges);
      format_generated_edges(edges, options, permutation, texts[index]);
      edge_buffers[thread_index] = std::move(edges);
    });
    for (std::size_t index = 0; index < count; ++index) {
      write({texts[index].data(), texts[index].size()});
    }
  }
}

}  // namespace hubwire
