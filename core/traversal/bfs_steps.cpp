#include "core/traversal/bfs_steps.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "platform/hot.hpp"

namespace hubwire {
namespace {

inline std::uint64_t get_vertex_bit(const std::uint64_t* words, LocalId vertex) {
  return words[vertex / 64] >> (vertex % 64) & 1;
}

/// 1 if the bit of any of `vertices[0]` to `vertices[3]` is set.
inline std::uint64_t test_four_bits(const std::uint64_t* words, const LocalId* vertices) {
  const auto shift_word = [&](int i) { return words[vertices[i] / 64] >> (vertices[i] % 64); };
  return (shift_word(0) | shift_word(1) | shift_word(2) | shift_word(3)) & 1;
}

/// Sums `visit(vertex, neighbors)` over `vertices`, and prefetches the lists that follow.
template <class Visit>
std::uint64_t sum_over_lists(const Csr& edges, std::span<const LocalId> vertices,
                             const Visit& visit) {
  constexpr std::size_t kPrefetchDistance = 20;
  const std::uint64_t* const offsets = edges.offsets.data();
  const LocalId* const neighbors = edges.neighbors.data();
  std::uint64_t sum = 0;
  for (std::size_t i = 0; i < vertices.size(); ++i) {
    if (i + 2 * kPrefetchDistance < vertices.size()) {
      __builtin_prefetch(offsets + vertices[i + 2 * kPrefetchDistance]);
      // Non-temporal, since a list is read once and must not evict the bitmaps.
      const LocalId* list = neighbors + offsets[vertices[i + kPrefetchDistance]];
      for (const std::size_t offset : {0, 16, 32}) __builtin_prefetch(list + offset, 0, 0);
    }
    const LocalId vertex = vertices[i];
    sum += visit(vertex, std::span(neighbors + offsets[vertex], neighbors + offsets[vertex + 1]));
  }
  return sum;
}

/// Calls `visit(targets)` for each list and segment of `task`, and returns the arc count.
template <class Visit>
std::uint64_t for_each_target_list(const PushTask& task, const Visit& visit) {
  std::uint64_t arc_count =
      sum_over_lists(task.edges, task.vertices, [&](LocalId, std::span<const LocalId> targets) {
        visit(targets);
        return targets.size();
      });
  for (const ListSegment& segment : task.segments) {
    const std::uint64_t length = segment.end_arc - segment.first_arc;
    visit(task.edges.neighbors.span().subspan(segment.first_arc, length));
    arc_count += length;
  }
  return arc_count;
}

/// The vertices of words [first_word, end_word) search their lists for a frontier vertex, in three
/// passes over ever fewer of them. Results go into bit masks, so that no branch or store depends on
/// a probe. Each pass returns the number of arcs that it examined.
struct PullBlock {
  static constexpr std::size_t kWordCount = 64;
  static constexpr std::size_t kPrefetchWordCount = 2;

  const PullIndex& index;
  const std::uint64_t* frontier;
  std::uint64_t* discovered;
  std::size_t first_word;
  std::size_t end_word;
  /// Indexed from `first_word`: the undiscovered vertices that have more neighbors to probe.
  std::array<std::uint64_t, kWordCount + kPrefetchWordCount> pending{};

  /// Prefetches up to `chunk_end_word`, where this thread's chunk ends.
  std::uint64_t probe_heads(const Bitmap& visited, std::size_t chunk_end_word) {
    const LocalId* const heads = index.heads.data();
    const auto probe = [heads, bits = frontier](std::size_t vertex) {
      return get_vertex_bit(bits, heads[vertex]);
    };
    std::uint64_t examined_count = 0;
    for (std::size_t word = first_word, end = end_word; word < end; ++word) {
      if (word + 8 < chunk_end_word && ~visited.words[word + 8] != 0) {
        for (const std::size_t offset : {0, 16, 32, 48}) {
          __builtin_prefetch(heads + (word + 8) * 64 + offset);
        }
      }
      const std::uint64_t candidates = index.has_head.words[word] & ~visited.words[word];
      const std::uint64_t hits = std::popcount(candidates) > 32
                                     ? make_mask(word * 64, word * 64 + 64, probe) & candidates
                                     : filter_mask(candidates, word * 64, probe);
      examined_count += std::popcount(candidates);
      discovered[word] = hits;
      pending[word - first_word] = candidates & ~hits & index.has_tail.words[word];
    }
    return examined_count;
  }

