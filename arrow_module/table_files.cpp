#include <arrow/array/array_dict.h>
#include <arrow/array/concatenate.h>
#include <arrow/array/util.h>
#include <arrow/buffer.h>
#include <arrow/c/bridge.h>
#include <arrow/ipc/reader.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>
#include <arrow/util/iterator.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>
#include <parquet/metadata.h>
#include <parquet/statistics.h>

#include <algorithm>
#include <functional>
#include <numeric>

#include "arrow_module/components.hpp"

namespace hubwire {
namespace {

using BatchPointer = std::shared_ptr<arrow::RecordBatch>;

/// `read_batch` returns null at the end. Its exceptions become the stream's error.
ArrowHandle<ArrowArrayStream> export_batches(std::shared_ptr<arrow::Schema> schema,
                                             std::function<BatchPointer()> read_batch) {
  auto batches = arrow::MakeFunctionIterator(
      [read_batch = std::move(read_batch)]() -> arrow::Result<BatchPointer> {
        try {
          return read_batch();
        } catch (const std::exception& error) {
          return arrow::Status::IOError(error.what());
        }
      });
  ArrowHandle<ArrowArrayStream> stream;
  check_status(arrow::ExportRecordBatchReader(
      get_value(arrow::RecordBatchReader::MakeFromIterator(std::move(batches), std::move(schema))),
      stream.get()));
  return stream;
}

ArrowHandle<ArrowSchema> export_arrow_schema(const arrow::Schema& schema) {
  ArrowHandle<ArrowSchema> exported;
  check_status(arrow::ExportSchema(schema, exported.get()));
  return exported;
}

class ParquetFile final : public TableFile {
 public:
  ParquetFile(std::string path, std::shared_ptr<arrow::io::RandomAccessFile> file)
      : path_(std::move(path)) {
    const auto reader = open_reader(std::move(file), 1);
    metadata_ = reader->parquet_reader()->metadata();
    check_status(reader->GetSchema(&schema_));
    for (const parquet::arrow::SchemaField& field : reader->manifest().schema_fields) {
      leaf_indices_.push_back(field.column_index);
    }
    for (int index = 0; index < metadata_->num_row_groups(); ++index) {
      const std::int64_t row_count = metadata_->RowGroup(index)->num_rows();
      if (row_count < 0) throw std::runtime_error("a row group has a negative row count");
      first_rows_.push_back(first_rows_.back() + row_count);
    }
  }

  ArrowHandle<ArrowSchema> export_schema() const override { return export_arrow_schema(*schema_); }
  std::size_t get_row_group_count() const override { return first_rows_.size() - 1; }
  std::uint64_t estimate_row_count(std::size_t row_group) const override {
    return first_rows_[row_group + 1] - first_rows_[row_group];
  }
  std::uint64_t find_first_row(std::size_t row_group) const override {
    return first_rows_[row_group];
  }
  bool has_shared_dictionaries() const override { return false; }

  bool export_bounds(std::size_t row_group, std::size_t column, ArrowSchema* type,
                     ArrowArray* bounds) const override {
    return translate_errors<InputError>("cannot read " + path_, [&] {
      if (leaf_indices_[column] < 0) return false;
      const auto group = metadata_->RowGroup(static_cast<int>(row_group));
      const auto statistics = group->ColumnChunk(leaf_indices_[column])->statistics();
      std::shared_ptr<arrow::Scalar> min;
      std::shared_ptr<arrow::Scalar> max;
      if (!statistics || !statistics->HasMinMax() ||
          !parquet::arrow::StatisticsAsScalars(*statistics, &min, &max).ok()) {
        return false;
      }
      const auto pair = get_value(
          arrow::Concatenate({get_value(arrow::MakeArrayFromScalar(*min, 1, get_memory_pool())),
                              get_value(arrow::MakeArrayFromScalar(*max, 1, get_memory_pool()))},
                             get_memory_pool()));
      check_status(arrow::ExportArray(*pair, bounds, type));
      return true;
    });
  }

