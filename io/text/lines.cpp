#include "io/text/lines.hpp"

#include "io/text/row_splitter.hpp"

namespace hubwire {
namespace {

constexpr std::size_t kNotFound = std::string_view::npos;

// Loops of this fixed length with a narrow accumulator are vectorised.
constexpr std::size_t kScanBytes = 128;

// Reads `kScanBytes` + 1 bytes.
std::uint8_t count_line_ends_in_run(const char* text) {
  std::uint8_t count = 0;
  for (std::size_t i = 0; i < kScanBytes; ++i) {
    count += static_cast<int>(text[i] == '\n') |
             (static_cast<int>(text[i] == '\r') & static_cast<int>(text[i + 1] != '\n'));
  }
  return count;
}

bool is_opening_quote(std::string_view text, std::size_t quote, char separator) {
  while (quote > 0 && text[quote - 1] != separator && is_blank(text[quote - 1])) --quote;
  return quote == 0 || text[quote - 1] == separator || is_line_end(text[quote - 1]);
}

}  // namespace

const char* skip_empty_lines(const char* cursor, const char* end) {
  while (cursor < end && is_line_end(*cursor)) {
    // A run with a period of 2 bytes continues LF, CR or CRLF.
    const bool is_run = static_cast<std::size_t>(end - cursor) > kScanBytes + 2 &&
                        is_line_end(cursor[1]) && std::memcmp(cursor, cursor + 2, kScanBytes) == 0;
    cursor += is_run ? kScanBytes : 1;
  }
  return std::min(cursor, end);
}

std::size_t find_first_line_end(std::string_view text) {
  // Windows keep the search for one kind of line end from running far past the other kind.
  constexpr std::size_t kWindowBytes = 4096;
  for (std::size_t begin = 0; begin < text.size(); begin += kWindowBytes) {
    const std::string_view window = text.substr(begin, kWindowBytes);
    const std::size_t feed = window.find('\n');
    const std::size_t index = std::min(feed, window.substr(0, feed).find('\r'));
    if (index != kNotFound) return begin + index;
  }
  return kNotFound;
}

std::size_t find_last_line_end(std::string_view text) {
  if (text.empty()) return kNotFound;
  const auto* feed = static_cast<const char*>(memrchr(text.data(), '\n', text.size()));
  const char* begin = feed == nullptr ? text.data() : feed;
  const auto* last = static_cast<const char*>(memrchr(begin, '\r', text.end() - begin));
  if (last == nullptr) last = feed;
  return last == nullptr ? kNotFound : last - text.data();
}

std::uint64_t count_lines(std::string_view text) {
  std::uint64_t count = 0;
  for (; text.size() > kScanBytes; text.remove_prefix(kScanBytes)) {
    count += count_line_ends_in_run(text.data());
  }
  for (; !text.empty(); text.remove_prefix(1)) {
    count += is_line_end(text[0]) && !text.starts_with("\r\n") ? 1 : 0;
  }
  return count;
}

std::uint64_t count_non_comment_lines(std::string_view text) {
  std::uint64_t count = count_lines(text);
  if (!text.empty() && !is_line_end(text.back())) ++count;
  text = remove_bom(text);
  for (std::size_t index = text.find('%'); index != kNotFound; index = text.find('%', index + 1)) {
    if (index == 0 || is_line_end(text[index - 1])) --count;
  }
  return count;
}

std::size_t get_complete_lines_size(std::string_view text, char separator) {
  // The LF of a CRLF may be in the next block.
  if (text.ends_with('\r')) text.remove_suffix(1);
  std::size_t size = 0;
  std::size_t unquoted_begin = 0;
  const auto include_lines_before = [&](std::size_t end) {
    const std::size_t last = find_last_line_end(text.substr(unquoted_begin, end - unquoted_begin));
    if (last != kNotFound) size = unquoted_begin + last + 1;
  };
  const bool may_quote = separator != 0 && separator != kWhitespace;
  for (std::size_t quote = may_quote ? text.find('"') : kNotFound; quote != kNotFound;
       quote = text.find('"', quote + 1)) {
    if (!is_opening_quote(text, quote, separator)) continue;
    include_lines_before(quote);
    quote = find_closing_quote(text, quote + 1);
    if (quote == kNotFound) return size;
    unquoted_begin = quote;
  }
  include_lines_before(text.size());
  return size;
}

}  // namespace hubwire
