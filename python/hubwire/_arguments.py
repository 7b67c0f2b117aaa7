"""Turns the arguments of Graph's methods into the fields of a task."""

from __future__ import annotations

import operator
import os
from collections.abc import Mapping
from typing import Any

from hubwire._errors import InputError
from hubwire._ids import IdMap
from hubwire._ranks.config import validate_integer
from hubwire._signatures import list_parameters


def _list_vertices(name: str, vertices: Any) -> list[Any]:
    if isinstance(vertices, str | bytes | Mapping):
        raise InputError(f"{name} must be a list of vertices, but is a {type(vertices).__name__}")
    return list(vertices.to_pylist() if hasattr(vertices, "to_pylist") else vertices)


def _split_side(vertex: Any, is_bipartite: bool) -> tuple[str | None, Any]:
    """A vertex of a bipartite graph may be given as (side, id)."""
    is_pair = is_bipartite and isinstance(vertex, tuple) and len(vertex) == 2
    return vertex if is_pair and vertex[0] in ("source", "target") else (None, vertex)


def _format_ids(role: str, vertices: list[Any], ids: IdMap, is_bipartite: bool) -> list[str]:
    texts = []
    for vertex in vertices:
        side, id = _split_side(vertex, is_bipartite)
        if side not in (None, role):
            raise InputError(f"{role} {vertex!r} must be on the {role} side")
        texts.append(ids.format_id(id, role))
    return texts


def format_vertex_set(name: str, vertices: Any, ids: IdMap, is_bipartite: bool) -> dict[str, Any]:
    """The ids by side. All vertices of a graph that is not bipartite are on the source side."""
    task: dict[str, Any] = {"source_side": [], "target_side": []}
    for vertex in _list_vertices(name, vertices):
        side, id = _split_side(vertex, is_bipartite)
        task[f"{side or 'source'}_side"].append(ids.format_id(id, "vertex"))
    return task


def _list_pairs(pairs: Any) -> list[Any]:
    """The pairs' vertices, alternating."""
    rows = pairs.itertuples(index=False) if hasattr(pairs, "itertuples") else pairs
    vertices: list[Any] = []
    for pair in _list_vertices("pairs", rows):
        if isinstance(pair, str) or not hasattr(pair, "__len__") or len(pair) != 2:
            raise InputError(f"each item of pairs must have two vertices, but one is {pair!r}")
        vertices += list(pair)
    return vertices


def _format_option(annotation: str, value: Any) -> str:
    """In command-line syntax."""
    if annotation == "bool":
        return "true" if value else "false"
    if annotation == "int":
        return str(operator.index(value))
    return repr(float(value)) if annotation == "float" else str(value)


def format_algorithm_task(
    specs: list[dict[str, Any]], arguments: dict[str, Any], ids: IdMap, is_bipartite: bool
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The task, and the remaining arguments, which must be worker options."""
    arguments = dict(arguments)
    task: dict[str, Any] = {"action": "run_algorithms", "options": {}}
    task["algorithms"] = ",".join(spec["name"] for spec in specs)
    task["weighted"] = bool(arguments.pop("weighted", None))
    for role in ("source", "target", "pair"):
        given = arguments.pop(f"{role}s", None)
        vertices = []
        if given is not None:
            vertices = _list_pairs(given) if role == "pair" else _list_vertices(f"{role}s", given)
            if not vertices:
                raise InputError(f"{role}s lists no vertex")
        if role != "pair" and (vertex := arguments.pop(role, None)) is not None:
            vertices.append(vertex)
        side = "source" if role == "pair" else role
        task[f"{role}s"] = _format_ids(side, vertices, ids, is_bipartite)
    for parameter in (p for spec in specs for p in list_parameters(spec)):
        value = arguments.pop(parameter.name, None)
        # A method passes its defaults too, but the engine must see only what the caller chose.
        if value is not None and (value != parameter.default or len(specs) > 1):
            option_name = parameter.name.replace("_", "-")
            task["options"][option_name] = _format_option(parameter.annotation, value)
    for name in ("output", "stats", "report"):
        if (path := arguments.pop(name, None)) is not None:
            # A trailing slash asks for a directory of parts.
            task[name] = os.path.join(os.getcwd(), os.fspath(path))
    if (repeat_count := arguments.pop("repeat", None)) is not None:
        task["repeat"] = validate_integer("repeat", repeat_count, 1, 10**6)
    return task, arguments
