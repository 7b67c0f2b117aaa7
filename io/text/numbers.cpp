#include "io/text/numbers.hpp"

#include <absl/strings/str_replace.h>

#include <algorithm>
#include <string>

namespace hubwire {
namespace {

// Removes marks that can only group thousands: spaces, or those before another kind of mark.
std::string remove_digit_grouping(std::string_view text) {
  std::string normalized =
      absl::StrReplaceAll(std::string(text), {{"\u00a0", " "}, {"\u202f", " "}});
  const std::size_t first = normalized.find_first_of(" .,");
  if (first == std::string::npos || first == 0) return normalized;
  const char mark = normalized[first];
  std::size_t end = first;
  while (end + 4 <= normalized.size() && normalized[end] == mark &&
         parse_exact_number<unsigned>(std::string_view(normalized).substr(end + 1, 3)))
    end += 4;
  const bool has_fraction =
      normalized[end] != mark && (normalized[end] == '.' || normalized[end] == ',');
  if (!has_fraction && (end < normalized.size() || mark != ' ')) return std::string(text);
  std::erase(normalized, mark);
  return normalized;
}

}  // namespace

bool may_group_thousands(std::string_view text) {
  if (text.starts_with('-') || text.starts_with('+')) text.remove_prefix(1);
  const std::size_t mark = text.find_first_of(".,");
  return mark >= 1 && mark <= 3 && text.size() == mark + 4 && text.front() != '0' &&
         parse_exact_number<unsigned>(text.substr(mark + 1));
}

std::optional<double> parse_real(std::string_view text, DecimalMark mark) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  const bool has_comma = text.find(',') != std::string_view::npos;
  if (has_comma != (mark == DecimalMark::comma) && may_group_thousands(text)) return std::nullopt;
  if (const std::optional<double> plain = parse_exact_number<double>(text)) return plain;
  std::string normalized = remove_digit_grouping(text);
  std::ranges::replace(normalized, ',', '.');
  return parse_exact_number<double>(normalized);
}

}  // namespace hubwire
