#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/engine.hpp"
#include "core/operators/label_histogram.hpp"

namespace hubwire {

/// aggregate_neighbors() for the case in which only the most frequent key matters. `Label` is
/// std::uint32_t, for labels and degrees below 2^30, or std::uint64_t.
template <class Label>
class NeighborModes {
 public:
  struct Step {
    /// Indexed by local id.
    const Label* labels;
    /// Indexed by owned vertex.
    Label* modes;
    /// On entry, whether to visit the vertex. On return, whether its item of `modes` changed.
    std::uint8_t* flags;
    /// Ignores `flags` on entry.
    bool should_visit_all;
    /// No two vertices have the same label.
    bool are_labels_distinct;
  };

  NeighborModes(Engine& engine, const Csr& csr)
      : engine_(engine), csr_(csr), histograms_(engine.pool().size()) {}

  /// Sets each visited vertex's mode: the most frequent label of its neighbors, counted with their
  /// multiplicity, and of those the smallest. A vertex without neighbors gets its own label.
  /// Returns the sum of the degrees of the vertices whose mode changed. Not collective.
  std::uint64_t compute(const Step& step);

 private:
  Engine& engine_;
  const Csr& csr_;
  std::vector<LabelHistogram<Label>> histograms_;
};

extern template class NeighborModes<std::uint32_t>;
extern template class NeighborModes<std::uint64_t>;

}  // namespace hubwire
