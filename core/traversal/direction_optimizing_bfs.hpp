#pragma once

#include <absl/functional/function_ref.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "core/engine.hpp"
#include "core/operators/frontier.hpp"
#include "platform/append_buffer.hpp"
#include "platform/bitmap.hpp"
#include "platform/hot.hpp"

namespace hubwire {

struct PushTask;

/// Breadth-first search with one bit of state per vertex: the backend for plain reachability. Each
/// step pushes from the frontier or pulls into the unvisited vertices, whichever is estimated to
/// examine fewer arcs.
class DirectionOptimizingBfs {
 public:
  /// The first frontier is `sources`, which are owned and distinct. `blocked` is empty or has a bit
  /// for every local vertex; its owned vertices count as visited, but are never expanded.
  DirectionOptimizingBfs(Engine& engine, Direction direction, std::span<const LocalId> sources,
                         Bitmap blocked = {});

  /// Replaces the frontier by the next level. Returns false if that is empty on all ranks.
  /// Collective.
  bool advance();

  const Frontier& get_frontier() const { return frontier_; }

  /// Sets `states[vertex]` to `state` for each frontier vertex.
  template <class State>
  void assign(State* states, State state) {
    if (frontier_.has_list()) {
      return frontier_.for_each(engine_, [=](LocalId vertex) { states[vertex] = state; });
    }
    const Bitmap& bitmap = frontier_.get_bitmap(engine_);
    engine_.pool().parallel_for_ranges(owned_count_, 64 * word_grain_,
                                       [&](std::size_t begin, std::size_t end, int) {
                                         assign_masked(bitmap, begin, end, states, state);
                                       });
  }

  /// Runs to the end, and returns the visited vertices. The bits of ghosts are unspecified.
  Bitmap finish() && {
    while (advance()) {
    }
    return std::move(visited_);
  }
  /// The same for the levels so far.
  Bitmap take_visited() && { return std::move(visited_); }

 private:
  /// Estimates, except that `vertex_count` is zero only for an empty set.
  struct SetSize {
    double vertex_count = 0;
    double arc_count = 0;

    SetSize operator+(const SetSize& other) const {
      return {vertex_count + other.vertex_count, arc_count + other.arc_count};
    }
  };

  struct alignas(64) SendBuffers {
    /// Indexed by rank: its local ids of the ghosts that were just discovered.
    std::vector<std::vector<LocalId>> vertices;
  };

  /// Blending whole words in vector registers is faster than iterating over their bits.
  template <class State>
  HUBWIRE_HOT static void assign_masked(const Bitmap& mask, std::size_t begin, std::size_t end,
                                        State* states, State state) {
    static constexpr auto kBits = [] {
      std::array<std::uint32_t, 32> bits{};
      for (std::size_t i = 0; i < bits.size(); ++i) bits[i] = 1U << i;
      return bits;
    }();
    for (; begin + 64 <= end; begin += 64) {
      const std::uint64_t word = mask.words[begin / 64];
      if (word == 0) continue;
      for (const std::size_t first : {0, 32}) {
        const auto half_word = static_cast<std::uint32_t>(word >> first);
        State* const block = states + begin + first;
#pragma omp simd
        for (std::size_t i = 0; i < 32; ++i) {
          const State previous = block[i];
          block[i] = (half_word & kBits[i]) != 0 ? state : previous;
        }
      }
    }
    if (begin < end) mask.for_each<true>(begin, end, [=](std::size_t i) { states[i] = state; });
  }

  SetSize measure_frontier();
  bool is_pull_cheaper() const;
  void run_push_tasks(std::size_t tasks_per_thread,
                      absl::FunctionRef<std::uint64_t(const PushTask&, int thread_index)> push);
  bool is_push_parallel() const;
  void push_to_list();
  void push_to_bitmap();
  void pack_discovered_ghosts();
  void visit_received_vertices();
  SetSize exchange_discovered_ghosts();
  void update_ghost_bits(const LinkMasks& linked, Bitmap& frontier);
  std::uint64_t pull();

  Engine& engine_;
  Direction direction_;
  const Csr& edges_;
  LocalId owned_count_;
  LocalId local_count_;
  /// All passes over bitmaps use the same chunks, so that a chunk stays in one core's cache.
  std::size_t word_grain_;
  Bitmap visited_;
  /// Between a push and its exchange, it also holds the discovered ghosts.
  Frontier frontier_;
  Frontier next_frontier_;
  /// The output of a dense push, by thread. Empty if there are too many threads to afford that.
  std::vector<Bitmap> marks_;
  /// Indexed by thread. Empty on one rank.
  std::vector<SendBuffers> send_buffers_;
  AppendBuffer<LocalId> received_;
  /// Converts Fragment::degrees, which count record endpoints, to arcs of `edges_`.
  double arcs_per_endpoint_;
  SetSize local_frontier_size_;
  SetSize global_frontier_size_;
  SetSize unvisited_size_;
  /// The arcs that pulls have examined beyond those that pushes would have, on all ranks.
  double wasted_arc_count_ = 0;
};

}  // namespace hubwire
