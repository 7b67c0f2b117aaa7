#include "graph/views/block_csr.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "graph/record_ranges.hpp"
#include "graph/views/row_ranges.hpp"
#include "platform/error.hpp"

namespace hubwire {
namespace {

/// Ranges of vertex numbers with about equal degree sums.
BlockDistribution balance_number_ranges(const Fragment& fragment,
                                        std::span<const std::uint64_t> owned_numbers,
                                        RankContext& context) {
  constexpr std::uint64_t kRowCost = 4;
  Communicator& comm = context.comm;
  if (comm.size() == 1) return fragment.dictionary.distribution;
  const Array<std::uint32_t> degrees = fragment.dictionary.distribution.scatter<std::uint32_t>(
      owned_numbers, fragment.degrees.span().first(owned_numbers.size()), context);
  const Array<std::uint64_t> offsets = tabulate_offsets(
      context.pool, degrees.size(), [&](std::size_t i) { return degrees[i] + kRowCost; });
  const BlockDistribution costs(offsets[degrees.size()], comm);
  const std::uint64_t first_cost = costs.start(comm.rank());
  std::vector<std::uint64_t> first_rows(comm.size() + 1);
  for (int rank = 0; rank <= comm.size(); ++rank) {
    const std::uint64_t cost = std::max((costs.total() / comm.size() + 1) * rank, first_cost);
    first_rows[rank] =
        std::lower_bound(offsets.begin(), offsets.end() - 1, cost - first_cost) - offsets.begin();
  }
  return {exchange_offsets(comm, first_rows)[comm.size()], comm};
}

bool is_label_shared(const BlockCsrInput& input, Edge<LocalId> edge) {
  return input.labels.empty() || input.labels[edge.source] == input.labels[edge.target];
}

/// The records in vertex numbers, for a graph on one rank.
std::vector<EdgeChunk> renumber_records(const Fragment& fragment, const BlockCsrInput& input,
                                        ThreadPool& pool) {
  const std::vector<RecordRange> ranges = split_records(fragment.records);
  std::vector<EdgeChunk> chunks(ranges.size());
  pool.parallel_for_tasks(ranges.size(), [&](std::size_t index, int) {
    const RecordRange range = ranges[index];
    const EdgeChunk& records = fragment.records[range.chunk];
    const bool has_weights = input.is_weighted && !records.weights.empty();
    EdgeChunk& chunk = chunks[index];
    chunk.narrow = Array<Edge<VertexNumber>>(range.end - range.begin);
    if (has_weights) chunk.weights = Array<double>(chunk.narrow.size());
    std::size_t count = 0;
    for (std::size_t i = range.begin; i < range.end; ++i) {
      const Edge<LocalId> edge = records.narrow[i];
      chunk.narrow[count] = {static_cast<VertexNumber>(input.numbers[edge.source]),
                             static_cast<VertexNumber>(input.numbers[edge.target])};
      if (has_weights) chunk.weights[count] = records.weights[i];
      count += is_label_shared(input, edge);
    }
    chunk.narrow.truncate(count);
    if (has_weights) chunk.weights.truncate(count);
  });
  return chunks;
}

/// The arcs of this rank's rows, as records from a row's index to a vertex number.
EdgeChunk shuffle_block_arcs(const Fragment& fragment, const BlockCsrInput& input,
                             const BlockDistribution& distribution, RankContext& context) {
  const std::vector<RecordRange> ranges = split_records(fragment.records);
  const bool is_directed = fragment.description.directed;
  const bool has_forward = !is_directed || input.direction != Direction::in;
  const bool has_backward = !is_directed || input.direction != Direction::out;
  const auto shuffle_column = [&](const auto& get_item) {
    using Item = decltype(get_item(Edge<VertexNumber>{}, fragment.records[0], 0));
    const auto produce = [&](std::size_t index, std::size_t, ShuffleWriter<Item>& writer) {
      const EdgeChunk& records = fragment.records[ranges[index].chunk];
      for (std::size_t i = ranges[index].begin; i < ranges[index].end; ++i) {
        const auto emit_arc = [&](LocalId row, LocalId neighbor) {
          if (row >= fragment.owned_count) return;
          const int rank = distribution.find_rank(input.numbers[row]);
          const Edge<VertexNumber> arc{
              static_cast<VertexNumber>(input.numbers[row] - distribution.start(rank)),
              static_cast<VertexNumber>(input.numbers[neighbor])};
          writer.emit(rank, get_item(arc, records, i));
        };
        const Edge<LocalId> edge = records.narrow[i];
        if (!is_label_shared(input, edge)) continue;
        if (has_forward) emit_arc(edge.source, edge.target);
        if (has_backward && !(has_forward && edge.source == edge.target)) {
          emit_arc(edge.target, edge.source);
        }
      }
    };
    return shuffle_items<Item>(context, ranges.size(), 1, produce);
  };
  EdgeChunk arcs;
  arcs.narrow =
      shuffle_column([](Edge<VertexNumber> arc, const EdgeChunk&, std::size_t) { return arc; });
  if (input.is_weighted && fragment.description.weighted) {
    arcs.weights = shuffle_column([](Edge<VertexNumber>, const EdgeChunk& records, std::size_t i) {
      return records.weights[i];
    });
  }
  return arcs;
}

}  // namespace

BlockCsr build_block_csr(const Fragment& fragment, const BlockCsrInput& input,
                         RankContext& context) {
  if (fragment.total_vertices() > kNoVertexNumber) {
    throw InputError(fmt::format("this algorithm takes at most {} vertices, but the graph has {}",
                                 kNoVertexNumber, fragment.total_vertices()));
  }
  const std::span<const std::uint64_t> owned_numbers = input.numbers.first(fragment.owned_count);
  BlockCsr block{.distribution = balance_number_ranges(fragment, owned_numbers, context)};
  block.first_vertex = block.distribution.start(context.comm.rank());
  const Array<std::uint32_t> degrees = block.distribution.scatter<std::uint32_t>(
      owned_numbers, fragment.degrees.span().first(fragment.owned_count), context);

  const bool is_single_rank = context.comm.size() == 1;
  std::vector<EdgeChunk> records;
  if (is_single_rank) {
    records = renumber_records(fragment, input, context.pool);
  } else {
    records.push_back(shuffle_block_arcs(fragment, input, block.distribution, context));
  }
  block.rows = build_csr({.records = records,
                          .row_count = static_cast<LocalId>(degrees.size()),
                          .column_count = static_cast<LocalId>(fragment.total_vertices()),
                          .is_directed = !is_single_rank || fragment.description.directed,
                          .degrees = degrees.span(),
                          .allows_negative_weights = false},
                         {.direction = is_single_rank ? input.direction : Direction::out,
                          .merge = input.is_weighted ? WeightMerge::sum : WeightMerge::none,
                          .has_self_loops = true},
                         context);
  return block;
}

}  // namespace hubwire
