#include "job/results/result_rows.hpp"

#include <fmt/format.h>

#include <array>
#include <bit>
#include <cmath>

#include "core/operators/reduce_by_key.hpp"
#include "core/operators/reductions.hpp"
#include "core/operators/sort_items.hpp"
#include "io/result_table.hpp"

namespace hubwire {
namespace {

struct SortKey {
  std::array<std::uint64_t, 3> words;
  /// The row's index over all ranks.
  std::uint64_t row;

  auto operator<=>(const SortKey&) const = default;
};

/// Reinterprets 64-bit items without copying them.
template <class T>
Array<std::uint64_t> convert_to_words(Array<T> values) {
  static_assert(sizeof(T) == sizeof(std::uint64_t));
  const std::span words(reinterpret_cast<std::uint64_t*>(values.data()), values.size());
  return {words, std::make_shared<Array<T>>(std::move(values))};
}

struct ColumnConverter {
  ThreadPool& pool;

  RowColumn operator()(Array<double>& values) const {
    return {.kind = ValueKind::real, .words = convert_to_words(std::move(values))};
  }
  RowColumn operator()(Array<std::int64_t>& values) const {
    return {.kind = ValueKind::signed_integer, .words = convert_to_words(std::move(values))};
  }
  RowColumn operator()(Array<std::uint64_t>& values) const {
    return {.kind = ValueKind::unsigned_integer, .words = std::move(values)};
  }
  RowColumn operator()(Array<std::uint32_t>& values) const {
    const auto widen = [&](std::size_t row) {
      return values[row] == UINT32_MAX ? ResultColumn::kInfinite : values[row];
    };
    return {.kind = ValueKind::unsigned_integer,
            .words = tabulate_array(pool, values.size(), widen)};
  }
  RowColumn operator()(VertexLabels& labels) const {
    return {.kind = ValueKind::label, .words = std::move(labels.vertices)};
  }
  RowColumn operator()(VertexReferences& references) const {
    return {.kind = ValueKind::vertex, .words = std::move(references.vertices)};
  }
};

/// Keeps the rows that `keys` list, in that order.
void gather_rows(ResultRows& rows, const BlockDistribution& distribution,
                 std::span<const SortKey> keys, RankContext& context) {
  const Array<std::uint64_t> indices =
      tabulate_array(context.pool, keys.size(), [&](std::size_t i) { return keys[i].row; });
  for (RowColumn& column : rows.columns) {
    column.words = distribution.gather<std::uint64_t>(indices.span(), column.words.span(), context);
  }
  rows.is_dictionary_order = false;
}

void sort_by_leading_columns(ResultRows& rows, const Engine& engine) {
  const auto get_key = [&](std::size_t row) {
    return KeyPair{rows.columns[0].words[row], rows.columns[1].words[row]};
  };
  const std::size_t row_count = rows.row_count();
  std::vector<KeyPair> bounds;
  if (row_count > 0) bounds = {get_key(0), get_key(row_count - 1)};
  const auto is_inversion = [&](std::size_t row) {
    return row > 0 && get_key(row) < get_key(row - 1);
  };
  if (std::ranges::is_sorted(gather_ranks<KeyPair>(engine, bounds)) &&
      !reduce_items(engine, row_count, is_inversion, std::logical_or())) {
    return;
  }
  const BlockDistribution distribution(row_count, engine.comm());
  const std::uint64_t first_row = distribution.start(engine.rank());
  Array<SortKey> keys = tabulate_array(engine.pool(), row_count, [&](std::size_t row) {
    return SortKey{{get_key(row)[0], get_key(row)[1], 0}, first_row + row};
  });
  gather_rows(rows, distribution, sort_items(engine.context, std::move(keys)).span(),
              engine.context);
}

/// A word that ascends as the column's value descends, or nullopt for a value that is not finite.
std::optional<std::uint64_t> get_descending_word(const RowColumn& column, std::size_t row) {
  constexpr std::uint64_t kSignBit = std::uint64_t{1} << 63;
  if (!std::isfinite(column.get_number(row))) return std::nullopt;
  const std::uint64_t word = column.words[row];
  if (column.kind == ValueKind::unsigned_integer) return ~word;
  if (column.kind == ValueKind::signed_integer) return ~(word ^ kSignBit);
  return word > kSignBit ? word : ~(word | kSignBit);
}

RowColumn count_group_sizes(const RowColumn& labels, RankContext& context) {
  const auto sizes = reduce_by_key<GlobalId, std::uint64_t>(
      context, labels.words.size(),
      [&](std::size_t row, const auto& emit) { emit(labels.words[row], 1); });
  return {.kind = ValueKind::unsigned_integer,
          .words = sizes.gather_values(context, labels.words.span())};
}

/// The first `count` of the sorted `keys`, or with `is_per_source` of each run of equal first
/// words.
Array<SortKey> truncate_keys(const Array<SortKey>& keys, std::uint64_t count, bool is_per_source,
                             RankContext& context) {
  const BlockDistribution distribution(keys.size(), context.comm);
  const std::uint64_t first = distribution.start(context.comm.rank());
  Array<SortKey> earlier;
  if (is_per_source) {
    const auto indices = tabulate_array(context.pool, keys.size(), [&](std::uint64_t i) {
      return first + i < count ? first + i : first + i - count;
    });
    earlier = distribution.gather<SortKey>(indices.span(), keys.span(), context);
  }
  return collect_items<SortKey>(
      context.pool, keys.size(), kArrayGrain,
      [&](std::size_t begin, std::size_t end, std::vector<SortKey>& kept) {
        for (std::size_t i = begin; i < end; ++i) {
          if (first + i < count || (is_per_source && earlier[i].words[0] != keys[i].words[0])) {
            kept.push_back(keys[i]);
          }
        }
      });
}

}  // namespace

double RowColumn::get_number(std::size_t row) const {
  const std::uint64_t word = words[row];
  if (kind == ValueKind::real) return std::bit_cast<double>(word);
  if (kind == ValueKind::signed_integer)
    return static_cast<double>(static_cast<std::int64_t>(word));
  return word == ResultColumn::kInfinite ? HUGE_VAL : static_cast<double>(word);
}

const RowColumn* ResultRows::find_value_column() const {
  if (row_key == RowKey::step || row_key == RowKey::position) return nullptr;
  const std::size_t index = row_key == RowKey::vertex ? 1 : 2;
  return index < columns.size() ? &columns[index] : nullptr;
}

ResultRows make_result_rows(const AlgorithmSpec& algorithm, AnswerColumns columns,
                            const Engine& engine) {
  const Fragment& fragment = engine.fragment();
  const std::vector<ColumnSpec> specs =
      algorithm.columns.empty() ? std::vector<ColumnSpec>{{"value"}} : algorithm.columns;
  const bool is_by_vertex = algorithm.row_key == RowKey::vertex;
  if (columns.size() < (is_by_vertex ? 1U : 2U) || columns.size() > specs.size()) {
    throw RunError(fmt::format("{} returned {} columns, but declares {}", algorithm.name,
                               columns.size(), specs.size()));
  }
  ResultRows rows{.row_key = algorithm.row_key, .is_dictionary_order = is_by_vertex};
  const BlockDistribution& distribution = fragment.dictionary.distribution;
  if (is_by_vertex) {
    const GlobalId first = distribution.start(engine.rank());
    rows.columns.push_back({"vertex", ValueKind::vertex,
                            tabulate_array(engine.pool(), distribution.size(engine.rank()),
                                           [=](std::size_t row) { return first + row; })});
  }
  for (std::size_t index = 0; index < columns.size(); ++index) {
    RowColumn column = std::visit(ColumnConverter{engine.pool()}, columns[index]);
    columns[index] = {};
    column.name = specs[index].name;
    const std::size_t size = column.words.size();
    const std::size_t expected_size =
        is_by_vertex ? fragment.owned_count : (index == 0 ? size : rows.row_count());
    if (size < expected_size || (!is_by_vertex && size > expected_size)) {
      throw RunError(fmt::format("column '{}' of {} has {} values on rank {}, expected {}",
                                 column.name, algorithm.name, size, engine.rank(), expected_size));
    }
    if (is_by_vertex) {
      column.words = distribution.scatter<std::uint64_t>(
          fragment.owned_ids(), column.words.span().first(expected_size), engine.context);
    }
    const auto is_infinite = [&](std::size_t row) {
      return column.words[row] == ResultColumn::kInfinite;
    };
    column.can_be_infinite =
        column.kind == ValueKind::unsigned_integer &&
        (specs[index].can_be_infinite ||
         reduce_items(engine, column.words.size(), is_infinite, std::logical_or()));
    rows.columns.push_back(std::move(column));
  }
  if (!is_by_vertex) sort_by_leading_columns(rows, engine);
  if (algorithm.row_key == RowKey::position) rows.columns.erase(rows.columns.begin());
  return rows;
}

ResultRows select_top_rows(ResultRows rows, std::uint64_t count, const Engine& engine) {
  constexpr std::uint64_t kMaxSelectedCount = 256;
  const RowColumn& values = *rows.find_value_column();
  const bool is_label = values.has_vertices();
  const bool is_per_source = rows.row_key == RowKey::pair;
  const RowColumn group_sizes = is_label ? count_group_sizes(values, engine.context) : RowColumn{};
  const BlockDistribution distribution(rows.row_count(), engine.comm());
  const std::uint64_t first_row = distribution.start(engine.rank());
  const auto get_key = [&](std::size_t row) -> std::optional<SortKey> {
    const auto rank_word = get_descending_word(is_label ? group_sizes : values, row);
    if (!rank_word) return std::nullopt;
    return SortKey{{is_per_source ? rows.columns[0].words[row] : 0, *rank_word,
                    is_label ? values.words[row] : 0},
                   first_row + row};
  };
  Array<SortKey> keys;
  if (!is_per_source && count <= kMaxSelectedCount) {
    const auto best = select_top_k<SortKey>(engine.context, rows.row_count(), count, get_key);
    if (engine.rank() == 0) keys = Array<SortKey>::copy_of(best);
  } else {
    keys = collect_items<SortKey>(
        engine.pool(), rows.row_count(), kArrayGrain,
        [&](std::size_t begin, std::size_t end, std::vector<SortKey>& finite) {
          for (std::size_t row = begin; row < end; ++row) {
            if (const auto key = get_key(row)) finite.push_back(*key);
          }
        });
    keys = truncate_keys(sort_items(engine.context, std::move(keys)), count, is_per_source,
                         engine.context);
  }
  gather_rows(rows, distribution, keys.span(), engine.context);
  return rows;
}

}  // namespace hubwire
