#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace hubwire {

/// The nodes or edges of a document, as sparse rows of text.
class AttributeTable {
 public:
  static constexpr std::size_t kMaxColumnCount = 1024;

  /// The first columns hold ids. An attribute of the same name is a different column.
  explicit AttributeTable(std::vector<std::string> id_column_names);

  /// The index of the attribute `name`, which is added if it is new. Throws DocumentError.
  std::size_t add_column(std::string_view name, std::uint64_t line_number);
  /// The value of the rows that do not set the column.
  void set_default(std::size_t column, std::string_view value) { defaults_[column] = value; }

  /// Returns the new row's index.
  std::size_t add_row(std::uint64_t line_number);
  void set_cell(std::size_t row, std::size_t column, std::string_view value);

  const std::vector<std::string>& get_names() const { return names_; }
  std::size_t get_row_count() const { return rows_.size(); }
  std::uint64_t get_line_number(std::size_t row) const { return rows_[row].line_number; }

  /// Reads rows in time proportional to their cells. Valid while the table is unchanged.
  class Cursor {
   public:
    explicit Cursor(const AttributeTable& table);

    /// One field for each column. The caller may overwrite those that the row sets.
    std::span<std::string_view> read_row(std::size_t row);

   private:
    const AttributeTable& table_;
    std::vector<std::string_view> fields_;
    std::size_t last_cell_ = kNoCell;
  };

 private:
  static constexpr std::size_t kNoCell = SIZE_MAX;

  /// A row's cells form a linked list, because nested nodes interleave theirs.
  struct Cell {
    /// In `bytes_`. The value starts at the end of the cell stored before it.
    std::size_t end_offset;
    std::size_t previous_cell;
    std::size_t column;
  };

  struct Row {
    std::uint64_t line_number;
    std::size_t last_cell;
  };

  std::vector<std::string> names_;
  std::vector<std::string> defaults_;
  absl::flat_hash_map<std::string, std::size_t> column_by_name_;
  std::vector<Row> rows_;
  std::vector<Cell> cells_;
  std::string bytes_;
};

}  // namespace hubwire
