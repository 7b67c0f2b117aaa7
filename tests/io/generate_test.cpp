#include "io/generate.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <sstream>
#include <string>
#include <vector>

#include "platform/error.hpp"

namespace hubwire {
namespace {

std::string generate_text(const GenerateOptions& options, int threads = 2) {
  ThreadPool pool(threads);
  std::string text;
  generate_graph(options, pool, [&](std::string_view lines) { text += lines; });
  return text;
}

using GeneratedRow = std::vector<std::uint64_t>;

std::vector<GeneratedRow> generate_rows(const GenerateOptions& options) {
  std::vector<GeneratedRow> rows;
  std::istringstream text(generate_text(options));
  for (GeneratedRow row(options.weighted ? 3 : 2); text >> row[0] >> row[1];) {
    if (options.weighted) text >> row[2];
    EXPECT_EQ(text.get(), '\n');
    rows.push_back(row);
  }
  return rows;
}

std::vector<int> generate_degrees(GraphKind kind, int scale) {
  const std::vector<GeneratedRow> rows = generate_rows({kind, scale});
  EXPECT_EQ(rows.size(), 16U << scale);
  std::vector<int> degrees(1U << scale);
  for (const GeneratedRow& row : rows) {
    ++degrees.at(row[0]);
    ++degrees.at(row[1]);
  }
  return degrees;
}

TEST(Generate, DependsOnTheSeedAndNotOnThreads) {
  for (const auto& [kind, scale] : {std::pair{GraphKind::kronecker, 12},
                                    {GraphKind::uniform, 14},
                                    {GraphKind::grid, 15},
                                    {GraphKind::hyperbolic, 13},
                                    {GraphKind::geometric, 12}}) {
    EXPECT_TRUE(generate_text({kind, scale}, 1) == generate_text({kind, scale}, 3));
    EXPECT_NE(generate_text({kind, 6, 1}), generate_text({kind, 6, 2}));
  }
}

TEST(Generate, KroneckerHasHubsAtPermutedIds) {
  const std::vector<int> degrees = generate_degrees(GraphKind::kronecker, 10);
  // The largest hub is each endpoint of each edge with probability 0.76^10.
  EXPECT_NEAR(std::ranges::max(degrees), 2106, 150);
  // Without the permutation, the next ten would be the powers of two.
  int hubs_at_powers_of_two = 0;
  for (unsigned id = 1; id < degrees.size(); id *= 2) hubs_at_powers_of_two += degrees[id] > 500;
  EXPECT_EQ(std::ranges::count_if(degrees, [](int degree) { return degree > 500; }), 11);
  EXPECT_LE(hubs_at_powers_of_two, 1);
}

TEST(Generate, UniformHasNoHubsAndNoIsolatedIds) {
  const auto [min_degree, max_degree] =
      std::ranges::minmax(generate_degrees(GraphKind::uniform, 10));
  EXPECT_GT(min_degree, 8);
  EXPECT_LT(max_degree, 64);
}

TEST(Generate, GridKeepsThreeQuartersOfALattice) {
  constexpr std::uint64_t kSide = 64;
  const std::vector<GeneratedRow> rows = generate_rows({GraphKind::grid, 12});
  EXPECT_NEAR(rows.size(), 0.75 * 2 * kSide * (kSide - 1), 150);
  EXPECT_EQ(std::set(rows.begin(), rows.end()).size(), rows.size());
  for (const GeneratedRow& row : rows) {
    const bool rightwards = row[1] == row[0] + 1 && row[1] % kSide != 0;
    const bool downwards = row[1] == row[0] + kSide && row[1] < kSide * kSide;
    ASSERT_TRUE(rightwards || downwards) << row[0] << " " << row[1];
  }
}

TEST(Generate, WeightsSpanTheirRangeAndPreserveEdges) {
  std::vector<GeneratedRow> rows = generate_rows({GraphKind::kronecker, 9, 1, true});
  std::set<std::uint64_t> weights;
  for (GeneratedRow& row : rows) {
    weights.insert(row.back());
    row.pop_back();
  }
  EXPECT_EQ(weights.size(), 255U);
  EXPECT_EQ(*weights.begin(), 1U);
  EXPECT_EQ(*weights.rbegin(), 255U);
  EXPECT_TRUE(rows == generate_rows({GraphKind::kronecker, 9}));
}

/// Also checks that the graph is simple.
std::vector<int> generate_simple_degrees(GraphKind kind, int scale) {
  std::vector<int> degrees(1U << scale);
  std::vector<std::uint64_t> keys;
  for (const GeneratedRow& row : generate_rows({kind, scale})) {
    EXPECT_NE(row[0], row[1]);
    keys.push_back(std::min(row[0], row[1]) << 32 | std::max(row[0], row[1]));
    ++degrees.at(row[0]);
    ++degrees.at(row[1]);
  }
  std::ranges::sort(keys);
  EXPECT_EQ(std::ranges::adjacent_find(keys), keys.end());
  return degrees;
}

double get_mean_degree(const std::vector<int>& degrees) {
  double sum = 0;
  for (const int degree : degrees) sum += degree;
  return sum / static_cast<double>(degrees.size());
}

TEST(Generate, GeometricHasMeanDegree13AndNoHubs) {
  for (const int scale : {13, 14}) {
    const std::vector<int> degrees = generate_simple_degrees(GraphKind::geometric, scale);
    // Points near the boundary lower the mean by about 2% at these scales.
    EXPECT_NEAR(get_mean_degree(degrees), 12.75, 0.2);
    EXPECT_LT(std::ranges::max(degrees), 40);
  }
}

TEST(Generate, HyperbolicHasMeanDegree20AndPowerLawTail) {
  const std::vector<int> degrees = generate_simple_degrees(GraphKind::hyperbolic, 14);
  EXPECT_NEAR(get_mean_degree(degrees), 20, 1);
  const auto count_above = [&](int threshold) {
    return static_cast<double>(
        std::ranges::count_if(degrees, [&](int degree) { return degree > threshold; }));
  };
  EXPECT_NEAR(1 + std::log10(count_above(30) / count_above(300)), 2.3, 0.15);
}

TEST(Generate, SpatialModelsAcceptSmallScales) {
  for (const GraphKind kind : {GraphKind::geometric, GraphKind::hyperbolic}) {
    for (int scale = 1; scale < 10; ++scale) {
      EXPECT_LT(std::ranges::max(generate_simple_degrees(kind, scale)), 1 << scale);
    }
  }
}

TEST(Generate, ShuffledAndHashedIdsGiveAnIsomorphicGraph) {
  constexpr std::uint64_t kVertexCount = 529;  // Not a power of two.
  const std::vector<GeneratedRow> native = generate_rows({GraphKind::grid, 9, 1, true});
  for (const GeneratedIds ids : {GeneratedIds::shuffled, GeneratedIds::hashed}) {
    const std::vector<GeneratedRow> rows = generate_rows({GraphKind::grid, 9, 1, true, ids});
    ASSERT_EQ(rows.size(), native.size());
    std::map<std::uint64_t, std::uint64_t> mapping;
    std::set<std::uint64_t> images;
    int consecutive_count = 0;
    for (std::size_t row = 0; row < rows.size(); ++row) {
      for (const int column : {0, 1}) {
        const std::uint64_t id = rows[row][column];
        EXPECT_EQ(mapping.emplace(native[row][column], id).first->second, id);
        images.insert(id);
      }
      EXPECT_EQ(rows[row][2], native[row][2]);
      consecutive_count += rows[row][1] == rows[row][0] + 1;
    }
    EXPECT_EQ(images.size(), mapping.size());
    EXPECT_EQ(*images.rbegin() < kVertexCount, ids == GeneratedIds::shuffled);
    EXPECT_LT(consecutive_count, 20);
  }
}

TEST(Generate, RejectsInvalidScale) {
  for (const int scale : {-1, 0, 41, 64}) {
    EXPECT_THROW(generate_text({GraphKind::uniform, scale}), InputError);
  }
}

}  // namespace
}  // namespace hubwire
