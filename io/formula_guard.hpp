#pragma once

#include <string_view>

// A spreadsheet evaluates a CSV field such as "=1+1" or "@bob". The writer prefixes such a field
// with one apostrophe, and the reader removes it. Fields that already look guarded are guarded
// again, so the mapping is reversible.

namespace hubwire {

/// Whether `field`, without its leading apostrophes, is a formula. A signed number is not.
bool needs_formula_guard(std::string_view field);

inline std::string_view remove_formula_guard(std::string_view field) {
  return field.starts_with('\'') && needs_formula_guard(field) ? field.substr(1) : field;
}

}  // namespace hubwire
