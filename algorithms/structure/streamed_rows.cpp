#include "algorithms/structure/streamed_rows.hpp"

#include <fmt/format.h>

#include <utility>

#include "core/operators/run_iterations.hpp"
#include "platform/error.hpp"

namespace hubwire {

OptionSpec make_max_rows_option() {
  return {.name = "max-rows",
          .type = OptionType::count,
          .help = "Reject a job whose result would have more rows",
          .default_value = "10000000000",
          .min = 1,
          .max = 1e18};
}

void reject_row_count(std::string_view quantity, double row_count, const Parameters& parameters,
                      std::string_view remedy) {
  throw InputError(
      fmt::format("the result would have {} {:.0f} rows, but the limit --max-rows is {}; {}, or "
                  "raise the limit",
                  quantity, row_count, parameters.get_count("max-rows"), remedy));
}

Answer stream_rows(Engine& engine, AnswerColumns empty_columns, StreamStep step) {
  Answer answer;
  answer.next_batch = [&engine, step = std::move(step)] {
    std::optional<AnswerColumns> batch;
    run_iterations(engine, {}, [&](std::uint64_t) {
      if (batch || !step(batch)) return false;
      ++engine.rounds;
      engine.update_timeline();
      return true;
    });
    return batch;
  };
  std::optional<AnswerColumns> first_batch = answer.next_batch();
  if (!first_batch) answer.next_batch = nullptr;
  answer.columns = first_batch ? std::move(*first_batch) : std::move(empty_columns);
  return answer;
}

}  // namespace hubwire
