#pragma once

#include <cstddef>
#include <span>
#include <string_view>

#include "io/table/column_profile.hpp"
#include "io/table/column_resolver.hpp"

// Checks of the sampled rows against the default choice of columns. Each throws ColumnError.

namespace hubwire {

constexpr std::string_view kColumnsRemedy =
    "select the columns with --columns SOURCE,TARGET[,WEIGHT]";

/// Rejects a dense adjacency or incidence matrix, with or without labels.
void reject_dense_matrix(const TableSample& table, std::span<const ColumnProfile> profiles);

/// Rejects rows in which the first two of `candidates` are implausible as the endpoints.
void validate_positional_endpoints(const TableSample& table,
                                   std::span<const ColumnProfile> profiles,
                                   std::span<const std::size_t> candidates);

/// Whether a table without a header has the columns of MovieLens: user, item, rating and time.
bool is_rating_table(std::span<const ColumnProfile> profiles);

/// Rejects an endpoint column of fractions. With `has_other_integers`, a single fraction suffices.
void reject_fractional_ids(const TableSample& table, std::span<const ColumnProfile> profiles,
                           const ResolvedColumns& columns, bool has_other_integers);

}  // namespace hubwire
