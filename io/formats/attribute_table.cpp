#include "io/formats/attribute_table.hpp"

#include <fmt/format.h>

#include <utility>

#include "io/formats/graph_document.hpp"

namespace hubwire {

AttributeTable::AttributeTable(std::vector<std::string> id_column_names)
    : names_(std::move(id_column_names)), defaults_(names_.size()) {}

std::size_t AttributeTable::add_column(std::string_view name, std::uint64_t line_number) {
  const auto [entry, is_new] = column_by_name_.try_emplace(std::string(name), names_.size());
  if (is_new) {
    if (names_.size() == kMaxColumnCount) {
      throw DocumentError(
          line_number,
          fmt::format("the file has more than the limit of {} attributes", kMaxColumnCount));
    }
    names_.emplace_back(name);
    defaults_.emplace_back();
  }
  return entry->second;
}

std::size_t AttributeTable::add_row(std::uint64_t line_number) {
  rows_.push_back({line_number, kNoCell});
  return rows_.size() - 1;
}

void AttributeTable::set_cell(std::size_t row, std::size_t column, std::string_view value) {
  bytes_ += value;
  cells_.push_back({bytes_.size(), std::exchange(rows_[row].last_cell, cells_.size()), column});
}

AttributeTable::Cursor::Cursor(const AttributeTable& table)
    : table_(table), fields_(table.defaults_.begin(), table.defaults_.end()) {}

std::span<std::string_view> AttributeTable::Cursor::read_row(std::size_t row) {
  const std::vector<Cell>& cells = table_.cells_;
  for (std::size_t index = last_cell_; index != kNoCell; index = cells[index].previous_cell) {
    fields_[cells[index].column] = table_.defaults_[cells[index].column];
  }
  last_cell_ = table_.rows_[row].last_cell;
  for (std::size_t index = last_cell_; index != kNoCell; index = cells[index].previous_cell) {
    const std::size_t begin = index == 0 ? 0 : cells[index - 1].end_offset;
    fields_[cells[index].column] = {table_.bytes_.data() + begin, cells[index].end_offset - begin};
  }
  return fields_;
}

}  // namespace hubwire