  std::uint64_t probe_tails() {
    const auto* const following = index.following.data();
    const auto probe = [following, bits = frontier](std::size_t vertex) {
      return test_four_bits(bits, following[vertex].data());
    };
    std::uint64_t examined_count = 0;
    for (std::size_t word = first_word, end = end_word; word < end; ++word) {
      for_each_bit(pending[word - first_word + kPrefetchWordCount],
                   (word + kPrefetchWordCount) * 64,
                   [=](std::size_t vertex) { __builtin_prefetch(following + vertex); });
      const std::uint64_t candidates = pending[word - first_word];
      const std::uint64_t hits = filter_mask(candidates, word * 64, probe);
      examined_count += PullIndex::kTailSize * std::popcount(candidates);
      discovered[word] |= hits;
      pending[word - first_word] = candidates & ~hits & index.has_rest.words[word];
    }
    return examined_count;
  }

  std::uint64_t probe_lists(const Csr& edges) const {
    constexpr std::size_t kIndexedCount = 1 + PullIndex::kTailSize;
    std::array<LocalId, kWordCount * 64> vertices;
    std::size_t count = 0;
    for (std::size_t word = first_word; word < end_word; ++word) {
      for_each_bit(pending[word - first_word], word * 64,
                   [&](LocalId vertex) { vertices[count++] = vertex; });
    }
    const auto probe_list = [this](LocalId vertex, std::span<const LocalId> list) {
      // The last probe overlaps the one before it.
      const auto probe = [&](std::size_t offset) {
        return test_four_bits(frontier, &list[std::min(offset, list.size() - 4)]);
      };
      std::size_t next = kIndexedCount;
      std::uint64_t hit = 0;
      for (; (hit == 0) & (next < list.size()); next += 8) hit = probe(next) | probe(next + 4);
      discovered[vertex / 64] |= hit << (vertex % 64);
      return std::min(next, list.size()) - kIndexedCount;
    };
    return sum_over_lists(edges, {vertices.data(), count}, probe_list);
  }
};

}  // namespace

void SharedVertexList::append(std::span<const LocalId> added) {
  if (!added.empty())
    std::copy_n(added.data(), added.size(), vertices + size.fetch_add(added.size()));
}

HUBWIRE_HOT std::uint64_t push_sparse(const PushTask& task, Bitmap& visited, bool is_shared,
                                      SharedVertexList& discovered) {
  std::uint64_t* const words = visited.words.data();
  std::array<LocalId, 512> buffer;
  std::size_t count = 0;
  const auto flush_buffer = [&] {
    discovered.append({buffer.data(), count});
    count = 0;
  };
  const std::uint64_t arc_count = for_each_target_list(task, [&](std::span<const LocalId> targets) {
    for (const LocalId target : targets) {
      buffer[count] = target;
      if (is_shared) {
        count += visited.test_and_set(target);
      } else {
        count += 1 - get_vertex_bit(words, target);
        words[target / 64] |= Bitmap::bit(target);
      }
      if (count == buffer.size()) flush_buffer();
    }
  });
  flush_buffer();
  return arc_count;
}

HUBWIRE_HOT std::uint64_t push_dense(const PushTask& task, Bitmap& marks) {
  std::uint64_t* const words = marks.words.data();
  return for_each_target_list(task, [words](std::span<const LocalId> targets) {
    // Sorted targets share words, so each store would depend on the previous one. Four cursors into
    // the list give four independent chains. All four targets are loaded before any is marked,
    // since some CPUs delay a load until the address of every earlier store is known.
    const std::size_t quarter = targets.size() / 4;
    const auto mark = [words](auto... vertices) {
      ((words[vertices / 64] |= Bitmap::bit(vertices)), ...);
    };
    const LocalId* cursor = targets.data();
    for (const LocalId* const end = cursor + quarter; cursor != end; ++cursor) {
      mark(cursor[0], cursor[quarter], cursor[2 * quarter], cursor[3 * quarter]);
    }
    if (targets.size() % 4 != 0) {
      const LocalId* const last = &targets.back();
      cursor += 3 * quarter;
      mark(cursor[0], *std::min(cursor + 1, last), *last);
    }
  });
}

HUBWIRE_HOT std::uint64_t pull_dense(const Csr& edges, const PullIndex& index,
                                     const Bitmap& frontier, std::size_t begin, std::size_t end,
                                     Bitmap& visited, Bitmap& discovered) {
  std::uint64_t examined_count = 0;
  for (std::size_t first = begin; first < end; first += PullBlock::kWordCount) {
    PullBlock block{index, frontier.words.data(), discovered.words.data(), first,
                    std::min(end, first + PullBlock::kWordCount)};
    examined_count += block.probe_heads(visited, end);
    examined_count += block.probe_tails();
    examined_count += block.probe_lists(edges);
    for (std::size_t word = first; word < block.end_word; ++word) {
      visited.words[word] |= discovered.words[word];
    }
  }
  return examined_count;
}

}  // namespace hubwire
