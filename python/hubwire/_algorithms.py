"""A method for each algorithm in the engine's registry. The build generates this module's stub."""

from __future__ import annotations

import json
from collections.abc import Callable, Hashable, Iterable
from typing import TYPE_CHECKING, Any, Literal

from hubwire import _core
from hubwire._results.result import Result
from hubwire._signatures import render_method

SPECS: dict[str, dict[str, Any]] = {
    spec["name"]: spec for spec in json.loads(_core.describe_algorithms())
}

if TYPE_CHECKING:
    # Stands in for the generated stub when the source tree is checked.
    class AlgorithmMethods:
        def __getattr__(self, name: str) -> Callable[..., Result]: ...

else:
    _namespace = {"__name__": __name__} | {
        value.__name__: value for value in (Hashable, Iterable, Literal, Result)
    }
    exec("class AlgorithmMethods:\n" + "".join(map(render_method, SPECS.values())), _namespace)
    AlgorithmMethods = _namespace["AlgorithmMethods"]
