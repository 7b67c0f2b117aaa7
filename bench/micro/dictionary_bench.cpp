// Numbering 10 million edges over 8 million ids of each kind, on one rank.
#include <benchmark/benchmark.h>
#include <fmt/format.h>

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "io/edge_chunks.hpp"
#include "io/name_dictionary.hpp"
#include "partition/ingest/numbering.hpp"
#include "platform/counter_random.hpp"
#include "platform/parallel_algorithms.hpp"
#include "platform/stopwatch.hpp"
#include "transport/launch/launch.hpp"

namespace hubwire {
namespace {

constexpr std::size_t kSampleEndpointCount = 20'000'000;
constexpr std::size_t kSampleIdCount = 8'000'000;
constexpr std::size_t kSampleChunkEndpointCount = std::size_t{1} << 18;

std::string make_sample_key(std::uint64_t vertex, IdType type) {
  if (type == IdType::string) return fmt::format("user_{}", vertex);
  CounterRandom rng(1, vertex);
  const std::array words = {rng.draw_bits(), rng.draw_bits()};
  return {reinterpret_cast<const char*>(words.data()), sizeof words};
}

/// Includes the name dictionary for string keys. IdType::integer is dense, and int64 is hashed.
void time_id_numbering(benchmark::State& state, IdType type) {
  run_job_in_threads({.ranks = 1}, [&](RankContext& context) {
    ThreadPool& pool = context.pool;
    const IdSchema schema{type};
    const auto words = tabulate_array(pool, kSampleEndpointCount, [type](std::size_t i) {
      const std::uint64_t vertex = CounterRandom(0, i).draw_below(kSampleIdCount);
      return type == IdType::int64 ? CounterRandom(1, vertex).draw_bits() : vertex;
    });
    const StringTable keys =
        tabulate_strings(pool, schema.has_string_keys() ? words.size() : 0,
                         [&](std::size_t i) { return make_sample_key(words[i], type); });
    while (state.KeepRunning()) {
      const Stopwatch stopwatch;
      EdgeShard shard{.description = {.ids = schema}};
      shard.chunks.resize(words.size() / kSampleChunkEndpointCount + 1);
      NameDictionary dictionary(pool.size());
      pool.parallel_for_ranges(
          words.size(), kSampleChunkEndpointCount, [&](std::size_t begin, std::size_t end, int) {
            std::vector<std::uint64_t> ids(words.begin() + begin, words.begin() + end);
            std::vector<std::string_view> names(keys.empty() ? 0 : ids.size());
            for (std::size_t i = 0; i < names.size(); ++i) names[i] = keys[begin + i];
            dictionary.number(names, ids.data());
            shard.chunks[begin / kSampleChunkEndpointCount] = make_edge_chunk(ids, {});
          });
      shard.names = dictionary.take_names(pool);
      number_vertices(std::move(shard), context);
      state.SetIterationTime(stopwatch.seconds());
    }
  });
}

[[maybe_unused]] const bool kIdNumberingRegistered = [] {
  for (const auto& [name, type] :
       {std::pair("ids/dense", IdType::integer), std::pair("ids/hashed", IdType::int64),
        std::pair("ids/string", IdType::string), std::pair("ids/uuid", IdType::uuid)}) {
    benchmark::RegisterBenchmark(name, time_id_numbering, type)
        ->UseManualTime()
        ->Iterations(2)
        ->Unit(benchmark::kMillisecond);
  }
  return true;
}();

}  // namespace
}  // namespace hubwire
