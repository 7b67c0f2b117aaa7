"""Times the Python package: `PYTHONPATH=build/python python -m bench.python_api --help`."""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

ROUND_COUNT = 50


def measure_seconds(work: Callable[[], object]) -> float:
    start_time = time.perf_counter()
    work()
    return time.perf_counter() - start_time


def print_median(name: str, samples: list[float], unit: str = "s") -> float:
    median = statistics.median(samples)
    print(f"{name:28}{median:10.3f} {unit}  ({min(samples):.3f} to {max(samples):.3f})", flush=True)
    return median


def read_frame(path: Path, row_count: int | None) -> Any:
    return pd.read_csv(path, sep=r"\s+", names=["source", "target"], nrows=row_count, comment="#")


def time_rounds(options: argparse.Namespace) -> None:
    """PageRank on an undirected graph: built in, and as a compiled program."""
    import hubwire as hw
    from examples.pagerank import PageRank

    graph = hw.read(options.graph, directed=False)
    program = PageRank(graph.vertex_count, ROUND_COUNT)
    built_in, compiled, prepare_seconds = [], [], []
    for _ in range(options.repeat):
        built_in.append(graph.pagerank(iterations=ROUND_COUNT).stats["seconds"]["compute"])
        result = hw.pregelX(graph, program, compile=True)
        assert result.compiled, result.compiled.reason
        compiled.append(result.stats["seconds"]["compute"])
        prepare_seconds.append(result.stats["seconds"]["prepare"])
    built_in_median = print_median(
        "built-in round", [1000 * total / ROUND_COUNT for total in built_in], "ms"
    )
    compiled_median = print_median(
        "compiled round", [1000 * total / ROUND_COUNT for total in compiled], "ms"
    )
    print_median("first start, with layout", prepare_seconds[:1])
    print_median("start and compile", prepare_seconds[1:] or prepare_seconds)
    print(f"compiled / built-in: {compiled_median / built_in_median:.2f}")


def time_plain_loop(options: argparse.Namespace) -> None:
    """One round of the same methods, called from a plain loop over lists."""
    from examples.pagerank import PageRank

    frame = read_frame(options.graph, None)
    endpoints, ids = pd.factorize(np.concatenate([frame.source, frame.target]))
    sources, targets = endpoints, np.roll(endpoints, len(frame))
    order = np.argsort(sources, kind="stable")
    lists = [
        part.tolist() for part in np.split(targets[order], np.cumsum(np.bincount(sources))[:-1])
    ]
    program = PageRank(len(ids), ROUND_COUNT)
    values = [program.init_vertex(v, len(out), None) for v, out in enumerate(lists)]

    def run_round() -> None:
        inbox = [program.empty_message() for _ in values]
        for source, out in enumerate(lists):
            value, _ = program.vertex_compute(values[source], 1 / len(ids), 2)
            for target in out:
                send, message = program.emit_message(source, target, value, None)
                if send:
                    inbox[target] = program.merge_messages(inbox[target], message)

    print_median("plain Python round", [1000 * measure_seconds(run_round)], "ms")


def time_small_graph(options: argparse.Namespace) -> None:
    """A whole Python process that runs a program on 100 edges."""
    with tempfile.NamedTemporaryFile("w", suffix=".txt") as file:
        file.writelines(f"{i % 37} {i * 7 % 41} {i % 5 + 1}\n" for i in range(100))
        file.flush()
        for arguments in ("", "ranks=2", "compile=True"):
            script = (
                "import hubwire as hw; from examples.shortest_paths import Distance;"
                f"hw.pregelX(hw.read({file.name!r}), Distance(6), {arguments}).to_dict()"
            )
            run = partial(subprocess.check_call, [sys.executable, "-c", script])
            print_median(
                f"100 edges {arguments}", [measure_seconds(run) for _ in range(options.repeat)]
            )


def rank_with_hubwire(frame: Any) -> Any:
    import hubwire as hw

    return hw.from_pandas(frame).pagerank().to_pandas()


def rank_with_networkit(frame: Any) -> Any:
    import networkit as nk

    endpoints, ids = pd.factorize(np.concatenate([frame.source, frame.target]))
    pairs = tuple(np.split(endpoints.astype(np.uint64), 2))
    graph = nk.GraphFromCoo(pairs, n=len(ids), directed=True)
    sinks = nk.centrality.SinkHandling.DistributeSinks
    ranks = nk.centrality.PageRank(graph, damp=0.85, tol=1e-6, distributeSinks=sinks)
    ranks.norm = nk.centrality.Norm.L1_NORM
    return pd.DataFrame({"vertex": ids, "value": ranks.run().scores()})


def rank_with_igraph(frame: Any) -> Any:
    import igraph

    endpoints, ids = pd.factorize(np.concatenate([frame.source, frame.target]))
    graph = igraph.Graph(n=len(ids), edges=endpoints.reshape(2, -1).T, directed=True)
    return pd.DataFrame({"vertex": ids, "value": graph.pagerank(damping=0.85)})


def time_frames(options: argparse.Namespace) -> None:
    """From a frame of distinct edges to a frame of ranks. The peers must be importable."""
    frame = read_frame(options.graph, int(1.2 * options.edges)).drop_duplicates()[: options.edges]
    print(f"{len(frame)} edges")
    samples: dict[str, list[float]] = {}
    expected = rank_with_hubwire(frame).set_index("vertex").value
    for _ in range(options.repeat):
        for name in ("hubwire", *options.peers):
            rank = RANKERS[name]
            rank(frame[:100])
            start_time = time.perf_counter()
            ranks = rank(frame)
            samples.setdefault(name, []).append(time.perf_counter() - start_time)
            difference = (ranks.set_index("vertex").value - expected).abs().sum(skipna=False)
            assert difference < 1e-4, f"{name}'s ranks differ by {difference}"
    medians = {name: print_median(name, times) for name, times in samples.items()}
    for name in options.peers:
        print(f"{name} / hubwire: {medians[name] / medians['hubwire']:.1f}")


