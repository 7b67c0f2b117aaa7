#pragma once

#include <algorithm>
#include <vector>

namespace hubwire {

/// In a job of up to this many ranks, every rank exchanges with every other directly. A larger job
/// runs its collectives over a tree.
inline constexpr int kMaxFlatRankCount = 8;

/// A rank's neighbors in a tree whose every subtree is a range of ranks, so that reductions combine
/// in rank order. Rank 0 is the root, and its own parent.
struct RankTreeNode {
  static constexpr int kRadix = 8;

  RankTreeNode(int rank, int rank_count) {
    int stride = 1;
    for (; stride < rank_count && rank % (stride * kRadix) == 0; stride *= kRadix) {
      const int end = std::min(rank_count, rank + stride * kRadix);
      for (int child = rank + stride; child < end; child += stride) children.push_back(child);
    }
    parent = rank - rank % (stride * kRadix);
  }

  int parent;
  /// In ascending order of rank and of subtree size.
  std::vector<int> children;
};

}  // namespace hubwire
