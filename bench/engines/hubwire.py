"""hubwire itself, through its command line."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from bench import process
from bench.answers import order_by_vertex
from bench.cases import BenchmarkCase
from bench.engines.base import EngineAdapter, Measurement, Trial, get_kernel_seconds
from bench.graphs import Column, read_columns


def _read_values(case: BenchmarkCase, path: Path) -> Column:
    with path.open() as file:
        file.readline()
        if not file.readline():
            return (
                np.zeros(0) if case.kernel.statistic else np.full(case.graph.vertex_count, np.nan)
            )
    index = case.kernel.value_column
    columns = read_columns(path, "\t", header=True, float_column=f"f{index}")
    if case.kernel.statistic:
        return columns[index]
    return order_by_vertex([[columns[0], columns[index]]], case.graph.vertex_count)


class Hubwire(EngineAdapter):
    name = "hubwire"

    def __init__(self, path: Path, options: process.Command = ()) -> None:
        super().__init__(path)
        self.options = options

    def supports_case(self, case: BenchmarkCase) -> bool:
        return True

    def prepare_input(self, case: BenchmarkCase) -> Path:
        return case.text_path

    def measure_trial(
        self,
        trial: Trial,
        repeat_count: int,
        should_write: bool,
        environment: Mapping[str, str] | None = None,
    ) -> tuple[float, dict[str, Any]]:
        """The case's time, and the contents of --stats."""
        case, stats_path = trial.case, trial.scratch_directory / "stats.json"
        parameters = trial.get_parameters()
        command = [
            *(self.path, "run", case.kernel.algorithm, case.text_path),
            "--directed" if case.graph.directed else "--undirected",
            *("--ranks", case.shape.ranks, "--threads", case.shape.threads),
            *(("--provider", "tcp") if case.shape.ranks > 1 else ()),
            *(argument.format_map(parameters) for argument in case.kernel.options.split()),
            *("--repeat", repeat_count, "--quiet", *self.options),
        ]

        def run_job(*options: object) -> process.CommandResult:
            return process.run_command(
                [*command, *options],
                timeout=trial.timeout,
                core_count=case.shape.core_count,
                environment=environment,
            )

        output = trial.scratch_directory / "result.tsv" if should_write else "none"
        completed = run_job("--output", output, "--stats", stats_path)
        stats = json.loads(stats_path.read_text())
        if case.kernel.scope == "text":
            return completed.seconds, stats
        if case.kernel.scope == "job":
            # No peer writes the result or counts the distinct edges, as --stats does.
            return run_job("--output", "none").seconds, stats
        return get_kernel_seconds(case, stats["seconds"]["compute"]), stats

    def run_trial(self, trial: Trial) -> Measurement:
        case = trial.case
        seconds, stats = self.measure_trial(trial, case.repeat_count, should_write=True)
        peak_bytes = None if case.kernel.scope == "compute" else stats["peak_rss_bytes"]
        values = _read_values(case, trial.scratch_directory / "result.tsv")
        return Measurement(seconds, values, peak_bytes)
