#pragma once

#include <absl/functional/function_ref.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "io/edge_shard.hpp"
#include "io/graphbuffer/record.hpp"
#include "io/result_table.hpp"

namespace hubwire {

/// A shard's edges or declared vertices as typed rows, for writing: the external ids, then an
/// edge's weight or a bipartite vertex's side, then the other fields. Any thread may read a block.
class ShardTable {
 public:
  enum class Of : std::uint8_t { vertices, edges };

  /// Rows are divided into blocks of at most `max_block_rows`, and of bounded size in bytes.
  ShardTable(const EdgeShard& shard, Of row_kind, std::size_t max_block_rows);

  /// UUIDs are strings.
  const Schema& get_schema() const { return schema_; }
  /// Set for the edges of a weighted graph.
  std::optional<std::size_t> get_weight_column() const { return weight_column_; }
  std::size_t get_block_count() const { return blocks_.size(); }

  void for_each_row(std::size_t block,
                    absl::FunctionRef<void(std::span<const FieldValue> row)> visit) const;

  /// The columns without rows. Ids have the type `id_type`.
  ResultTable make_empty_table(ResultType id_type) const;
  ResultTable make_block_table(std::size_t block, ResultType id_type) const;

 private:
  struct Block {
    /// Null for vertices.
    const EdgeChunk* chunk;
    std::size_t begin;
    std::size_t end;
  };

  void add_blocks(const EdgeChunk* chunk, std::size_t row_count, std::size_t max_block_rows);
  const StringTable& get_records(const EdgeChunk* chunk) const;
  /// The key without a side: a word, or the bytes of a string or UUID.
  FieldValue get_id(const Block& block, std::size_t row, std::size_t column) const;
  FieldValue get_cell(const Block& block, std::size_t row, std::size_t column) const;

  const EdgeShard& shard_;
  std::size_t id_column_count_;
  Schema field_schema_;
  Schema schema_;
  std::optional<std::size_t> weight_column_;
  std::vector<Block> blocks_;
};

}  // namespace hubwire
