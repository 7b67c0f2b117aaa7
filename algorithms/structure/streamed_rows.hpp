#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "algorithms/algorithm.hpp"

// For algorithms whose result can be far larger than the graph.

namespace hubwire {

/// `--max-rows`.
OptionSpec make_max_rows_option();

/// Throws InputError. `quantity` precedes the row count, and `remedy` names the options to change.
[[noreturn]] void reject_row_count(std::string_view quantity, double row_count,
                                   const Parameters& parameters, std::string_view remedy);

/// Does a bounded amount of work, and may set the next batch. Returns false, without a batch, if no
/// work remains. All ranks must agree on both.
using StreamStep = std::function<bool(std::optional<AnswerColumns>& batch)>;

/// Streams the batches of `step`, and handles cancellation and SIGTERM between steps. A resumed job
/// starts again, because the rows written so far are not in a checkpoint. `empty_columns` gives the
/// types of a result without batches. Collective.
Answer stream_rows(Engine& engine, AnswerColumns empty_columns, StreamStep step);

}  // namespace hubwire
