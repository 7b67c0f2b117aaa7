#pragma once

#include <absl/functional/function_ref.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "io/table/arrow_abi.hpp"
#include "io/table/arrow_types.hpp"
#include "io/table/decoded_column.hpp"
#include "transport/rank_context.hpp"

namespace hubwire {

struct RowBatch {
  std::shared_ptr<const ArrowHandle<ArrowArray>> array;
  /// Indexed like TableSource::fields. Only the requested columns are set.
  std::vector<BatchColumn> columns;
};

class BatchReader {
 public:
  virtual ~BatchReader() = default;

  /// Null at the end.
  virtual std::shared_ptr<const RowBatch> read_batch() = 0;
};

/// A table as Arrow record batches, divided into tasks that are each read sequentially.
class TableSource {
 public:
  virtual ~TableSource() = default;

  /// Reads one of this rank's tasks. `columns` are sorted indices of `fields`.
  virtual std::unique_ptr<BatchReader> open_task(std::size_t task,
                                                 std::span<const std::size_t> columns) = 0;
  /// Reads from the start of the table, which is the same on every rank.
  virtual std::unique_ptr<BatchReader> open_sample(std::span<const std::size_t> columns,
                                                   std::size_t batch_row_count) = 0;
  /// The prefix of a message about a task's row, such as "a.parquet: row 7, counting from 0".
  virtual std::string describe_row(std::size_t task, std::uint64_t row) = 0;

  /// The prefix of messages about the whole table.
  std::string name;
  std::vector<TableField> fields;
  std::size_t task_count = 0;
  /// Of this rank's tasks.
  std::uint64_t estimated_row_count = 0;
  std::vector<std::string> assumptions;
};

/// Takes ownership of `stream` and reads it to its end on the calling thread, because its producer
/// may not be thread-safe. Not collective.
std::unique_ptr<TableSource> open_stream_source(ArrowArrayStream* stream, std::string name);

/// The next record batch of `stream`, or null at the end. Throws InputError that names the table.
std::shared_ptr<const ArrowHandle<ArrowArray>> read_stream_batch(ArrowArrayStream& stream,
                                                                 const std::string& table_name);
std::vector<TableField> read_stream_fields(ArrowArrayStream& stream, const std::string& table_name);

/// A row's position in a rank's scan order.
struct ScanPosition {
  std::size_t task = 0;
  std::uint64_t row = 0;

  auto operator<=>(const ScanPosition&) const = default;
};

/// Keeps the earliest of the errors that threads report, so that the message is deterministic.
class FirstScanError {
 public:
  void report(ScanPosition position, std::string message, bool is_row_error);
  bool is_before(ScanPosition position) const;
  /// The first message of the lowest rank that has one, or "". Collective.
  std::string gather_message(TableSource& source, Communicator& comm) const;

 private:
  mutable std::mutex mutex_;
  std::optional<ScanPosition> position_;
  std::string message_;
  bool is_row_error_ = false;
};

/// The most rows in a slice, and so in an EdgeChunk.
constexpr std::size_t kSliceRowCount = std::size_t{1} << 16;

/// Calls `visit` for each slice of this rank's rows, on all threads: those without a task of their
/// own take slices from the others' tasks. `visit` may narrow the selection, and throws RowError
/// for an index of it. The first error of any rank is then thrown on all ranks, as InputError.
void scan_table(TableSource& source, std::span<const std::size_t> columns, RankContext& context,
                absl::FunctionRef<void(const RowBatch& batch, RowSelection& selection,
                                       ScanPosition start, int thread_index)>
                    visit);

}  // namespace hubwire
