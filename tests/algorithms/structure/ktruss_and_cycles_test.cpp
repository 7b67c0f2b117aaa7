#include <gtest/gtest.h>

#include <algorithm>
#include <string>
#include <vector>

#include "algorithms/registry.hpp"
#include "core/string_checkpoints.hpp"
#include "platform/mix_hash.hpp"
#include "tests/support/harness.hpp"
#include "transport/launch/launch.hpp"

namespace hubwire {
namespace {

/// Keeps each save in memory, and then stops the computation.
struct InterruptingStringCheckpoints final : StringCheckpoints {
  struct Interruption {};

  bool is_due() const override { return true; }
  void save(std::uint64_t, std::vector<VertexColumn>) override { ADD_FAILURE(); }
  std::optional<std::uint64_t> restore(std::vector<VertexColumn>) override { return std::nullopt; }
  void save_strings(std::uint64_t step, std::span<const std::string_view> strings) override {
    saved_step = step;
    saved_strings.assign(strings.begin(), strings.end());
    throw Interruption();
  }
  std::optional<std::uint64_t> restore_strings(StringTable& strings) override {
    strings =
        StringTable::collect(saved_strings.size(), [&](std::size_t i) { return saved_strings[i]; });
    return saved_step;
  }

  std::optional<std::uint64_t> saved_step;
  std::vector<std::string> saved_strings;
};

TEST(KTruss, ResumingAfterEveryLevelGivesTheSameRows) {
  std::mt19937_64 rng(1);
  for_each_test_graph({make_graph(TestShape::hubs, 200, rng)}, [](const TestGraph&,
                                                                  Engine& engine) {
    const AlgorithmSpec& ktruss = find_algorithm("ktruss");
    const auto compute_values = [&] {
      return std::get<Array<std::uint64_t>>(std::move(ktruss.compute(engine, {}, {}).columns[2]));
    };
    const Array<std::uint64_t> expected = compute_values();
    InterruptingStringCheckpoints checkpoints;
    engine.checkpoints = &checkpoints;
    for (int stop_count = 0;; ++stop_count) {
      try {
        EXPECT_TRUE(std::ranges::equal(compute_values(), expected));
        EXPECT_GT(stop_count, 3);
        return;
      } catch (const InterruptingStringCheckpoints::Interruption&) {
        ASSERT_LT(stop_count, 200);
      }
    }
  });
}

TEST(Cycles, SlicedSearchNumbersCyclesAlikeOnAnyRanks) {
  // The paths of four vertices need several slices.
  constexpr std::uint64_t kSize = 42;
  TestGraph graph{.vertices = kSize};
  for (std::uint32_t arc = 0; arc < kSize * kSize; ++arc) {
    graph.edges.push_back(
        {static_cast<std::uint32_t>(arc / kSize), static_cast<std::uint32_t>(arc % kSize)});
  }
  std::vector<std::uint64_t> checksums;
  for (const int rank_count : {1, 3}) {
    run_job_in_threads(
        {.ranks = rank_count, .threads = 2, .provider = "shm"}, [&](RankContext& context) {
          LoadedGraph loaded = load_test_graph(graph, Placement::hash, context);
          Engine engine{loaded.graph, context};
          const AlgorithmSpec& cycles = find_algorithm("cycles");
          Answer answer = cycles.compute(
              engine, bind_parameters(cycles, {.options = {{"max-length", "4"}}}), {});
          std::uint64_t row_count = 0;
          std::uint64_t checksum = 0;
          int batch_count = 0;
          for (std::optional batch = std::move(answer.columns); batch;
               batch = answer.next_batch()) {
            const auto& numbers = std::get<Array<std::uint64_t>>((*batch)[0]);
            const Array<GlobalId>& vertices = std::get<VertexReferences>((*batch)[2]).vertices;
            for (std::size_t i = 0; i < numbers.size(); ++i)
              checksum += mix_hash(numbers[i], vertices[i]);
            row_count += numbers.size();
            ++batch_count;
          }
          EXPECT_GT(batch_count, 4);
          // Each sequence of distinct vertices is one row: a cycle, from one of its vertices.
          EXPECT_EQ(all_reduce(context.comm, row_count),
                    kSize * (1 + (kSize - 1) * (1 + (kSize - 2) * (1 + (kSize - 3)))));
          checksum = all_reduce(context.comm, checksum);
          if (context.comm.rank() == 0) checksums.push_back(checksum);
        });
  }
  EXPECT_EQ(checksums[0], checksums[1]);
}

}  // namespace
}  // namespace hubwire
