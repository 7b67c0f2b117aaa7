#include "io/table/file_source.hpp"

#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <numeric>

#include "io/even_ranges.hpp"
#include "io/input_file.hpp"
#include "io/printable.hpp"
#include "io/table/arrow_module.hpp"
#include "io/table/column_filter.hpp"
#include "io/table/column_names.hpp"
#include "io/table/column_resolver.hpp"
#include "io/table/hive_partitions.hpp"
#include "transport/collectives/collectives.hpp"

namespace hubwire {
namespace {

/// The row groups [begin, end) of one file.
struct RowGroupRange {
  std::uint64_t file;
  std::uint64_t begin;
  std::uint64_t end;
  std::uint64_t row_count;
  bool has_shared_dictionaries;
};

std::optional<std::size_t> find_field(std::span<const TableField> fields, const std::string& name) {
  const auto found = std::ranges::find(fields, name, &TableField::name);
  return found == fields.end() ? std::nullopt : std::optional<std::size_t>(found - fields.begin());
}

/// Rank 0 lists the files, so that all ranks agree on them.
std::vector<std::string> list_table_files(const std::string& address, Communicator& comm) {
  const std::string separator(1, '\0');
  std::string joined;
  if (comm.rank() == 0) {
    std::error_code absent;
    if (std::filesystem::exists(address + "/_delta_log", absent)) {
      throw InputError(
          address +
          " is a Delta Lake table, whose files include deleted rows; export it as Parquet");
    }
    joined = absl::StrJoin(list_part_files(address), separator);
  }
  return absl::StrSplit(broadcast(comm, joined), separator);
}

class FileSource final : public TableSource {
 public:
  FileSource(const std::string& address, std::span<const RowPredicate> predicates,
             bool allows_different_columns, RankContext& context)
      : paths_(list_table_files(address, context.comm)),
        partitions_(parse_hive_partitions(address, paths_)),
        files_(paths_.size()),
        predicates_(predicates.begin(), predicates.end()),
        allows_different_columns_(allows_different_columns) {
    name = address;
    std::vector<std::size_t> selected_files;
    for (std::size_t file = 0; file < paths_.size(); ++file) {
      if (may_match_partition(file)) selected_files.push_back(file);
    }
    load_fields(selected_files.empty() ? 0 : selected_files.front());
    resolve_predicate_columns();
    const std::uint64_t skipped_count = select_row_groups(selected_files, context);
    // An empty part may have arbitrary column types.
    if (!row_groups_.empty()) load_fields(row_groups_.front().file);
    assign_tasks(context.comm);

    if (paths_.size() > 1) assumptions.push_back(fmt::format("{} parts", paths_.size()));
    if (selected_files.size() < paths_.size() || skipped_count > 0) {
      assumptions.push_back(fmt::format("--where skipped {} parts and {} row groups unread",
                                        paths_.size() - selected_files.size(), skipped_count));
    }
  }

  std::unique_ptr<BatchReader> open_task(std::size_t task,
                                         std::span<const std::size_t> columns) override {
    return std::make_unique<Reader>(*this, std::span(tasks_).subspan(task, 1), columns,
                                    kSliceRowCount);
  }

  std::unique_ptr<BatchReader> open_sample(std::span<const std::size_t> columns,
                                           std::size_t batch_row_count) override {
    constexpr std::size_t kMaxRangeCount = 32;
    const auto ranges = std::span(row_groups_).first(std::min(kMaxRangeCount, row_groups_.size()));
    return std::make_unique<Reader>(*this, ranges, columns, batch_row_count);
  }

  std::string describe_row(std::size_t task, std::uint64_t row) override {
    const RowGroupRange& range = tasks_[task];
    return fmt::format("{}: row {}, counting from 0", paths_[range.file],
                       open_file(range.file).table->find_first_row(range.begin) + row);
  }

 private:
  struct OpenFile {
    std::mutex mutex;
    std::unique_ptr<TableFile> table;
    std::vector<TableField> fields;
  };

  class Reader final : public BatchReader {
   public:
    Reader(FileSource& source, std::span<const RowGroupRange> ranges,
           std::span<const std::size_t> columns, std::size_t batch_row_count)
        : source_(source),
          ranges_(ranges),
          columns_(columns.begin(), columns.end()),
          batch_row_count_(batch_row_count) {}

    std::shared_ptr<const RowBatch> read_batch() override {
      for (; !ranges_.empty(); ranges_ = ranges_.subspan(1)) {
        const std::string& path = source_.paths_[ranges_.front().file];
        if (!stream_) {
          stream_ = source_.open_stream(ranges_.front(), columns_, batch_row_count_);
          stream_fields_ = read_stream_fields(*stream_.get(), path);
        }
        if (auto array = read_stream_batch(*stream_.get(), path))
          return make_batch(std::move(array));
        stream_ = {};
      }
      return nullptr;
    }

