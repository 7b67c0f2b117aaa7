#include "job/results/external_ids.hpp"

#include "platform/parallel_algorithms.hpp"

namespace hubwire {
namespace {

/// Whether `test_range` is true for some chunk of [0, count) on some rank.
bool is_true_for_any_range(RankContext& context, std::size_t count,
                           absl::FunctionRef<bool(std::size_t begin, std::size_t end)> test_range) {
  return all_max(context.comm,
                 context.pool.parallel_reduce(count, false, test_range, std::logical_or()));
}

bool has_word_above_int64(std::span<const std::uint64_t> words, RankContext& context) {
  return is_true_for_any_range(context, words.size(), [&](std::size_t begin, std::size_t end) {
    return std::reduce(words.begin() + begin, words.begin() + end, std::uint64_t{0},
                       std::bit_or()) > INT64_MAX;
  });
}

/// Whether byte `offset` of some key has a bit of `mask`.
bool has_key_bit(const StringTable& keys, std::size_t offset, unsigned mask, RankContext& context) {
  return is_true_for_any_range(context, keys.size(), [&](std::size_t begin, std::size_t end) {
    unsigned bits = 0;
    for (std::size_t i = begin; i < end; ++i) bits |= static_cast<unsigned char>(keys[i][offset]);
    return (bits & mask) != 0;
  });
}

ResultType choose_id_column_type(const Fragment& fragment, RankContext& context) {
  switch (fragment.description.ids.type) {
    case IdType::string:
      return ResultType::string;
    case IdType::uuid:
      return ResultType::uuid;
    case IdType::int64:
      return ResultType::int64;
    case IdType::uint64:
      return ResultType::uint64;
    case IdType::integer:
      break;
  }
  const auto* words = std::get_if<Array<std::uint64_t>>(&fragment.dictionary.keys);
  const bool is_large =
      words != nullptr
          ? has_word_above_int64(words->span().last(words->empty() ? 0 : 1), context)
          : has_key_bit(std::get<StringTable>(fragment.dictionary.keys), 1, 0x80, context);
  return is_large ? ResultType::uint64 : ResultType::int64;
}

VertexIds share_keys(const VertexIds& keys) {
  if (const auto* strings = std::get_if<StringTable>(&keys)) {
    return StringTable{strings->ends.share(), strings->bytes.share()};
  }
  return std::get<Array<std::uint64_t>>(keys).share();
}

/// Gathers the keys of `vertices`, and marks kNoVertex as null in `validity`.
VertexIds gather_nullable_keys(std::span<const GlobalId> vertices, Bitmap& validity,
                               const Dictionary& dictionary, RankContext& context) {
  const bool has_null = is_true_for_any_range(context, vertices.size(), [&](auto begin, auto end) {
    return std::count(vertices.begin() + begin, vertices.begin() + end, kNoVertex) > 0;
  });
  if (!has_null) return dictionary.gather_keys(vertices, context);
  validity.words =
      tabulate_array(context.pool, Bitmap::count_words(vertices.size()), [&](std::size_t word) {
        return make_mask(64 * word, vertices.size(),
                         [&](std::size_t row) { return vertices[row] != kNoVertex; });
      });
  // A null row takes a key that is on this rank if possible, and so costs no message.
  const BlockDistribution& distribution = dictionary.distribution;
  const GlobalId filler =
      std::min(distribution.start(context.comm.rank()), distribution.total() - 1);
  const Array<GlobalId> filled = tabulate_array(
      context.pool, vertices.size(),
      [&](std::size_t row) { return vertices[row] == kNoVertex ? filler : vertices[row]; });
  return dictionary.gather_keys(filled.span(), context);
}

/// Splits bipartite `keys` into `column`'s ids and the returned side column.
ResultColumn split_sides(const StringTable& keys, IdSchema schema, ResultColumn& column,
                         ThreadPool& pool) {
  if (schema.is_integral()) {
    column.words = tabulate_array(pool, keys.size(), [&](std::size_t row) {
      return decode_big_endian(keys[row].substr(1), schema.type);
    });
  } else {
    column.strings =
        tabulate_strings(pool, keys.size(), [&](std::size_t row) { return keys[row].substr(1); });
  }
  ResultColumn sides{
      .name = column.name == "vertex" ? "side" : column.name + "_side",
      .type = ResultType::string,
      .role = column.role == ResultRole::key ? ResultRole::key : ResultRole::attribute};
  sides.strings = tabulate_strings(pool, keys.size(), [&](std::size_t row) {
    return std::string_view(static_cast<Side>(keys[row][0]) == Side::source ? "source" : "target");
  });
  sides.validity.words = column.validity.words.share();
  return sides;
}

ResultColumn make_number_column(const RowColumn& values, RankContext& context) {
  ResultColumn column{
      .name = values.name,
      .type = values.kind == ValueKind::real ? ResultType::float64 : ResultType::int64,
      .words = values.words.share(),
      .can_be_infinite = values.can_be_infinite};
  if (values.kind == ValueKind::unsigned_integer &&
      (values.can_be_infinite || has_word_above_int64(values.words.span(), context))) {
    column.type = ResultType::uint64;
  }
  return column;
}

ResultRole select_result_role(const ResultRows& rows, std::size_t column) {
  if (rows.row_key == RowKey::step || rows.row_key == RowKey::position)
    return ResultRole::attribute;
  if (column < (rows.row_key == RowKey::vertex ? 1U : 2U)) return ResultRole::key;
  const ValueKind kind = rows.columns[column].kind;
  if (kind == ValueKind::label) return ResultRole::label;
  return kind == ValueKind::vertex ? ResultRole::attribute : ResultRole::value;
}

}  // namespace

ResultTable make_result_table(const ResultRows& rows, const Fragment& fragment,
                              RankContext& context) {
  const IdSchema schema = fragment.description.ids;
  const ResultType id_type = choose_id_column_type(fragment, context);
  ResultTable table;
  for (const RowColumn& values : rows.columns) {
    const ResultRole role = select_result_role(rows, &values - rows.columns.data());
    if (!values.has_vertices()) {
      table.columns.emplace_back(make_number_column(values, context)).role = role;
      continue;
    }
    const bool is_first = &values == &rows.columns.front();
    ResultColumn& column = table.columns.emplace_back(
        ResultColumn{.name = values.name, .type = id_type, .role = role});
    VertexIds keys = is_first && rows.is_dictionary_order
                         ? share_keys(fragment.dictionary.keys)
                         : gather_nullable_keys(values.words.span(), column.validity,
                                                fragment.dictionary, context);
    if (auto* words = std::get_if<Array<std::uint64_t>>(&keys)) {
      column.words = std::move(*words);
    } else if (!schema.is_bipartite) {
      column.strings = std::get<StringTable>(std::move(keys));
    } else {
      const StringTable& strings = std::get<StringTable>(keys);
      ResultColumn sides = split_sides(strings, schema, column, context.pool);
      const bool is_key = is_first || rows.row_key != RowKey::vertex;
      if (is_key || has_key_bit(strings, 0, 1, context)) table.columns.push_back(std::move(sides));
    }
  }
  return table;
}

}  // namespace hubwire
