"""The regression gate: deterministic counters, and paired timings."""

import dataclasses
import functools
import json
import math
import statistics
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from bench.cases import MIN_KERNEL_REPEAT_COUNT, BenchmarkCase, RunShape, make_case
from bench.engines.base import Trial
from bench.engines.hubwire import Hubwire
from bench.graphs import open_graph
from bench.kernels import KERNELS
from bench.regression import RegressionStatus, compare_timings, find_increased_counters

COUNTERS = ("edges_examined", "bytes_sent", "rounds")

ERROR_PROBABILITY = 0.05
"""The probability that noise gives a wrong status in any case of a gate."""


def _measure_build(
    build: Hubwire, case: BenchmarkCase, index: int, repeat_count: int
) -> tuple[float, dict[str, Any]]:
    with tempfile.TemporaryDirectory(dir=case.graph.directory) as scratch_directory:
        trial = Trial(case, index, math.inf, Path(scratch_directory))
        return build.measure_trial(trial, repeat_count, should_write=case.kernel.scope == "text")


def measure_counters(executable: Path, case: BenchmarkCase) -> dict[str, int]:
    """Uses one thread per rank and synchronous mode, in which the counters are deterministic."""
    serial_case = dataclasses.replace(case, shape=RunShape(case.shape.ranks, 1))
    repeat_count = min(case.repeat_count, MIN_KERNEL_REPEAT_COUNT)
    _, stats = _measure_build(Hubwire(executable, ["--mode", "sync"]), serial_case, 0, repeat_count)
    return {name: stats[name] for name in COUNTERS}


def _measure_ratio(old: Path, new: Path, case: BenchmarkCase, pair_index: int) -> float:
    """The new build's time over the old one's. Each runs first in half of the pairs."""
    step = -1 if pair_index % 2 else 1
    old_seconds, new_seconds = [
        _measure_build(Hubwire(build), case, pair_index, case.repeat_count)[0]
        for build in (old, new)[::step]
    ][::step]
    return new_seconds / old_seconds


def _compare_case(
    old: Path, new: Path, case: BenchmarkCase, tolerance: float, error_probability: float
) -> tuple[RegressionStatus, str]:
    counters = (measure_counters(build, case) for build in (old, new))
    if increases := find_increased_counters(*counters):
        return RegressionStatus.regressed, ", ".join(increases)
    measure_ratio = functools.partial(_measure_ratio, old, new, case)
    timing = compare_timings(measure_ratio, tolerance, error_probability)
    return timing.status, (
        f"time {timing.ratio - 1:+.1%} ({timing.low - 1:+.1%} to {timing.high - 1:+.1%})"
        f" from {timing.pair_count} pairs"
    )


def compare_builds(
    old: Path, new: Path, cases: Sequence[BenchmarkCase], tolerance: float
) -> RegressionStatus:
    worst_status = RegressionStatus.passed
    for case in cases:
        status, reason = _compare_case(old, new, case, tolerance, ERROR_PROBABILITY / len(cases))
        print(f"{case}: {status.name}: {reason}", flush=True)
        worst_status = max(worst_status, status)
    return worst_status


def estimate_ratios(
    old: Path, new: Path, cases: Sequence[BenchmarkCase], pair_count: int
) -> RegressionStatus:
    """Prints the time ratios of `pair_count` pairs. No test is made, so nothing passes."""
    for case in cases:
        ratios = [_measure_ratio(old, new, case, index) for index in range(pair_count)]
        print(
            f"{case}: time {statistics.median(ratios) - 1:+.1%}"
            f" (range {min(ratios) - 1:+.1%} to {max(ratios) - 1:+.1%})",
            flush=True,
        )
    return RegressionStatus.inconclusive


def _parse_case(name: str, executable: Path, cache: Path) -> BenchmarkCase:
    graph, kernel, shape = name.rsplit(" ", 2)
    return make_case(open_graph(graph, executable, cache), KERNELS[kernel], RunShape.parse(shape))


def update_baseline(
    executable: Path, baseline: Path, cache: Path, added_cases: Sequence[BenchmarkCase]
) -> None:
    """Stores the current counters of the baseline's cases and of `added_cases`."""
    names = json.loads(baseline.read_text()) if baseline.exists() else {}
    stored_cases = [_parse_case(name, executable, cache) for name in names]
    lines = [
        f"  {json.dumps(str(case))}: {json.dumps(measure_counters(executable, case))}"
        for case in dict.fromkeys([*stored_cases, *added_cases])
    ]
    baseline.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def check_baseline(executable: Path, baseline: Path, cache: Path) -> RegressionStatus:
    status = RegressionStatus.passed
    for name, stored in json.loads(baseline.read_text()).items():
        measured = measure_counters(executable, _parse_case(name, executable, cache))
        if increases := find_increased_counters(stored, measured):
            status = RegressionStatus.regressed
            print(f"{name}: regressed: {', '.join(increases)}")
        elif find_increased_counters(measured, stored):
            print(f"{name}: improved")
    return status
