// The fast path of BlockParser: edges with single separators and no quotes, comments or padding.
// Any other row, valid or not, is left to the general path. So is the buffer's padding.

#include <algorithm>
#include <array>
#include <charconv>
#include <type_traits>

#include "io/text/block_parser.hpp"

namespace hubwire {
namespace {

// The start of the next line if at most one space remains of this one, else null.
[[gnu::always_inline]] inline const char* finish_plain_row(const char* cursor) {
  if (*cursor == '\n') [[likely]] {
    return cursor + 1;
  }
  if (*cursor == ' ') ++cursor;
  return is_line_end(*cursor) ? skip_line_end(cursor) : nullptr;
}

[[gnu::always_inline]] inline const char* scan_plain_weight(const char* cursor, DecimalMark mark,
                                                            double& weight) {
  const DigitRun integer = scan_digits(cursor);
  weight = static_cast<double>(static_cast<std::int64_t>(integer.value));
  const char next = cursor[integer.length];
  if (integer.length > 0 && integer.length < 8 && next != '.' && (next | ' ') != 'e') {
    return cursor + integer.length;
  }
  if (mark == DecimalMark::comma) return nullptr;
  // The padding is as long as this, and a longer number leaves digits that fail the row.
  constexpr std::size_t kMaxNumberBytes = 30;
  const auto [end, error] = std::from_chars(cursor, cursor + kMaxNumberBytes, weight);
  return error == std::errc() ? end : nullptr;
}

// Blanks, quotes, comment marks and the formula guard come early in ASCII, and 0xef starts a
// byte-order mark.
[[gnu::always_inline]] inline const char* scan_plain_field(const char* cursor, char separator) {
  const auto first = static_cast<unsigned char>(*cursor);
  if (first <= '\'' || first == '{' || first == 0xef || *cursor == separator) return nullptr;
  return find_field_stop(cursor, separator);
}

[[gnu::always_inline]] inline const char* scan_endpoint(const char* cursor, char,
                                                        std::uint64_t& id) {
  return scan_id(cursor, id);
}

// Hashes have random signs, so the sign is applied without a branch.
[[gnu::always_inline]] inline const char* scan_endpoint(const char* cursor, char,
                                                        std::int64_t& id) {
  const std::uint64_t sign = *cursor == '-' ? 1 : 0;
  std::uint64_t magnitude = 0;
  cursor = scan_id(cursor + sign, magnitude);
  id = static_cast<std::int64_t>((magnitude ^ (0 - sign)) + sign);
  // Excludes -0, and what exceeds the range.
  return (magnitude - sign) >> 63 == 0 ? cursor : nullptr;
}

[[gnu::always_inline]] inline const char* scan_endpoint(const char* cursor, char separator,
                                                        std::string_view& name) {
  const char* end = scan_plain_field(cursor, separator);
  if (end == nullptr || end[-1] == ' ') return nullptr;
  name = {cursor, end};
  return end;
}

// A local copy of what the loop needs, so that the compiler knows that no store aliases it.
struct PlainLayout {
  explicit PlainLayout(const TextLayout& layout)
      : column_count(layout.column_count),
        source(layout.source),
        target(layout.target),
        weight(layout.weight.value_or(layout.column_count)),
        separator(layout.separator),
        other_separator(separator == kWhitespace ? '\t' : separator),
        tag(layout.tag),
        decimal_mark(layout.decimal_mark) {}

  bool is_separator(char c) const { return c == separator || c == other_separator; }

