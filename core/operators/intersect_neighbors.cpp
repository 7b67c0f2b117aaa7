#include "core/operators/intersect_neighbors.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <deque>
#include <span>
#include <utility>
#include <vector>

#include "core/intersection/neighbor_intersector.hpp"
#include "core/operators/reductions.hpp"
#include "core/operators/run_iterations.hpp"
#include "core/operators/shuffle_lists.hpp"
#include "graph/views/row_ranges.hpp"
#include "platform/error.hpp"

namespace hubwire {
namespace {

/// In each round a rank takes its next pivots and sends their lists to the ranks that have wedges
/// at them. A list travels once to each, and is dropped after use. Its key is the pivot's index in
/// the halo plan, and its items are global ids, with a low bit for a multiplicity of 2 if needed.
class IntersectionRounds {
 public:
  IntersectionRounds(Engine& engine, IntersectionSum sum, std::size_t budget_bytes)
      : engine_(engine),
        pool_(engine.pool()),
        fragment_(engine.fragment()),
        oriented_(engine.graph.get_oriented_csr(engine.context)),
        is_by_arc_(sum == IntersectionSum::by_arc),
        is_weighted_(sum == IntersectionSum::by_vertex_with_multiplicity &&
                     fragment_.description.directed),
        item_bits_(static_cast<int>(std::bit_width(fragment_.total_vertices() | 1)) + is_weighted_),
        max_items_per_peer_(8 * budget_bytes / item_bits_ / engine.rank_count()),
        sums_(make_zeros(is_by_arc_ ? oriented_.lists.size() : fragment_.local_count())) {
    const Array<LocalId>& sent_pivots = oriented_.pivots.owned.vertices;
    message_offsets_ = tabulate_offsets(pool_, sent_pivots.size(), [&](std::size_t i) {
      return kHeaderItemCount + oriented_.get_list(sent_pivots[i]).size();
    });
    if (engine.checkpoints != nullptr && !is_by_arc_) {
      is_done_ = make_filled_array<std::uint8_t>(pool_, fragment_.owned_count, 0);
    }
    // Private sums need no atomics, so threads get them while they are small beside the view.
    const std::size_t worker_count = pool_.size() - 1;
    const std::size_t max_copied_count = oriented_.prefixes.size() / (worker_count > 1 ? 4 : 1);
    const bool is_shared = worker_count * sums_.size() > max_copied_count;
    for (int thread_index = 0; thread_index < pool_.size(); ++thread_index) {
      Array<std::uint64_t>& sums = thread_index == 0 || is_shared
                                       ? sums_
                                       : private_sums_.emplace_back(make_zeros(sums_.size()));
      intersectors_.emplace_back(oriented_,
                                 NeighborIntersector::Options{.sums = sums.data(),
                                                              .is_shared = is_shared,
                                                              .is_by_arc = is_by_arc_,
                                                              .is_weighted = is_weighted_});
    }
  }

  Array<std::uint64_t> compute_sums() {
    LocalId begin = 0;
    CheckpointState state;
    if (!is_by_arc_) {
      state.get_columns = [&] {
        merge_sums();
        return std::vector<VertexColumn>{sums_, is_done_};
      };
      state.on_restore = [&] { begin = std::ranges::find(is_done_, 0) - is_done_.begin(); };
    }
    run_iterations(engine_, state, [&](std::uint64_t) {
      if (!reduce_ranks(engine_, begin < fragment_.owned_count, Maximum())) return false;
      const LocalId end = find_round_end(begin);
      if (engine_.rank_count() > 1) intersect_at_ghosts(exchange_lists(begin, end));
      intersect_at_owned(begin, end);
      begin = end;
      engine_.end_round();
      return true;
    });
    merge_sums();
    for (const NeighborIntersector& intersector : intersectors_) {
      engine_.edges_examined += intersector.get_examined_count();
    }
    if (!is_by_arc_) sums_.truncate(fragment_.owned_count);
    return std::move(sums_);
  }

 private:
  /// About the memory of a list's header and offset, in items.
  static constexpr std::size_t kHeaderItemCount = 6;

  /// The matches of item `index` of the list with `key`, for the list's sender.
  struct ArcSum {
    std::uint32_t key;
    std::uint32_t index;
    std::uint32_t sum;
  };

  Array<std::uint64_t> make_zeros(std::size_t count) const {
    return make_filled_array<std::uint64_t>(pool_, count, 0);
  }

