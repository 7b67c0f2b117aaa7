#include <benchmark/benchmark.h>

#include "io/generate.hpp"

namespace hubwire {
namespace {

void generate_text(benchmark::State& state, GraphKind kind) {
  ThreadPool pool(1);
  std::size_t bytes = 0;
  for ([[maybe_unused]] auto _ : state) {
    generate_graph({kind, 16}, pool, [&](std::string_view lines) { bytes += lines.size(); });
  }
  state.SetBytesProcessed(static_cast<std::int64_t>(bytes));
}

BENCHMARK_CAPTURE(generate_text, kronecker, GraphKind::kronecker)->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(generate_text, uniform, GraphKind::uniform)->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(generate_text, grid, GraphKind::grid)->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(generate_text, hyperbolic, GraphKind::hyperbolic)->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(generate_text, geometric, GraphKind::geometric)->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace hubwire