RANKERS = {
    "hubwire": rank_with_hubwire,
    "networkit": rank_with_networkit,
    "igraph": rank_with_igraph,
}


def generate_pairs(id_kind: str, pair_count: int) -> Any:
    """Random pairs over 0.8 ids per pair, as in deduplication."""
    rng = np.random.default_rng(1)
    id_count = pair_count * 4 // 5
    ids = pd.Series(rng.integers(-(2**63), 2**63, id_count))
    if id_kind == "string":
        ids = "user-" + (ids % 10**15).astype(str)
    elif id_kind == "uuid":
        ids = pd.Series([str(uuid.UUID(bytes=rng.bytes(16))) for _ in range(id_count)])
    indices = rng.integers(0, id_count, (2, pair_count))
    return pd.DataFrame(
        {"source": ids.array.take(indices[0]), "target": ids.array.take(indices[1])}
    )


def label_with_hubwire(frame: Any) -> Any:
    import hubwire as hw

    return hw.from_pandas(frame).wcc().to_pandas()


def label_with_scipy(frame: Any) -> Any:
    from scipy import sparse

    endpoints, ids = pd.factorize(pd.concat([frame.source, frame.target], ignore_index=True))
    entries = (np.ones(len(frame), bool), tuple(np.split(endpoints, 2)))
    matrix = sparse.csr_array(entries, shape=(len(ids), len(ids)))
    _, labels = sparse.csgraph.connected_components(matrix, directed=False)
    return pd.DataFrame({"vertex": ids, "value": labels})


def time_components(options: argparse.Namespace) -> None:
    """From a frame of id pairs to a frame of weak components, against pandas with SciPy."""
    for id_kind in options.ids:
        frame = generate_pairs(id_kind, options.pairs)
        actual, expected = label_with_hubwire(frame), label_with_scipy(frame)
        labels = actual.merge(expected, on="vertex").drop(columns="vertex")
        assert len(labels) == len(actual) == len(expected), "the vertices differ"
        assert set(labels.nunique()) == {len(labels.drop_duplicates())}, "the components differ"
        del actual, expected, labels
        medians = [
            print_median(
                f"{id_kind} ids, {label.__name__.removeprefix('label_with_')}",
                [measure_seconds(partial(label, frame)) for _ in range(options.repeat)],
            )
            for label in (label_with_hubwire, label_with_scipy)
        ]
        print(f"scipy / hubwire: {medians[1] / medians[0]:.1f}")


def time_resident_calls(options: argparse.Namespace) -> None:
    """What a repeated call on two ranks costs beyond its computation and result transfer."""
    import hubwire as hw

    with hw.read(options.graph, ranks=2) as graph:
        source = graph.pagerank().top(1)[0][0]
        for name, call in (("bfs", partial(graph.bfs, source)), ("pagerank", graph.pagerank)):
            samples = []
            for _ in range(10 * options.repeat):
                start_time = time.perf_counter()
                seconds = call().stats["seconds"]
                total = time.perf_counter() - start_time
                overhead = total - seconds["compute"] - seconds["write"]
                samples.append((total, seconds["compute"], seconds["write"], overhead))
            for index, part in enumerate(("call", "computation", "result transfer", "overhead")):
                print_median(f"{name} {part}", [1000 * row[index] for row in samples], "ms")


def time_networkx(options: argparse.Namespace) -> None:
    """The backend's first call, with conversion, against NetworkX."""
    import networkx as nx

    graph = nx.read_edgelist(options.graph, nodetype=int, create_using=nx.DiGraph)
    calls = {
        "pagerank": (nx.pagerank, graph),
        "betweenness": (partial(nx.betweenness_centrality, k=64, seed=1), graph),
        "louvain": (partial(nx.community.louvain_communities, seed=1), nx.Graph(graph)),
    }
    for name, (function, argument) in calls.items():
        samples = []
        for _ in range(options.repeat):
            argument.__networkx_cache__.clear()
            samples.append(measure_seconds(partial(function, argument, backend="hubwire")))
        median = print_median(f"{name}, hubwire", samples)
        baseline = print_median(f"{name}, networkx", [measure_seconds(partial(function, argument))])
        print(f"networkx / hubwire: {baseline / median:.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeat", type=int, default=5)
    commands = parser.add_subparsers(required=True)
    for name, run in (
        ("rounds", time_rounds),
        ("loop", time_plain_loop),
        ("small", time_small_graph),
        ("frames", time_frames),
        ("components", time_components),
        ("resident", time_resident_calls),
        ("networkx", time_networkx),
    ):
        command = commands.add_parser(name, help=run.__doc__)
        command.set_defaults(run=run)
        if name == "components":
            command.add_argument("--pairs", type=int, default=10_000_000)
            id_kinds = ["signed", "string", "uuid"]
            command.add_argument("--ids", nargs="+", choices=id_kinds, default=id_kinds)
        elif name != "small":
            command.add_argument("graph", type=Path, help="an edge list of two integer columns")
        if name == "frames":
            command.add_argument("--edges", type=int, default=10_000_000)
            command.add_argument("--peers", nargs="*", default=["networkit", "igraph"])
    options = parser.parse_args()
    options.run(options)


if __name__ == "__main__":
    main()