  /// The index in the halo plan of the first pivot from `vertex` on whose list `peer` needs.
  std::size_t find_message(int peer, LocalId vertex) const {
    const PeerLists& plan = oriented_.pivots.owned;
    return plan.starts[peer] + (std::ranges::lower_bound(plan[peer], vertex) - plan[peer].begin());
  }

  LocalId find_round_end(LocalId begin) const {
    // About a second's work, so that progress can be shown and saved.
    LocalId end = find_batch_end(oriented_.prefix_offsets.span().first(fragment_.owned_count + 1),
                                 begin, intersectors_.size() << 22);
    const PeerLists& plan = oriented_.pivots.owned;
    for (int peer = 0; peer < engine_.rank_count(); ++peer) {
      const std::size_t message_end =
          find_batch_end(message_offsets_.span().first(plan.starts[peer + 1] + 1),
                         find_message(peer, begin), max_items_per_peer_);
      if (message_end < plan.starts[peer + 1]) end = std::min(end, plan.vertices[message_end]);
    }
    return end;
  }

  ReceivedLists exchange_lists(LocalId begin, LocalId end) const {
    const PeerLists& plan = oriented_.pivots.owned;
    std::vector<std::uint64_t> first_messages(engine_.rank_count());
    std::vector<std::uint64_t> offsets(engine_.rank_count() + 1);
    for (int peer = 0; peer < engine_.rank_count(); ++peer) {
      first_messages[peer] = find_message(peer, begin);
      offsets[peer + 1] = offsets[peer] + find_message(peer, end) - first_messages[peer];
    }
    const Array<ListMessage> messages = collect_items<ListMessage>(
        pool_, offsets.back(), kArrayGrain,
        [&](std::size_t first, std::size_t last, std::vector<ListMessage>& selected) {
          int peer = 0;
          for (std::size_t i = first; i < last; ++i) {
            while (i >= offsets[peer + 1]) ++peer;
            const std::size_t index = first_messages[peer] + i - offsets[peer];
            const LocalId pivot = plan.vertices[index];
            const auto length = static_cast<std::uint32_t>(oriented_.get_list(pivot).size());
            if (length == 0 || (!is_done_.empty() && is_done_[pivot] != 0)) continue;
            selected.push_back(
                {peer, {static_cast<std::uint32_t>(index - plan.starts[peer]), length}});
          }
        });
    const auto fill_list = [&](std::size_t index, std::span<std::uint64_t> items) {
      const LocalId pivot = plan[messages[index].rank][messages[index].header.key];
      std::uint64_t arc = oriented_.offsets[pivot];
      for (std::uint64_t& item : items) {
        item = fragment_.global_ids[oriented_.lists[++arc]];
        if (is_weighted_) item = 2 * item + oriented_.multiplicity[arc] - 1;
      }
    };
    return shuffle_lists(engine_.context, messages.span(), item_bits_, fill_list);
  }

  /// `writer` is null unless sums are by arc.
  void intersect_received(const ReceivedLists& received, std::size_t begin, std::size_t end,
                          int thread_index, ShuffleWriter<ArcSum>* writer) {
    std::vector<std::uint64_t> items;
    std::vector<LocalId> vertices;
    std::vector<std::uint8_t> weights;
    std::vector<std::uint64_t> arc_sums;
    for (std::size_t list = begin; list < end; ++list) {
      const int sender = received.find_sender(list);
      const std::span<const LocalId> pivots = oriented_.pivots.ghosts[sender];
      const std::uint32_t key = received.headers[list].key;
      if (key >= pivots.size()) {
        throw RunError(fmt::format("rank {} sent the list of pivot {}, but has {} pivots here",
                                   sender, key, pivots.size()));
      }
      received.unpack(list, items);
      vertices.resize(items.size());
      weights.resize(items.size());
      std::size_t count = 0;
      for (std::size_t i = 0; i < items.size(); ++i) {
        vertices[count] = oriented_.local_ids.find(items[i] >> is_weighted_);
        weights[count] = 1 + items[i] % 2;
        items[count] = i;
        // A vertex that is absent here is in none of this rank's wedges.
        count += vertices[count] != LocalIdIndex::kAbsent;
      }
      if (count == 0) continue;
      arc_sums.assign(is_by_arc_ ? count : 0, 0);
      intersectors_[thread_index].intersect_ghost(
          pivots[key], {{vertices.data(), count}, weights.data(), arc_sums.data()});
      for (std::size_t i = 0; i < arc_sums.size(); ++i) {
        if (arc_sums[i] == 0) continue;
        writer->emit(sender, {key, static_cast<std::uint32_t>(items[i]),
                              static_cast<std::uint32_t>(arc_sums[i])});
      }
    }
  }