   private:
    std::shared_ptr<const RowBatch> make_batch(
        std::shared_ptr<const ArrowHandle<ArrowArray>> array) const {
      auto batch = std::make_shared<RowBatch>(
          RowBatch{std::move(array), std::vector<BatchColumn>(source_.fields.size())});
      for (const std::size_t column : columns_) {
        const std::string& column_name = source_.fields[column].name;
        if (const auto child = find_field(stream_fields_, column_name)) {
          batch->columns[column] = {stream_fields_[*child].type, (*batch->array)->children[*child]};
        } else {
          batch->columns[column] = source_.get_partition_column(ranges_.front().file, column_name);
        }
      }
      return batch;
    }

    FileSource& source_;
    std::span<const RowGroupRange> ranges_;
    std::vector<std::size_t> columns_;
    std::size_t batch_row_count_;
    ArrowHandle<ArrowArrayStream> stream_;
    std::vector<TableField> stream_fields_;
  };

  const OpenFile& open_file(std::size_t index) {
    OpenFile& file = files_[index];
    const std::scoped_lock lock(file.mutex);
    if (!file.table) {
      std::unique_ptr<TableFile> table = load_arrow_module().open_table_file(paths_[index]);
      file.fields = parse_table_fields(*table->export_schema(), paths_[index]);
      file.table = std::move(table);
    }
    return file;
  }

  /// Polars also stores the partition keys in the files, and then they have their exact types.
  void load_fields(std::size_t file) {
    schema_file_ = file;
    fields = open_file(file).fields;
    for (const TableField& key : partitions_.keys) {
      if (const auto stored = find_field(fields, key.name)) {
        fields[*stored].is_auxiliary = true;
      } else {
        fields.push_back(key);
      }
    }
  }

  void resolve_predicate_columns() {
    std::vector<std::string> names(fields.size());
    std::ranges::transform(fields, names.begin(), &TableField::name);
    try {
      for (RowPredicate& predicate : predicates_) {
        predicate.column = names[get_column_index(predicate.column, names, names.size())];
      }
    } catch (const ColumnError& error) {
      throw InputError(name + ": --where: " + error.what());
    }
  }

  BatchColumn get_partition_column(std::size_t file, const std::string& key_name) const {
    const std::size_t key = find_field(partitions_.keys, key_name).value();
    return {.type = partitions_.keys[key].type, .constant = partitions_.values[file][key]};
  }

  bool may_match_partition(std::size_t file) const {
    return std::ranges::all_of(predicates_, [&](const RowPredicate& predicate) {
      const auto key = find_field(partitions_.keys, predicate.column);
      // A directory's name does not give a timestamp's zone, and the scan reports what is not
      // comparable.
      return !key || predicate.value.find(':') != std::string::npos ||
             predicate.match_text(partitions_.values[file][*key].value_or("")).value_or(true);
    });
  }

  bool may_match_row_group(const OpenFile& file, std::size_t row_group) const {
    return std::ranges::all_of(predicates_, [&](const RowPredicate& predicate) {
      const auto column = find_field(file.fields, predicate.column);
      ArrowHandle<ArrowSchema> type;
      ArrowHandle<ArrowArray> array;
      if (!column || !file.table->export_bounds(row_group, *column, type.get(), array.get()))
        return true;
      const BatchColumn view{parse_cell_type(*type), array.get()};
      if (view.type.kind != file.fields[*column].type.kind ||
          view.type.kind == CellKind::unsupported) {
        return true;
      }
      RowSelection both_bounds;
      both_bounds.select_all(0, 2);
      DecodedColumn bounds;
      bounds.decode(view, both_bounds);
      try {
        return may_match_bounds(predicate, bounds);
      } catch (const InputError& error) {
        throw InputError(name + ": " + error.what());
      }
    });
  }

  /// Reads the footers on all threads of all ranks. Returns the number of row groups skipped.
  std::uint64_t select_row_groups(std::span<const std::size_t> selected_files,
                                  RankContext& context) {
    const auto range = get_even_range(selected_files.size(), context.comm);
    const auto own_files = selected_files.subspan(range.first, range.second - range.first);
    std::vector<std::vector<RowGroupRange>> by_file(own_files.size());
    std::atomic<std::uint64_t> skipped_count = 0;
    context.pool.parallel_for_tasks(own_files.size(), [&](std::size_t index, int) {
      const OpenFile& file = open_file(own_files[index]);
      for (std::size_t group = 0; group < file.table->get_row_group_count(); ++group) {
        const std::uint64_t row_count = file.table->estimate_row_count(group);
        if (row_count == 0) continue;
        if (may_match_row_group(file, group)) {
          by_file[index].push_back({own_files[index], group, group + 1, row_count,
                                    file.table->has_shared_dictionaries()});
        } else {
          ++skipped_count;
        }
      }
    });
    std::vector<RowGroupRange> own_groups;
    for (const auto& groups : by_file)
      own_groups.insert(own_groups.end(), groups.begin(), groups.end());
    row_groups_ = all_gather<RowGroupRange>(context.comm, own_groups);
    return all_reduce(context.comm, skipped_count.load());
  }

