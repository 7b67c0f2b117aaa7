"""libgrape-lite. `path` is its run_app program."""

import math
from pathlib import Path

import numpy as np

from bench import process
from bench.answers import Summary, order_by_vertex
from bench.cases import BenchmarkCase
from bench.engines.base import (
    EngineAdapter,
    Measurement,
    Trial,
    get_peer_environment,
    make_mpirun_command,
    make_peer_measurement,
)
from bench.graphs import get_or_create, read_columns, write_columns
from bench.kernels import ITERATION_COUNT

_APPLICATIONS = {
    **{name: name for name in ("pagerank", "bfs", "sssp", "wcc", "cdlp", "lcc")},
    "kcore": "core_decomposition",
}


def _get_vertex_file(case: BenchmarkCase) -> Path:
    return get_or_create(
        case.graph.directory / "grape" / "vertices.v",
        lambda path: write_columns(path, np.arange(case.graph.vertex_count)),
    )


class Grape(EngineAdapter):
    name = "libgrape-lite"

    def supports_case(self, case: BenchmarkCase) -> bool:
        return case.kernel.algorithm in _APPLICATIONS and not case.kernel.to_tolerance

    def prepare_input(self, case: BenchmarkCase) -> list[object]:
        """The arguments that open its serialised fragments, instead of reading the text."""
        if case.kernel.scope == "text":
            _get_vertex_file(case)
            return []
        # It names each kind of fragment itself, and several applications share one.
        fragment_directory = case.graph.directory / "grape" / "fragments"
        arguments: list[object] = ["--deserialize", "--serialization_prefix", fragment_directory]

        def serialize(marker: Path) -> None:
            serialize_arguments = [*arguments, "--serialize", "--pr_mr", 1, "--cdlp_mr", 1]
            self._run_application(case, serialize_arguments, case.graph.get_source(0), math.inf)
            marker.touch()

        get_or_create(fragment_directory / f"{case.kernel.name}-{case.shape.ranks}.done", serialize)
        return arguments

    def _run_application(
        self, case: BenchmarkCase, arguments: process.Command, source: int, timeout: float
    ) -> process.CommandResult:
        graph, threads = case.graph, case.shape.threads
        command = [
            *(*make_mpirun_command(case.shape), *process.MEASURE_MEMORY, self.path, "--opt"),
            *("--application", _APPLICATIONS[case.kernel.algorithm]),
            *("--efile", case.text_path, "--vfile", _get_vertex_file(case)),
            *("--vertex_num", graph.vertex_count, "--edge_num", graph.edge_count),
            "--directed" if graph.directed else "--nodirected",
            *("--app_concurrency", threads, "--load_concurrency", threads),
            *("--partitioner_type", "segment", "--bfs_source", source, "--sssp_source", source),
            *("--pr_mr", ITERATION_COUNT, "--cdlp_mr", ITERATION_COUNT, *arguments),
        ]
        return process.run_command(
            command,
            timeout=timeout,
            core_count=case.shape.core_count,
            environment=get_peer_environment(case.shape),
        )

    def run_trial(self, trial: Trial) -> Measurement:
        case = trial.case
        arguments = [*self.prepare_input(case), "--out_prefix", trial.scratch_directory]
        completed = self._run_application(case, arguments, trial.source, trial.timeout)
        seconds = completed.parse_numbers(r"run algorithm: (\S+) sec")
        if case.kernel.algorithm == "kcore":
            total = sum(completed.parse_numbers(r"CoreDecomposition: (\d+)"))
            return make_peer_measurement(case, completed, seconds, Summary("total", total))
        files = [part for part in trial.scratch_directory.iterdir() if part.stat().st_size > 0]
        parts = [read_columns(part, " ", header=False, float_column="f1") for part in files]
        return make_peer_measurement(
            case, completed, seconds, order_by_vertex(parts, case.graph.vertex_count)
        )
