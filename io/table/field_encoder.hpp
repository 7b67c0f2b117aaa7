#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "io/graphbuffer/record.hpp"
#include "io/table/table_source.hpp"
#include "platform/string_table.hpp"

namespace hubwire {

/// The records of one slice.
struct EncodedFields {
  StringTable records;
  /// A flag for each kept column: the slice has a null in it, so its records can hold one.
  std::vector<std::uint8_t> is_nullable;
};

/// Encodes the columns of a table that ReadOptions::keep_fields keeps. Arrow declares nearly every
/// column nullable, so only those that contain a null become nullable.
class FieldEncoder {
 public:
  FieldEncoder() = default;
  /// Keeps all of `fields` but `excluded_columns`, and adds an assumption for each unsupported one.
  FieldEncoder(std::span<const TableField> fields, std::span<const std::size_t> excluded_columns,
               std::vector<std::string>& assumptions);

  const std::vector<std::size_t>& get_columns() const { return table_columns_; }

  /// Thread-safe. Throws RowError.
  EncodedFields encode_slice(const RowBatch& batch, const RowSelection& selection) const;

  /// Converts all ranks' slices to one schema, and returns it as Schema::encode() does.
  std::string unify_schemas(std::span<EncodedFields* const> slices, RankContext& context) const;

 private:
  Schema make_schema(std::span<const std::uint8_t> is_nullable) const;

  std::vector<std::size_t> table_columns_;
  /// Parallel to `table_columns_`.
  std::vector<Column> record_columns_;
};

}  // namespace hubwire
