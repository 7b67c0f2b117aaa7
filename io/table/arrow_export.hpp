#pragma once

#include "io/result_table.hpp"
#include "io/table/arrow_abi.hpp"

// ResultTable to the Arrow C interfaces, without libarrow. The exported arrays share the table's
// buffers and keep them alive. Strings are large_string, and UUIDs the extension type arrow.uuid.

namespace hubwire {

ArrowHandle<ArrowSchema> export_result_schema(const ResultTable& table);

/// The rows [begin, end) as a record batch. `begin` must be a multiple of 8.
ArrowHandle<ArrowArray> export_result_rows(const ResultTable& table, std::size_t begin,
                                           std::size_t end);

/// A stream of one record batch.
void export_result_stream(const ResultTable& table, ArrowArrayStream* stream);

}  // namespace hubwire
