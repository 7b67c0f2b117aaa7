#pragma once

#include <atomic>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "io/edge_shard.hpp"
#include "io/name_dictionary.hpp"
#include "io/read_graph.hpp"
#include "io/table/decoded_column.hpp"

namespace hubwire {

/// Marks NaN and the spellings of a missing id as null. See is_missing_id() for the parameter.
void mark_missing_ids(DecodedColumn& values, bool is_numeric_column);

/// Parses a column of "source" and "target". Throws RowError.
void parse_sides(const DecodedColumn& values, std::vector<Side>& sides);

/// Converts a table's id columns to the ids of an EdgeShard.
class IdEncoder {
 public:
  /// Columns of different kinds, such as integers and strings, are all read as strings, as in text.
  /// Throws InputError for a column that cannot hold ids.
  IdEncoder(std::span<const TableField> id_fields, const ReadOptions& options, int thread_count);

  /// An integer below 2^63 is then its own id, and need not pass through encode_ids().
  bool has_word_keys() const { return !schema_.has_string_keys(); }

  /// Replaces the values, none of which is null, by their ids in `values.words`. For a bipartite
  /// graph, `sides` has one entry for all values or one for each. Thread-safe. Throws RowError.
  void encode_ids(DecodedColumn& values, const std::string& column_name,
                  std::span<const Side> sides);

  /// Sets the shard's id schema and names.
  void finish_shard(EdgeShard& shard, const std::string& table_name, RankContext& context);

 private:
  void convert_to_integers(DecodedColumn& values, const std::string& column_name);
  void append_key(const DecodedColumn& values, std::size_t index, std::string& key) const;

  IdKind requested_kind_;
  /// While reading, all integers count as uint64.
  IdSchema schema_;
  bool are_columns_unsigned_ = true;
  bool are_kinds_mixed_ = false;
  std::atomic<bool> has_negative_id_ = false;
  /// An id of 2^63 or more.
  std::atomic<bool> has_large_id_ = false;
  NameDictionary dictionary_;
};

}  // namespace hubwire
