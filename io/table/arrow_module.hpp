#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/table/arrow_abi.hpp"

// The interface of libhubwire_arrow.so (arrow_module/), the only code that links to Apache Arrow.
// It is loaded on first use, because loading Arrow takes longer than a small text job. Any thread
// may call any const method. Read errors are InputError and name the file.

namespace hubwire {

/// A Parquet or Arrow IPC file. The record batches of an IPC file count as row groups.
class TableFile {
 public:
  virtual ~TableFile() = default;

  virtual ArrowHandle<ArrowSchema> export_schema() const = 0;
  virtual std::size_t get_row_group_count() const = 0;
  /// Exact for Parquet. For IPC it is derived from the file size, and is not zero.
  virtual std::uint64_t estimate_row_count(std::size_t row_group) const = 0;
  /// The index in the file of the row group's first row. May read the preceding row groups.
  virtual std::uint64_t find_first_row(std::size_t row_group) const = 0;
  /// Each read_row_groups() call decodes the file's dictionaries, so calls should be few.
  virtual bool has_shared_dictionaries() const = 0;

  /// Exports an array of a lower and an upper bound of the column's values in the row group.
  /// Returns false if the file has no such statistics.
  virtual bool export_bounds(std::size_t row_group, std::size_t column, ArrowSchema* type,
                             ArrowArray* bounds) const = 0;
  /// The row groups [begin, end), with at least `columns`, which are sorted and not nested. A
  /// Parquet batch has at most `batch_row_count` rows.
  virtual ArrowHandle<ArrowArrayStream> read_row_groups(std::size_t begin, std::size_t end,
                                                        std::span<const std::size_t> columns,
                                                        std::size_t batch_row_count) const = 0;
};

/// What a file's footer records of one block.
struct BlockMetadata {
  std::uint64_t byte_count = 0;
  std::string encoded;
};

/// Encodes a file as a header, blocks and a footer. A block does not depend on its offset, so that
/// all threads of all ranks can encode the blocks of one file.
class TableEncoder {
 public:
  virtual ~TableEncoder() = default;

  virtual std::string encode_header() const = 0;
  /// Sets `bytes` to one row group or record batch, and returns its BlockMetadata::encoded.
  virtual std::string encode_block(ArrowHandle<ArrowArray> batch, std::string& bytes) const = 0;
  virtual std::string encode_footer(std::span<const BlockMetadata> blocks) const = 0;
};

class ObjectReader {
 public:
  virtual ~ObjectReader() = default;

  virtual std::uint64_t get_size() const = 0;
  /// Fills all of `buffer`.
  virtual void read_at(std::uint64_t offset, std::span<char> buffer) const = 0;
};

/// A multipart upload, which the destructor aborts unless it was committed.
class ObjectWriter {
 public:
  virtual ~ObjectWriter() = default;

  virtual void write(std::string_view bytes) = 0;
  virtual void commit() = 0;
};

class ArrowModule {
 public:
  /// The key in the footer of every Parquet file that hubwire writes.
  static constexpr std::string_view kParquetWriterKey = "hubwire.writer";

  virtual ~ArrowModule() = default;

  /// `path` is local or an s3:// URI. The file's magic number selects the format.
  virtual std::unique_ptr<TableFile> open_table_file(const std::string& path) const = 0;
  virtual std::unique_ptr<TableEncoder> create_parquet_encoder(
      ArrowHandle<ArrowSchema> schema) const = 0;
  virtual std::unique_ptr<TableEncoder> create_ipc_encoder(
      ArrowHandle<ArrowSchema> schema) const = 0;

  /// The object `uri` itself, or else the URIs of all objects below that prefix.
  virtual std::vector<std::string> list_objects(const std::string& uri) const = 0;
  virtual std::unique_ptr<ObjectReader> open_object(const std::string& uri) const = 0;
  virtual std::unique_ptr<ObjectWriter> create_object(const std::string& uri) const = 0;
};

/// Throws RunError if the module cannot be loaded.
const ArrowModule& load_arrow_module();

inline bool is_object_uri(std::string_view path) { return path.starts_with("s3://"); }

}  // namespace hubwire
