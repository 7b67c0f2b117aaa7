#include "job/report/result_summary.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <functional>

#include "tests/support/result_tables.hpp"
#include "transport/launch/launch.hpp"

namespace hubwire {
namespace {

/// Summarizes on two ranks.
std::string summarize_batches(
    int batch_count,
    const std::function<ResultTable(std::int64_t batch, std::int64_t rank)>& make_batch) {
  std::string text;
  run_job_in_threads({.ranks = 2, .threads = 1}, [&](RankContext& context) {
    ResultSummary summary(3);
    for (int batch = 0; batch < batch_count; ++batch)
      summary.add_batch(make_batch(batch, context.comm.rank()), {}, context);
    summary.finish(context);
    if (context.comm.rank() == 0) text = summary.format_text();
  });
  return text;
}

TEST(ResultSummary, DescribesEachValueAndLabelColumn) {
  const auto make_batch = [](std::int64_t, std::int64_t rank) {
    return make_test_table(
        make_test_column<std::int64_t>("vertex", {-rank, 10 + rank}, ResultRole::key),
        make_test_column<double>("sssp", {rank - 0.5, HUGE_VAL}),
        make_test_column("wcc", {"\x1b[2J", rank == 0 ? "q" : "p"}, ResultRole::label));
  };
  EXPECT_EQ(summarize_batches(1, make_batch),
            "sssp: 4 vertices, 2 of them unreachable. The largest values:\n"
            "  vertex  sssp\n  -1      0.5\n  0       -0.5\n\n"
            "wcc: 4 vertices in 3 groups. The largest:\n"
            "  label    vertices\n  \\x1b[2J  2\n  p        1\n  q        1\n");
}

TEST(ResultSummary, RanksPairsOverAllBatches) {
  const auto make_batch = [](std::int64_t batch, std::int64_t rank) {
    return make_test_table(make_test_column<std::int64_t>("source", {batch}, ResultRole::key),
                           make_test_column<std::int64_t>("target", {rank}, ResultRole::key),
                           make_test_column<std::int64_t>("value", {batch + rank}));
  };
  EXPECT_EQ(summarize_batches(2, make_batch),
            "4 rows. The largest values:\n  source  target  value\n  1       1       2\n"
            "  0       1       1\n  1       0       1\n  0       0       0\n");
}

TEST(ResultSummary, ListsLeadingRowsOfSequence) {
  const auto make_batch = [](std::int64_t batch, std::int64_t rank) {
    return make_test_table(
        make_test_column<std::int64_t>("step", {2 * batch + rank}, ResultRole::attribute));
  };
  EXPECT_EQ(summarize_batches(2, make_batch),
            "4 rows. The first 3; --output gets all:\n  step\n  0\n  1\n  2\n");
}

}  // namespace
}  // namespace hubwire
