#include "io/vertex_ids.hpp"

#include <endian.h>

#include <bit>
#include <charconv>
#include <cstring>

namespace hubwire {
namespace {

constexpr bool has_hyphen_before(std::size_t byte_index) {
  return byte_index == 4 || byte_index == 6 || byte_index == 8 || byte_index == 10;
}

std::optional<std::uint64_t> parse_word_key(std::string_view text, IdType type) {
  const bool is_negative = text.starts_with('-');
  std::uint64_t magnitude = 0;
  std::from_chars(text.data() + is_negative, text.data() + text.size(), magnitude);
  const std::uint64_t word = is_negative ? 0 - magnitude : magnitude;
  return format_word_key(word, type) == text ? std::optional(word) : std::nullopt;
}

}  // namespace

std::array<char, 8> encode_big_endian(std::uint64_t word, IdType type) {
  return std::bit_cast<std::array<char, 8>>(htobe64(word ^ get_order_mask(type)));
}

std::uint64_t decode_big_endian(std::string_view bytes, IdType type) {
  std::uint64_t word = 0;
  bytes.copy(reinterpret_cast<char*>(&word), sizeof word);
  return be64toh(word) ^ get_order_mask(type);
}

std::optional<Uuid> parse_uuid(std::string_view text) {
  static constexpr auto kHexValues = [] {
    std::array<std::int8_t, 256> values{};
    values.fill(-1);
    for (std::int8_t digit = 0; digit < 16; ++digit) {
      values[static_cast<unsigned char>("0123456789abcdef"[digit])] = digit;
      values[static_cast<unsigned char>("0123456789ABCDEF"[digit])] = digit;
    }
    return values;
  }();
  if (text.size() != 36) return std::nullopt;
  Uuid uuid;
  const auto* next = reinterpret_cast<const unsigned char*>(text.data());
  for (std::size_t index = 0; index < uuid.size(); ++index, next += 2) {
    if (has_hyphen_before(index) && *next++ != '-') return std::nullopt;
    if ((kHexValues[next[0]] | kHexValues[next[1]]) < 0) return std::nullopt;
    uuid[index] = static_cast<char>(kHexValues[next[0]] << 4 | kHexValues[next[1]]);
  }
  return uuid;
}

void append_uuid(std::string& text, std::string_view bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  for (std::size_t index = 0; index < bytes.size(); ++index) {
    const auto byte = static_cast<unsigned char>(bytes[index]);
    if (has_hyphen_before(index)) text += '-';
    text += kDigits[byte >> 4];
    text += kDigits[byte & 15];
  }
}

std::optional<VertexKey> parse_external_id(std::string_view text, IdSchema schema, Side side) {
  std::string key(schema.is_bipartite ? 1 : 0, static_cast<char>(side));
  if (schema.type == IdType::string) return key.append(text);
  if (schema.type == IdType::uuid) {
    const std::optional<Uuid> uuid = parse_uuid(text);
    if (!uuid) return std::nullopt;
    return key.append(uuid->data(), uuid->size());
  }
  const std::optional<std::uint64_t> word = parse_word_key(text, schema.type);
  if (!word) return std::nullopt;
  if (!schema.is_bipartite) return *word;
  return key.append(encode_big_endian(*word, schema.type).data(), sizeof *word);
}

std::string format_word_key(std::uint64_t word, IdType type) {
  return type == IdType::int64 ? std::to_string(static_cast<std::int64_t>(word))
                               : std::to_string(word);
}

std::string format_external_id(const VertexIds& keys, std::size_t index, IdSchema schema) {
  if (const auto* words = std::get_if<Array<std::uint64_t>>(&keys)) {
    return format_word_key((*words)[index], schema.type);
  }
  const std::string_view key = std::get<StringTable>(keys)[index].substr(schema.is_bipartite);
  if (schema.is_integral())
    return format_word_key(decode_big_endian(key, schema.type), schema.type);
  if (schema.type == IdType::string) return std::string(key);
  std::string text;
  append_uuid(text, key);
  return text;
}

}  // namespace hubwire
