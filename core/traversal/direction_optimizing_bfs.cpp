#include "core/traversal/direction_optimizing_bfs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <functional>

#include "core/operators/arc_chunks.hpp"
#include "core/traversal/bfs_steps.hpp"
#include "platform/parallel_algorithms.hpp"

namespace hubwire {
namespace {

/// One thread pushes over fewer arcs than this in less time than waking the others takes.
constexpr double kMinParallelPushArcs = 16384;
/// Together the threads' mark bitmaps take at most a byte per vertex.
constexpr int kMaxMarkBitmapCount = 8;

/// The number of set bits in words [begin, end), and an estimate of their vertices' degree sum that
/// takes each run of words to have the degree of its middle vertex. Runs get longer, because sorted
/// degrees change ever more slowly.
HUBWIRE_HOT std::pair<double, double> estimate_degree_sum(const Bitmap& bitmap, std::size_t begin,
                                                          std::size_t end,
                                                          std::span<const std::uint32_t> degrees) {
  std::uint64_t vertex_count = 0;
  std::uint64_t degree_sum = 0;
  for (std::size_t word = begin; word < end;) {
    const std::size_t run_end = std::min(end, word + 1 + std::min<std::size_t>(word / 16, 31));
    const std::uint64_t degree = degrees[std::min((word + run_end) * 32, degrees.size() - 1)];
    std::uint64_t bit_count = 0;
    for (; word < run_end; ++word) bit_count += std::popcount(bitmap.words[word]);
    vertex_count += bit_count;
    degree_sum += bit_count * degree;
  }
  return {vertex_count, degree_sum};
}

}  // namespace

DirectionOptimizingBfs::DirectionOptimizingBfs(Engine& engine, Direction direction,
                                               std::span<const LocalId> sources, Bitmap blocked)
    : engine_(engine),
      direction_(direction),
      edges_(engine.graph.get_csr(direction, engine.context)),
      owned_count_(engine.fragment().owned_count),
      local_count_(engine.fragment().local_count()),
      word_grain_(
          std::clamp<std::size_t>(owned_count_ / 64 / 16 / engine.pool().size(), 256, 1024) / 64 *
          64),
      visited_(blocked.words.empty() ? Bitmap(local_count_) : std::move(blocked)),
      marks_(engine.pool().size() <= kMaxMarkBitmapCount ? engine.pool().size() : 0),
      send_buffers_(engine.rank_count() > 1 ? engine.pool().size() : 0),
      arcs_per_endpoint_(edges_.total_arc_count /
                         (2.0 * engine.fragment().total_record_count + 1)) {
  next_frontier_.edit_list(local_count_);
  std::ranges::copy(sources, frontier_.edit_list(local_count_));
  frontier_.set_size(sources.size());
  for (const LocalId source : sources) visited_.set(source);
  local_frontier_size_ = measure_frontier();
  global_frontier_size_ = all_reduce(engine.comm(), local_frontier_size_);
  unvisited_size_ = {static_cast<double>(engine.fragment().total_vertices()),
                     static_cast<double>(edges_.total_arc_count)};
}

bool DirectionOptimizingBfs::advance() {
  unvisited_size_ = {
      std::max(0.0, unvisited_size_.vertex_count - global_frontier_size_.vertex_count),
      std::max(0.0, unvisited_size_.arc_count - global_frontier_size_.arc_count)};
  if (is_pull_cheaper()) {
    struct PullTotals {
      double arc_count;
      float vertex_count;
      float examined_count;

      PullTotals operator+(const PullTotals& other) const {
        return {arc_count + other.arc_count, vertex_count + other.vertex_count,
                examined_count + other.examined_count};
      }
    };
    const auto examined_count = static_cast<float>(pull());
    local_frontier_size_ = measure_frontier();
    const PullTotals totals =
        all_reduce(engine_.comm(), PullTotals{local_frontier_size_.arc_count,
                                              static_cast<float>(local_frontier_size_.vertex_count),
                                              examined_count});
    wasted_arc_count_ += std::max(0.0, totals.examined_count - global_frontier_size_.arc_count);
    global_frontier_size_ = {totals.vertex_count, totals.arc_count};
  } else {
    // A dense push costs a pass over the bitmaps, but needs no atomics and sorts its output.
    const auto mark_word_count = static_cast<double>(visited_.words.size() * marks_.size());
    if (!marks_.empty() && local_frontier_size_.arc_count > mark_word_count / 2) {
      push_to_bitmap();
    } else {
      push_to_list();
    }
    local_frontier_size_ = measure_frontier();
    global_frontier_size_ =
        engine_.rank_count() == 1 ? local_frontier_size_ : exchange_discovered_ghosts();
  }
  engine_.end_round();
  return global_frontier_size_.vertex_count > 0;
}

/// Also sets the size of a frontier that is a bitmap.
DirectionOptimizingBfs::SetSize DirectionOptimizingBfs::measure_frontier() {
  const std::span<const std::uint32_t> degrees = engine_.fragment().degrees.span();
  if (!frontier_.has_list()) {
    const Bitmap& bitmap = frontier_.get_bitmap(engine_);
    const auto measure_words = [&](std::size_t begin, std::size_t end) {
      const auto [vertex_count, degree_sum] = estimate_degree_sum(bitmap, begin, end, degrees);
      return SetSize{vertex_count, degree_sum * arcs_per_endpoint_};
    };
    const SetSize size = engine_.pool().parallel_reduce(bitmap.words.size(), SetSize{},
                                                        measure_words, std::plus(), word_grain_);
    frontier_.set_size(static_cast<std::size_t>(size.vertex_count));
    return size;
  }
  const std::span<const LocalId> list = frontier_.get_list(engine_);
  std::uint64_t degree_sum = 0;
  if (engine_.fragment().is_degree_ordered) {
    degree_sum =
        sum_terms(engine_.pool(), list.size(), [&](std::size_t i) { return degrees[list[i]]; });
  } else {
    // Without hubs a sample suffices, and avoids a cache miss for each vertex.
    const std::size_t stride = list.size() / 16 + 1;
    for (std::size_t i = 0; i < list.size(); i += stride) degree_sum += degrees[list[i]] * stride;
  }
  return {static_cast<double>(list.size()), static_cast<double>(degree_sum) * arcs_per_endpoint_};
}

bool DirectionOptimizingBfs::is_pull_cheaper() const {
  const SetSize& frontier = global_frontier_size_;
  const SetSize& unvisited = unvisited_size_;
  const double probes_per_hit =
      (frontier.arc_count + unvisited.arc_count) / (frontier.arc_count + 1);
  // The highest-degree neighbor is probed first, which hits sooner if the frontier's mean degree is
  // above that of the unvisited vertices.
  const double degree_ratio = (unvisited.arc_count + 1) / (unvisited.vertex_count + 1) *
                              (frontier.vertex_count + 1) / (frontier.arc_count + 1);
  const double order_factor =
      engine_.fragment().is_degree_ordered ? std::clamp(degree_ratio, 0.25, 1.0) : 1;
  // On a chain of dense clusters most probes miss. Once that has cost a pass over all arcs, assume
  // that every probe misses, which keeps the total linear.
  const double probe_cost =
      wasted_arc_count_ > static_cast<double>(edges_.total_arc_count)
          ? unvisited.arc_count
          : std::min(unvisited.arc_count, unvisited.vertex_count * probes_per_hit * order_factor);
  const double scan_cost =
      2 * unvisited.vertex_count + static_cast<double>(engine_.fragment().total_vertices()) / 32;
  return probe_cost + scan_cost < frontier.arc_count;
}

bool DirectionOptimizingBfs::is_push_parallel() const {
  return engine_.pool().size() > 1 && local_frontier_size_.arc_count > kMinParallelPushArcs;
}

/// `push` returns the number of arcs that it examined.
void DirectionOptimizingBfs::run_push_tasks(
    std::size_t tasks_per_thread, absl::FunctionRef<std::uint64_t(const PushTask&, int)> push) {
  // Below this mean degree, dividing the frontier by arc count would cost as much as the push.
  constexpr double kMinBalancedDegree = 8;
  ThreadPool& pool = engine_.pool();
  const std::span<const LocalId> list = frontier_.get_list(engine_);
  std::atomic<std::uint64_t> examined_count = 0;
  if (!is_push_parallel()) {
    examined_count = push({edges_, list, {}}, 0);
  } else if (engine_.fragment().is_degree_ordered &&
             local_frontier_size_.arc_count > kMinBalancedDegree * list.size()) {
    const ArcChunks chunks(pool, edges_, list);
    pool.parallel_for_tasks(chunks.size(), [&](std::size_t index, int thread_index) {
      const ArcChunk chunk = chunks[index];
      examined_count +=
          push({edges_, list.subspan(chunk.begin, chunk.end - chunk.begin), chunk.get_segments()},
               thread_index);
    });
  } else {
    const std::size_t max_task_count = local_frontier_size_.arc_count / 1024;
    const std::size_t grain =
        list.size() / std::min(tasks_per_thread * pool.size(), max_task_count) + 1;
    pool.parallel_for_ranges(
        list.size(), grain, [&](std::size_t begin, std::size_t end, int thread_index) {
          examined_count += push({edges_, list.subspan(begin, end - begin), {}}, thread_index);
        });
  }
  engine_.edges_examined += examined_count;
}

void DirectionOptimizingBfs::push_to_list() {
  SharedVertexList discovered{next_frontier_.edit_list(local_count_)};
  const bool is_shared = is_push_parallel();
  run_push_tasks(4, [&](const PushTask& task, int) {
    return push_sparse(task, visited_, is_shared, discovered);
  });
  next_frontier_.set_size(discovered.size);
  std::swap(frontier_, next_frontier_);
}

void DirectionOptimizingBfs::push_to_bitmap() {
  run_push_tasks(32, [&](const PushTask& task, int thread_index) {
    Bitmap& marks = marks_[thread_index];
    if (marks.words.empty()) marks = Bitmap(local_count_);
    return push_dense(task, marks);
  });
  // Marks are never cleared, because those of earlier levels are all visited.
  std::uint64_t* const frontier = frontier_.overwrite_bitmap(engine_).words.data();
  std::uint64_t* const visited = visited_.words.data();
  const auto merge_marks = [&, frontier, visited](std::size_t begin, std::size_t end, int) {
    std::copy(visited + begin, visited + end, frontier + begin);
    for (const Bitmap& marks : marks_) {
      if (marks.words.empty()) continue;
      for (std::size_t word = begin; word < end; ++word) visited[word] |= marks.words[word];
    }
    for (std::size_t word = begin; word < end; ++word) frontier[word] ^= visited[word];
  };
  engine_.pool().parallel_for_ranges(visited_.words.size(), word_grain_, merge_marks);
}

/// Moves the ghosts from the frontier to the send buffers.
void DirectionOptimizingBfs::pack_discovered_ghosts() {
  ThreadPool& pool = engine_.pool();
  const GhostAddress* const addresses = engine_.fragment().ghost_addresses.data();
  const auto make_packer = [&](int thread_index) {
    std::vector<std::vector<LocalId>>& buffers = send_buffers_[thread_index].vertices;
    buffers.resize(engine_.rank_count());
    return [addresses, buffers = buffers.data(), owned_count = owned_count_](std::size_t ghost) {
      const GhostAddress address = addresses[ghost - owned_count];
      buffers[address.rank].push_back(address.vertex);
    };
  };
  if (!frontier_.has_list()) {
    Array<std::uint64_t>& words = frontier_.edit_bitmap(engine_).words;
    const std::size_t first_word = owned_count_ / 64;
    const auto pack_words = [&](std::size_t begin, std::size_t end, int thread_index) {
      const auto pack_ghost = make_packer(thread_index);
      for (std::size_t word = first_word + begin; word < first_word + end; ++word) {
        for_each_bit(words[word] & ~Bitmap::below(owned_count_, word), word * 64, pack_ghost);
        words[word] &= Bitmap::below(owned_count_, word);
      }
    };
    return pool.parallel_for_ranges(words.size() - first_word, word_grain_, pack_words);
  }
  LocalId* const list = frontier_.edit_list(local_count_);
  SharedVertexList owned{next_frontier_.edit_list(local_count_)};
  const auto pack_range = [&](std::size_t begin, std::size_t end, int thread_index) {
    LocalId* const ghosts = std::partition(list + begin, list + end,
                                           [&](LocalId vertex) { return vertex < owned_count_; });
    std::for_each(ghosts, list + end, make_packer(thread_index));
    owned.append({list + begin, ghosts});
  };
  pool.parallel_for_ranges(frontier_.size(), kArrayGrain, pack_range);
  next_frontier_.set_size(owned.size);
  std::swap(frontier_, next_frontier_);
}

/// Adds the unvisited ones of `received_` to the frontier.
void DirectionOptimizingBfs::visit_received_vertices() {
  const bool is_shared = engine_.pool().size() > 1 && received_.size() > kArrayGrain;
  Bitmap* const bitmap = frontier_.has_list() ? nullptr : &frontier_.edit_bitmap(engine_);
  SharedVertexList list{bitmap == nullptr ? frontier_.edit_list(local_count_) : nullptr,
                        frontier_.size()};
  const auto visit_range = [&](std::size_t begin, std::size_t end, int) {
    std::array<LocalId, kArrayGrain> discovered;
    std::size_t count = 0;
    for (const LocalId vertex : received_.span().subspan(begin, end - begin)) {
      validate_owned(vertex, owned_count_);
      if (is_shared) {
        if (!visited_.test_and_set(vertex)) continue;
        if (bitmap != nullptr) bitmap->test_and_set(vertex);
        discovered[count++] = vertex;
      } else if (bitmap != nullptr) {
        bitmap->words[vertex / 64] |= Bitmap::bit(vertex) & ~visited_.words[vertex / 64];
        visited_.set(vertex);
      } else if (!visited_.test(vertex)) {
        visited_.set(vertex);
        discovered[count++] = vertex;
      }
    }
    if (bitmap == nullptr) list.append({discovered.data(), count});
  };
  engine_.pool().parallel_for_ranges(received_.size(), kArrayGrain, visit_range);
  frontier_.set_size(list.size);
  received_.clear();
}

/// Returns the global frontier size. It counts the discovered ghosts in place of their owners'
/// vertices, so that it can be piggybacked on the same exchange.
DirectionOptimizingBfs::SetSize DirectionOptimizingBfs::exchange_discovered_ghosts() {
  pack_discovered_ghosts();
  Exchange<LocalId> exchange(engine_.comm(), [this](int, std::span<const LocalId> vertices) {
    received_.add_all(vertices);
  });
  for (SendBuffers& buffers : send_buffers_) {
    for (std::size_t rank = 0; rank < buffers.vertices.size(); ++rank) {
      if (buffers.vertices[rank].empty()) continue;
      exchange.send(static_cast<int>(rank), buffers.vertices[rank]);
      buffers.vertices[rank].clear();
    }
  }
  const SetSize global_size = exchange.finish(local_frontier_size_, std::plus());
  visit_received_vertices();
  local_frontier_size_ = measure_frontier();
  return global_size;
}

/// Sets the bits of the ghosts that are in their owners' frontiers.
void DirectionOptimizingBfs::update_ghost_bits(const LinkMasks& linked, Bitmap& frontier) {
  Communicator& comm = engine_.comm();
  if (comm.size() == 1) return;
  const HaloExchangePlan& plan = engine_.fragment().links;
  std::vector<std::vector<std::uint64_t>> packed(comm.size());
  const std::size_t ranks_per_task =
      comm.size() * std::size_t{4096} / (linked.masks.size() + 1) + 1;
  engine_.pool().parallel_for_ranges(
      comm.size(), ranks_per_task, [&](std::size_t begin, std::size_t end, int) {
        for (std::size_t rank = begin; rank < end; ++rank) {
          packed[rank] = linked.pack(frontier, static_cast<int>(rank));
        }
      });
  // A rank's ghosts have consecutive ids, so their bits are copied a word at a time.
  std::vector<std::size_t> received_bit_counts(comm.size());
  Exchange<std::uint64_t> exchange(comm, [&](int sender, std::span<const std::uint64_t> words) {
    const std::span<const LocalId> ghosts = plan.ghosts[sender];
    std::size_t& offset = received_bit_counts[sender];
    for (std::uint64_t word : words) {
      if (offset >= ghosts.size()) {
        throw RunError(fmt::format("rank {} sent frontier bits beyond its {} ghosts on rank {}",
                                   sender, ghosts.size(), comm.rank()));
      }
      word &= Bitmap::below(ghosts.size() - offset, 0);
      frontier.set_word(ghosts[0] + offset, word);
      visited_.set_word(ghosts[0] + offset, word);
      offset += 64;
    }
  });
  for (int step = 1; step < comm.size(); ++step) {
    const int peer = (comm.rank() + step) % comm.size();
    exchange.send(peer, packed[peer]);
  }
  exchange.finish();
}

/// Returns the number of arcs examined.
std::uint64_t DirectionOptimizingBfs::pull() {
  const Csr& reversed = engine_.graph.get_csr(opposite(direction_), engine_.context);
  const PullIndex& index = engine_.graph.get_pull_index(opposite(direction_), engine_.context);
  Bitmap& frontier = frontier_.edit_bitmap(engine_);
  Bitmap& discovered = next_frontier_.overwrite_bitmap(engine_);
  update_ghost_bits(index.linked, frontier);
  const std::size_t word_count = Bitmap::count_words(owned_count_);
  std::atomic<std::uint64_t> examined_count = 0;
  engine_.pool().parallel_for_ranges(
      word_count, word_grain_, [&](std::size_t begin, std::size_t end, int) {
        examined_count += pull_dense(reversed, index, frontier, begin, end, visited_, discovered);
      });
  fill_array(engine_.pool(), discovered.words.span().subspan(word_count), std::uint64_t{0});
  std::swap(frontier_, next_frontier_);
  engine_.edges_examined += examined_count;
  return examined_count;
}

}  // namespace hubwire
