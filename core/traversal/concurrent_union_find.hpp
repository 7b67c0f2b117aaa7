#pragma once

#include <atomic>
#include <limits>
#include <utility>

#include "graph/ids.hpp"

namespace hubwire {

/// Lock-free union-find on an array of parents, in which a parent is never a later vertex. Parents
/// only ever move towards the root, so relaxed atomics suffice.
struct ConcurrentUnionFind {
  static constexpr LocalId kAlreadyUnited = std::numeric_limits<LocalId>::max();

  LocalId* parents;

  LocalId get_parent(LocalId vertex) const {
    return std::atomic_ref(parents[vertex]).load(std::memory_order_relaxed);
  }

  /// With path halving.
  LocalId find_root(LocalId vertex) const {
    while (true) {
      LocalId parent = get_parent(vertex);
      const LocalId grandparent = get_parent(parent);
      if (grandparent == parent) return parent;
      std::atomic_ref(parents[vertex])
          .compare_exchange_weak(parent, grandparent, std::memory_order_relaxed);
      vertex = grandparent;
    }
  }

  /// Returns the root that got a parent, or kAlreadyUnited.
  LocalId unite(LocalId a, LocalId b) const {
    while (true) {
      a = find_root(a);
      b = find_root(b);
      if (a == b) return kAlreadyUnited;
      if (a < b) std::swap(a, b);
      LocalId expected = a;
      if (std::atomic_ref(parents[a])
              .compare_exchange_weak(expected, b, std::memory_order_relaxed)) {
        return a;
      }
    }
  }

  /// Makes the root the parent of `vertex`. No union may be in progress.
  void compress_path(LocalId vertex) const {
    std::atomic_ref(parents[vertex]).store(find_root(vertex), std::memory_order_relaxed);
  }
};

}  // namespace hubwire
