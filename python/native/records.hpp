#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "io/graphbuffer/record.hpp"
#include "platform/string_table.hpp"
#include "python/native/arrays.hpp"

namespace hubwire {

/// hubwire._columns.Column: name, type, the values' bytes, where strings end, and null flags.
using ColumnParts = std::tuple<std::string, std::string, BorrowedArray<std::uint8_t>,
                               std::optional<BorrowedArray<std::uint64_t>>,
                               std::optional<BorrowedArray<std::uint8_t>>>;

/// Reads a column that Python holds. It does not need the GIL.
class ColumnView {
 public:
  /// Validates the sizes of the buffers.
  explicit ColumnView(const ColumnParts& parts);

  const Column& column() const { return column_; }
  std::size_t size() const { return size_; }
  FieldValue operator[](std::size_t row) const;

  template <class T>
  const T* get_numbers() const {
    return reinterpret_cast<const T*>(bytes_);
  }
  std::string_view get_string(std::size_t row) const {
    const std::uint64_t start = row == 0 ? 0 : ends_[row - 1];
    return {get_numbers<char>() + start, ends_[row] - start};
  }

 private:
  Column column_;
  std::size_t size_ = 0;
  const std::uint8_t* bytes_;
  const std::uint64_t* ends_ = nullptr;
  const std::uint8_t* nulls_ = nullptr;
};

/// Columns of one length, as records.
class TableView {
 public:
  TableView(std::span<const ColumnParts> columns, std::size_t row_count);

  const Schema& schema() const { return schema_; }
  /// Empty if there are no columns.
  StringTable encode(std::size_t begin, std::size_t end) const;

 private:
  std::vector<ColumnView> columns_;
  Schema schema_;
};

/// The columns of the records in `bytes`, which are contiguous unless there are `ends`. An empty
/// one is all null.
nb::list decode_records(const Schema& schema, std::string_view bytes,
                        std::optional<std::span<const std::uint64_t>> ends = std::nullopt);

/// Adds the codecs of GraphBuffer's records and .meta.
void bind_records(nb::module_& module);

}  // namespace hubwire
