#include "io/formula_guard.hpp"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <charconv>

namespace hubwire {
namespace {

bool is_signed_decimal(std::string_view field) {
  if (field.size() < 2 || (field[0] != '+' && field[0] != '-')) return false;
  if (!absl::ascii_isdigit(field[1]) && field[1] != '.') return false;
  double value = 0;
  const char* end = field.data() + field.size();
  return std::from_chars(field.data() + 1, end, value).ptr == end;
}

}  // namespace

bool needs_formula_guard(std::string_view field) {
  field.remove_prefix(std::min(field.size(), field.find_first_not_of('\'')));
  const std::size_t first = field.find_first_not_of(' ');
  return first != std::string_view::npos &&
         std::string_view("=+-@\t\r").find(field[first]) != std::string_view::npos &&
         !is_signed_decimal(field);
}

}  // namespace hubwire
