"""Seeded edge tables with their NetworkX graphs, and a parser for results."""

import random

import networkx as nx


def generate_edges(seed, vertex_count=60, edge_count=150):
    """Has a hub, duplicate edges, self-loops, zero weights and several components."""
    rng = random.Random(seed)
    main_count = vertex_count - 5

    def draw_vertex():
        return int(main_count * rng.random() ** 2)

    edges = [(draw_vertex(), rng.randrange(main_count)) for _ in range(edge_count)]
    edges += [*edges[:5], (3, 3), (3, 3), (main_count, main_count + 1)]
    edges += [(main_count + 2, main_count + 3), (main_count + 3, main_count + 4)]
    return [(a, b, rng.choice([0, 0.25, 0.5, 1, 1, 1.75])) for a, b in edges]


def write_graph(path, edges, is_directed, is_weighted):
    """Returns the file's command arguments, and the graph with duplicates' weights summed."""
    graph = nx.DiGraph() if is_directed else nx.Graph()
    for source, target, weight in edges:
        earlier = graph.get_edge_data(source, target, {"weight": 0})["weight"]
        graph.add_edge(source, target, weight=earlier + weight if is_weighted else 1)
    rows = (" ".join(map(str, edge[: 2 + is_weighted])) + "\n" for edge in edges)
    path.write_text("".join(rows))
    return [path, "--directed" if is_directed else "--undirected"], graph


def parse_columns(process):
    """Each value column of a result with a row per vertex, as a dict by vertex."""
    header, *rows = (line.split("\t") for line in process.stdout.splitlines())
    return {
        name: {int(row[0]): float(row[index]) for row in rows}
        for index, name in enumerate(header)
        if index > 0
    }
