#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace hubwire {

enum class FieldType : std::uint8_t { boolean, int64, uint64, float64, string };

/// "bool", "int64", "uint64", "double" or "string".
std::string_view get_type_name(FieldType type);
std::optional<FieldType> parse_type_name(std::string_view name);

struct Column {
  std::string name;
  FieldType type = FieldType::string;
  bool nullable = false;

  bool operator==(const Column&) const = default;
};

/// One field: null, or a value of each FieldType in turn. A string points into its record.
using FieldValue =
    std::variant<std::monostate, bool, std::int64_t, std::uint64_t, double, std::string_view>;

/// The columns of a kind of record, and the offset of each in its bytes (docs/graphbuffer.md).
class Schema {
 public:
  Schema() = default;
  /// A duplicate name gets a numeric suffix, so that all are distinct.
  explicit Schema(std::vector<Column> columns);

  /// To and from the form that GraphDescription holds, which is empty if there are no columns.
  std::string encode() const;
  static Schema decode(std::string_view encoded);

  const std::vector<Column>& columns() const { return columns_; }
  std::size_t size() const { return columns_.size(); }
  std::optional<std::size_t> find(std::string_view name) const;
  /// The length of a record whose strings are empty.
  std::size_t min_bytes() const { return min_bytes_; }

  /// Appends the record of `values`, one per column. One of the wrong type is an InputError.
  void append_record(std::span<const FieldValue> values, std::string& bytes) const;

  /// Takes the record at the front of untrusted `bytes`; nothing if it is malformed.
  std::optional<std::string_view> take_record(std::string_view& bytes) const;

  /// A field of a record that append_record() wrote or take_record() validated.
  FieldValue field(std::string_view record, std::size_t column) const;

 private:
  struct FieldPosition {
    /// Of a fixed-size field, or of a string's offset.
    std::size_t offset = 0;
    std::size_t null_bit = 0;
  };

  std::vector<Column> columns_;
  std::vector<FieldPosition> positions_;
  std::size_t nulls_offset_ = sizeof(std::int32_t);
  std::size_t strings_offset_ = sizeof(std::int32_t);
  std::size_t min_bytes_ = sizeof(std::int32_t);
};

}  // namespace hubwire
