"""NetworKit, igraph and rustworkx. `path` is a Python that can import the library and pandas."""

import json
from pathlib import Path

import numpy as np

from bench import kernels, process
from bench.answers import compute_summary
from bench.cases import BenchmarkCase
from bench.engines import library_driver
from bench.engines.base import (
    REPEAT_BUDGET_SECONDS,
    EngineAdapter,
    Measurement,
    Trial,
    get_peer_environment,
    make_peer_measurement,
)


def _get_operation(case: BenchmarkCase) -> str:
    """The key in the driver's tables."""
    kernel = case.kernel
    if kernel.algorithm == "pagerank" and kernel.to_tolerance:
        return "pagerank-tolerance"
    return kernel.name if kernel.algorithm == "betweenness" else kernel.algorithm


class PythonLibrary(EngineAdapter):
    def __init__(self, name: str, path: Path) -> None:
        super().__init__(path)
        self.name = name

    def supports_case(self, case: BenchmarkCase) -> bool:
        operation = _get_operation(case)
        _, operations = library_driver.LIBRARIES[self.name]
        is_directed_lcc = operation == "lcc" and case.graph.directed
        return case.shape.ranks == 1 and operation in operations and not is_directed_lcc

    def prepare_input(self, case: BenchmarkCase) -> dict[str, Path]:
        graph, weights = case.graph, case.kernel.weights
        if case.kernel.scope == "text":
            return {"text_path": case.text_path}
        paths = {"endpoints_path": graph.directory / "endpoints.npy"}
        if weights != "none":
            paths["weights_path"] = graph.get_weights_path(weights)
        return paths

    def run_trial(self, trial: Trial) -> Measurement:
        case, result_path = trial.case, trial.scratch_directory / "result.npy"
        job = {
            **self.prepare_input(case),
            **trial.get_parameters(),
            "library": self.name,
            "operation": _get_operation(case),
            "vertex_count": case.graph.vertex_count,
            "directed": case.graph.directed,
            "iteration_count": kernels.ITERATION_COUNT,
            "tolerance": kernels.TOLERANCE,
            "top_count": kernels.TOP_COUNT,
            "walk_length": kernels.WALK_LENGTH,
            "max_cycle_length": kernels.MAX_CYCLE_LENGTH,
            "repeat_count": case.repeat_count,
            "budget_seconds": REPEAT_BUDGET_SECONDS,
            "result_path": result_path,
        }
        driver = (self.path, "-I", library_driver.__file__, json.dumps(job, default=str))
        completed = process.run_command(
            [*process.MEASURE_MEMORY, *driver],
            timeout=trial.timeout,
            core_count=case.shape.core_count,
            environment=get_peer_environment(case.shape),
        )
        values, statistic = np.load(result_path), case.kernel.statistic
        answer = compute_summary(statistic, values) if statistic else values
        return make_peer_measurement(
            case, completed, completed.parse_numbers(r"^seconds (\S+)"), answer
        )
