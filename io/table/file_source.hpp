#pragma once

#include <memory>
#include <span>
#include <string>

#include "io/table/row_filter.hpp"
#include "io/table/table_source.hpp"

namespace hubwire {

/// Whether `address` is Parquet or Arrow IPC, judged by the magic number or the extension of its
/// first file. Does not load Arrow for local files. Not collective.
bool is_table_file_address(const std::string& address);

/// Opens a file, a glob or a Hive-partitioned directory, and divides its row groups evenly among
/// the ranks. Partitions and row groups in which no row can satisfy `predicates` are skipped.
/// Parts may have different sets of columns only if `allows_different_columns`.
std::unique_ptr<TableSource> open_file_source(const std::string& address,
                                              std::span<const RowPredicate> predicates,
                                              bool allows_different_columns, RankContext& context);

}  // namespace hubwire
