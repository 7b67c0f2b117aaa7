#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "io/table/column_names.hpp"
#include "io/table/column_profile.hpp"
#include "io/table/column_resolver.hpp"

// The weight of a table in which no column is called weight. Where the choice is uncertain there is
// none, or a ColumnError if the algorithm uses weights.

namespace hubwire {

/// For a table without a header: whether the column at `index` is the weight.
bool is_positional_weight(std::span<const ColumnProfile> profiles, std::size_t index,
                          const ResolvedColumns& endpoints, WeightUse weights);

/// For a table with a header: the only one of `candidates` that may hold a quantity.
std::optional<std::size_t> select_unnamed_weight(const TableSample& table,
                                                 std::span<const ColumnProfile> profiles,
                                                 std::span<const ColumnName> names,
                                                 std::vector<std::size_t> candidates,
                                                 WeightUse weights);

}  // namespace hubwire