  ArrowHandle<ArrowArrayStream> read_row_groups(std::size_t begin, std::size_t end,
                                                std::span<const std::size_t> columns,
                                                std::size_t batch_row_count) const override {
    return translate_errors<InputError>("cannot read " + path_, [&] {
      std::vector<int> row_groups(end - begin);
      std::iota(row_groups.begin(), row_groups.end(), static_cast<int>(begin));
      std::vector<int> leaves;
      for (const std::size_t column : columns) leaves.push_back(leaf_indices_[column]);
      const std::shared_ptr reader = open_reader(open_random_access_file(path_), batch_row_count);
      const std::shared_ptr batches = get_value(reader->GetRecordBatchReader(row_groups, leaves));
      // `batches` refers to `reader`, so it must be destroyed first.
      return export_batches(batches->schema(),
                            [owners = std::pair(reader, batches),
                             remaining_rows = first_rows_[end] - first_rows_[begin]]() mutable {
                              BatchPointer batch = get_value(owners.second->Next());
                              if (batch) {
                                check_status(batch->Validate());
                                remaining_rows -= batch->num_rows();
                              } else if (remaining_rows != 0) {
                                throw std::runtime_error("the row count differs from the footer's");
                              }
                              return batch;
                            });
    });
  }

 private:
  std::unique_ptr<parquet::arrow::FileReader> open_reader(
      std::shared_ptr<arrow::io::RandomAccessFile> file, std::size_t batch_row_count) const {
    parquet::ReaderProperties properties(get_memory_pool());
    properties.set_page_checksum_verification(true);
    // Bounds the memory of a thread, whatever the size of a row group. An S3 request is slow to
    // start.
    properties.enable_buffered_stream();
    properties.set_buffer_size(is_object_uri(path_) ? 8 << 20 : 64 << 10);
    parquet::ArrowReaderProperties arrow_properties(/*use_threads=*/false);
    arrow_properties.set_pre_buffer(false);
    arrow_properties.set_batch_size(static_cast<std::int64_t>(batch_row_count));
    arrow_properties.set_arrow_extensions_enabled(true);
    arrow_properties.set_coerce_int96_timestamp_unit(arrow::TimeUnit::MICRO);
    parquet::arrow::FileReaderBuilder builder;
    check_status(builder.Open(std::move(file), properties, metadata_));
    return get_value(builder.memory_pool(get_memory_pool())->properties(arrow_properties)->Build());
  }

  std::string path_;
  std::shared_ptr<parquet::FileMetaData> metadata_;
  std::shared_ptr<arrow::Schema> schema_;
  /// Indexed by column; -1 for a nested one.
  std::vector<int> leaf_indices_;
  /// Indexed by row group, followed by the row count.
  std::vector<std::uint64_t> first_rows_ = {0};
};

/// IPC buffers are used as stored, so their offsets must be validated. The engine validates
/// dictionary indices, and a dictionary that batches share is validated once.
class IpcValidator {
 public:
  BatchPointer validate_batch(BatchPointer batch) {
    if (!batch) return batch;
    check_status(batch->Validate());
    dictionaries_.resize(batch->num_columns());
    for (int column = 0; column < batch->num_columns(); ++column) {
      const std::shared_ptr<arrow::ArrayData> dictionary = batch->column_data(column)->dictionary;
      if (!dictionary) {
        check_status(batch->column(column)->ValidateFull());
      } else if (std::exchange(dictionaries_[column], dictionary) != dictionary) {
        check_status(arrow::MakeArray(dictionary)->ValidateFull());
      }
    }
    return batch;
  }

 private:
  std::vector<std::shared_ptr<arrow::ArrayData>> dictionaries_;
};

/// The IPC stream format has no index of its batches, so it counts as one row group.
class IpcFile final : public TableFile {
 public:
  IpcFile(std::string path, const std::shared_ptr<arrow::io::RandomAccessFile>& file,
          bool is_stream)
      : path_(std::move(path)), is_stream_(is_stream), byte_count_(get_value(file->GetSize())) {
    if (is_stream_) {
      schema_ =
          get_value(arrow::ipc::RecordBatchStreamReader::Open(file, make_options({})))->schema();
    } else {
      const auto reader =
          get_value(arrow::ipc::RecordBatchFileReader::Open(file, make_options({})));
      schema_ = reader->schema();
      batch_count_ = reader->num_record_batches();
    }
  }

