#include <arrow/buffer.h>
#include <arrow/c/bridge.h>
#include <arrow/ipc/dictionary.h>
#include <arrow/ipc/writer.h>
#include <arrow/record_batch.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/arrow/schema.h>
#include <parquet/arrow/writer.h>
#include <parquet/file_writer.h>
#include <parquet/metadata.h>
#include <parquet/statistics.h>

#include <map>

#include "arrow_module/components.hpp"

namespace hubwire {
namespace {

/// Appends to a string, or only counts bytes while it has none.
class StringOutputStream final : public arrow::io::OutputStream {
 public:
  explicit StringOutputStream(std::string* bytes) : bytes_(bytes) {}

  void set_target(std::string* bytes) { bytes_ = bytes; }

  arrow::Status Write(const void* data, std::int64_t size) override {
    if (bytes_ != nullptr) bytes_->append(static_cast<const char*>(data), size);
    position_ += size;
    return arrow::Status::OK();
  }
  using arrow::io::OutputStream::Write;
  arrow::Result<std::int64_t> Tell() const override { return position_; }
  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }

 private:
  std::string* bytes_;
  std::int64_t position_ = 0;
};

/// Encodes each block as a Parquet file of one row group, and keeps its pages. The footer is the
/// blocks' footers with their offsets relocated.
class ParquetEncoder final : public TableEncoder {
 public:
  explicit ParquetEncoder(ArrowSchema* schema)
      : schema_(get_value(arrow::ImportSchema(schema))),
        // Most columns are unique ids or real numbers, on which a dictionary wastes time.
        properties_(parquet::WriterProperties::Builder()
                        .memory_pool(get_memory_pool())
                        ->compression(arrow::Compression::SNAPPY)
                        ->disable_dictionary()
                        ->disable_write_page_index()
                        ->enable_page_checksum()
                        ->set_size_statistics_level(parquet::SizeStatisticsLevel::None)
                        ->build()) {}

  std::string encode_header() const override { return std::string(kMagic); }

  std::string encode_block(ArrowHandle<ArrowArray> exported, std::string& bytes) const override {
    const auto batch = get_value(arrow::ImportRecordBatch(exported.get(), schema_));
    const auto sink = std::make_shared<StringOutputStream>(nullptr);
    const auto writer =
        get_value(parquet::arrow::FileWriter::Open(*schema_, get_memory_pool(), sink, properties_));
    bytes.clear();
    sink->set_target(&bytes);
    check_status(writer->NewRowGroup());
    for (const auto& column : batch->columns()) check_status(writer->WriteColumnChunk(*column));
    check_status(writer->Close());
    const auto row_group = writer->metadata()->RowGroup(0);
    bytes.resize(row_group->total_compressed_size());
    return writer->metadata()->SerializeToString();
  }

  std::string encode_footer(std::span<const BlockMetadata> blocks) const override {
    std::shared_ptr<parquet::SchemaDescriptor> schema;
    check_status(parquet::arrow::ToParquetSchema(schema_.get(), *properties_, &schema));
    const auto builder = parquet::FileMetaDataBuilder::Make(schema.get(), properties_);
    std::int64_t offset = 0;
    for (const BlockMetadata& block : blocks) {
      const auto metadata = parquet::FileMetaData::Make(block.encoded.data(),
                                                        std::int64_t{std::ssize(block.encoded)});
      copy_row_group(*metadata->RowGroup(0), offset, *builder->AppendRowGroup());
      offset += static_cast<std::int64_t>(block.byte_count);
    }
    std::string footer;
    StringOutputStream sink(&footer);
    parquet::WriteFileMetaData(*builder->Finish(arrow::key_value_metadata(
                                   {std::string(ArrowModule::kParquetWriterKey)}, {"1"})),
                               &sink);
    return footer;
  }

 private:
  static constexpr std::string_view kMagic = "PAR1";

