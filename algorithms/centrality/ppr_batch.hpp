#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "algorithms/centrality/stop_condition.hpp"
#include "core/operators/multiply_lanes.hpp"
#include "core/operators/vertex_array.hpp"

namespace hubwire {

/// Personalised PageRank for up to Lanes::kCount sources at a time, each in its own lane. After k
/// iterations only vertices within k hops of a source have a value, so while those are few, only
/// their rows are computed.
class PprBatch {
 public:
  static constexpr LocalId kNotOwned = UINT32_MAX;
  /// Each lane's source, or kNotOwned if another rank owns it or the lane is unused.
  using LaneSources = std::array<LocalId, Lanes::kCount>;

  /// Collective.
  PprBatch(Engine& engine, const Parameters& parameters);

  /// Collective.
  void solve(const LaneSources& sources);

  /// The owned vertices that may have a value.
  std::span<const LocalId> get_support() const {
    return is_dense_ ? all_vertices_.span() : std::span<const LocalId>(support_);
  }
  double get_value(LocalId vertex, std::size_t lane) const {
    return contributions_[vertex][lane] * divisors_[vertex];
  }

 private:
  struct Totals;

  void reset();
  void grow_support();
  Totals iterate(const LaneSources& sources, const Totals& last, double chebyshev_weight);

  Engine& engine_;
  double damping_;
  StopCondition stop_;
  const Csr& in_edges_;
  const Csr& out_edges_;
  /// Indexed by owned vertex: the out-weight, or 1 for a dangling vertex.
  Array<double> divisors_;
  /// Indexed by owned vertex: a combination of kIsDangling and kIsSource.
  Array<std::uint8_t> roles_;
  /// Values over divisors, for this iteration and the one before.
  VertexArray<Lanes> contributions_;
  VertexArray<Lanes> previous_contributions_;
  Array<LocalId> all_vertices_;
  bool is_dense_ = false;
  /// In order of discovery. The vertices from `frontier_begin_` on have not been expanded.
  std::vector<LocalId> support_;
  std::size_t frontier_begin_ = 0;
  /// Indexed by owned vertex.
  Bitmap is_reached_;
  Array<LocalId> updated_ghosts_;
};

}  // namespace hubwire