  ArrowHandle<ArrowSchema> export_schema() const override { return export_arrow_schema(*schema_); }
  std::size_t get_row_group_count() const override { return batch_count_; }
  std::uint64_t estimate_row_count(std::size_t) const override {
    return 1 + byte_count_ / (8 * std::max(1, schema_->num_fields())) / batch_count_;
  }
  std::uint64_t find_first_row(std::size_t row_group) const override {
    return translate_errors<InputError>("cannot read " + path_, [&] {
      std::uint64_t row_count = 0;
      if (row_group == 0) return row_count;
      const auto reader = open_file_reader(std::array<std::size_t, 1>{});
      for (std::size_t index = 0; index < row_group; ++index) {
        row_count += get_value(reader->ReadRecordBatch(static_cast<int>(index)))->num_rows();
      }
      return row_count;
    });
  }
  bool has_shared_dictionaries() const override {
    return std::ranges::any_of(schema_->fields(), [](const auto& field) {
      return field->type()->id() == arrow::Type::DICTIONARY;
    });
  }

  bool export_bounds(std::size_t, std::size_t, ArrowSchema*, ArrowArray*) const override {
    return false;
  }

  ArrowHandle<ArrowArrayStream> read_row_groups(std::size_t begin, std::size_t end,
                                                std::span<const std::size_t> columns,
                                                std::size_t) const override {
    return translate_errors<InputError>("cannot read " + path_, [&] {
      IpcValidator validator;
      if (is_stream_) {
        const auto reader = get_value(arrow::ipc::RecordBatchStreamReader::Open(
            open_random_access_file(path_), make_options(columns)));
        return export_batches(reader->schema(), [reader, validator]() mutable {
          return validator.validate_batch(get_value(reader->Next()));
        });
      }
      const auto reader = open_file_reader(columns);
      return export_batches(reader->schema(), [reader, validator, begin, end]() mutable {
        if (begin == end) return BatchPointer();
        return validator.validate_batch(
            get_value(reader->ReadRecordBatch(static_cast<int>(begin++))));
      });
    });
  }

 private:
  static arrow::ipc::IpcReadOptions make_options(std::span<const std::size_t> columns) {
    auto options = arrow::ipc::IpcReadOptions::Defaults();
    options.memory_pool = get_memory_pool();
    options.use_threads = false;
    options.included_fields.assign(columns.begin(), columns.end());
    return options;
  }

  std::shared_ptr<arrow::ipc::RecordBatchFileReader> open_file_reader(
      std::span<const std::size_t> columns) const {
    return get_value(arrow::ipc::RecordBatchFileReader::Open(open_random_access_file(path_),
                                                             make_options(columns)));
  }

  std::string path_;
  bool is_stream_;
  std::uint64_t byte_count_;
  std::shared_ptr<arrow::Schema> schema_;
  std::size_t batch_count_ = 1;
};

}  // namespace

std::unique_ptr<TableFile> open_parquet_or_ipc_file(const std::string& path) {
  std::shared_ptr<arrow::io::RandomAccessFile> file = open_random_access_file(path);
  const std::int64_t magic_size = std::min<std::int64_t>(6, get_value(file->GetSize()));
  const std::string magic = get_value(file->ReadAt(0, magic_size))->ToString();
  if (magic.starts_with("PAR")) return std::make_unique<ParquetFile>(path, std::move(file));
  const bool is_stream = magic.starts_with("\xff\xff\xff\xff");
  if (!is_stream && magic != "ARROW1") {
    throw std::runtime_error("it does not start with the magic number of Parquet or Arrow IPC");
  }
  check_status(file->Seek(0));
  return std::make_unique<IpcFile>(path, file, is_stream);
}

}  // namespace hubwire
