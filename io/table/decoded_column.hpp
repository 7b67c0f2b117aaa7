#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "io/table/arrow_abi.hpp"
#include "io/table/arrow_types.hpp"

namespace hubwire {

using Int128 = __int128;

/// A column of a record batch: an array, or a Hive partition's value.
struct BatchColumn {
  CellType type;
  const ArrowArray* array = nullptr;
  /// Used without `array`. Null if it is unset.
  std::optional<std::string_view> constant;
};

/// Some of the rows [first_row, first_row + row_count) of a record batch.
class RowSelection {
 public:
  void select_all(std::size_t first_row, std::size_t row_count);
  /// Removes the selected rows for which `is_removed` is not zero.
  void remove_rows(std::span<const std::uint8_t> is_removed);

  std::size_t size() const { return size_; }
  bool is_contiguous() const { return offsets_.empty(); }
  std::size_t get_first_row() const { return first_row_; }
  /// Of the selected row `index`, from get_first_row().
  std::size_t get_offset(std::size_t index) const {
    return is_contiguous() ? index : offsets_[index];
  }

 private:
  std::size_t first_row_ = 0;
  std::size_t size_ = 0;
  std::vector<std::uint32_t> offsets_;
};

/// An error in the selected row `index`. The scan adds the file name and the row number.
class RowError : public std::runtime_error {
 public:
  RowError(std::size_t index, const std::string& message)
      : std::runtime_error(message), index(index) {}

  std::size_t index;
};

/// The selected values of a column, widened to one representation for each CellKind. Strings
/// point into the batch. An object is reused for many batches.
class DecodedColumn {
 public:
  void decode(const BatchColumn& column, const RowSelection& selection);

  bool is_null(std::size_t index) const { return !null_flags.empty() && null_flags[index] != 0; }
  void set_null(std::size_t index);

  /// Requires a number or a boolean.
  double get_real(std::size_t index) const;
  /// Requires a number. Nothing if the value is not an integer, or is a floating-point number so
  /// large that it may have been rounded.
  std::optional<Int128> get_exact_integer(std::size_t index) const;
  /// Appends the value as a text file would have it. Dates and times are ISO 8601.
  void append_text(std::size_t index, std::string& text) const;
  std::string format_value(std::size_t index) const;

  CellType type;
  std::size_t size = 0;
  /// The bits of an int64, uint64 or double. Booleans are 0 or 1, and temporal values are ticks.
  std::vector<std::uint64_t> words;
  /// The bytes of each string, UUID or decimal.
  std::vector<std::string_view> strings;
  /// Empty if no value is null. The value of a null row is zero or empty.
  std::vector<std::uint8_t> null_flags;

 private:
  template <class GetPosition>
  void gather_values(const ArrowArray& array, const GetPosition& get_position);
  template <class GetPosition>
  void gather_nulls(const ArrowArray& array, const GetPosition& get_position);
  void decode_dictionary(const ArrowArray& array, const RowSelection& selection);
  void fill_constant(std::optional<std::string_view> constant);
  Int128 get_unscaled_decimal(std::size_t index) const;

  std::vector<std::size_t> dictionary_indices_;
};

}  // namespace hubwire
