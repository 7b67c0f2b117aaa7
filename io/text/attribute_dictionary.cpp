#include "io/text/attribute_dictionary.hpp"

#include <algorithm>

#include "io/text/numbers.hpp"

namespace hubwire {
namespace {

constexpr std::string_view kKeyTerminator = "': ";

// Calls `is_match(key, value)` for each entry until it returns true.
template <class IsMatch>
void find_dictionary_entry(std::string_view dictionary, const IsMatch& is_match) {
  for (std::size_t end = dictionary.find(kKeyTerminator); end != std::string_view::npos;
       end = dictionary.find(kKeyTerminator)) {
    std::string_view key = dictionary.substr(0, end);
    key.remove_prefix(key.rfind('\'') + 1);
    dictionary.remove_prefix(end + kKeyTerminator.size());
    const bool is_quoted = dictionary.starts_with('\'');
    if (is_quoted) dictionary.remove_prefix(1);
    std::string_view value =
        dictionary.substr(0, dictionary.find_first_of(is_quoted ? "'" : ",})"));
    dictionary.remove_prefix(std::min(dictionary.size(), value.size() + 1));
    // NumPy 2 prints np.float64(2.5).
    if (!is_quoted && value.starts_with("np.")) value.remove_prefix(value.find('(') + 1);
    if (is_match(key, value)) return;
  }
}

}  // namespace

std::string_view find_dictionary_value(std::string_view dictionary, std::string_view key) {
  std::string_view result;
  find_dictionary_entry(dictionary, [&](std::string_view entry_key, std::string_view value) {
    if (entry_key == key) result = value;
    return entry_key == key;
  });
  return result;
}

std::string_view find_numeric_key(std::string_view dictionary) {
  std::string_view result;
  find_dictionary_entry(dictionary, [&](std::string_view key, std::string_view value) {
    if (parse_exact_number<double>(value)) result = key;
    return !result.empty();
  });
  return result;
}

}  // namespace hubwire