  std::size_t column_count;
  std::size_t source;
  std::size_t target;
  std::size_t weight;
  char separator;
  char other_separator;
  char tag;
  DecimalMark decimal_mark;
};

// Returns the start of the next row, or null.
template <bool kEndpointsFirst, class Id>
[[gnu::always_inline]] inline const char* scan_plain_row(const char* cursor,
                                                         const PlainLayout& layout, Edge<Id>& edge,
                                                         double& weight) {
  std::size_t column = 0;
  if constexpr (kEndpointsFirst) {
    cursor = scan_endpoint(cursor, layout.separator, edge.source);
    if (cursor == nullptr || !layout.is_separator(*cursor)) return nullptr;
    cursor = scan_endpoint(cursor + 1, layout.separator, edge.target);
    column = 2;
  } else if (layout.tag != 0 && (cursor[0] != layout.tag || cursor[1] != ' ')) {
    return nullptr;
  }
  for (; cursor != nullptr && column < layout.column_count; ++column) {
    if (column > 0 && !layout.is_separator(*cursor++)) return nullptr;
    if (column == layout.weight) {
      cursor = scan_plain_weight(cursor, layout.decimal_mark, weight);
    } else if (!kEndpointsFirst && (column == layout.source || column == layout.target)) {
      cursor = scan_endpoint(cursor, layout.separator,
                             column == layout.source ? edge.source : edge.target);
    } else {
      cursor = scan_plain_field(cursor, layout.separator);
    }
  }
  return cursor == nullptr ? nullptr : finish_plain_row(cursor);
}

}  // namespace

template <bool kEndpointsFirst, class Id, class AddEdge>
const char* BlockParser::scan_plain_rows(const char* cursor, AddEdge add_edge) {
  const PlainLayout layout(layout_);
  const bool is_weighted = layout_.weight.has_value();
  const bool allows_negative = options_.weights == WeightUse::keep;
  std::vector<double>& weights = builder_.get_weights();
  while (true) {
    Edge<Id> edge{};
    double weight = 0;
    const char* next = scan_plain_row<kEndpointsFirst>(cursor, layout, edge, weight);
    if (next == nullptr || (is_weighted && !allows_negative && !(weight >= 0)) || !add_edge(edge)) {
      return cursor;
    }
    if (is_weighted) weights.push_back(weight);
    cursor = next;
  }
}

template <bool kEndpointsFirst, bool kIsSigned>
const char* BlockParser::parse_plain_integers(const char* cursor) {
  using Id = std::conditional_t<kIsSigned, std::int64_t, std::uint64_t>;
  // Without declared counts, the maximum offsets wrap around and admit every integer.
  const std::uint64_t min_id = layout_.declared_vertex_counts ? 1 : 0;
  const auto counts = layout_.declared_vertex_counts.value_or(std::array<std::uint64_t, 2>{});
  if (min_id > std::ranges::min(counts)) return cursor;
  const std::uint64_t max_source_offset = counts[0] - 1;
  const std::uint64_t max_target_offset = counts[1] - 1;
  TextIdEncoder& endpoints = builder_.get_endpoints();
  std::uint64_t* tail = endpoints.get_tail();
  cursor = scan_plain_rows<kEndpointsFirst, Id>(
      cursor, [&tail, min_id, max_source_offset, max_target_offset](Edge<Id> edge) {
        const auto source = static_cast<std::uint64_t>(edge.source);
        const auto target = static_cast<std::uint64_t>(edge.target);
        if (source - min_id > max_source_offset || target - min_id > max_target_offset)
          return false;
        *tail++ = source;
        *tail++ = target;
        return true;
      });
  builder_.get_counters().entry_count += (tail - endpoints.get_tail()) / 2;
  endpoints.set_tail(tail);
  return cursor;
}

template <bool kEndpointsFirst>
const char* BlockParser::parse_plain_names(const char* cursor) {
  // A row that may repeat the header is not plain.
  const std::string_view source_name =
      layout_.header.empty() ? std::string_view() : layout_.header[layout_.source];
  const std::array<bool, 2> is_numeric = layout_.is_numeric_column;
  TextIdEncoder& endpoints = builder_.get_endpoints();
  RowCounters& counters = builder_.get_counters();
  return scan_plain_rows<kEndpointsFirst, std::string_view>(
      cursor, [&](Edge<std::string_view> edge) {
        if (equals_ignoring_case(edge.source, source_name) ||
            may_need_id_conversion(edge.source, is_numeric[0]) ||
            may_need_id_conversion(edge.target, is_numeric[1])) {
          return false;
        }
        endpoints.add_name(edge.source, Side::source);
        endpoints.add_name(edge.target, Side::target);
        ++counters.entry_count;
        return true;
      });
}

const char* BlockParser::parse_plain_rows(const char* cursor) {
  if (!has_plain_rows_ || is_part_start_) return cursor;
  const IdListType& type = builder_.get_endpoints().get_type();
  const bool is_first = layout_.source == 0 && layout_.target == 1 && layout_.tag == 0;
  if (type.encoding != IdEncoding::word) {
    return is_first ? parse_plain_names<true>(cursor) : parse_plain_names<false>(cursor);
  }
  // The general path reads a block's first negative id.
  if (type.has_negative) {
    return is_first ? parse_plain_integers<true, true>(cursor)
                    : parse_plain_integers<false, true>(cursor);
  }
  return is_first ? parse_plain_integers<true, false>(cursor)
                  : parse_plain_integers<false, false>(cursor);
}

}  // namespace hubwire
