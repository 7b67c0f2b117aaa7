#include "core/string_checkpoints.hpp"

#include <absl/cleanup/cleanup.h>

#include <utility>
#include <vector>

#include "core/operators/run_iterations.hpp"
#include "platform/parallel_algorithms.hpp"

namespace hubwire {
namespace {

/// Saves and restores strings where run_iterations() would save and restore columns.
class StringCheckpointAdapter final : public Checkpoints {
 public:
  StringCheckpointAdapter(StringCheckpoints& target, ThreadPool& pool,
                          absl::FunctionRef<StringTable()> get_strings,
                          absl::FunctionRef<void(StringTable)> on_restore)
      : target_(target), pool_(pool), get_strings_(get_strings), on_restore_(on_restore) {}

  bool is_due() const override { return target_.is_due(); }

  void save(std::uint64_t step, std::vector<VertexColumn>) override {
    const StringTable table = get_strings_();
    const Array<std::string_view> strings =
        tabulate_array(pool_, table.size(), [&](std::size_t i) { return table[i]; });
    target_.save_strings(step, strings.span());
  }

  std::optional<std::uint64_t> restore(std::vector<VertexColumn>) override {
    StringTable table;
    const std::optional<std::uint64_t> step = target_.restore_strings(table);
    if (step) on_restore_(std::move(table));
    return step;
  }

 private:
  StringCheckpoints& target_;
  ThreadPool& pool_;
  absl::FunctionRef<StringTable()> get_strings_;
  absl::FunctionRef<void(StringTable)> on_restore_;
};

}  // namespace

void run_iterations_with_strings(Engine& engine, absl::FunctionRef<StringTable()> get_strings,
                                 absl::FunctionRef<void(StringTable)> on_restore,
                                 absl::FunctionRef<bool(std::uint64_t)> step) {
  Checkpoints* const checkpoints = engine.checkpoints;
  const absl::Cleanup restore_engine = [&] { engine.checkpoints = checkpoints; };
  std::optional<StringCheckpointAdapter> adapter;
  if (checkpoints != nullptr) {
    engine.checkpoints = &adapter.emplace(dynamic_cast<StringCheckpoints&>(*checkpoints),
                                          engine.pool(), get_strings, on_restore);
  }
  run_iterations(engine, {.get_columns = [] { return std::vector<VertexColumn>(); }}, step);
}

}  // namespace hubwire