  /// A row group belongs to the rank whose range of rows has its middle row.
  void assign_tasks(const Communicator& comm) {
    std::uint64_t total_row_count = 0;
    for (const RowGroupRange& group : row_groups_) total_row_count += group.row_count;
    const auto [first_row, end_row] = get_even_range(total_row_count, comm);
    std::uint64_t row = 0;
    for (const RowGroupRange& group : row_groups_) {
      const std::uint64_t middle_row =
          std::exchange(row, row + group.row_count) + group.row_count / 2;
      if (middle_row < first_row || middle_row >= end_row) continue;
      estimated_row_count += group.row_count;
      RowGroupRange* last = tasks_.empty() ? nullptr : &tasks_.back();
      if (last != nullptr && last->file == group.file && last->end == group.begin &&
          (last->row_count < kSliceRowCount || group.has_shared_dictionaries)) {
        last->end = group.end;
        last->row_count += group.row_count;
      } else {
        tasks_.push_back(group);
      }
    }
    task_count = tasks_.size();
  }

  /// Without this check, a weight column that the first part lacks would be ignored in all parts.
  void validate_column_names(std::size_t index) {
    if (allows_different_columns_ || index == schema_file_) return;
    for (const auto& [with, without] :
         {std::pair(index, schema_file_), std::pair(schema_file_, index)}) {
      const std::vector<TableField>& other_fields = open_file(without).fields;
      for (const TableField& field : open_file(with).fields) {
        if (field.is_auxiliary || find_field(other_fields, field.name)) continue;
        throw InputError(
            fmt::format("{} has no column {}, but {} does; the parts must have one schema",
                        paths_[without], quote_text(field.name), paths_[with]));
      }
    }
  }

  ArrowHandle<ArrowArrayStream> open_stream(const RowGroupRange& range,
                                            std::span<const std::size_t> columns,
                                            std::size_t batch_row_count) {
    validate_column_names(range.file);
    const OpenFile& file = open_file(range.file);
    std::vector<std::size_t> file_columns;
    for (const std::size_t column : columns) {
      const TableField& expected = fields[column];
      const auto stored = find_field(file.fields, expected.name);
      if (!stored && find_field(partitions_.keys, expected.name)) continue;
      if (!stored || !are_types_compatible(expected.type, file.fields[*stored].type)) {
        throw InputError(fmt::format(
            "{}: column {} {}, but in {} it has {}; the parts must have one schema",
            paths_[range.file], quote_text(expected.name),
            stored ? std::string("has ") + describe_type(file.fields[*stored].type) : "is missing",
            paths_[schema_file_], describe_type(expected.type)));
      }
      file_columns.push_back(*stored);
    }
    std::ranges::sort(file_columns);
    return file.table->read_row_groups(range.begin, range.end, file_columns, batch_row_count);
  }

  std::vector<std::string> paths_;
  HivePartitions partitions_;
  /// Parallel to `paths_`, and opened on first use.
  std::vector<OpenFile> files_;
  std::vector<RowPredicate> predicates_;
  bool allows_different_columns_;
  /// The file that `fields` came from.
  std::size_t schema_file_ = 0;
  /// Of all ranks.
  std::vector<RowGroupRange> row_groups_;
  std::vector<RowGroupRange> tasks_;
};

}  // namespace

bool is_table_file_address(const std::string& address) {
  if (address.empty() || address == "-") return false;
  const std::string path = list_part_files(address).front();
  if (!is_seekable_path(path)) return false;
  const InputFile file(path);
  std::string magic(std::min<std::uint64_t>(8, file.size()), '\0');
  file.read_at(0, magic);
  // A page header follows Parquet's magic number, whereas "PAR1 PAR2" is an edge between two genes.
  const bool is_parquet = magic.starts_with("PAR1\x15");
  return is_parquet || magic.starts_with(std::string_view("ARROW1\0\0", 8)) ||
         magic.starts_with("\xff\xff\xff\xff") ||
         is_word_in(get_extension(path), ".parquet .parq .pq .arrow .arrows .feather .ipc");
}

std::unique_ptr<TableSource> open_file_source(const std::string& address,
                                              std::span<const RowPredicate> predicates,
                                              bool allows_different_columns, RankContext& context) {
  return std::make_unique<FileSource>(address, predicates, allows_different_columns, context);
}

}  // namespace hubwire
