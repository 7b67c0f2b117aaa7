"""Models scaling from work, span and serial time, which the thread pool measures on any machine.

The results are a model and an upper bound: they ignore memory bandwidth, cache coherence, wake-up
cost and the network.
"""

import csv
import dataclasses
import math
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from bench.cases import BenchmarkCase, RunShape
from bench.engines.base import Trial
from bench.engines.hubwire import Hubwire

ROOT = Path(__file__).resolve().parents[1]
DIRECTORY_VARIABLE = "HUBWIRE_WORK_SPAN_DIR"
END_OF_PHASE = "(after the last loop)"
CAVEAT = (
    "A model and an upper bound: CPU time only, with one core per thread and a free network.\n"
    "A site marked * runs its threads concurrently, so its span is taken as work / threads."
)


@dataclass(frozen=True)
class SiteCost:
    """CPU seconds of one call site, in one phase, on one rank."""

    phase: str
    site: str
    call_count: int
    work: float
    span: float
    serial: float
    """Spent outside parallel loops, between the previous loop and this one."""


@dataclass(frozen=True)
class CostSummary:
    work: float
    """Of all ranks, serial time included."""
    span: float
    """Of the slowest rank, as is `serial`."""
    serial: float

    @property
    def critical_path(self) -> float:
        return self.span + self.serial


Profile = Sequence[Sequence[SiteCost]]
"""The sites of each rank."""


def read_rank_costs(path: Path, thread_count: int) -> list[SiteCost]:
    costs = []
    with path.open(newline="") as file:
        for row in csv.DictReader(file, delimiter="\t"):
            work, span = float(row["work"]), float(row["span"])
            site = f"{row['file'].removeprefix(f'{ROOT}/')}:{row['line']}"
            if row["kind"] == "serial":
                site = END_OF_PHASE
            elif row["kind"] == "concurrent":
                # On few cores, the threads that happen to run take all of the shared work.
                site, span = f"{site} *", work / thread_count
            costs.append(
                SiteCost(row["phase"], site, int(row["calls"]), work, span, float(row["serial"]))
            )
    return costs


def measure_profile(hubwire: Hubwire, case: BenchmarkCase) -> Profile:
    with tempfile.TemporaryDirectory(dir=case.graph.directory) as name:
        directory = Path(name)
        hubwire.measure_trial(
            Trial(case, 0, math.inf, directory),
            repeat_count=1,
            should_write=True,
            environment={DIRECTORY_VARIABLE: name},
        )
        paths = list(directory.glob("work-span-*"))
        if len(paths) != case.shape.ranks:
            raise ValueError(f"{case} wrote {len(paths)} profiles for {case.shape.ranks} ranks")
        return [read_rank_costs(path, case.shape.threads) for path in paths]


def summarize_costs(profile: Profile, phase: str, site: str | None = None) -> CostSummary:
    """Ranks are assumed to synchronize at the end of each phase, and at no other time."""
    summaries = []
    for rank in profile:
        costs = [cost for cost in rank if cost.phase == phase and site in (None, cost.site)]
        summaries.append(
            CostSummary(
                sum(cost.work + cost.serial for cost in costs),
                sum(cost.span for cost in costs),
                sum(cost.serial for cost in costs),
            )
        )
    slowest = max(summaries, key=lambda summary: summary.critical_path)
    return dataclasses.replace(slowest, work=sum(summary.work for summary in summaries))


def summarize_phases(profile: Profile) -> dict[str, CostSummary]:
    """By descending critical path, followed by the "whole job"."""
    phases = {cost.phase: None for rank in profile for cost in rank}
    summaries = {phase: summarize_costs(profile, phase) for phase in phases}
    summaries = dict(sorted(summaries.items(), key=lambda item: -item[1].critical_path))
    total = CostSummary(*map(sum, zip(*map(dataclasses.astuple, summaries.values()), strict=True)))
    return summaries | {"whole job": total}


def format_costs(summary: CostSummary) -> str:
    return "".join(f"{1000 * seconds:>11.1f}" for seconds in dataclasses.astuple(summary))


def format_report(profile: Profile, baseline: Profile, site_count: int) -> Iterator[str]:
    """Speed-up is the work of `baseline`, on one thread, over the critical path of `profile`."""
    baseline_phases = summarize_phases(baseline)
    heading = f"{'work ms':>11}{'span ms':>11}{'serial ms':>11}"
    yield f"  {'phase':<24}{heading}{'speed-up':>10}"
    for phase, summary in summarize_phases(profile).items():
        speedup = "-"
        if phase in baseline_phases and summary.critical_path > 0:
            speedup = f"{baseline_phases[phase].work / summary.critical_path:.1f}"
        yield f"  {phase:<24}{format_costs(summary)}{speedup:>10}"

    call_counts: dict[tuple[str, str], int] = defaultdict(int)
    for cost in (cost for rank in profile for cost in rank):
        key = (cost.phase, cost.site)
        call_counts[key] = max(call_counts[key], cost.call_count)
    sites = {key: summarize_costs(profile, *key) for key in call_counts}
    if site_count > 0:
        yield f"  {'':<24}{heading}{'calls':>10}  site, which the serial time precedes"
    for key in sorted(sites, key=lambda key: -sites[key].critical_path)[:site_count]:
        yield f"  {key[0]:<24}{format_costs(sites[key])}{call_counts[key]:>10}  {key[1]}"


def report_scaling(hubwire: Hubwire, cases: Sequence[BenchmarkCase], site_count: int) -> None:
    print(CAVEAT)
    baselines: dict[tuple[str, str], Profile] = {}
    for case in cases:
        key = (case.graph.name, case.kernel.name)
        if key not in baselines:
            baselines[key] = measure_profile(
                hubwire, dataclasses.replace(case, shape=RunShape(1, 1))
            )
        profile = measure_profile(hubwire, case)
        print(
            f"\n{case}", *format_report(profile, baselines[key], site_count), sep="\n", flush=True
        )
