#include "io/table_writer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "io/input_file.hpp"
#include "io/table/arrow_export.hpp"
#include "io/text_formatter.hpp"
#include "transport/collectives/collectives.hpp"

namespace hubwire {
namespace {

/// Other tools also name their files part-00000.parquet.
bool has_parquet_writer_key(const std::string& path) {
  constexpr std::uint64_t kFooterTailBytes = 64 << 10;
  const InputFile file(path);
  std::string tail(std::min(kFooterTailBytes, file.size()), '\0');
  file.read_at(file.size() - tail.size(), tail);
  return tail.find(ArrowModule::kParquetWriterKey) != std::string::npos;
}

void validate_parquet_destination(const std::string& directory) {
  if (is_object_uri(directory)) {
    if (load_arrow_module().list_objects(directory).empty()) return;
    throw InputError(
        directory + " is not replaced: S3 cannot replace a prefix atomically, so it must be empty");
  }
  validate_directory_destination(directory, "a table that hubwire wrote",
                                 [&](const std::string& entry) {
                                   return is_part_file_name(entry, ".parquet") &&
                                          has_parquet_writer_key(directory + '/' + entry);
                                 });
}

}  // namespace

FileFormat select_table_format(std::string_view option_name, const std::string& path) {
  return select_output_format(
      option_name, path,
      {FileFormat::tsv, FileFormat::csv, FileFormat::jsonl, FileFormat::parquet, FileFormat::arrow,
       FileFormat::parquet_directory});
}

TableWriter::TableWriter(const std::string& path, FileFormat format, RankContext& context)
    : path_(path),
      format_(format),
      context_(context),
      file_context_{context.pool,
                    format == FileFormat::parquet_directory ? single_rank_comm_ : context.comm,
                    context.progress} {
  // A missing module is reported before the computation.
  if (!is_text_format(format)) load_arrow_module();
  if (format == FileFormat::parquet_directory) {
    if (context.comm.rank() == 0) validate_parquet_destination(path);
    barrier(context.comm);
    const std::string part_name = fmt::format("part-{:05}.parquet", context.comm.rank());
    file_ = is_object_uri(path) ? &single_file_.emplace(path + part_name)
                                : &directory_.emplace(path, context.comm).create_file(part_name);
  } else if (context.comm.rank() == 0) {
    file_ = &single_file_.emplace(path);
  }
  block_writer_.emplace(file_, file_context_);
}

std::size_t TableWriter::get_block_row_count() const {
  // A text block fits in cache. A typed one is a row group, which is read faster if larger.
  return !is_text_format(format_) ? std::size_t{1} << 17 : std::size_t{1} << 13;
}

void TableWriter::write_header(const ResultTable& schema, std::optional<std::string> header) {
  has_header_ = true;
  for (const ResultColumn& column : schema.columns) column_names_.push_back(column.name);
  if (!is_text_format(format_)) {
    const ArrowModule& arrow = load_arrow_module();
    encoder_ = format_ == FileFormat::arrow
                   ? arrow.create_ipc_encoder(export_result_schema(schema))
                   : arrow.create_parquet_encoder(export_result_schema(schema));
    header = encoder_->encode_header();
  }
  if (file_ != nullptr) file_->write(header ? *header : format_header_line(schema, format_));
}

void TableWriter::write(const ResultTable& table) {
  if (!has_header_) write_header(table);
  // The other id columns of a vertex's row repeat ids of the first.
  const bool has_vertex_rows = table.columns.front().name == "vertex";
  if (has_vertex_rows) guarded_noun_ = "id";
  const std::size_t block_row_count = get_block_row_count();
  append_blocks((table.row_count() + block_row_count - 1) / block_row_count,
                [&](std::size_t block, std::string& bytes) {
                  const std::size_t begin = block * block_row_count;
                  return encode_rows(table, begin,
                                     std::min(table.row_count(), begin + block_row_count),
                                     has_vertex_rows ? 1 : table.columns.size(), bytes);
                });
}

void TableWriter::write_blocks(std::size_t block_count,
                               absl::FunctionRef<ResultTable(std::size_t)> make_block) {
  append_blocks(block_count, [&](std::size_t block, std::string& bytes) {
    ResultTable table = make_block(block);
    for (std::size_t index = 0; index < table.columns.size(); ++index)
      table.columns[index].name = column_names_[index];
    return encode_rows(table, 0, table.row_count(), table.columns.size(), bytes);
  });
}

std::string TableWriter::encode_rows(const ResultTable& table, std::size_t begin, std::size_t end,
                                     std::size_t counted_column_count, std::string& bytes) {
  if (encoder_) return encoder_->encode_block(export_result_rows(table, begin, end), bytes);
  guard_count_ += format_text_rows(table, begin, end, format_, counted_column_count, bytes);
  return "";
}

void TableWriter::append_blocks(std::size_t block_count,
                                absl::FunctionRef<std::string(std::size_t, std::string&)> encode) {
  std::vector<BlockMetadata> blocks(block_count);
  block_writer_->write_blocks(block_count, [&](std::size_t block, std::string& bytes) {
    blocks[block].encoded = encode(block, bytes);
    blocks[block].byte_count = bytes.size();
  });
  if (!encoder_) return;
  for (BlockMetadata& block : gather_block_metadata(std::move(blocks)))
    written_blocks_.push_back(std::move(block));
}

/// All ranks' blocks in order, on the rank that writes the footer.
std::vector<BlockMetadata> TableWriter::gather_block_metadata(std::vector<BlockMetadata> blocks) {
  using Sizes = std::array<std::uint64_t, 2>;
  std::vector<Sizes> sizes;
  std::string bytes;
  for (const BlockMetadata& block : blocks) {
    sizes.push_back({block.byte_count, block.encoded.size()});
    bytes += block.encoded;
  }
  Communicator& comm = file_context_.comm;
  const auto sizes_by_rank = all_to_all<Sizes>(comm, [&](int rank) {
    return std::span<const Sizes>(sizes).first(rank == 0 ? sizes.size() : 0);
  });
  const auto bytes_by_rank = all_to_all<char>(comm, [&](int rank) {
    return std::span<const char>(bytes).first(rank == 0 ? bytes.size() : 0);
  });
  blocks.clear();
  for (int rank = 0; rank < comm.size(); ++rank) {
    const char* next = bytes_by_rank[rank].data();
    for (const auto& [byte_count, encoded_size] : sizes_by_rank[rank]) {
      blocks.push_back({byte_count, std::string(next, encoded_size)});
      next += encoded_size;
    }
  }
  return blocks;
}

void TableWriter::finish() {
  if (std::exchange(is_finished_, true)) return;
  block_writer_->finish();
  if (encoder_ && file_ != nullptr) file_->write(encoder_->encode_footer(written_blocks_));
  guard_count_ = all_reduce(context_.comm, guard_count_.load());
}

void TableWriter::commit() {
  finish();
  if (directory_) {
    // A file may have been added during the computation.
    if (context_.comm.rank() == 0) validate_parquet_destination(path_);
    directory_->commit();
  }
  if (single_file_) single_file_->commit();
}

std::string TableWriter::describe_formula_guards() const {
  if (guard_count_ == 0) return "";
  return fmt::format(
      "{} {}{} got a leading apostrophe as a guard against spreadsheet formulas (hubwire removes "
      "it "
      "on input; .tsv and .parquet have no guard)",
      guard_count_.load(), guarded_noun_, guard_count_ == 1 ? "" : "s");
}

}  // namespace hubwire
