"""Peers that are libraries or print no answer. `path` is a driver: see docs/benchmarking.md."""

from pathlib import Path

import numpy as np

from bench import process
from bench.answers import Answer, SinglePrecision
from bench.cases import BenchmarkCase
from bench.engines.base import (
    EngineAdapter,
    Measurement,
    Trial,
    get_kernel_seconds,
    run_pinned_peer,
)
from bench.graphs import Graph, get_or_create
from bench.kernels import ITERATION_COUNT, TOLERANCE

_SECONDS = r"^seconds (\S+)"
_DAMPING = 0.85


def count_power_iterations(graph: Graph) -> int:
    """The PageRank iterations to an L1 change below TOLERANCE, for peers with no stopping test."""

    def write_count(path: Path) -> None:
        matrix = graph.build_csr("none")
        degrees = np.maximum(np.diff(matrix.indptr), 1)
        scores = np.full(graph.vertex_count, 1 / graph.vertex_count)
        iteration_count, change = 0, np.inf
        while change >= TOLERANCE:
            updated = _DAMPING * (matrix.T @ (scores / degrees))
            updated += (1 - updated.sum()) / graph.vertex_count
            change, scores = np.abs(updated - scores).sum(), updated
            iteration_count += 1
        path.write_text(str(iteration_count))

    return int(get_or_create(graph.directory / "power-iterations.txt", write_count).read_text())


class CsrDriver(EngineAdapter):
    def __init__(self, name: str, algorithm: str, path: Path) -> None:
        super().__init__(path)
        self.name, self.algorithm = name, algorithm

    def supports_case(self, case: BenchmarkCase) -> bool:
        kernel = case.kernel
        return (
            case.shape.ranks == 1 and kernel.algorithm == self.algorithm and kernel.scope != "text"
        )

    def prepare_input(self, case: BenchmarkCase) -> tuple[Path, int]:
        """The CSR file and the iteration count."""

        def write_csr(path: Path) -> None:
            matrix = case.graph.build_csr("none")
            with path.open("wb") as file:
                for part in ([matrix.shape[0], matrix.nnz], matrix.indptr[:-1], matrix.indices):
                    np.asarray(part, dtype=np.uint32).tofile(file)

        count = count_power_iterations(case.graph) if case.kernel.to_tolerance else ITERATION_COUNT
        return get_or_create(case.graph.directory / "edges.csr", write_csr), count

    def run_trial(self, trial: Trial) -> Measurement:
        case, output_path = trial.case, trial.scratch_directory / "values.bin"
        input_path, iteration_count = self.prepare_input(case)
        command = [self.path, input_path, output_path, case.repeat_count, iteration_count]
        completed = run_pinned_peer(case, command, trial.timeout)
        seconds = get_kernel_seconds(case, completed.parse_numbers(_SECONDS))
        if case.kernel.scope == "job":
            seconds += sum(completed.parse_numbers(r"^preprocessing (\S+)"))
        values = np.fromfile(output_path)
        answer: Answer = values
        if self.algorithm == "pagerank":
            # PCPM and GPOP drop the dangling mass, so with it they compute something else.
            answer = None if case.graph.has_dangling_vertices else SinglePrecision(values)
        return Measurement(seconds, answer)


class PigoPipeline(EngineAdapter):
    """A whole job as PIGO's load time plus another peer's preprocessing and kernel time."""

    def __init__(self, path: Path, kernel_engine: EngineAdapter) -> None:
        super().__init__(path)
        self.name, self.kernel_engine = f"PIGO + {kernel_engine.name}", kernel_engine

    def supports_case(self, case: BenchmarkCase) -> bool:
        return case.shape.ranks == 1 and self.kernel_engine.supports_case(case)

    def prepare_input(self, case: BenchmarkCase) -> Path:
        self.kernel_engine.prepare_input(case)
        return case.text_path

    def run_trial(self, trial: Trial) -> Measurement:
        case, output_path = trial.case, trial.scratch_directory / "degrees.bin"
        graph = case.graph
        direction = "directed" if graph.directed else "undirected"
        command = [self.path, case.text_path, output_path, direction]
        load_seconds = run_pinned_peer(case, command, trial.timeout).parse_numbers(_SECONDS)[0]
        sources = graph.load_endpoints()[0] if graph.directed else graph.load_endpoints().ravel()
        expected = np.bincount(sources, minlength=graph.vertex_count)
        if not np.array_equal(np.fromfile(output_path), expected):
            raise process.CommandError(f"PIGO's out-degrees differ from those of {case.text_path}")
        kernel = self.kernel_engine.run_trial(trial)
        return Measurement(load_seconds + kernel.seconds, kernel.answer)
