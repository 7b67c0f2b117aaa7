#include <benchmark/benchmark.h>
#include <fmt/format.h>
#include <unistd.h>

#include <bit>
#include <filesystem>

#include "io/table/arrow_export.hpp"
#include "io/table/read_table.hpp"
#include "io/table_writer.hpp"
#include "platform/mix_hash.hpp"
#include "platform/parallel_algorithms.hpp"

namespace hubwire {
namespace {

/// A random weighted edge table on one thread, and a temporary file.
struct TableBench {
  static constexpr std::size_t kRowCount = std::size_t{1} << 22;

  explicit TableBench(const char* extension)
      : path(std::filesystem::temp_directory_path() /
             fmt::format("hubwire-table-bench-{}{}", getpid(), extension)) {
    for (const char* name : {"source", "target"}) {
      const auto get_id = [&](std::size_t row) {
        return mix_hash(2 * row + table.columns.size()) % (kRowCount / 16);
      };
      table.columns.push_back({name, ResultType::int64, tabulate_array(pool, kRowCount, get_id)});
    }
    const auto get_weight = [](std::size_t row) {
      return std::bit_cast<std::uint64_t>(1 / static_cast<double>(row + 3));
    };
    table.columns.push_back(
        {"weight", ResultType::float64, tabulate_array(pool, kRowCount, get_weight)});
  }
  ~TableBench() { std::filesystem::remove(path); }

  void write_file() {
    TableWriter writer(path, select_table_format("path", path), context);
    writer.write(table);
    writer.commit();
  }

  ThreadPool pool{1};
  Communicator comm;
  Progress progress;
  RankContext context{pool, comm, progress};
  std::string path;
  ResultTable table;
};

void write_table_file(benchmark::State& state, const char* extension) {
  TableBench bench(extension);
  for ([[maybe_unused]] auto _ : state) bench.write_file();
  state.SetItemsProcessed(state.iterations() * std::int64_t{TableBench::kRowCount});
}

void read_table_file(benchmark::State& state, const char* extension) {
  TableBench bench(extension);
  bench.write_file();
  for ([[maybe_unused]] auto _ : state)
    benchmark::DoNotOptimize(read_graph({.address = bench.path}, bench.context));
  state.SetItemsProcessed(state.iterations() * std::int64_t{TableBench::kRowCount});
}

void convert_arrow_stream(benchmark::State& state) {
  TableBench bench("");
  for ([[maybe_unused]] auto _ : state) {
    ArrowArrayStream stream{};
    export_result_stream(bench.table, &stream);
    benchmark::DoNotOptimize(read_edge_stream(&stream, {}, bench.context));
  }
  state.SetItemsProcessed(state.iterations() * std::int64_t{TableBench::kRowCount});
}

BENCHMARK_CAPTURE(write_table_file, tsv, ".tsv");
BENCHMARK_CAPTURE(write_table_file, jsonl, ".jsonl");
BENCHMARK_CAPTURE(write_table_file, parquet, ".parquet");
BENCHMARK_CAPTURE(write_table_file, arrow, ".arrow");
BENCHMARK_CAPTURE(read_table_file, parquet, ".parquet");
BENCHMARK_CAPTURE(read_table_file, arrow, ".arrow");
BENCHMARK(convert_arrow_stream);

}  // namespace
}  // namespace hubwire
