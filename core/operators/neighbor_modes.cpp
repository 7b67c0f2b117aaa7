#include "core/operators/neighbor_modes.hpp"

#include <atomic>

#include "core/operators/row_chunks.hpp"
#include "platform/hot.hpp"

namespace hubwire {
namespace {

template <class Label>
struct ModeKernel : NeighborModes<Label>::Step {
  using Histogram = LabelHistogram<Label>;

  const std::uint64_t* offsets;
  const LocalId* neighbors;
  /// Null in an undirected graph.
  const std::uint8_t* multiplicity;
  std::uint64_t last_arc;

  /// Calls `visit(label, multiplicity)` for each of the arcs.
  template <class Visit>
  void for_each_label(std::uint64_t begin, std::uint64_t end, const Visit& visit) const {
    constexpr std::uint64_t kPrefetchDistance = 48;
    const auto load_label = [&](std::uint64_t arc) {
      __builtin_prefetch(this->labels + neighbors[std::min(arc + kPrefetchDistance, last_arc)]);
      return this->labels[neighbors[arc]];
    };
    if (multiplicity == nullptr) {
#pragma GCC unroll 4
      for (std::uint64_t arc = begin; arc < end; ++arc) visit(load_label(arc), 1);
    } else {
      for (std::uint64_t arc = begin; arc < end; ++arc) visit(load_label(arc), multiplicity[arc]);
    }
  }

  /// For at most four arcs. Branch-free.
  Label find_mode_of_short_row(LocalId vertex, std::uint64_t first, std::uint64_t degree) const {
    const auto load_label = [&](std::uint64_t k, Label padding) {
      const Label unused_mask = Label{0} - Label{k >= degree};
      return (this->labels[neighbors[first + k]] & ~unused_mask) | (padding & unused_mask);
    };
    static_assert(Csr::kPadding >= 4);
    const Label a = load_label(0, this->labels[vertex]);
    const Label b = load_label(1, Histogram::kFirstPadding + 1);
    const Label c = load_label(2, Histogram::kFirstPadding + 2);
    const Label d = load_label(3, Histogram::kFirstPadding + 3);
    if (multiplicity == nullptr) return Histogram::find_mode_of_four(a, b, c, d);
    const auto get_count = [&](std::uint64_t k) { return multiplicity[first + k] * (k < degree); };
    const int b_count = get_count(1);
    const int c_count = get_count(2);
    const int d_count = get_count(3);
    const int a_total = get_count(0) + (a == b) * b_count + (a == c) * c_count + (a == d) * d_count;
    return Histogram::get_label(std::min(
        std::min(Histogram::make_sort_key(a, a_total),
                 Histogram::make_sort_key(b, b_count + (b == c) * c_count + (b == d) * d_count)),
        std::min(Histogram::make_sort_key(c, c_count + (c == d) * d_count),
                 Histogram::make_sort_key(d, d_count))));
  }

  Label find_mode_of_long_row(std::uint64_t first, std::uint64_t degree,
                              Histogram& histogram) const {
    if (this->are_labels_distinct) {
      std::int64_t best = 0;
      for_each_label(first, first + degree, [&](Label label, int count) {
        best = std::min(best, Histogram::make_sort_key(label, count));
      });
      return Histogram::get_label(best);
    }
    Label* const start = histogram.reserve_labels(multiplicity == nullptr ? degree : 2 * degree);
    Label* next = start;
    for_each_label(first, first + degree, [&](Label label, int count) {
      next[0] = next[count - 1] = label;
      next += count;
    });
    return histogram.find_mode(next - start);
  }
};

struct ModeCounters {
  std::uint64_t examined_arc_count = 0;
  std::uint64_t changed_arc_count = 0;
};

template <bool kHasMultiplicity, class Label>
HUBWIRE_HOT ModeCounters compute_modes(const ModeKernel<Label>& shared_kernel, LocalId begin,
                                       LocalId end, LabelHistogram<Label>& histogram) {
  // No store to the flags can alias this copy, so its fields stay in registers.
  ModeKernel<Label> kernel = shared_kernel;
  if constexpr (!kHasMultiplicity) kernel.multiplicity = nullptr;
  ModeCounters counters;
  for (LocalId vertex = begin; vertex < end; ++vertex) {
    if (!kernel.should_visit_all && kernel.flags[vertex] == 0) continue;
    const std::uint64_t first = kernel.offsets[vertex];
    const std::uint64_t degree = kernel.offsets[vertex + 1] - first;
    const Label mode = degree <= 4 ? kernel.find_mode_of_short_row(vertex, first, degree)
                                   : kernel.find_mode_of_long_row(first, degree, histogram);
    const bool is_changed = mode != kernel.modes[vertex];
    kernel.modes[vertex] = mode;
    kernel.flags[vertex] = is_changed;
    counters.examined_arc_count += degree;
    counters.changed_arc_count += degree * is_changed;
  }
  return counters;
}

}  // namespace

template <class Label>
std::uint64_t NeighborModes<Label>::compute(const Step& step) {
  const ModeKernel<Label> kernel{step, csr_.offsets.data(), csr_.neighbors.data(),
                                 csr_.multiplicity.empty() ? nullptr : csr_.multiplicity.data(),
                                 csr_.arc_count()};
  std::atomic<std::uint64_t> examined_arc_count = 0;
  std::atomic<std::uint64_t> changed_arc_count = 0;
  for_each_row_chunk(
      engine_.pool(), csr_.offsets.span(), [&](LocalId begin, LocalId end, int thread_index) {
        const ModeCounters counters =
            kernel.multiplicity != nullptr
                ? compute_modes<true>(kernel, begin, end, histograms_[thread_index])
                : compute_modes<false>(kernel, begin, end, histograms_[thread_index]);
        examined_arc_count += counters.examined_arc_count;
        changed_arc_count += counters.changed_arc_count;
      });
  engine_.edges_examined += examined_arc_count;
  return changed_arc_count;
}

template class NeighborModes<std::uint32_t>;
template class NeighborModes<std::uint64_t>;

}  // namespace hubwire
