"""Draws a small graph with Matplotlib and NetworkX's force-directed layouts."""

from __future__ import annotations

import math
import os
from collections import Counter
from numbers import Real
from typing import Any, Protocol

import numpy as np

from hubwire._errors import InputError
from hubwire._results.result import Result

try:
    import matplotlib.pyplot as plt
    import networkx as nx
    from matplotlib.cm import ScalarMappable
    from matplotlib.colors import Normalize, to_rgba
    from matplotlib.lines import Line2D
except ImportError as error:
    raise ImportError(
        'draw() needs Matplotlib and NetworkX: pip install "hubwire[draw]"'
    ) from error

_MAX_VERTEX_COUNT = 2_000
_MAX_EDGE_COUNT = 20_000
_MAX_VERTEX_COUNT_WITH_IDS = 60
#: Each arrow is a separate Matplotlib artist, which is slow.
_MAX_EDGE_COUNT_WITH_ARROWS = 500
#: Kamada-Kawai spaces the vertices of a component more evenly, but in quadratic time per step.
_MAX_VERTEX_COUNT_FOR_STRESS_LAYOUT = 200
_GROUP_COLORS = ("C0", "C1", "C2", "C3", "C4", "C5", "C6", "C8", "C9")
_NEUTRAL_COLOR = "lightgray"


class _Drawable(Protocol):
    vertex_count: int
    record_count: int

    def to_networkx(self) -> Any: ...


def _escape_text(value: Any) -> str:
    """Matplotlib would parse text between dollar signs as a formula."""
    return str(value).replace("$", r"\$")


def _compute_layout(graph: Any) -> dict[Any, Any]:
    """Lays out each component alone, and packs them in rows with areas by vertex count."""
    undirected = nx.Graph(graph)
    order = {node: index for index, node in enumerate(graph)}
    components = sorted(nx.connected_components(undirected), key=len, reverse=True)
    row_width = 1.35 * math.sqrt(len(graph))
    positions: dict[Any, Any] = {}
    x = y = row_height = 0.0
    for component in components:
        size = math.sqrt(len(component))
        if x + size > row_width:
            x, y, row_height = 0, y - row_height, 0
        # Set order varies between runs, and the layout would vary with it.
        part = nx.Graph()
        part.add_nodes_from(sorted(component, key=order.__getitem__))
        part.add_edges_from(undirected.edges(part))
        center, radius = (x + size / 2, y - size / 2), size / 2 - 0.35
        part_positions = nx.spring_layout(part, seed=0)
        if 2 < len(part) <= _MAX_VERTEX_COUNT_FOR_STRESS_LAYOUT:
            part_positions = nx.kamada_kawai_layout(part, pos=part_positions)
        for node, position in nx.rescale_layout_dict(part_positions, radius).items():
            positions[node] = position + center
        x, row_height = x + size, max(row_height, size)
    return positions


def _color_groups(ax: Any, labels: list[Any], title: str) -> list[Any]:
    sizes = Counter(label for label in labels if label is not None)
    colors = dict(zip((label for label, _ in sizes.most_common()), _GROUP_COLORS, strict=False))
    entries = {f"{_escape_text(label)} ({sizes[label]})": color for label, color in colors.items()}
    if other_count := len(sizes) - len(colors):
        entries[f"{other_count} more"] = _NEUTRAL_COLOR
    handles = [Line2D([], [], marker="o", linestyle="", color=color) for color in entries.values()]
    ax.legend(handles, entries, title=title, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return [to_rgba(colors.get(label, _NEUTRAL_COLOR)) for label in labels]


def _color_numbers(ax: Any, values: list[Any], title: str) -> Any:
    numbers = np.ma.masked_invalid(np.array(values, float))
    limits = (numbers.min(), numbers.max()) if numbers.count() else (0, 1)
    scale = ScalarMappable(Normalize(*limits), plt.get_cmap().with_extremes(bad=_NEUTRAL_COLOR))
    ax.figure.colorbar(scale, ax=ax, label=title, shrink=0.6)
    return scale.to_rgba(numbers)


def _color_vertices(ax: Any, nodes: list[Any], result: Result, column: str | None) -> Any:
    name = result._select_one_value(column)
    rows = [result._find_row(node) for node in nodes]
    if all(row is None for row in rows):
        raise InputError("result has no row for any vertex of this graph")
    found = iter(result._list_items(name, np.array([row for row in rows if row is not None])))
    values = [None if row is None else next(found) for row in rows]
    is_numeric = all(value is None or isinstance(value, Real) for value in values)
    is_group = name in result._layout.label_columns or not is_numeric
    title = result.stats.get("algorithm", name) if name == "value" else name
    return (_color_groups if is_group else _color_numbers)(ax, values, _escape_text(title))


def draw_graph(
    source: _Drawable,
    result: Result | None,
    column: str | None,
    path: str | os.PathLike[str] | None,
    ax: Any,
    show_ids: bool | None,
) -> Any:
    if source.vertex_count > _MAX_VERTEX_COUNT or source.record_count > _MAX_EDGE_COUNT:
        raise InputError(
            f"draw() takes at most {_MAX_VERTEX_COUNT} vertices and {_MAX_EDGE_COUNT} edges, but "
            f"the graph has {source.vertex_count} and {source.record_count}; use extract_subgraph()"
        )
    graph = source.to_networkx()
    graph = nx.DiGraph(graph) if graph.is_directed() else nx.Graph(graph)
    for _, _, attributes in graph.edges(data=True):
        attributes.clear()
    if ax is None:
        _, ax = plt.subplots(figsize=(8, 6), layout="constrained")
    ax.set_axis_off()
    if nodes := list(graph):
        colors = "C0" if result is None else _color_vertices(ax, nodes, result, column)
        positions = _compute_layout(graph)
        area = min(200, max(10, 8000 / len(nodes)))
        has_arrows = graph.is_directed() and len(graph.edges) <= _MAX_EDGE_COUNT_WITH_ARROWS
        style = {"ax": ax, "node_size": area}
        nx.draw_networkx_edges(
            graph, positions, edge_color="darkgray", width=0.7, arrows=has_arrows, **style
        )
        nx.draw_networkx_nodes(graph, positions, node_color=colors, edgecolors="white", **style)
        if len(nodes) <= _MAX_VERTEX_COUNT_WITH_IDS if show_ids is None else show_ids:
            offset = {"xytext": (0, math.sqrt(area) / 2 + 1), "textcoords": "offset points"}
            for node in nodes:
                ax.annotate(_escape_text(node), positions[node], ha="center", size=8, **offset)
    if path is not None:
        ax.figure.savefig(path, dpi=150)
    return ax