  void intersect_at_ghosts(const ReceivedLists& received) {
    constexpr std::size_t kGrain = 64;
    if (!is_by_arc_) {
      return pool_.parallel_for_ranges(
          received.size(), kGrain, [&](std::size_t begin, std::size_t end, int thread_index) {
            intersect_received(received, begin, end, thread_index, nullptr);
          });
    }
    const ShuffleResult<ArcSum> replies = shuffle_items_with_offsets<ArcSum>(
        engine_.context, received.size(), kGrain,
        [&](std::size_t begin, std::size_t end, ShuffleWriter<ArcSum>& writer) {
          intersect_received(received, begin, end, writer.get_thread_index(), &writer);
        });
    pool_.parallel_for_ranges(replies.items.size(), kArrayGrain,
                              [&](std::size_t begin, std::size_t end, int thread_index) {
                                int sender = 0;
                                for (std::size_t i = begin; i < end; ++i) {
                                  while (i >= replies.sender_offsets[sender + 1]) ++sender;
                                  const auto [key, index, sum] = replies.items[i];
                                  const LocalId pivot = oriented_.pivots.owned[sender][key];
                                  intersectors_[thread_index].add_to_arc(
                                      oriented_.offsets[pivot] + 1 + index, sum);
                                }
                              });
  }

  void intersect_at_owned(LocalId first, LocalId last) {
    const std::size_t grain = fragment_.is_degree_ordered ? 32 : 2048;
    pool_.parallel_for_ranges(
        last - first, grain, [&](LocalId begin, LocalId end, int thread_index) {
          intersectors_[thread_index].intersect_owned(first + begin, first + end, is_done_.data());
        });
    if (!is_done_.empty()) {
      fill_array<std::uint8_t>(pool_, is_done_.span().subspan(first, last - first), 1);
    }
  }

  /// Sends the ghosts' sums to their owners as `Word`s.
  template <class Word>
  void send_ghost_sums() {
    const HaloExchangePlan& plan = fragment_.links;
    const auto take_sum = [&](std::size_t i) {
      return static_cast<Word>(std::exchange(sums_[plan.ghosts.vertices[i]], 0));
    };
    const Array<Word> received = exchange_ranges(engine_.context, plan.ghosts.starts.span(),
                                                 take_sum, plan.owned.starts.span());
    for_each_listed_vertex(pool_, plan.owned,
                           [&](LocalId vertex, std::size_t i) { sums_[vertex] += received[i]; });
  }

  /// Moves all partial sums to the owners' `sums_`. Collective.
  void merge_sums() {
    pool_.parallel_for_ranges(intersectors_.size(), 4,
                              [&](std::size_t begin, std::size_t end, int) {
                                for (std::size_t i = begin; i < end; ++i)
                                  intersectors_[i].flush_cache();
                              });
    for (Array<std::uint64_t>& sums : private_sums_) {
      pool_.parallel_for(sums.size(),
                         [&](std::size_t i) { sums_[i] += std::exchange(sums[i], 0); });
    }
    if (engine_.rank_count() == 1 || is_by_arc_) return;
    const std::span<const std::uint64_t> ghost_sums = sums_.span().subspan(fragment_.owned_count);
    const std::uint64_t max_sum = reduce_items(
        engine_, ghost_sums.size(), [&](std::size_t i) { return ghost_sums[i]; }, Maximum());
    if (std::in_range<std::uint16_t>(max_sum)) return send_ghost_sums<std::uint16_t>();
    if (std::in_range<std::uint32_t>(max_sum)) return send_ghost_sums<std::uint32_t>();
    send_ghost_sums<std::uint64_t>();
  }

  Engine& engine_;
  ThreadPool& pool_;
  const Fragment& fragment_;
  const OrientedCsr& oriented_;
  bool is_by_arc_;
  bool is_weighted_;
  int item_bits_;
  std::size_t max_items_per_peer_;
  Array<std::uint64_t> sums_;
  std::vector<Array<std::uint64_t>> private_sums_;
  /// The prefix sums of the sizes of the lists that the halo plan sends.
  Array<std::uint64_t> message_offsets_;
  /// Indexed by owned pivot, if progress is saved.
  Array<std::uint8_t> is_done_;
  std::deque<NeighborIntersector> intersectors_;
};

}  // namespace

Array<std::uint64_t> intersect_neighbors(Engine& engine, IntersectionSum sum,
                                         std::size_t budget_bytes) {
  return IntersectionRounds(engine, sum, budget_bytes).compute_sums();
}

}  // namespace hubwire
