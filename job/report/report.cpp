#include "job/report/report.hpp"

#include <utility>

#include "job/results/external_ids.hpp"
#include "platform/parallel_algorithms.hpp"

namespace hubwire {
namespace {

/// Every rank's `items` by rank, on rank 0 alone.
template <class T>
std::vector<std::vector<T>> gather_on_rank_0(std::span<const T> items, Communicator& comm) {
  return all_to_all<T>(comm, [&](int to) { return to == 0 ? items : std::span<const T>(); });
}

}  // namespace

void Report::record(Timeline timeline, const Traffic& traffic, Communicator& comm) {
  seconds = all_max(comm, timeline.totals().total);
  slice_seconds = all_max(comm, timeline.slice_seconds());
  timeline.widen_slices(slice_seconds);
  const int ranks_per_group = (comm.size() + kMaxRankGroupCount - 1) / kMaxRankGroupCount;
  std::vector<std::uint64_t> bytes_to((comm.size() + ranks_per_group - 1) / ranks_per_group);
  for (std::size_t peer = 0; peer < traffic.bytes_to.size(); ++peer) {
    bytes_to[peer / ranks_per_group] += traffic.bytes_to[peer];
  }
  const auto all_slices = gather_on_rank_0<TimeBreakdown>(timeline.slices(), comm);
  const auto all_bytes = gather_on_rank_0<std::uint64_t>(bytes_to, comm);
  if (comm.rank() != 0) return;

  rank_groups.assign(bytes_to.size(), {.bytes_to = std::vector<std::uint64_t>(bytes_to.size())});
  for (int rank = 0; rank < comm.size(); ++rank) {
    RankGroup& group = rank_groups[rank / ranks_per_group];
    if (group.rank_count++ == 0) group.first_rank = rank;
    for (std::size_t slice = 0; slice < group.slices.size(); ++slice) {
      group.slices[slice].add(all_slices[rank].at(slice));
      group.total_time.add(all_slices[rank][slice]);
    }
    for (std::size_t to = 0; to < rank_groups.size(); ++to)
      group.bytes_to[to] += all_bytes[rank].at(to);
  }
}

void Report::record(const ResultRows& rows, const Fragment& fragment, RankContext& context) {
  const auto own_degrees = fragment.degrees.span().first(fragment.owned_count);
  Array<std::uint32_t> row_degrees;
  if (rows.row_key == RowKey::vertex) {
    const BlockDistribution& distribution = fragment.dictionary.distribution;
    row_degrees = distribution.scatter<std::uint32_t>(fragment.owned_ids(), own_degrees, context);
    if (!rows.is_dictionary_order) {
      row_degrees = distribution.gather(rows.columns.front().words.span(),
                                        std::as_const(row_degrees).span(), context);
    }
  }
  result.add_batch(make_result_table(rows, fragment, context), row_degrees.span(), context);
  if (degrees) return;
  const Array<double> values =
      tabulate_array(context.pool, own_degrees.size(),
                     [&](std::size_t vertex) { return static_cast<double>(own_degrees[vertex]); });
  degrees = compute_histogram(values.span(), context);
}

}  // namespace hubwire
