"""Measures placement and prepared graphs: python -m bench.placement MEASURE GRAPH...

Each GRAPH is a bare edge list with spaces, read as undirected. `traffic` and `link` make network
namespaces of their own, and so need root.
"""

import argparse
import json
import statistics
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from bench import process
from bench.graphs import Column, read_columns, write_columns

ROOT = Path(__file__).resolve().parents[1]
RANK_OPTIONS = ("--ranks", 8, "--threads", 1)
TRIAL_COUNT = 3

COUNT_LOOPBACK: process.Command = (
    *("unshare", "--net", "sh", "-ec"),
    'ip link set lo up; "$@"; cat /proc/net/dev',
    "sh",
)
SLOW_LINK: process.Command = (
    *(ROOT / "cluster_scripts/test_clusters/hosts.sh", "sh", "-ec"),
    """limit="root tbf rate 1gbit burst 256kb latency 10ms"
    tc qdisc add dev port1 $limit; tc -n node1 qdisc add dev eth0 $limit; "$@" """,
    "sh",
)


@dataclass(frozen=True)
class PlacementBenchmark:
    hubwire: Path
    scratch_directory: Path

    def run_pagerank(
        self, graph: Path, *options: object, wrapper: process.Command = ()
    ) -> tuple[dict[str, Any], process.CommandResult]:
        stats = self.scratch_directory / "stats.json"
        command = (self.hubwire, "run", "pagerank", graph, "--undirected", "-q", "-o", "none")
        completed = process.run_command([*wrapper, *command, "--stats", stats, *options])
        return json.loads(stats.read_text()), completed

    def prepare_graph(self, graph: Path, *options: object) -> Path:
        directory = self.scratch_directory / "prepared"
        process.run_command(
            [self.hubwire, "prepare", graph, directory, "--undirected", "-q", *options]
        )
        return directory


def read_dense_endpoints(graph: Path) -> Column:
    """Sources and targets as two rows, numbered from 0 in the order of their ids."""
    endpoints = np.concatenate(read_columns(graph, " ", header=False, float_column="f2")[:2])
    return np.unique(endpoints, return_inverse=True)[1].reshape(2, -1)


def measure_traffic(bench: PlacementBenchmark, graph: Path) -> dict[str, float]:
    """Bytes on loopback, TCP/IP headers included, by which a PageRank round lengthens a run."""
    metrics = {}
    for placement in ("hash", "hub"):
        directory = bench.prepare_graph(graph, *RANK_OPTIONS, "--placement", placement)
        iteration_count = 10 if graph.stat().st_size > 10**8 else 100
        totals = []
        for iterations in (1, 1 + iteration_count):
            options = (*RANK_OPTIONS, "--provider", "tcp", "--iterations", iterations)
            stats, completed = bench.run_pagerank(directory, *options, wrapper=COUNT_LOOPBACK)
            totals.append(completed.parse_numbers(r"lo: *(\d+)")[0])
        metrics[f"{placement} kB"] = (totals[1] - totals[0]) / iteration_count / 1000
        metrics[f"{placement} imbalance"] = stats["imbalance"]
    return metrics | {"ratio": metrics["hash kB"] / metrics["hub kB"]}


def measure_metis(bench: PlacementBenchmark, graph: Path) -> dict[str, float]:
    """Seconds to choose eight parts, leaving out reading on both sides."""
    endpoints = read_dense_endpoints(graph)
    endpoints = endpoints[:, endpoints[0] != endpoints[1]]
    adjacency = csr_array((np.ones(endpoints.size), (endpoints.ravel(), endpoints[::-1].ravel())))
    path = bench.scratch_directory / "graph.metis"
    with path.open("w") as file:
        file.write(f"{adjacency.shape[0]} {adjacency.nnz // 2}\n")
        for neighbors in np.split(adjacency.indices + 1, adjacency.indptr[1:-1]):
            file.write(" ".join(map(str, neighbors.tolist())) + "\n")
    info = (bench.hubwire, "info", graph, "--undirected", "--json", "-q", *RANK_OPTIONS)
    hubwire_seconds, metis_seconds = [], []
    for _ in range(TRIAL_COUNT):
        hubwire_seconds.append(json.loads(process.run_command(info).output)["placement_seconds"])
        metis_seconds += process.run_command(["gpmetis", path, 8]).parse_numbers(
            r"Partitioning:\s+([\d.]+)"
        )
    hub, gpmetis = statistics.median(hubwire_seconds), statistics.median(metis_seconds)
    return {"hub s": hub, "gpmetis s": gpmetis, "ratio": gpmetis / hub}


