#pragma once

#include <absl/functional/function_ref.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <numeric>
#include <span>
#include <type_traits>
#include <vector>

#include "core/engine.hpp"
#include "transport/collectives/collectives.hpp"

// A lane is a search with its own state, which runs on one thread of each rank. Lanes are the unit
// of parallelism where frontiers are too small to divide and searches have no visits to share.

namespace hubwire {

/// How many lanes of `bytes_per_vertex` fit in a quarter of this rank's part of its host's memory.
/// At least 1, and the same on all ranks. Collective.
std::size_t count_affordable_lanes(const Engine& engine, std::size_t bytes_per_vertex);

/// The number of lanes for `source_count` separate searches. Collective.
std::size_t choose_lane_count(const Engine& engine, std::size_t bytes_per_vertex,
                              std::uint64_t source_count);

/// Lanes [begin, end), which advance in lockstep.
struct LaneGroup {
  Engine& engine;
  std::size_t begin;
  std::size_t end;

  bool is_distributed() const { return engine.rank_count() > 1; }
  /// Calls `work(lane)` for each lane, in parallel.
  void for_each(absl::FunctionRef<void(std::size_t lane)> work) const;
};

/// Calls `run_group` for groups that partition the lanes. On one rank each lane is a group and a
/// task, and runs to its end while its state is in cache. On several, all lanes are one group and
/// share each network round. Collective.
void run_lanes(Engine& engine, std::size_t lane_count,
               absl::FunctionRef<void(const LaneGroup&)> run_group);

/// Carries messages between the ranks' parts of each lane of a group.
template <class Value>
class LaneChannel {
 public:
  struct Message {
    Value value;
    /// A local id of the receiver.
    LocalId vertex;
    std::uint16_t lane;
    std::uint16_t sender;
  };

  explicit LaneChannel(const LaneGroup& group) : group_(group), buffers_(group.end - group.begin) {}

  /// Called in a step of `lane`. The message arrives in the next superstep.
  void send(std::size_t lane, GhostAddress address, const Value& value) {
    std::vector<std::vector<Message>>& outgoing = buffers_[lane - group_.begin].outgoing;
    outgoing.resize(group_.engine.rank_count());
    outgoing[address.rank].push_back({value, address.vertex, static_cast<std::uint16_t>(lane),
                                      static_cast<std::uint16_t>(rank_)});
  }

  /// What was sent to `lane` in the previous superstep.
  std::span<const Message> get_received(std::size_t lane) const {
    return buffers_[lane - group_.begin].received;
  }

  /// Calls `step(lane)` for each lane, delivers what they sent, and returns the sum of their
  /// results over all ranks. Collective.
  template <class Step, class Summary = std::invoke_result_t<Step, std::size_t>>
  Summary run_superstep(const Step& step) {
    Engine& engine = group_.engine;
    engine.pool().check_cancelled();
    if (!group_.is_distributed()) return step(group_.begin);
    std::vector<Summary> summaries(buffers_.size());
    group_.for_each([&](std::size_t lane) {
      summaries[lane - group_.begin] = step(lane);
      buffers_[lane - group_.begin].received.clear();
    });
    Exchange<Message> exchange(
        engine.comm(), [this](int, std::span<const Message> messages) { receive_batch(messages); });
    for (LaneBuffers& buffers : buffers_) {
      for (std::size_t rank = 0; rank < buffers.outgoing.size(); ++rank) {
        if (buffers.outgoing[rank].empty()) continue;
        exchange.send(static_cast<int>(rank), buffers.outgoing[rank]);
        buffers.outgoing[rank].clear();
      }
    }
    ++engine.rounds;
    return exchange.finish(std::accumulate(summaries.begin(), summaries.end(), Summary{}),
                           std::plus());
  }

 private:
  struct alignas(64) LaneBuffers {
    /// Indexed by rank.
    std::vector<std::vector<Message>> outgoing;
    std::vector<Message> received;
  };

  /// A batch is sorted by lane.
  void receive_batch(std::span<const Message> messages) {
    for (auto first = messages.begin(); first != messages.end();) {
      const auto last = std::partition_point(
          first + 1, messages.end(), [&](const Message& next) { return next.lane == first->lane; });
      std::vector<Message>& received = buffers_.at(first->lane - group_.begin).received;
      received.insert(received.end(), first, last);
      first = last;
    }
  }

  const LaneGroup& group_;
  int rank_ = group_.engine.rank();
  std::vector<LaneBuffers> buffers_;
};

/// Whether a pass over all of `vertex_count` vertices is cheaper than one over `listed_count`.
inline bool is_list_dense(std::size_t listed_count, std::size_t vertex_count) {
  return listed_count > vertex_count / 64;
}

/// Calls `visit(lane, vertex)` for at least the owned vertices in each `get_reached(lane)`. The
/// calls for one vertex are never concurrent.
template <class GetReached, class Visit>
void for_each_reached_vertex(const Engine& engine, std::size_t lane_count,
                             const GetReached& get_reached, const Visit& visit) {
  const LocalId owned_count = engine.fragment().owned_count;
  std::vector<std::size_t> dense_lanes;
  for (std::size_t lane = 0; lane < lane_count; ++lane) {
    if (is_list_dense(get_reached(lane).size(), owned_count)) {
      dense_lanes.push_back(lane);
    } else {
      for (const LocalId vertex : get_reached(lane)) visit(lane, vertex);
    }
  }
  if (dense_lanes.empty()) return;
  engine.pool().parallel_for_ranges(owned_count, 4096,
                                    [&](std::size_t begin, std::size_t end, int) {
                                      for (const std::size_t lane : dense_lanes) {
                                        for (std::size_t vertex = begin; vertex < end; ++vertex)
                                          visit(lane, vertex);
                                      }
                                    });
}

}  // namespace hubwire
