#include "io/printable.hpp"

#include <fmt/format.h>

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

namespace hubwire {
namespace {

struct Character {
  char32_t code = 0;
  /// Zero if the bytes are not UTF-8.
  std::size_t bytes = 0;
};

Character decode_first_character(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  const std::size_t bytes = std::countl_one(lead);
  if (bytes == 0) return {lead, 1};
  if (bytes == 1 || bytes > 4 || bytes > text.size()) return {};
  char32_t code = lead & (0x7fU >> bytes);
  for (const char next : text.substr(1, bytes - 1)) {
    if ((next & 0xc0) != 0x80) return {};
    code = code << 6 | (next & 0x3f);
  }
  constexpr std::array<char32_t, 5> kMinCodes = {0, 0, 0x80, 0x800, 0x10000};
  if (code < kMinCodes[bytes] || code > 0x10ffff || (code >= 0xd800 && code < 0xe000)) return {};
  return {code, bytes};
}

constexpr std::size_t kAsciiRun = 16;

bool starts_with_ascii_run(std::string_view text) {
  std::array<std::uint64_t, 2> words{};
  if (text.size() < kAsciiRun) return false;
  std::memcpy(words.data(), text.data(), kAsciiRun);
  return ((words[0] | words[1]) & 0x8080808080808080) == 0;
}

// C0, C1, and the marks that reorder the text around them.
bool is_control(char32_t code) {
  return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
         (code >= 0x2066 && code <= 0x2069);
}

}  // namespace

bool is_utf8(std::string_view text) {
  while (!text.empty()) {
    const std::size_t bytes =
        starts_with_ascii_run(text) ? kAsciiRun : decode_first_character(text).bytes;
    if (bytes == 0) return false;
    text.remove_prefix(bytes);
  }
  return true;
}

std::string printable(std::string_view text) {
  constexpr std::size_t kMaxBytes = 60;
  std::string escaped;
  while (!text.empty() && escaped.size() < kMaxBytes) {
    const Character next = decode_first_character(text);
    if (next.bytes == 0 || is_control(next.code)) {
      escaped += fmt::format("\\x{:02x}", static_cast<unsigned char>(text.front()));
      text.remove_prefix(1);
    } else {
      escaped += text.substr(0, next.bytes);
      text.remove_prefix(next.bytes);
    }
  }
  return text.empty() ? escaped : escaped + "...";
}

}  // namespace hubwire