def measure_memory(bench: PlacementBenchmark, graph: Path) -> dict[str, float]:
    """Peak resident memory of PageRank on one rank, and the maximum over eight."""
    one_edge = bench.scratch_directory / "edge.txt"
    one_edge.write_text("0 1\n")

    def measure_peaks(path: Path, *options: object) -> list[float]:
        stats, _ = bench.run_pagerank(path, "--iterations", 2, *options)
        return [peak / 1e6 for peak in stats["peak_rss_bytes_by_rank"]]

    single_rank_peak = measure_peaks(graph, "--ranks", 1)[0]
    max_rank_peak = max(measure_peaks(graph, *RANK_OPTIONS, "--placement", "hub"))
    idle = min(measure_peaks(one_edge, *RANK_OPTIONS))
    metrics = {"one rank MB": single_rank_peak, "max rank MB": max_rank_peak, "idle MB": idle}
    return metrics | {"ratio": single_rank_peak / (max_rank_peak - idle)}


def measure_opening(bench: PlacementBenchmark, graph: Path) -> dict[str, float]:
    """Seconds until PageRank can start on one rank, with the files in the page cache."""

    def measure_seconds(path: Path) -> float:
        runs = [
            bench.run_pagerank(path, "--ranks", 1, "--iterations", 1)[0] for _ in range(TRIAL_COUNT)
        ]
        return float(
            statistics.median(r["seconds"]["read"] + r["seconds"]["prepare"] for r in runs)
        )

    text, prepared = (
        measure_seconds(graph),
        measure_seconds(bench.prepare_graph(graph, "--ranks", 1)),
    )
    return {"text s": text, "prepared s": prepared, "ratio": text / prepared}


def measure_link(bench: PlacementBenchmark, graph: Path) -> dict[str, float]:
    """Seconds for 50 PageRank rounds on two hosts joined at 1 Gbit/s."""
    metrics = {}
    for placement in ("hash", "hub"):
        options = (
            "--hosts",
            "head,node1",
            "--threads",
            1,
            "--provider",
            "tcp",
            "--repeat",
            TRIAL_COUNT,
        )
        stats, _ = bench.run_pagerank(
            graph, *options, "--iterations", 50, "--placement", placement, wrapper=SLOW_LINK
        )
        metrics[f"{placement} prepare s"] = stats["seconds"]["prepare"]
        metrics[f"{placement} compute s"] = statistics.median(stats["seconds"]["compute"])
    return metrics | {"ratio": metrics["hash compute s"] / metrics["hub compute s"]}


MEASURES: dict[str, Callable[[PlacementBenchmark, Path], dict[str, float]]] = {
    function.__name__.removeprefix("measure_"): function
    for function in (measure_traffic, measure_metis, measure_memory, measure_opening, measure_link)
}


def write_shuffled_graph(graph: Path, directory: Path) -> Path:
    endpoints = read_dense_endpoints(graph)
    path = directory / "shuffled.txt"
    write_columns(path, *np.random.default_rng(1).permutation(endpoints.max() + 1)[endpoints])
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=MEASURES)
    parser.add_argument("graphs", nargs="+", type=Path)
    parser.add_argument("--hubwire", type=Path, default=ROOT / "build" / "hubwire")
    parser.add_argument("--shuffle", action="store_true", help="shuffle each graph's ids first")
    arguments = parser.parse_args()
    ratios = []
    with tempfile.TemporaryDirectory() as scratch_directory:
        bench = PlacementBenchmark(arguments.hubwire.resolve(), Path(scratch_directory))
        for graph in arguments.graphs:
            path = (
                write_shuffled_graph(graph, bench.scratch_directory)
                if arguments.shuffle
                else graph.resolve()
            )
            metrics = MEASURES[arguments.measure](bench, path)
            ratios.append(metrics["ratio"])
            entries = (f"{name} {value:.3f}" for name, value in metrics.items())
            print(graph.name, *entries, sep=", ", flush=True)
    print(f"geometric mean of the ratios {statistics.geometric_mean(ratios):.2f}")


if __name__ == "__main__":
    main()
