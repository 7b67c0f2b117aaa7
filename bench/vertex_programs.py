"""Times vertex programs against the built-in PageRank and against a plain Python loop.

Run it as `PYTHONPATH=build/python python -m bench.vertex_programs --help`.
"""

import argparse
import statistics
import time
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import hubwire as hw
from examples.pagerank import Page, PageRank


class Edge(NamedTuple):
    weight: float


class WeightedPageRank(PageRank):
    """Its emit_message reads `edge`, and so runs once for each arc."""

    def emit_message(self, source: Any, target: Any, value: Page, edge: Any) -> tuple[bool, float]:
        return True, value.rank * edge.weight / value.links


def read_edges(path: Path) -> Any:
    """Distinct undirected edges without self-loops, with random weights."""
    frame = pd.read_csv(path, sep=r"\s+", names=["source", "target"], comment="#")
    edges = pd.DataFrame({"source": frame.min(axis=1), "target": frame.max(axis=1)})
    edges = edges[edges.source != edges.target].drop_duplicates()
    return edges.assign(weight=np.random.default_rng(0).random(len(edges)))


def print_ratios(samples: dict[str, list[float]], iterations: int) -> None:
    """The first entry of `samples` is the baseline."""
    medians = {name: statistics.median(seconds) for name, seconds in samples.items()}
    baseline = next(iter(medians.values()))
    for name, seconds in medians.items():
        print(f"{name:24}{1000 * seconds / iterations:10.2f} ms  {seconds / baseline:5.2f}x")


def time_compiled(edges: Any, options: argparse.Namespace) -> None:
    """Compiled programs against the built-in weighted PageRank."""
    iterations = 20
    graph = hw.from_pandas(edges, directed=False, threads=options.threads)
    samples: dict[str, list[float]] = {}
    for _ in range(options.repeat):
        results = {"built-in, weighted": graph.pagerank(iterations=iterations, weighted=True)}
        for name, cls in (("reads edge", WeightedPageRank), ("ignores edge", PageRank)):
            results[name] = result = hw.pregelX(
                graph, cls(graph.vertex_count, iterations), compile=True
            )
            assert result.compiled, result.compiled.reason
        for name, each in results.items():
            samples.setdefault(name, []).append(each.stats["seconds"]["compute"])
    print_ratios(samples, iterations)


def time_plain_loop(program: PageRank, neighbors: list[list[int]], iterations: int) -> float:
    edge = Edge(1.0)
    start_time = time.perf_counter()
    values = [program.init_vertex(v, len(targets), None) for v, targets in enumerate(neighbors)]
    next_messages = [program.empty_message() for _ in values]
    for iteration in range(1, iterations + 2):
        messages, next_messages = next_messages, [program.empty_message() for _ in values]
        for source, targets in enumerate(neighbors):
            value, is_active = program.vertex_compute(values[source], messages[source], iteration)
            values[source] = value
            for target in targets if is_active else ():
                should_send, message = program.emit_message(source, target, value, edge)
                if should_send:
                    next_messages[target] = program.merge_messages(next_messages[target], message)
    return time.perf_counter() - start_time


def time_interpreted(edges: Any, options: argparse.Namespace) -> None:
    """The interpreter against a plain loop over adjacency lists that calls the same methods."""
    iterations = 3
    graph = hw.from_pandas(edges[["source", "target"]], directed=False, threads=options.threads)
    sources, _ = pd.factorize(np.concatenate([edges.source, edges.target]))
    targets = np.roll(sources, len(edges))[np.argsort(sources, kind="stable")]
    neighbors = [part.tolist() for part in np.split(targets, np.cumsum(np.bincount(sources))[:-1])]
    for cls in (PageRank, WeightedPageRank):
        program = cls(graph.vertex_count, iterations)
        samples: dict[str, list[float]] = {"plain loop": [], cls.__name__: []}
        for _ in range(options.repeat):
            samples["plain loop"].append(time_plain_loop(program, neighbors, iterations))
            result = hw.pregelX(graph, program, compile=False)
            samples[cls.__name__].append(result.stats["seconds"]["compute"])
        print_ratios(samples, iterations)


def main() -> None:
    benchmarks = {"compiled": time_compiled, "interpreted": time_interpreted}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("benchmark", choices=benchmarks)
    parser.add_argument("graph", type=Path, help="an edge list of two integer columns")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--repeat", type=int, default=5)
    options = parser.parse_args()
    benchmarks[options.benchmark](read_edges(options.graph), options)


if __name__ == "__main__":
    main()
