#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "platform/array.hpp"
#include "platform/string_table.hpp"

// An external id is a vertex's id in the input. Its key is the stored form: a 64-bit word or a byte
// string.

namespace hubwire {

/// Prepared graphs store these numbers.
enum class IdType : std::uint8_t {
  /// Non-negative integers from text, which declares no signedness. Results use int64 if all fit.
  integer,
  /// The key is the UTF-8 text.
  string,
  /// The key is the two's complement bits, and keys are ordered as signed numbers.
  int64,
  uint64,
  /// The key is the 16 bytes in RFC 4122 order.
  uuid,
};

enum class Side : std::uint8_t { source, target };

/// How keys encode external ids.
struct IdSchema {
  IdType type = IdType::integer;
  /// Sources and targets are separate id spaces. A key is then a string: the Side as one byte,
  /// followed by the id's string key or by encode_big_endian() of its word.
  bool is_bipartite = false;

  bool is_integral() const { return type != IdType::string && type != IdType::uuid; }
  bool has_string_keys() const { return is_bipartite || !is_integral(); }
  bool operator==(const IdSchema&) const = default;
};

/// A column of keys: words, or strings if IdSchema::has_string_keys().
using VertexIds = std::variant<Array<std::uint64_t>, StringTable>;
using VertexKey = std::variant<std::uint64_t, std::string>;
using Uuid = std::array<char, 16>;

/// XOR with a word key gives a number whose unsigned order is the order of the ids.
inline std::uint64_t get_order_mask(IdType type) {
  return type == IdType::int64 ? std::uint64_t{1} << 63 : 0;
}

/// Eight bytes whose lexicographic order is the order of the integer ids.
std::array<char, 8> encode_big_endian(std::uint64_t word, IdType type);
std::uint64_t decode_big_endian(std::string_view bytes, IdType type);

/// Accepts the 8-4-4-4-12 form in either letter case.
std::optional<Uuid> parse_uuid(std::string_view text);
/// Appends the 8-4-4-4-12 form, in lower case, of 16 `bytes`.
void append_uuid(std::string& text, std::string_view bytes);

/// The key of the external id `text`, or nullopt if no id of `schema` has that spelling: "007" is
/// not the integer 7. `side` applies only to a bipartite schema.
std::optional<VertexKey> parse_external_id(std::string_view text, IdSchema schema, Side side);

std::string format_word_key(std::uint64_t word, IdType type);
/// The external id of `keys[index]` as text, without its side.
std::string format_external_id(const VertexIds& keys, std::size_t index, IdSchema schema);

}  // namespace hubwire
