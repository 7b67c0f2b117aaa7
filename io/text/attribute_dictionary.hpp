#pragma once

#include <string_view>

// Edge attributes as NetworkX's write_edgelist() prints them: {'weight': 2.5, 'kind': 'road'}.

namespace hubwire {

/// The value of `key`, without quotes or a NumPy scalar's type; empty if there is none.
std::string_view find_dictionary_value(std::string_view dictionary, std::string_view key);

/// The first key whose value is a number; empty if there is none.
std::string_view find_numeric_key(std::string_view dictionary);

}  // namespace hubwire
