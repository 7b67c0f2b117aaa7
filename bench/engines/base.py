"""The interface of an engine adapter, and the settings that peers share."""

import statistics
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bench import process
from bench.answers import Answer
from bench.cases import BenchmarkCase, RunShape
from bench.graphs import get_or_create, write_columns
from bench.kernels import ITERATION_COUNT

REPEAT_BUDGET_SECONDS = 2.0
"""A peer that can stop repeating does so once it has computed for this long."""

MAX_PAIR_COUNT = 1_000_000


@dataclass(frozen=True)
class Trial:
    case: BenchmarkCase
    index: int
    timeout: float
    scratch_directory: Path

    @property
    def source(self) -> int:
        return self.case.graph.get_source(self.index)

    def get_parameters(self) -> dict[str, object]:
        """The value of each `{name}` in the kernel's options, which all engines share."""
        graph = self.case.graph

        def write_sources(path: Path) -> None:
            write_columns(path, np.array(graph.distinct_sources))

        def write_pairs(path: Path) -> None:
            write_columns(
                path, *graph.load_endpoints()[:, :: 1 + graph.edge_count // MAX_PAIR_COUNT]
            )

        getters: dict[str, Callable[[], object]] = {
            "source": lambda: self.source,
            "target": lambda: graph.get_source(-1 - self.index),
            "sources": lambda: get_or_create(graph.directory / "sources.txt", write_sources),
            "pairs": lambda: get_or_create(graph.directory / "pairs.el", write_pairs),
            # The maximum degree bounds the spectral radius, so Katz converges.
            "alpha": lambda: 0.9 / int(np.bincount(graph.load_endpoints().ravel()).max()),
        }
        options = self.case.kernel.options
        return {name: get() for name, get in getters.items() if f"{{{name}}}" in options}


@dataclass(frozen=True)
class Measurement:
    seconds: float
    answer: Answer
    peak_bytes: int | None = None


class EngineAdapter(ABC):
    name: str

    def __init__(self, path: Path) -> None:
        self.path = path

    @abstractmethod
    def supports_case(self, case: BenchmarkCase) -> bool: ...

    @abstractmethod
    def prepare_input(self, case: BenchmarkCase) -> object:
        """Creates and caches the input of `run_trial`, with no timeout."""

    @abstractmethod
    def run_trial(self, trial: Trial) -> Measurement:
        """In a `job` case a peer reports its time from a loaded CSR, preprocessing included."""


def get_kernel_seconds(case: BenchmarkCase, repeat_seconds: Sequence[float]) -> float:
    divisor = ITERATION_COUNT if case.kernel.name == "pagerank" else 1
    return statistics.median(repeat_seconds) / divisor


def make_peer_measurement(
    case: BenchmarkCase,
    completed: process.CommandResult,
    repeat_seconds: Sequence[float],
    answer: Answer,
) -> Measurement:
    if case.kernel.scope == "text":
        return Measurement(completed.seconds, answer, completed.peak_bytes)
    return Measurement(get_kernel_seconds(case, repeat_seconds), answer)


def get_peer_environment(shape: RunShape) -> dict[str, str]:
    thread_variables = ("OMP_NUM_THREADS", "RAYON_NUM_THREADS", "PARLAY_NUM_THREADS")
    return {
        **dict.fromkeys(thread_variables, str(shape.threads)),
        # hubwire requests huge pages itself; this makes malloc request them for a peer.
        "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",
    }


def run_pinned_peer(
    case: BenchmarkCase, command: process.Command, timeout: float
) -> process.CommandResult:
    """Runs a single-process peer with its OpenMP threads pinned."""
    return process.run_command(
        [*process.MEASURE_MEMORY, *command],
        timeout=timeout,
        core_count=case.shape.core_count,
        environment=get_peer_environment(case.shape) | {"OMP_PROC_BIND": "true"},
    )


def make_mpirun_command(shape: RunShape) -> process.Command:
    """Starts Open MPI ranks that communicate over loopback TCP and yield while they wait."""
    settings = {
        "pml": "ob1",
        "btl": "tcp,self",
        "btl_tcp_if_include": "lo",
        "oob_tcp_if_include": "lo",
        "mpi_yield_when_idle": "1",
        "odls_base_sigkill_timeout": "0",
    }
    return [
        *("mpirun", "-n", shape.ranks, "--bind-to", "none"),
        *("--oversubscribe", "--allow-run-as-root"),
        *(argument for setting in settings.items() for argument in ("--mca", *setting)),
    ]
