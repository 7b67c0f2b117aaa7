"""Runs hubwire and its peers in turn on one case, and checks that their answers agree."""

import logging
import statistics
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from bench import answers, process
from bench.cases import BenchmarkCase
from bench.engines.base import EngineAdapter, Measurement, Trial

MAX_PEER_SLOWDOWN = 3.0
"""A peer that takes this many times as long as the fastest peer is not run again."""


@dataclass
class EngineRecord:
    """One engine's runs on one case."""

    seconds: list[float] = field(default_factory=list)
    peak_bytes: int | None = None
    checked: str | None = None
    """The part of its answer that was compared with hubwire's."""
    timed_out: bool = False
    error: str | None = None
    """Why it failed, or how its answer differs."""
    modularities: list[float] = field(default_factory=list)

    @property
    def is_active(self) -> bool:
        return not self.timed_out and self.error is None

    @property
    def median_seconds(self) -> float:
        return statistics.median(self.seconds)


@dataclass
class CaseResult:
    graph: str
    kernel: str
    shape: str
    ours: EngineRecord
    peers: dict[str, EngineRecord]

    def find_fastest_peer(self) -> str | None:
        """Among those with the most trials, so that one outlier does not decide."""
        keys = {
            name: (-len(record.seconds), record.median_seconds)
            for name, record in self.peers.items()
            if record.seconds
        }
        return min(keys, key=keys.__getitem__, default=None)

    def compute_speedups(self) -> list[float]:
        """Over the fastest peer, trial by trial. Empty if the case failed."""
        fastest = self.find_fastest_peer()
        if fastest is None or self.failed:
            return []
        pairs = zip(self.peers[fastest].seconds, self.ours.seconds, strict=False)
        return [peer_seconds / hubwire_seconds for peer_seconds, hubwire_seconds in pairs]

    @property
    def failed(self) -> bool:
        return not self.ours.is_active or any(record.error for record in self.peers.values())


def _record_trial(
    engine: EngineAdapter, record: EngineRecord, case: BenchmarkCase, index: int, timeout: float
) -> Measurement | None:
    try:
        engine.prepare_input(case)
        if case.kernel.scope != "compute":
            process.run_command(["cksum", case.text_path])  # Loads it into the page cache.
        with tempfile.TemporaryDirectory(dir=case.graph.directory) as scratch_directory:
            measurement = engine.run_trial(Trial(case, index, timeout, Path(scratch_directory)))
    except process.CommandTimeoutError:
        record.timed_out = True
        logging.info("%s: %s timed out after %g s", case, engine.name, timeout)
        return None
    except process.CommandError as error:
        record.error = str(error)
        logging.error("%s: %s failed: %s", case, engine.name, error)
        return None
    record.seconds.append(measurement.seconds)
    if measurement.peak_bytes is not None:
        record.peak_bytes = max(record.peak_bytes or 0, measurement.peak_bytes)
    if case.kernel.comparison == "modularity" and isinstance(measurement.answer, np.ndarray):
        endpoints = case.graph.load_endpoints()
        record.modularities.append(answers.compute_modularity(endpoints, measurement.answer))
    logging.info("%s: %s %.4g ms", case, engine.name, 1000 * measurement.seconds)
    return measurement


def _check_answer(
    case: BenchmarkCase, actual: answers.Answer, expected: answers.Answer, record: EngineRecord
) -> None:
    if not isinstance(actual, np.ndarray) or expected is None:
        return
    comparison = case.kernel.comparison
    if isinstance(expected, answers.Summary):
        record.checked = expected.statistic
    else:
        record.checked = comparison if comparison == "modularity" else "every vertex"
    if difference := answers.find_difference(comparison, actual, expected):
        record.error = f"the answer differs in {difference}"


def race_case(
    case: BenchmarkCase,
    hubwire: EngineAdapter,
    peers: Sequence[EngineAdapter],
    trial_count: int,
    timeout: float,
) -> CaseResult:
    peers = [peer for peer in peers if peer.supports_case(case)]
    records = {engine: EngineRecord() for engine in (hubwire, *peers)}
    for index in range(trial_count):
        # The order alternates, so that a drift in the machine's speed biases no engine.
        order = [hubwire, *peers][:: -1 if index % 2 else 1]
        measurements = {
            engine: _record_trial(engine, records[engine], case, index, timeout) for engine in order
        }
        if (actual := measurements[hubwire]) is None:
            break
        for peer in peers:
            if expected := measurements[peer]:
                _check_answer(case, actual.answer, expected.answer, records[peer])
        medians = {peer: records[peer].median_seconds for peer in peers if records[peer].is_active}
        cutoff = MAX_PEER_SLOWDOWN * min(medians.values(), default=0)
        peers = [peer for peer, seconds in medians.items() if seconds <= cutoff]
    hubwire_record = records.pop(hubwire)
    peer_records = {peer.name: record for peer, record in records.items()}
    graph_name = Path(case.graph.name).name
    return CaseResult(graph_name, case.kernel.name, str(case.shape), hubwire_record, peer_records)
