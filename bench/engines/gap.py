"""The GAP benchmark suite's reference programs. `path` is the directory that holds them."""

import functools
import math
from pathlib import Path

import numpy as np

from bench import process
from bench.answers import Statistic, Summary
from bench.cases import BenchmarkCase
from bench.engines.base import (
    EngineAdapter,
    Measurement,
    Trial,
    make_peer_measurement,
    run_pinned_peer,
)
from bench.graphs import FRACTION_STEPS, Column, get_or_create, write_columns
from bench.kernels import ITERATION_COUNT, TOLERANCE

_TRIAL_TIME = r"Trial Time:\s*(\S+)"

_PROGRAMS: dict[str, tuple[str, Statistic, str]] = {
    "pagerank": ("pr_spmv", "highest", r"^\d+:(\S+)$"),
    "bfs": ("bfs", "reached", r"BFS Tree has (\d+)"),
    "sssp": ("sssp", "reached", r"SSSP Tree reaches (\d+)"),
    "wcc": ("cc", "components", r"There are (\d+) components"),
    "triangles": ("tc", "triangles", r"(\d+) triangles"),
}


def _get_integer_weights(case: BenchmarkCase) -> Column:
    """GAP has only integer weights, so it gets fractions scaled up and rounded."""
    weights = case.graph.load_weights(case.kernel.weights)
    if case.kernel.weights == "integer":
        return weights
    return np.asarray(np.rint(weights * (FRACTION_STEPS / weights.max())), dtype=np.int32)


def _get_text_arguments(case: BenchmarkCase, text: Path) -> list[object]:
    return ["-f", text] if case.graph.directed else ["-sf", text]


class Gap(EngineAdapter):
    name = "GAP"

    def supports_case(self, case: BenchmarkCase) -> bool:
        has_program = case.kernel.algorithm in _PROGRAMS or case.kernel.name == "betweenness-64"
        return case.shape.ranks == 1 and has_program

    def prepare_input(self, case: BenchmarkCase) -> list[object]:
        """The arguments that name the input."""
        if case.kernel.scope == "text":
            return _get_text_arguments(case, case.text_path)
        directory, converter = case.graph.directory / "gap", self.path / "converter"
        if case.kernel.weights == "none":
            command = [converter, *_get_text_arguments(case, case.text_path), "-b"]
            return [
                "-f",
                get_or_create(
                    directory / "edges.sg", lambda output: process.run_command([*command, output])
                ),
            ]

        def serialize(output: Path) -> None:
            text = output.with_suffix(".wel")
            write_columns(text, *case.graph.load_endpoints(), _get_integer_weights(case))
            process.run_command([converter, *_get_text_arguments(case, text), "-wb", output])

        graph_path = get_or_create(directory / f"{case.kernel.weights}.wsg", serialize)
        delta = get_or_create(
            graph_path.with_suffix(".delta"),
            lambda output: output.write_text(str(self._tune_delta(case, graph_path))),
        )
        return ["-f", graph_path, "-d", delta.read_text()]

    def _tune_delta(self, case: BenchmarkCase, graph_path: Path) -> int:
        """The bucket width of delta-stepping, whose best value varies a hundredfold with graphs."""

        @functools.cache
        def measure_seconds(delta: int) -> float:
            arguments = ["-f", graph_path, "-d", delta]
            completed = self._run_program(
                case, "sssp", arguments, case.graph.get_source(0), math.inf
            )
            return min(completed.parse_numbers(_TRIAL_TIME))

        # A bad width is very slow, so hill-climb from an estimate: weight over degree.
        estimate = (
            2 * _get_integer_weights(case).mean() * case.graph.vertex_count / case.graph.edge_count
        )
        delta = max(1, round(float(estimate)))
        while (best := min((delta, max(1, delta // 2), 2 * delta), key=measure_seconds)) != delta:
            delta = best
        return delta

    def _run_program(
        self,
        case: BenchmarkCase,
        program: str,
        arguments: process.Command,
        source: int,
        timeout: float,
    ) -> process.CommandResult:
        command = [self.path / program, *arguments, "-n", case.repeat_count, "-r", source, "-a"]
        return run_pinned_peer(case, command, timeout)

    def _run_betweenness(self, trial: Trial) -> Measurement:
        """GAP samples its own sources, so only their count equals that of the other engines."""
        case = trial.case
        arguments = [*self.prepare_input(case), "-i", len(case.graph.distinct_sources)]
        command = [self.path / "bc", *arguments, "-n", case.repeat_count]
        completed = run_pinned_peer(case, command, trial.timeout)
        return make_peer_measurement(case, completed, completed.parse_numbers(_TRIAL_TIME), None)

    def run_trial(self, trial: Trial) -> Measurement:
        case = trial.case
        if case.kernel.algorithm == "betweenness":
            return self._run_betweenness(trial)
        program, statistic, pattern = _PROGRAMS[case.kernel.algorithm]
        is_pagerank = case.kernel.algorithm == "pagerank"
        arguments = self.prepare_input(case)
        if case.kernel.to_tolerance:
            program = "pr"  # Gauss-Seidel, which needs fewer iterations.
            arguments += ["-i", 10_000, "-t", TOLERANCE]
        elif is_pagerank:
            arguments += ["-i", ITERATION_COUNT, "-t", 0]
        completed = self._run_program(case, program, arguments, trial.source, trial.timeout)
        # GAP drops the dangling mass, so with it GAP computes something else.
        is_comparable = not (is_pagerank and case.graph.has_dangling_vertices)
        answer = Summary(statistic, completed.parse_numbers(pattern)[0]) if is_comparable else None
        return make_peer_measurement(case, completed, completed.parse_numbers(_TRIAL_TIME), answer)
