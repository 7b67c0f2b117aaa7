#pragma once

#include <cstdint>
#include <vector>

#include "io/table/decoded_column.hpp"
#include "io/table/row_filter.hpp"

// `--where` on typed columns.

namespace hubwire {

/// Throws InputError if a column of `type` cannot be compared with the predicate's value.
void validate_predicate(const RowPredicate& predicate, const CellType& type);

/// Sets `is_rejected` to a flag for each of `values`. Throws RowError.
void evaluate_predicate(const RowPredicate& predicate, const DecodedColumn& values,
                        std::vector<std::uint8_t>& is_rejected);

/// Whether a value between `bounds`, a lower and an upper one, might satisfy the predicate.
bool may_match_bounds(const RowPredicate& predicate, const DecodedColumn& bounds);

}  // namespace hubwire
