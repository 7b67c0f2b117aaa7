#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "io/output_format.hpp"
#include "io/result_table.hpp"

// Rows as an edge list, TSV, CSV or JSON Lines. Doubles have the fewest digits that read back
// exactly. A string is quoted if a reader would otherwise split, trim or skip it.

namespace hubwire {

/// The column names as one line, or "" for JSON Lines.
std::string format_header_line(const ResultTable& table, FileFormat format);

/// Sets `text` to the rows [begin, end). Returns the number of cells in the first
/// `counted_column_count` columns that got a formula guard (io/formula_guard.hpp).
std::uint64_t format_text_rows(const ResultTable& table, std::size_t begin, std::size_t end,
                               FileFormat format, std::size_t counted_column_count,
                               std::string& text);

}  // namespace hubwire
