#pragma once

#include <string_view>

#include "io/text/layout/layout.hpp"

// The layout of each line-based format, from the padded `head` of its text.

namespace hubwire {

/// Finds the separator, title, header and columns of a table with an edge in each row.
TextLayout detect_table_layout(std::string_view head, std::string_view format, bool is_named_csv,
                               const ReadOptions& options);

/// Applies what the comments of SNAP, KONECT and Network Repository files declare.
void apply_table_comments(std::string_view head, std::string_view format,
                          const ReadOptions& options, TextLayout& layout);

TextLayout detect_matrix_market_layout(std::string_view head, const ReadOptions& options);
TextLayout detect_dimacs_layout(std::string_view head, const ReadOptions& options);
TextLayout detect_metis_layout(std::string_view head, const ReadOptions& options);
TextLayout detect_adjacency_layout(std::string_view head, const ReadOptions& options);
TextLayout detect_sif_layout(std::string_view head, const ReadOptions& options);

}  // namespace hubwire
