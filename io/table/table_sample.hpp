#pragma once

#include <cstddef>
#include <optional>

#include "io/read_graph.hpp"
#include "io/table/column_resolver.hpp"
#include "io/table/table_source.hpp"

// Applies the column resolver to the leading rows of a typed table.

namespace hubwire {

/// Decodes only the columns whose values can affect the result. Throws InputError.
ResolvedColumns resolve_edge_columns(TableSource& source, const ReadOptions& options);

/// The id column of a vertex table.
std::size_t resolve_id_column(const TableSource& source, std::optional<bool> has_integer_ids);

}  // namespace hubwire
