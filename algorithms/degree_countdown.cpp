#include "algorithms/degree_countdown.hpp"

#include "core/operators/propagate_messages.hpp"
#include "platform/error.hpp"
#include "platform/parallel_algorithms.hpp"

namespace hubwire {
namespace {

struct DegreeCountdown {
  using State = std::int32_t;
  static constexpr Traits kTraits{};
  static constexpr State kNothing = 0;

  State threshold;

  static State along(State, double) { return -1; }
  static State combine(State a, State b) { return a + b; }
  /// Whether before > threshold >= after. As one comparison it is seldom true, and well predicted.
  bool wakes(State before, State after) const {
    return static_cast<std::uint32_t>(before - threshold - 1) <
           static_cast<std::uint32_t>(before - after);
  }
};

}  // namespace

void count_down_degrees(Engine& engine, const Csr& edges, std::int32_t threshold,
                        Array<std::int32_t>& degrees, std::span<const LocalId> removed) {
  propagate_messages(engine, edges, DegreeCountdown{threshold}, degrees, removed);
}

Array<std::int32_t> tabulate_degrees(const Engine& engine, const Csr& edges) {
  const LocalId row_count = edges.row_count();
  return tabulate_array(engine.pool(), engine.fragment().local_count(), [&](LocalId vertex) {
    const std::uint64_t degree = vertex < row_count ? edges.degree(vertex) : 0;
    // The maximum is left free, for callers to mark "no vertex".
    if (degree >= INT32_MAX) [[unlikely]] {
      return checked_cast<std::int32_t>(degree + 1, "neighbors");
    }
    return static_cast<std::int32_t>(degree);
  });
}

}  // namespace hubwire
