"""The NetworkX functions that the backend implements, and when each is worth dispatching."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])


class Cost(Enum):
    """What a function costs in NetworkX, compared with converting the graph."""

    #: Less: it visits part of the graph, or only its vertices.
    SUBLINEAR = auto()
    #: About the same, so only a cached conversion gains.
    ONE_PASS = auto()
    MANY_PASSES = auto()
    PASS_PER_VERTEX = auto()


_MIN_ARC_COUNT = {Cost.ONE_PASS: 50_000, Cost.MANY_PASSES: 10_000, Cost.PASS_PER_VERTEX: 1_000}


@dataclass(frozen=True)
class BackendFunction:
    call: Callable[..., Any]
    cost: Cost
    #: Parameters that, unless None, let NetworkX visit only part of the graph.
    limited_by: Sequence[str]

    def find_reason_to_decline(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> str:
        arguments = inspect.signature(self.call).bind(*args, **kwargs).arguments
        if self.cost is Cost.SUBLINEAR or any(
            arguments.get(name) is not None for name in self.limited_by
        ):
            return "NetworkX visits only part of the graph"
        graph = arguments["G"]
        if sum(map(len, graph._adj.values())) < _MIN_ARC_COUNT[self.cost]:
            return "the graph is too small to gain"
        cache = getattr(graph, "__networkx_cache__", None) or {}
        if self.cost is Cost.ONE_PASS and not cache.get("backends", {}).get("hubwire"):
            return "converting the graph would take as long as NetworkX's traversal"
        return ""


FUNCTIONS: dict[str, BackendFunction] = {}


def register(cost: Cost, limited_by: Sequence[str] = ()) -> Callable[[Function], Function]:
    """Registers a function that has the name and signature of one of NetworkX's."""

    def add_function(function: Function) -> Function:
        FUNCTIONS[function.__name__] = BackendFunction(function, cost, limited_by)
        return function

    return add_function


def require(condition: object, requirement: str) -> None:
    """Declines the call, so that NetworkX tries its next backend."""
    if not condition:
        raise NotImplementedError(f"hubwire requires {requirement}")
