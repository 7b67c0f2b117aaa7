#include "job/results/result_rows.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cmath>
#include <map>
#include <set>

#include "core/operators/reductions.hpp"
#include "tests/support/harness.hpp"

namespace hubwire {
namespace {

std::vector<std::uint64_t> gather_words(const ResultRows& rows, std::size_t column,
                                        const Engine& engine) {
  return gather_ranks(engine, rows.columns[column].words.span());
}

template <class GetValue>
auto tabulate_by_global_id(const Engine& engine, const GetValue& get_value) {
  const auto ids = engine.fragment().owned_ids();
  return tabulate_array(engine.pool(), ids.size(),
                        [&](std::size_t v) { return get_value(ids[v]); });
}

TEST(ResultRows, TopRowsAreLargestFiniteValuesWithTiesById) {
  const auto get_value = [](GlobalId id) {
    return id % 5 == 0 ? HUGE_VAL : 3.0 - static_cast<double>(id % 11);
  };
  for_each_test_graph([&](const TestGraph& graph, Engine& engine) {
    for (const std::size_t count : {3, 1000}) {
      std::vector<std::uint64_t> expected;
      for (GlobalId id = 0; id < graph.vertices; ++id) {
        if (std::isfinite(get_value(id))) expected.push_back(id);
      }
      std::ranges::stable_sort(expected, std::greater(), get_value);
      expected.resize(std::min(expected.size(), count));
      ResultRows rows =
          make_result_rows({}, make_columns(tabulate_by_global_id(engine, get_value)), engine);
      EXPECT_EQ(gather_words(select_top_rows(std::move(rows), count, engine), 0, engine), expected);
    }
  });
}

TEST(ResultRows, PairRowsAreSortedAndTruncatedPerSource) {
  const AlgorithmSpec spec{.row_key = RowKey::pair, .columns = {{"source"}, {"target"}, {"value"}}};
  for_each_test_graph([&](const TestGraph& graph, Engine& engine) {
    std::map<GlobalId, std::set<GlobalId>> targets;
    std::vector<GlobalId> own_sources;
    std::vector<GlobalId> own_targets;
    for (const TestEdge& edge : graph.edges) {
      if (targets[edge.source].insert(edge.target).second &&
          std::cmp_equal(edge.target % engine.rank_count(), engine.rank())) {
        own_sources.push_back(edge.source);
        own_targets.push_back(edge.target);
      }
    }
    std::vector<std::uint64_t> all_targets;
    std::vector<std::uint64_t> top_targets;
    for (const auto& [source, set] : targets) {
      all_targets.insert(all_targets.end(), set.begin(), set.end());
      std::copy_n(set.rbegin(), std::min<std::size_t>(set.size(), 2),
                  std::back_inserter(top_targets));
    }
    using Ids = Array<GlobalId>;
    ResultRows rows = make_result_rows(
        spec,
        make_columns(VertexReferences{Ids::copy_of(own_sources)},
                     VertexReferences{Ids::copy_of(own_targets)}, Ids::copy_of(own_targets)),
        engine);
    EXPECT_EQ(gather_words(rows, 1, engine), all_targets);
    EXPECT_EQ(gather_words(select_top_rows(std::move(rows), 2, engine), 1, engine), top_targets);
  });
}

TEST(ResultRows, LabelsRankByGroupSize) {
  for_each_test_graph([](const TestGraph& graph, Engine& engine) {
    if (graph.vertices < 10) return;
    const auto get_label = [](GlobalId id) { return id < 2 ? 0 : (id < 3 ? id : 3); };
    ResultRows rows = make_result_rows(
        {}, make_columns(VertexLabels{tabulate_by_global_id(engine, get_label)}), engine);
    EXPECT_EQ(gather_words(select_top_rows(std::move(rows), 2, engine), 0, engine),
              (std::vector<std::uint64_t>{3, 4}));
  });
}

}  // namespace
}  // namespace hubwire
