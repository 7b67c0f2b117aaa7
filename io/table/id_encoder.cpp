#include "io/table/id_encoder.hpp"

#include <absl/strings/match.h>
#include <fmt/format.h>

#include <cmath>
#include <limits>
#include <optional>

#include "io/printable.hpp"
#include "io/string_table_builder.hpp"
#include "io/table/cell_values.hpp"
#include "io/text/numbers.hpp"
#include "transport/collectives/collectives.hpp"

namespace hubwire {
namespace {

std::optional<Int128> parse_integer_id(std::string_view text) {
  if (!is_canonical_integer(text)) return std::nullopt;
  if (const auto value = parse_exact_number<std::uint64_t>(text)) return *value;
  return parse_exact_number<std::int64_t>(text);
}

std::string describe_invalid_integer(const DecodedColumn& values, std::size_t index,
                                     const std::string& column_name) {
  const std::string subject = fmt::format(
      "the id {} in column {}", quote_text(values.format_value(index)), quote_text(column_name));
  if (values.type.kind == CellKind::real &&
      values.get_real(index) == std::trunc(values.get_real(index))) {
    const bool is_single = values.type.byte_width == sizeof(float);
    return fmt::format(
        "{} is a {} of 2^{} or more, so it may have been rounded; store ids as integers or strings",
        subject, is_single ? "float32" : "float64", is_single ? 24 : 53);
  }
  return subject +
         " is not a 64-bit integer; select the id columns with --columns SOURCE,TARGET[,WEIGHT], "
         "or keep it with --ids name";
}

}  // namespace

void mark_missing_ids(DecodedColumn& values, bool is_numeric_column) {
  if (values.type.kind == CellKind::real) {
    for (std::size_t index = 0; index < values.size; ++index) {
      if (std::isnan(values.get_real(index))) values.set_null(index);
    }
  } else if (values.type.kind == CellKind::string) {
    for (std::size_t index = 0; index < values.size; ++index) {
      if (is_missing_id(values.strings[index], is_numeric_column)) values.set_null(index);
    }
  }
}

void parse_sides(const DecodedColumn& values, std::vector<Side>& sides) {
  sides.resize(values.size);
  for (std::size_t index = 0; index < values.size; ++index) {
    const std::string value = values.format_value(index);
    sides[index] = absl::EqualsIgnoreCase(value, "target") ? Side::target : Side::source;
    if (sides[index] == Side::target || absl::EqualsIgnoreCase(value, "source")) continue;
    throw RowError(index, fmt::format("the side is {}, not source or target", quote_text(value)));
  }
}

IdEncoder::IdEncoder(std::span<const TableField> id_fields, const ReadOptions& options,
                     int thread_count)
    : requested_kind_(options.ids), dictionary_(thread_count) {
  std::optional<IdType> common_type;
  for (const auto& [name, type, is_auxiliary] : id_fields) {
    if (type.kind == CellKind::null) continue;
    const bool is_unusual = type.is_temporal() || type.kind == CellKind::boolean;
    if (type.kind == CellKind::unsupported || (is_unusual && options.ids != IdKind::name) ||
        (type.kind == CellKind::uuid && options.ids == IdKind::integer)) {
      throw InputError(fmt::format(
          "column {} has {}, not {}ids; select the id columns with --columns "
          "SOURCE,TARGET[,WEIGHT]{}",
          quote_text(name), describe_type(type), options.ids == IdKind::integer ? "integer " : "",
          type.kind == CellKind::unsupported ? "" : ", or read them as text with --ids name"));
    }
    IdType id_type = type.kind == CellKind::uuid ? IdType::uuid : IdType::string;
    if (type.is_number()) id_type = IdType::uint64;
    are_kinds_mixed_ = are_kinds_mixed_ || common_type.value_or(id_type) != id_type;
    are_columns_unsigned_ = are_columns_unsigned_ && type.kind == CellKind::unsigned_integer;
    common_type = id_type;
  }
  schema_ = {common_type.value_or(IdType::uint64), options.bipartite};
  if (are_kinds_mixed_ || options.ids == IdKind::name) schema_.type = IdType::string;
  if (options.ids == IdKind::integer) schema_.type = IdType::uint64;
}

void IdEncoder::convert_to_integers(DecodedColumn& values, const std::string& column_name) {
  bool has_negative_id = false;
  bool has_large_id = false;
  if (values.type.is_integer()) {
    std::uint64_t all_bits = 0;
    for (const std::uint64_t word : values.words) all_bits |= word;
    (values.type.kind == CellKind::signed_integer ? has_negative_id : has_large_id) =
        all_bits >> 63 != 0;
  } else {
    values.words.resize(values.size);
    for (std::size_t index = 0; index < values.size; ++index) {
      std::optional<Int128> id;
      if (values.type.is_number()) id = values.get_exact_integer(index);
      if (values.type.kind == CellKind::string) id = parse_integer_id(values.strings[index]);
      if (!id || *id < std::numeric_limits<std::int64_t>::min() ||
          *id > std::numeric_limits<std::uint64_t>::max()) {
        throw RowError(index, describe_invalid_integer(values, index, column_name));
      }
      has_negative_id = has_negative_id || *id < 0;
      has_large_id = has_large_id || *id > std::numeric_limits<std::int64_t>::max();
      values.words[index] = static_cast<std::uint64_t>(*id);
    }
  }
  if (has_negative_id) has_negative_id_ = true;
  if (has_large_id) has_large_id_ = true;
}

void IdEncoder::append_key(const DecodedColumn& values, std::size_t index, std::string& key) const {
  if (schema_.is_integral()) {
    key.append(encode_big_endian(values.words[index], IdType::uint64).data(),
               sizeof(std::uint64_t));
  } else if (schema_.type == IdType::uuid) {
    key += values.strings[index];
  } else {
    values.append_text(index, key);
  }
}

void IdEncoder::encode_ids(DecodedColumn& values, const std::string& column_name,
                           std::span<const Side> sides) {
  const CellKind kind = values.type.kind;
  if (values.size == 0) return;
  if (schema_.is_integral()) {
    convert_to_integers(values, column_name);
    if (!schema_.is_bipartite) return;
  } else if (schema_.type == IdType::uuid && kind != CellKind::uuid) {
    throw RowError(0, fmt::format("column {} has {}, not UUIDs", quote_text(column_name),
                                  describe_type(values.type)));
  }
  const bool should_be_integer =
      schema_.type == IdType::string && values.type.is_number() && requested_kind_ != IdKind::name;
  for (std::size_t index = 0; should_be_integer && index < values.size; ++index) {
    if (!values.get_exact_integer(index)) {
      throw RowError(index, describe_invalid_integer(values, index, column_name));
    }
  }

  StringTable keys;
  if (schema_.is_bipartite || (schema_.type == IdType::string && kind != CellKind::string)) {
    StringTableBuilder builder;
    for (std::size_t index = 0; index < values.size; ++index) {
      if (schema_.is_bipartite)
        builder.bytes() += static_cast<char>(sides[sides.size() > 1 ? index : 0]);
      append_key(values, index, builder.bytes());
      builder.end_string();
    }
    keys = builder.take();
    values.strings.resize(values.size);
    for (std::size_t index = 0; index < values.size; ++index) values.strings[index] = keys[index];
  }
  values.words.resize(values.size);
  dictionary_.number(values.strings, values.words.data());
}

void IdEncoder::finish_shard(EdgeShard& shard, const std::string& table_name,
                             RankContext& context) {
  IdSchema& schema = shard.description.ids;
  StringTable& names = shard.names;
  schema = schema_;
  names = dictionary_.take_names(context.pool);
  if (schema.type == IdType::string) {
    shard.description.assumptions.emplace_back(
        are_kinds_mixed_ && requested_kind_ != IdKind::name
            ? "ids are names, because the id columns differ in type"
            : "ids are names");
    context.pool.parallel_for(names.size(), [&](std::size_t index) {
      const std::string_view id = names[index].substr(schema.is_bipartite ? 1 : 0);
      if (is_utf8(id)) return;
      throw InputError(
          fmt::format("{}: the id {} is not UTF-8; store binary ids as hexadecimal strings",
                      table_name, quote_text(id)));
    });
  }
  if (!schema.is_integral()) return;
  const bool has_negative_id = all_max(context.comm, has_negative_id_.load());
  const bool has_large_id = all_max(context.comm, has_large_id_.load());
  if (has_negative_id && has_large_id) {
    throw InputError(table_name +
                     " has both negative ids and ids of 2^63 or more, which no 64-bit type holds; "
                     "read them as text with --ids name");
  }
  if (has_negative_id) {
    schema.type = IdType::int64;
    // In a bipartite key, the sign bit follows the side.
    context.pool.parallel_for(
        names.size(), [&](std::size_t index) { names.bytes[names.start(index) + 1] ^= '\x80'; });
  } else if (!has_large_id && !are_columns_unsigned_) {
    schema.type = IdType::integer;
  }
}

}  // namespace hubwire
