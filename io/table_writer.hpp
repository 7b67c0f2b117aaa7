#pragma once

#include <absl/functional/function_ref.h>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/block_writer.hpp"
#include "io/output_file.hpp"
#include "io/output_format.hpp"
#include "io/result_table.hpp"
#include "io/staged_directory.hpp"
#include "io/table/arrow_module.hpp"
#include "transport/rank_context.hpp"

namespace hubwire {

/// The format of a result's path: TSV unless the name selects another. Throws InputError.
FileFormat select_table_format(std::string_view option_name, const std::string& path);

/// Writes a table whose rows are sharded over the ranks, in any format of rows. The output appears
/// atomically in commit(). The constructor, finish(), commit() and all writes are collective.
class TableWriter {
 public:
  /// A path that cannot be written is an InputError.
  TableWriter(const std::string& path, FileFormat format, RankContext& context);

  /// Appends one batch, in rank order. The first batch, which may be empty, sets the schema.
  void write(const ResultTable& table);

  /// Sets the schema. In text, `header` replaces the line of column names.
  void write_header(const ResultTable& schema, std::optional<std::string> header = {});
  /// Appends rows that any thread produces on demand, about get_block_row_count() at a time.
  void write_blocks(std::size_t block_count,
                    absl::FunctionRef<ResultTable(std::size_t)> make_block);
  std::size_t get_block_row_count() const;
  FileFormat get_format() const { return format_; }

  /// Writes all that remains, so that commit() is unlikely to fail.
  void finish();
  void commit();

  /// After finish(): a remark for the user on the formula guards in CSV, or "". Not collective.
  std::string describe_formula_guards() const;

 private:
  void append_blocks(std::size_t block_count,
                     absl::FunctionRef<std::string(std::size_t, std::string&)> encode);
  /// Returns the block's BlockMetadata::encoded.
  std::string encode_rows(const ResultTable& table, std::size_t begin, std::size_t end,
                          std::size_t counted_column_count, std::string& bytes);
  std::vector<BlockMetadata> gather_block_metadata(std::vector<BlockMetadata> blocks);

  std::string path_;
  FileFormat format_;
  RankContext& context_;
  Communicator single_rank_comm_;
  /// The ranks that share this rank's file.
  RankContext file_context_;
  std::optional<StagedDirectory> directory_;
  std::optional<OutputFile> single_file_;
  /// Null except on rank 0 of `file_context_`.
  OutputFile* file_ = nullptr;
  std::optional<BlockWriter> block_writer_;
  /// Null for text.
  std::unique_ptr<TableEncoder> encoder_;
  std::vector<BlockMetadata> written_blocks_;
  std::vector<std::string> column_names_;
  bool has_header_ = false;
  bool is_finished_ = false;
  std::atomic<std::uint64_t> guard_count_ = 0;
  const char* guarded_noun_ = "value";
};

}  // namespace hubwire
