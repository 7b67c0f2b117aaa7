"""The NetworkX backend. This module is the object behind the `networkx.backends` entry point."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from hubwire._networkx import centrality, components, paths, structure  # noqa: F401
from hubwire._networkx.excluded_tests import EXCLUDED_TESTS
from hubwire._networkx.graph import BackendGraph
from hubwire._networkx.registry import FUNCTIONS


def __getattr__(name: str) -> Callable[..., Any]:
    if name not in FUNCTIONS:
        raise AttributeError(f"the hubwire backend has no function {name!r}")
    return FUNCTIONS[name].call


def convert_from_nx(graph: Any, *args: Any, **kwargs: Any) -> BackendGraph:
    return BackendGraph(graph)


def convert_to_nx(value: Any, *, name: str | None = None) -> Any:
    return value.original if isinstance(value, BackendGraph) else value


def can_run(name: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> bool:
    """A function that cannot match NetworkX for its arguments raises NotImplementedError."""
    return name in FUNCTIONS


def should_run(name: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> bool | str:
    """True, or the reason why NetworkX is expected to be faster."""
    return FUNCTIONS[name].find_reason_to_decline(args, kwargs) or True


def on_start_tests(items: Sequence[Any]) -> None:
    """NetworkX's test suite calls this when NETWORKX_TEST_BACKEND is hubwire."""
    for item in items:
        if reason := EXCLUDED_TESTS.get(f"{item.path.name}::{item.nodeid.partition('::')[2]}"):
            item.add_marker(sys.modules["pytest"].mark.skip(reason=reason))
