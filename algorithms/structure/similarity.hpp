#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>
#include <string_view>

#include "algorithms/algorithm.hpp"
#include "core/operators/vertex_array.hpp"

namespace hubwire {

/// A similarity as a function of two degrees and of an integer sum over the common neighbors. Since
/// the sum is exact, no value or tie depends on the order of summation.
class SimilarityMetric {
 public:
  /// `edges` has the owned vertices' lists of Direction::both. Collective.
  SimilarityMetric(const Engine& engine, const Csr& edges, std::string_view name);

  /// For any local vertex.
  std::uint32_t get_degree(LocalId vertex) const { return degrees_[vertex]; }
  /// If so, each common neighbor adds 1 to the sum.
  bool is_count() const { return kind_ != Kind::adamic_adar; }
  std::uint64_t get_weight(LocalId neighbor) const { return is_count() ? 1 : weights_[neighbor]; }

  /// `sum` must be positive. Equal ratios give equal values.
  double compute_value(std::uint64_t sum, double degree_a, double degree_b) const {
    const auto common = static_cast<double>(static_cast<std::int64_t>(sum));
    if (kind_ == Kind::jaccard) return common / (degree_a + degree_b - common);
    if (kind_ == Kind::overlap) return common / std::min(degree_a, degree_b);
    if (kind_ == Kind::cosine) return std::sqrt(common * common / (degree_a * degree_b));
    return common * weight_unit_;
  }

 private:
  enum class Kind : std::uint8_t { jaccard, overlap, cosine, adamic_adar };

  Kind kind_ = Kind::jaccard;
  VertexArray<std::uint32_t> degrees_;
  /// 1 / ln(degree) in multiples of `weight_unit_`, or 0 if the degree is below 2.
  Array<std::uint64_t> weights_;
  double weight_unit_ = 1;
};

struct SimilarityRow {
  GlobalId source;
  GlobalId target;
  double value;
};

AnswerColumns make_similarity_columns(ThreadPool& pool, std::span<const SimilarityRow> rows);

/// Streams, for each source, each rank's `--top` most similar owned vertices. Collective.
Answer stream_most_similar(Engine& engine, const Parameters& parameters, const Sources& sources);

}  // namespace hubwire
