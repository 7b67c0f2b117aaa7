"""The Graph Based Benchmark Suite. `path` is the directory of its programs."""

from pathlib import Path

import numpy as np

from bench.answers import Statistic, Summary
from bench.cases import BenchmarkCase
from bench.engines.base import (
    EngineAdapter,
    Measurement,
    Trial,
    get_kernel_seconds,
    run_pinned_peer,
)
from bench.graphs import get_or_create, write_columns

_PROGRAMS: dict[str, tuple[str, Statistic, str]] = {
    "triangles": ("Triangle", "triangles", r"Num triangles = (\d+)"),
    "msf": ("MinimumSpanningForest", "total", r"total weight = (\d+)"),
    "scc": ("StronglyConnectedComponents", "components", r"n_scc = (\d+)"),
}


class Gbbs(EngineAdapter):
    name = "GBBS"

    def supports_case(self, case: BenchmarkCase) -> bool:
        return case.shape.ranks == 1 and case.kernel.algorithm in _PROGRAMS

    def prepare_input(self, case: BenchmarkCase) -> Path:
        weights = case.kernel.weights

        def write_adjacency(path: Path) -> None:
            matrix = case.graph.build_csr(weights)
            parts = [[matrix.shape[0], matrix.nnz], matrix.indptr[:-1], matrix.indices]
            if weights != "none":
                parts.append(matrix.data)
            with path.open("wb") as file:
                file.write(
                    b"AdjacencyGraph\n" if weights == "none" else b"WeightedAdjacencyGraph\n"
                )
                write_columns(file, np.concatenate(parts))

        return get_or_create(case.graph.directory / "gbbs" / f"{weights}.adj", write_adjacency)

    def run_trial(self, trial: Trial) -> Measurement:
        case = trial.case
        program, statistic, pattern = _PROGRAMS[case.kernel.algorithm]
        command = [
            *(self.path / program, "-stats" if case.graph.directed else "-s"),
            *("-rounds", 1 + case.repeat_count, self.prepare_input(case)),
        ]
        completed = run_pinned_peer(case, command, trial.timeout)
        # The first round warms up its allocator.
        seconds = get_kernel_seconds(case, completed.parse_numbers(r"Running Time: (\S+)")[1:])
        return Measurement(seconds, Summary(statistic, completed.parse_numbers(pattern)[0]))
