#pragma once

#include <array>
#include <bit>
#include <charconv>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string_view>

namespace hubwire {

static_assert(std::endian::native == std::endian::little);

constexpr std::uint64_t kByteLanes = 0x0101010101010101;

inline std::uint64_t load_word(const char* cursor) {
  std::uint64_t word = 0;
  std::memcpy(&word, cursor, sizeof word);
  return word;
}

struct DigitRun {
  std::uint64_t value;
  unsigned length;
};

/// Up to eight digits of padded text, converted together.
[[gnu::always_inline]] inline DigitRun scan_digits(const char* cursor) {
  const std::uint64_t digits = load_word(cursor) ^ (kByteLanes * '0');
  const std::uint64_t non_digits = ((digits + kByteLanes * 0x76) | digits) & (kByteLanes * 0x80);
  const unsigned length = std::countr_zero(non_digits) / 8;
  if (length == 0) return {0, 0};
  std::uint64_t value = digits << (64 - 8 * length);
  value = (value * (10 << 8 | 1)) >> 8 & 0x00ff00ff00ff00ff;
  value = (value * (100 << 16 | 1)) >> 16 & 0x0000ffff0000ffff;
  return {(value * (std::uint64_t{10000} << 32 | 1)) >> 32, length};
}

/// Reads an integer id from padded text and returns its end. Returns null unless the id
/// is in canonical form, so 007 is not one.
[[gnu::always_inline]] inline const char* scan_id(const char* cursor, std::uint64_t& id) {
  const DigitRun high = scan_digits(cursor);
  if (high.length == 0 || (*cursor == '0' && high.length > 1)) return nullptr;
  id = high.value;
  if (high.length < 8) [[likely]] {
    return cursor + high.length;
  }
  static constexpr std::array<std::uint32_t, 9> kScale = {
      1, 10, 100, 1000, 10'000, 100'000, 1'000'000, 10'000'000, 100'000'000};
  cursor += 8;
  while (true) {
    const DigitRun low = scan_digits(cursor);
    if (__builtin_mul_overflow(id, kScale[low.length], &id) ||
        __builtin_add_overflow(id, low.value, &id)) {
      return nullptr;
    }
    cursor += low.length;
    if (low.length < 8) return cursor;
  }
}

/// All of `text` as a number.
template <class Number>
std::optional<Number> parse_exact_number(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return number;
}

/// All of `text` as an integer id.
inline std::optional<std::uint64_t> parse_id(std::string_view text) {
  if (text.size() > 1 && text.front() == '0') return std::nullopt;
  return parse_exact_number<std::uint64_t>(text);
}

/// The decimal separator of a file's sampled numbers.
enum class DecimalMark : std::uint8_t { unknown, point, comma };

/// Whether the mark in `text` could also group thousands, as in 1,234 or 1.234.
bool may_group_thousands(std::string_view text);

/// All of `text` as a real number, with either decimal mark. A lone mark that may group thousands
/// must be the file's `mark`, or a point if that is unknown.
std::optional<double> parse_real(std::string_view text, DecimalMark mark);

/// Whether `text` is a number under some decimal mark.
inline bool is_numeric_text(std::string_view text) {
  return parse_real(text, DecimalMark::point) || parse_real(text, DecimalMark::comma);
}

}  // namespace hubwire
