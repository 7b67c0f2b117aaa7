#include <benchmark/benchmark.h>
#include <fmt/format.h>
#include <unistd.h>

#include <filesystem>
#include <random>

#include "io/graphbuffer/graphbuffer.hpp"
#include "io/name_dictionary.hpp"
#include "io/table_writer.hpp"

namespace hubwire {
namespace {

// One thread of one rank, and a file name that is removed afterwards.
struct ParseBench {
  ~ParseBench() { std::filesystem::remove_all(path); }

  // `row` formats a source, a target and a weight.
  std::size_t write_edges(std::string_view header, std::string_view row,
                          std::size_t edge_count) const {
    std::mt19937 random(1);
    std::string text(header);
    for (std::size_t edge = 0; edge < edge_count; ++edge) {
      const std::size_t source = random() % (edge_count / 16);
      const std::size_t target = random() % (edge_count / 16);
      text += fmt::format(fmt::runtime(row), source, target, random() % 1000);
    }
    OutputFile file(path);
    file.write(text);
    file.commit();
    return text.size();
  }

  void time_reading(benchmark::State& state, bool keep_fields) {
    const ReadOptions options{
        .address = path, .weights = WeightUse::keep, .keep_fields = keep_fields};
    for ([[maybe_unused]] auto _ : state) benchmark::DoNotOptimize(read_graph(options, context));
    state.SetItemsProcessed(state.iterations() * state.range(0));
  }

  ThreadPool pool{1};
  Communicator comm;
  Progress progress;
  RankContext context{pool, comm, progress};
  std::string path =
      std::filesystem::temp_directory_path() / fmt::format("hubwire-bench-{}", getpid());
};

void parse_text(benchmark::State& state, const char* header, const char* row, bool keep_fields) {
  ParseBench bench;
  const std::size_t bytes = bench.write_edges(header, row, state.range(0));
  bench.time_reading(state, keep_fields);
  state.SetBytesProcessed(state.iterations() * static_cast<std::int64_t>(bytes));
}

void parse_graphbuffer(benchmark::State& state) {
  ParseBench bench;
  bench.write_edges("", "{} {} {}\n", state.range(0));
  const EdgeShard shard =
      read_graph({.address = bench.path, .weights = WeightUse::keep}, bench.context);
  std::filesystem::remove(bench.path);
  write_graphbuffer(shard, bench.path, bench.context);
  bench.time_reading(state, false);
}

// Random lookups among `state.range(0)` distinct names.
void number_names(benchmark::State& state) {
  std::mt19937 random(1);
  const StringTable distinct = StringTable::collect(
      state.range(0), [](std::size_t index) { return fmt::format("user{}", index); });
  std::vector<std::size_t> indices(std::size_t{1} << 21);
  for (std::size_t& index : indices) index = random() % distinct.size();
  const StringTable text = StringTable::collect(
      indices.size(), [&](std::size_t index) { return distinct[indices[index]]; });
  std::vector<std::string_view> names(text.size());
  for (std::size_t index = 0; index < text.size(); ++index) names[index] = text[index];
  std::vector<std::uint64_t> ids(names.size());
  for ([[maybe_unused]] auto _ : state) NameDictionary(1).number(names, ids.data());
  state.SetItemsProcessed(state.iterations() * static_cast<std::int64_t>(names.size()));
}

void write_ranks(benchmark::State& state) {
  ParseBench bench;
  Array<std::uint64_t> ids(state.range(0));
  Array<std::uint64_t> values(ids.size());
  for (std::size_t row = 0; row < ids.size(); ++row) {
    ids[row] = row;
    values[row] = std::bit_cast<std::uint64_t>(1.0 / static_cast<double>(row + 3));
  }
  ResultTable result;
  result.columns.push_back({"vertex", ResultType::int64, std::move(ids)});
  result.columns.push_back({"value", ResultType::float64, std::move(values)});
  for ([[maybe_unused]] auto _ : state)
    TableWriter("/dev/null", FileFormat::tsv, bench.context).write(result);
  state.SetItemsProcessed(state.iterations() * state.range(0));
}

void add_size_arguments(benchmark::internal::Benchmark* benchmark) {
  benchmark->Arg(1000)->Arg(2'000'000)->Unit(benchmark::kMillisecond);
}

BENCHMARK_CAPTURE(parse_text, integers, "", "{0} {1}\n", false)->Apply(add_size_arguments);
BENCHMARK_CAPTURE(parse_text, weights, "", "{} {} {}.25\n", false)->Apply(add_size_arguments);
BENCHMARK_CAPTURE(parse_text, names, "from,to\n", "user{0},user{1}\n", false)
    ->Apply(add_size_arguments);
BENCHMARK_CAPTURE(parse_text, signed_integers, "", "-1{0:018} 1{1:018}\n", false)
    ->Apply(add_size_arguments);
BENCHMARK_CAPTURE(parse_text, uuids, "",
                  "{0:08x}-0000-4000-8000-00000000000a {1:08x}-0000-4000-8000-00000000000a\n",
                  false)
    ->Apply(add_size_arguments);
BENCHMARK_CAPTURE(parse_text, quoted, "from,to\n", "\"user{0}\",\"user{1}\"\n", false)
    ->Apply(add_size_arguments);
BENCHMARK_CAPTURE(parse_text, columns, "from,to,year,kind\n", "{},{},{},x\n", true)
    ->Apply(add_size_arguments);
BENCHMARK(parse_graphbuffer)->Apply(add_size_arguments);
BENCHMARK(number_names)->Apply(add_size_arguments);
BENCHMARK(write_ranks)->Apply(add_size_arguments);

}  // namespace
}  // namespace hubwire
