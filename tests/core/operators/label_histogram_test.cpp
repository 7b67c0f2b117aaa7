#include "core/operators/label_histogram.hpp"

#include <gtest/gtest.h>

#include <map>
#include <random>

namespace hubwire {
namespace {

template <class Label>
void expect_mode_for_any_count() {
  std::mt19937_64 rng(1);
  LabelHistogram<Label> histogram;
  for (std::size_t count = 1; count < 300; ++count) {
    for (const std::size_t range : {std::size_t{2}, count / 3 + 1, 5 * count}) {
      const Label min_label = rng() % 2 == 0 ? 0 : LabelHistogram<Label>::kFirstPadding - range;
      std::map<Label, int> counts;
      for (Label& label : std::span(histogram.reserve_labels(count), count)) {
        ++counts[label = min_label + rng() % range];
      }
      const auto expected = std::max_element(counts.begin(), counts.end(),
                                             [](auto a, auto b) { return a.second < b.second; });
      ASSERT_EQ(histogram.find_mode(count), expected->first) << count << " labels";
    }
  }
}

TEST(LabelHistogram, FindsModeOf32BitLabels) { expect_mode_for_any_count<std::uint32_t>(); }

// Only graphs of over a billion vertices use these.
TEST(LabelHistogram, FindsModeOf64BitLabels) { expect_mode_for_any_count<std::uint64_t>(); }

}  // namespace
}  // namespace hubwire
