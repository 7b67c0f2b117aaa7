"""Seeded graphs and helpers for the tests of paths and of centralities based on them."""

import json
import random

import networkx as nx

POSITIVE_WEIGHTS = (0.5, 1, 1, 1.5, 2, 3)
RANK_OPTIONS = {
    "1 rank": ["--ranks", 1, "--threads", 3],
    "3 ranks": ["--ranks", 3, "--threads", 2, "--placement", "hash"],
}


def generate_pairs(shape, rng):
    if shape == "hubs":
        return [(rng.randrange(90), rng.randrange(90) >> rng.randrange(6)) for _ in range(350)]
    if shape == "components":
        return [(vertex, vertex % 5 + 5 * rng.randrange(20)) for vertex in range(100)] + [
            (200, 200)
        ]
    assert shape == "ladder"
    steps = [(vertex, vertex + step) for vertex in range(130) for step in (1, 2, -2) if vertex > 1]
    return [pair for pair in steps if rng.random() < 0.95]


def generate_records(shape, weights, seed):
    """Edge records with duplicates and self-loops. Without `weights` they are pairs."""
    rng = random.Random(f"{shape} {seed}")
    pairs = generate_pairs(shape, rng)
    pairs += rng.sample(pairs, 20) + [(source, source) for source, _ in rng.sample(pairs, 3)]
    rng.shuffle(pairs)
    return [(*pair, rng.choice(weights)) for pair in pairs] if weights else pairs


def build_networkx_graph(records, is_directed):
    """Keeps the minimum weight of duplicates, and the vertices but not the edges of self-loops."""
    graph = nx.DiGraph() if is_directed else nx.Graph()
    for source, target, *rest in records:
        graph.add_nodes_from((source, target))
        weight = rest[0] if rest else 1
        if source != target:
            previous = graph.get_edge_data(source, target, {"weight": weight})["weight"]
            graph.add_edge(source, target, weight=min(weight, previous))
    return graph


class GraphFile:
    """Edge records in a file, on which algorithms run."""

    def __init__(self, hubwire, directory, records, is_directed):
        self.hubwire = hubwire
        self.directory = directory
        self.direction = "--directed" if is_directed else "--undirected"
        lines = (" ".join(map(str, record)) + "\n" for record in records)
        (directory / "graph.txt").write_text("".join(lines))

    def write_list(self, name, vertices):
        (self.directory / name).write_text("".join(f"{vertex}\n" for vertex in vertices))
        return name

    def run(self, algorithm, *options, status=0):
        arguments = [algorithm, "graph.txt", self.direction, "--stats", "stats.json", *options]
        return self.hubwire("run", *arguments, status=status)

    def compute_rows(self, algorithm, *options):
        """The result's rows as tuples of numbers, with None for an empty cell."""
        lines = self.run(algorithm, *options).stdout.splitlines()[1:]
        return [tuple(float(cell) if cell else None for cell in line.split("\t")) for line in lines]

    def compute_values(self, algorithm, *options):
        return dict(self.compute_rows(algorithm, *options))

    def read_stats(self):
        return json.loads((self.directory / "stats.json").read_text())