  static void copy_row_group(const parquet::RowGroupMetaData& source, std::int64_t offset,
                             parquet::RowGroupMetaDataBuilder& target) {
    target.set_num_rows(source.num_rows());
    for (int index = 0; index < source.num_columns(); ++index) {
      const auto column = source.ColumnChunk(index);
      std::map<parquet::Encoding::type, std::int32_t> page_counts;
      for (const auto& stats : column->encoding_stats()) page_counts[stats.encoding] += stats.count;
      parquet::ColumnChunkMetaDataBuilder* chunk = target.NextColumnChunk();
      if (const auto statistics = column->statistics()) {
        parquet::EncodedStatistics encoded = statistics->Encode();
        encoded.set_is_signed(statistics->descr()->sort_order() == parquet::SortOrder::SIGNED);
        chunk->SetStatistics(encoded);
      }
      chunk->Finish(column->num_values(), /*dictionary_page_offset=*/0, /*index_page_offset=*/-1,
                    column->data_page_offset() + offset, column->total_compressed_size(),
                    column->total_uncompressed_size(), /*has_dictionary=*/false,
                    /*dictionary_fallback=*/false, {}, page_counts);
    }
    target.Finish(source.total_byte_size());
  }

  std::shared_ptr<arrow::Schema> schema_;
  std::shared_ptr<parquet::WriterProperties> properties_;
};

/// A block is one IPC message. Arrow's file writer derives the footer from a replay of the
/// messages' headers, with bodies that are counted and not stored.
class IpcEncoder final : public TableEncoder {
 public:
  explicit IpcEncoder(ArrowSchema* schema) : schema_(get_value(arrow::ImportSchema(schema))) {
    options_.memory_pool = get_memory_pool();
    options_.use_threads = false;
  }

  std::string encode_header() const override {
    std::string header;
    StringOutputStream sink(&header);
    start_file(sink);
    return header;
  }

  std::string encode_block(ArrowHandle<ArrowArray> exported, std::string& bytes) const override {
    const auto batch = get_value(arrow::ImportRecordBatch(exported.get(), schema_));
    arrow::ipc::IpcPayload payload;
    check_status(arrow::ipc::GetRecordBatchPayload(*batch, options_, &payload));
    bytes.clear();
    StringOutputStream sink(&bytes);
    std::int32_t header_size = 0;
    check_status(arrow::ipc::WriteIpcPayload(payload, options_, &sink, &header_size));
    return bytes.substr(kMessagePrefixBytes, header_size - kMessagePrefixBytes);
  }

  std::string encode_footer(std::span<const BlockMetadata> blocks) const override {
    StringOutputStream sink(nullptr);
    const auto writer = start_file(sink);
    for (const BlockMetadata& block : blocks) {
      arrow::ipc::IpcPayload payload;
      payload.type = arrow::ipc::MessageType::RECORD_BATCH;
      payload.metadata = std::make_shared<arrow::Buffer>(block.encoded);
      payload.body_length =
          static_cast<std::int64_t>(block.byte_count - kMessagePrefixBytes - block.encoded.size());
      payload.body_buffers = {std::make_shared<arrow::Buffer>(nullptr, payload.body_length)};
      check_status(writer->WritePayload(payload));
    }
    std::string footer;
    sink.set_target(&footer);
    check_status(writer->Close());
    return footer;
  }

 private:
  /// The continuation marker and the header's length.
  static constexpr std::size_t kMessagePrefixBytes = 8;

  std::unique_ptr<arrow::ipc::internal::IpcPayloadWriter> start_file(
      StringOutputStream& sink) const {
    auto writer = get_value(arrow::ipc::internal::MakePayloadFileWriter(&sink, schema_, options_));
    arrow::ipc::IpcPayload payload;
    check_status(arrow::ipc::GetSchemaPayload(
        *schema_, options_, arrow::ipc::DictionaryFieldMapper(*schema_), &payload));
    check_status(writer->Start());
    check_status(writer->WritePayload(payload));
    return writer;
  }

  std::shared_ptr<arrow::Schema> schema_;
  arrow::ipc::IpcWriteOptions options_ = arrow::ipc::IpcWriteOptions::Defaults();
};

}  // namespace

std::unique_ptr<TableEncoder> make_parquet_encoder(ArrowSchema* schema) {
  return std::make_unique<ParquetEncoder>(schema);
}

std::unique_ptr<TableEncoder> make_ipc_encoder(ArrowSchema* schema) {
  return std::make_unique<IpcEncoder>(schema);
}

}  // namespace hubwire
