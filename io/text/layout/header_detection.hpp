#pragma once

#include <string_view>

#include "io/text/layout/layout.hpp"
#include "io/text/layout/sample.hpp"

namespace hubwire {

struct TableStart {
  /// The header, or else the first data row.
  const char* first_line;
  SampleRows data_rows;
};

/// Finds the titles and the header among the nonempty `rows` of an edge table, and sets the
/// preamble, header and column count of `layout`. Throws ParseError if the first row is ambiguous.
TableStart detect_header(std::string_view head, SampleRows rows, const ReadOptions& options,
                         TextLayout& layout);

}  // namespace hubwire
