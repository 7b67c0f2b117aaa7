#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "graph/fragment.hpp"
#include "job/vertex_program/shared_memory.hpp"
#include "transport/rank_context.hpp"

namespace hubwire {

/// The edges along which a vertex sends. The order is that of MESSAGE_DIRECTIONS in Python.
enum class MessageDirection : std::uint8_t { out, in, both };

/// Consecutive arcs whose endpoints are 16-bit offsets from `first_source` and `first_target`.
struct ArcRun {
  std::uint64_t first_source;
  std::uint64_t first_target;
  std::uint64_t begin;
  std::uint64_t end;
};

/// Every arc that delivers messages to an owned vertex, including duplicates.
///
/// Targets are split into blocks whose messages fit the cache, and one runner processes a whole
/// block, so merging needs no lock. A block's arcs are sorted by source, so a vertex merges its
/// messages in the same order for any runner count, in dense and sparse iterations.
class ProgramArcs {
 public:
  /// Collective. `direction` is `out` for an undirected graph.
  ProgramArcs(const Fragment& fragment, MessageDirection direction, SharedFile& file,
              RankContext& context);

  MessageDirection get_direction() const { return direction_; }
  const SharedArrayRegistry& get_arrays() const { return arrays_; }
  std::uint64_t size() const { return codes_.size(); }
  /// All arcs, block by block.
  std::span<const ArcRun> get_tiles() const { return tiles_; }
  /// The ghosts that are sources here.
  const HaloExchangePlan& get_source_links() const { return source_links_; }

  LocalId get_target(const ArcRun& run, std::uint64_t arc) const {
    return run.first_target + (codes_[arc] & kOffsetMask);
  }

  /// The runs that leave `sources`, in layout order. The first call builds the index.
  std::span<const ArcRun> find_runs(std::span<const LocalId> sources, ThreadPool& pool);

 private:
  static constexpr int kOffsetBits = 16;
  static constexpr std::uint32_t kOffsetMask = (1U << kOffsetBits) - 1;

  template <class Arc>
  void build_layout(const Fragment& fragment, ThreadPool& pool);
  void count_out_arcs(const Fragment& fragment, RankContext& context);
  void count_out_degrees(const Fragment& fragment, ThreadPool& pool);
  template <class Visit>
  void for_each_arc(ThreadPool& pool, const Visit& visit) const;
  void build_run_index(ThreadPool& pool);

  SharedArrayRegistry arrays_;
  MessageDirection direction_;
  LocalId source_count_;
  /// By arc: the source's offset in the high half, and the target's in the low half.
  std::span<std::uint32_t> codes_;
  std::vector<ArcRun> tiles_;
  HaloExchangePlan source_links_;
  /// For each source, the first arcs of its runs.
  Array<std::uint64_t> run_offsets_;
  Array<std::uint64_t> run_begins_;
  std::vector<ArcRun> selected_runs_;
};

}  // namespace hubwire
