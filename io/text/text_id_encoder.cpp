#include "io/text/text_id_encoder.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "io/printable.hpp"
#include "io/text/lines.hpp"
#include "io/text/numbers.hpp"

namespace hubwire {
namespace {

// Only the lower-case form, because ids are written back as they were read.
std::optional<Uuid> parse_lower_case_uuid(std::string_view text) {
  constexpr std::size_t kLength = 36;
  if (text.size() != kLength) return std::nullopt;
  // Digits, hyphens and lower-case letters all have bit 5 set.
  std::uint64_t bits = load_word(&text[kLength - 8]);
  for (std::size_t offset = 0; offset < 32; offset += 8) bits &= load_word(&text[offset]);
  return (~bits & kByteLanes * 0x20) == 0 ? parse_uuid(text) : std::nullopt;
}

}  // namespace

void TextIdEncoder::reset(IdEncoding encoding, std::size_t capacity) {
  type_ = {.encoding = encoding};
  size_ = 0;
  batch_.clear();
  key_bytes_.clear();
  key_ends_.clear();
  formatted_ids_.clear();
  if (values_.size() < capacity) values_ = Array<std::uint64_t>(capacity + capacity / 8);
}

void TextIdEncoder::reserve(std::size_t count) {
  if (size_ + count <= values_.size()) return;
  Array<std::uint64_t> larger(std::max<std::size_t>(2 * (size_ + count), 1024));
  std::copy_n(values_.data(), size_, larger.data());
  values_ = std::move(larger);
}

void TextIdEncoder::add_id(std::string_view id, Side side) {
  if (type_.encoding != IdEncoding::word) return add_name(id, side);
  if (const std::optional<std::uint64_t> word = parse_id(id))
    return add_signed_word(*word, false, id);
  const bool may_be_negative = id.starts_with('-') && !id.starts_with("-0");
  const auto negative = may_be_negative ? parse_exact_number<std::int64_t>(id) : std::nullopt;
  if (!negative) change_encoding(id);
  add_signed_word(*negative, true, id);
}

void TextIdEncoder::add_integer(std::int64_t id, Side side) {
  add_id(formatted_ids_.emplace_back(std::to_string(id)), side);
  if (batch_.empty()) formatted_ids_.clear();
}

void TextIdEncoder::add_signed_word(std::uint64_t word, bool is_negative, std::string_view id) {
  // No 64-bit type holds both a negative id and one of 2^63 or more.
  if (is_negative ? !type_.has_negative && has_large_word()
                  : type_.has_negative && word >> 63 != 0) {
    change_encoding(id);
  }
  type_.has_negative |= is_negative;
  add_word(word);
}

bool TextIdEncoder::has_large_word() const {
  std::uint64_t bits = 0;
  for (const std::uint64_t word : values_.span().first(size_)) bits |= word;
  return bits >> 63 != 0;
}

void TextIdEncoder::add_copied_key(std::string_view id, Side side) {
  if (is_bipartite_) key_bytes_ += static_cast<char>(side);
  if (type_.encoding == IdEncoding::string) {
    key_bytes_ += id;
  } else if (const std::optional<Uuid> uuid = parse_lower_case_uuid(id)) {
    key_bytes_.append(uuid->data(), uuid->size());
  } else {
    change_encoding(id);
  }
  key_ends_.push_back(key_bytes_.size());
  if (key_ends_.size() == NameDictionary::kBatch) flush();
}

void TextIdEncoder::change_encoding(std::string_view id) {
  if (ids_ == IdKind::integer) {
    throw ParseError(nullptr,
                     quote_text(id) +
                         " is not an integer id: all must be in -2^63 to 2^63 - 1, or in 0 "
                         "to 2^64 - 1, without leading zeros");
  }
  const bool may_be_uuids = type_.encoding == IdEncoding::word && parse_lower_case_uuid(id);
  IdEncoding expected = IdEncoding::word;
  if (dictionaries_.encoding.compare_exchange_strong(
          expected, may_be_uuids ? IdEncoding::uuid : IdEncoding::string)) {
    dictionaries_.first_name = id;
  } else if (!may_be_uuids) {
    dictionaries_.encoding = IdEncoding::string;
  }
  throw IdEncodingChanged();
}

std::span<const std::uint64_t> TextIdEncoder::flush() {
  std::size_t begin = 0;
  for (const std::size_t end : key_ends_) {
    batch_.emplace_back(key_bytes_.data() + begin, end - begin);
    begin = end;
  }
  if (!batch_.empty()) {
    reserve(batch_.size());
    NameDictionary& dictionary =
        type_.encoding == IdEncoding::uuid ? dictionaries_.uuids : dictionaries_.strings;
    dictionary.number(batch_, get_tail());
    size_ += batch_.size();
  }
  batch_.clear();
  key_bytes_.clear();
  key_ends_.clear();
  return values_.span().first(size_);
}

IdListType TextIdEncoder::finish(bool may_have_large) {
  type_.has_large = may_have_large && type_.encoding == IdEncoding::word && !type_.has_negative &&
                    has_large_word();
  return type_;
}

}  // namespace hubwire
