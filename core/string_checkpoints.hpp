#pragma once

#include <absl/functional/function_ref.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "core/checkpoints.hpp"
#include "platform/string_table.hpp"

namespace hubwire {

struct Engine;

/// Checkpoints that can also hold a byte string of any length for each owned vertex.
class StringCheckpoints : public Checkpoints {
 public:
  /// Collective.
  virtual void save_strings(std::uint64_t step, std::span<const std::string_view> strings) = 0;
  /// Returns nullopt if the last save was of columns, or if there is none. Collective.
  virtual std::optional<std::uint64_t> restore_strings(StringTable& strings) = 0;
};

/// run_iterations() for a state whose size differs between vertices, such as one of their edges.
/// `get_strings()` is called before each save, and `on_restore` before the first step if there is a
/// checkpoint. Collective.
void run_iterations_with_strings(Engine& engine, absl::FunctionRef<StringTable()> get_strings,
                                 absl::FunctionRef<void(StringTable)> on_restore,
                                 absl::FunctionRef<bool(std::uint64_t iteration)> step);

}  // namespace hubwire
