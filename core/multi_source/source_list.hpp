#pragma once

#include <absl/functional/function_ref.h>

#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "core/engine.hpp"

namespace hubwire {

/// Stands for a vertex that another rank owns.
inline constexpr LocalId kNotOwned = std::numeric_limits<LocalId>::max();

/// `count` distinct numbers below `limit`, ascending. Every such set is equally likely. `count` is
/// at most `limit`.
std::vector<GlobalId> sample_global_ids(std::uint64_t limit, std::uint64_t count,
                                        std::uint64_t seed);

/// The sources of many searches, in ascending order of global id on every rank.
class SourceList {
 public:
  struct OwnedVertex {
    GlobalId global_id;
    LocalId local_id;
  };

  /// `global_ids` are distinct and ascending. If there are none, the list has all vertices.
  SourceList(const Engine& engine, std::vector<GlobalId> global_ids);
  /// A uniform sample without replacement, or all vertices if there are at most `count`.
  static SourceList draw_sample(const Engine& engine, std::uint64_t count, std::uint64_t seed);

  std::uint64_t size() const { return size_; }
  GlobalId operator[](std::uint64_t index) const {
    return global_ids_.empty() ? index : global_ids_[index];
  }
  bool contains(GlobalId vertex) const;
  /// Ascending by global id.
  std::span<const OwnedVertex> get_owned() const { return owned_.span(); }

  /// The local ids, or kNotOwned, of at most `max_count` sources from index `first`.
  std::vector<LocalId> get_batch(std::uint64_t first, std::size_t max_count) const;

 private:
  std::vector<GlobalId> global_ids_;
  std::uint64_t size_;
  Array<OwnedVertex> owned_;
};

/// Shows that `done_count` of `sources` have been searched.
void report_source_progress(const Engine& engine, const SourceList& sources,
                            std::uint64_t done_count);

/// Calls `search_batch(first)`, which handles some sources from index `first` and returns their
/// count, until none remain. Between batches it reports progress and saves `columns` to a
/// checkpoint, which can be resumed with another batch size. Collective.
void run_source_batches(Engine& engine, const SourceList& sources,
                        const std::vector<VertexColumn>& columns,
                        absl::FunctionRef<std::size_t(std::uint64_t first)> search_batch);

}  // namespace hubwire
