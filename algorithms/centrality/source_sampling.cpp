#include "algorithms/centrality/source_sampling.hpp"

#include <fmt/format.h>

#include <cstdint>
#include <optional>
#include <utility>

namespace hubwire {

OptionSpec make_samples_option() {
  return {.name = "samples",
          .type = OptionType::count,
          .help = "Estimate from this many random sources instead of all vertices",
          .min = 1};
}

SourceList select_sources(const Engine& engine, const Parameters& parameters,
                          const Sources& listed) {
  const std::optional<std::uint64_t> sample_count = parameters.find_count("samples");
  if (!sample_count) return {engine, listed.global_ids};
  if (listed.total > 0) {
    throw InputError("--samples and --sources exclude each other; give one of them");
  }
  return SourceList::draw_sample(engine, *sample_count, parameters.get_count("seed"));
}

Answer make_centrality_answer(Array<double> values, const SourceList& sources,
                              const Fragment& fragment) {
  Answer answer(std::move(values));
  if (sources.size() < fragment.total_vertices()) {
    answer.remark =
        fmt::format("estimated from {} of {} sources", sources.size(), fragment.total_vertices());
  }
  return answer;
}

}  // namespace hubwire
