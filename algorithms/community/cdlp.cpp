// Communities by synchronous label propagation. Labels start as ids, and in each iteration every
// vertex takes the most frequent label of its neighbors.
//
// Labels converge or oscillate with period 2, so an iteration is compared with the one before last:
// a vertex whose neighbors' labels are as they were then has the same result, which is still in the
// array that is being written.

#include <fmt/format.h>

#include "algorithms/algorithm.hpp"
#include "core/operators/neighbor_modes.hpp"
#include "core/operators/reductions.hpp"
#include "core/operators/row_chunks.hpp"
#include "core/operators/run_iterations.hpp"
#include "core/operators/vertex_array.hpp"
#include "core/operators/vertex_flags.hpp"

namespace hubwire {
namespace {

template <class Label>
class LabelPropagation {
 public:
  explicit LabelPropagation(Engine& engine)
      : engine_(engine),
        csr_(engine.graph.get_csr(Direction::both, engine.context)),
        modes_(engine, csr_),
        labels_(engine),
        previous_labels_(engine),
        flags_(engine),
        has_few_ghosts_(16 * reduce_ranks(engine, engine.fragment().ghost_addresses.size()) <=
                        engine.fragment().total_vertices()) {
    const GlobalId* const ids = engine.fragment().global_ids.data();
    engine.pool().parallel_for(labels_.size(), [&, ids](std::size_t vertex) {
      labels_[vertex] = previous_labels_[vertex] = static_cast<Label>(ids[vertex]);
    });
  }

  Answer run(std::uint64_t iteration_count) {
    const CheckpointState state{.get_columns = [&] { return std::vector<VertexColumn>{labels_}; },
                                .on_restore = [&] { update_ghosts(engine_, labels_); }};
    bool is_first_step = true;
    bool should_visit_all = true;
    run_iterations(engine_, state, [&](std::uint64_t iteration) {
      if (iteration >= iteration_count) return false;
      const std::uint64_t changed_arc_count =
          reduce_ranks(engine_, modes_.compute({labels_.data(), previous_labels_.data(),
                                                flags_.data(), should_visit_all, iteration == 0}));
      std::swap(labels_, previous_labels_);
      engine_.end_round();
      // In the first step, the overwritten array held no iteration's labels.
      const bool is_comparable = !std::exchange(is_first_step, false);
      if (is_comparable && changed_arc_count == 0) {
        if ((iteration_count - iteration) % 2 == 0) std::swap(labels_, previous_labels_);
        return false;
      }
      if (iteration + 1 == iteration_count) return false;
      send_changed_labels(changed_arc_count);
      should_visit_all =
          !is_comparable || changed_arc_count > csr_.total_arc_count / kArcsPerChange;
      if (!should_visit_all) flag_neighbors_of_changed();
      return true;
    });
    return make_answer(iteration_count);
  }

 private:
  /// With more than one change in this many arcs, nearly every vertex has a changed neighbor.
  static constexpr std::uint64_t kArcsPerChange = 16;

  void send_changed_labels(std::uint64_t changed_arc_count) {
    // A changed label is sent with its position, which doubles its size. With few ghosts, finding
    // the changed labels costs more than sending all.
    if (2 * changed_arc_count > csr_.total_arc_count || has_few_ghosts_) {
      return update_ghosts(engine_, labels_);
    }
    Frontier changed =
        filter_vertices(engine_, [&](LocalId vertex) { return flags_[vertex] != 0; });
    update_ghosts(engine_, labels_, changed);
  }

  void flag_neighbors_of_changed() {
    VertexArray<std::uint8_t> next_flags(engine_, 0);
    for_each_row_chunk(engine_.pool(), csr_.offsets.span(), [&](LocalId begin, LocalId end, int) {
      for (LocalId vertex = begin; vertex < end; ++vertex) {
        if (flags_[vertex] == 0) continue;
        for (const LocalId neighbor : csr_[vertex]) set_flag(next_flags[neighbor]);
      }
    });
    flags_ = std::move(next_flags);
    reduce_ghost_flags(engine_, flags_);
  }

  Answer make_answer(std::uint64_t iteration_count) const {
    Array<GlobalId> labels(csr_.row_count());
    const std::uint64_t changed_count = reduce_vertices(engine_, [&](std::size_t vertex) {
      labels[vertex] = labels_[vertex];
      return std::uint64_t{labels_[vertex] != previous_labels_[vertex]};
    });
    Answer answer(VertexLabels{std::move(labels)});
    if (iteration_count > 0) {
      answer.remark =
          fmt::format("{} {} still changing in round {}", changed_count,
                      changed_count == 1 ? "label was" : "labels were", iteration_count);
    }
    return answer;
  }

  Engine& engine_;
  const Csr& csr_;
  NeighborModes<Label> modes_;
  VertexArray<Label> labels_;
  VertexArray<Label> previous_labels_;
  VertexArray<std::uint8_t> flags_;
  bool has_few_ghosts_;
};

Answer compute_cdlp(Engine& engine, const Parameters& parameters, const Sources&) {
  const std::uint64_t iteration_count = parameters.get_count("iterations");
  // 32-bit labels halve the cache misses and the traffic. A label's count must fit too.
  return engine.fragment().total_vertices() < std::uint64_t{1} << 30
             ? LabelPropagation<std::uint32_t>(engine).run(iteration_count)
             : LabelPropagation<std::uint64_t>(engine).run(iteration_count);
}

}  // namespace

AlgorithmSpec make_cdlp_spec() {
  return {.name = "cdlp",
          .compute = compute_cdlp,
          .summary = "Communities by label propagation",
          .options = {make_iterations_option("10")}};
}

}  // namespace hubwire
