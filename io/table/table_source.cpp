#include "io/table/table_source.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <cstring>

#include "platform/error.hpp"
#include "transport/collectives/collectives.hpp"

namespace hubwire {
namespace {

void check_stream_status(int status, ArrowArrayStream& stream, const std::string& table_name) {
  if (status == 0) return;
  const char* message = stream.get_last_error(&stream);
  const std::string_view text = message != nullptr ? message : std::strerror(status);
  throw InputError(fmt::format("cannot read {}: {}", table_name, text.substr(0, text.find('\n'))));
}

class StreamSource final : public TableSource {
 public:
  StreamSource(ArrowArrayStream* stream, std::string table_name) : stream_(stream) {
    name = std::move(table_name);
    if (!stream_) throw InputError(name + ": the Arrow stream has already been consumed");
    fields = read_stream_fields(*stream_.get(), name);
    task_count = 1;
    while (auto array = read_stream_batch(*stream_.get(), name)) {
      auto batch = std::make_shared<RowBatch>(RowBatch{.array = std::move(array)});
      const ArrowArray& rows = **batch->array;
      for (std::size_t column = 0; column < fields.size(); ++column) {
        batch->columns.push_back({fields[column].type, rows.children[column]});
      }
      estimated_row_count += rows.length;
      batches_.push_back(std::move(batch));
    }
  }

  std::unique_ptr<BatchReader> open_task(std::size_t, std::span<const std::size_t>) override {
    return std::make_unique<Reader>(batches_);
  }
  std::unique_ptr<BatchReader> open_sample(std::span<const std::size_t>, std::size_t) override {
    return std::make_unique<Reader>(batches_);
  }
  std::string describe_row(std::size_t, std::uint64_t row) override {
    return fmt::format("{}: row {}, counting from 0", name, row);
  }

 private:
  using Batches = std::span<const std::shared_ptr<const RowBatch>>;

  class Reader final : public BatchReader {
   public:
    explicit Reader(Batches batches) : batches_(batches) {}

    std::shared_ptr<const RowBatch> read_batch() override {
      return next_index_ < batches_.size() ? batches_[next_index_++] : nullptr;
    }

   private:
    Batches batches_;
    std::size_t next_index_ = 0;
  };

  ArrowHandle<ArrowArrayStream> stream_;
  std::vector<std::shared_ptr<const RowBatch>> batches_;
};

/// The read position of one task, which several threads may share.
struct TaskCursor {
  /// Selects the next slice and returns its batch, or null at the end. Requires `mutex`.
  std::shared_ptr<const RowBatch> take_slice(RowSelection& selection) {
    while (batch_row == batch_end) {
      batch = nullptr;
      batch = reader->read_batch();
      if (!batch) return nullptr;
      // The offset of a struct array applies to its children.
      batch_row = (*batch->array)->offset;
      batch_end = batch_row + (*batch->array)->length;
    }
    selection.select_all(batch_row, std::min(kSliceRowCount, batch_end - batch_row));
    batch_row += selection.size();
    task_row += selection.size();
    return batch;
  }

  std::mutex mutex;
  bool is_done = false;
  std::unique_ptr<BatchReader> reader;
  std::shared_ptr<const RowBatch> batch;
  std::size_t batch_row = 0;
  std::size_t batch_end = 0;
  std::uint64_t task_row = 0;
};

}  // namespace

std::unique_ptr<TableSource> open_stream_source(ArrowArrayStream* stream, std::string name) {
  return std::make_unique<StreamSource>(stream, std::move(name));
}

std::shared_ptr<const ArrowHandle<ArrowArray>> read_stream_batch(ArrowArrayStream& stream,
                                                                 const std::string& table_name) {
  auto array = std::make_shared<ArrowHandle<ArrowArray>>();
  check_stream_status(stream.get_next(&stream, array->get()), stream, table_name);
  if (!*array) return nullptr;
  if ((*array)->null_count > 0) throw InputError(table_name + ": a whole row is null");
  return array;
}

std::vector<TableField> read_stream_fields(ArrowArrayStream& stream,
                                           const std::string& table_name) {
  ArrowHandle<ArrowSchema> schema;
  check_stream_status(stream.get_schema(&stream, schema.get()), stream, table_name);
  return parse_table_fields(*schema, table_name);
}

void FirstScanError::report(ScanPosition position, std::string message, bool is_row_error) {
  const std::scoped_lock lock(mutex_);
  if (position_ && *position_ <= position) return;
  position_ = position;
  message_ = std::move(message);
  is_row_error_ = is_row_error;
}

bool FirstScanError::is_before(ScanPosition position) const {
  const std::scoped_lock lock(mutex_);
  return position_ && *position_ <= position;
}

std::string FirstScanError::gather_message(TableSource& source, Communicator& comm) const {
  const int rank = all_min(comm, position_ ? comm.rank() : comm.size());
  if (rank == comm.size()) return "";
  const bool needs_prefix = rank == comm.rank() && is_row_error_;
  return broadcast(comm,
                   needs_prefix
                       ? source.describe_row(position_->task, position_->row) + ": " + message_
                       : message_,
                   rank);
}

void scan_table(TableSource& source, std::span<const std::size_t> columns, RankContext& context,
                absl::FunctionRef<void(const RowBatch&, RowSelection&, ScanPosition, int)> visit) {
  std::vector<TaskCursor> cursors(source.task_count);
  FirstScanError first_error;
  // Returns false at the end of the task.
  const auto scan_slice = [&](std::size_t task, RowSelection& selection, int thread_index) {
    TaskCursor& cursor = cursors[task];
    std::unique_lock lock(cursor.mutex);
    if (cursor.is_done) return false;
    const ScanPosition start{task, cursor.task_row};
    try {
      std::shared_ptr<const RowBatch> batch;
      // Stays set if reading throws.
      cursor.is_done = true;
      if (!first_error.is_before(start)) {
        if (!cursor.reader) cursor.reader = source.open_task(task, columns);
        batch = cursor.take_slice(selection);
      }
      if (!batch) {
        cursor.reader.reset();
        return false;
      }
      cursor.is_done = false;
      lock.unlock();
      context.progress.advance(selection.size());
      visit(*batch, selection, start, thread_index);
    } catch (const RowError& error) {
      first_error.report({task, start.row + selection.get_offset(error.index)}, error.what(), true);
    } catch (const InputError& error) {
      first_error.report(start, error.what(), false);
    }
    return true;
  };

  context.progress.begin("reading", source.estimated_row_count);
  std::atomic<std::size_t> next_task = 0;
  const std::size_t thread_count = std::min<std::size_t>(
      context.pool.size(), cursors.size() + source.estimated_row_count / kSliceRowCount);
  context.pool.parallel_for_tasks(thread_count, [&](std::size_t, int thread_index) {
    RowSelection selection;
    const auto scan_task = [&](std::size_t task) {
      while (scan_slice(task, selection, thread_index)) context.pool.check_cancelled();
    };
    for (std::size_t task = next_task++; task < cursors.size(); task = next_task++) scan_task(task);
    // The unfinished tasks are the last ones. Threads start at different ones, to spread out.
    const std::size_t tail_count = std::min<std::size_t>(cursors.size(), context.pool.size());
    for (std::size_t step = 0; step < tail_count; ++step) {
      scan_task(cursors.size() - 1 - (thread_index + step) % tail_count);
    }
  });
  const std::string message = first_error.gather_message(source, context.comm);
  if (!message.empty()) throw InputError(message);
}

}  // namespace hubwire
