"""The options of the functions that create a Graph."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

from hubwire._errors import InputError
from hubwire._ranks.config import split_list

IdKind: TypeAlias = Literal["auto", "integer", "name"]
ColumnSelector: TypeAlias = str | int


def merge_column_options(
    columns: Sequence[ColumnSelector] | None,
    source: ColumnSelector | None,
    target: ColumnSelector | None,
    weight: ColumnSelector | None,
) -> tuple[list[str], bool]:
    """The engine's `columns`, in which "" leaves a column to the resolver, and whether
    the weight column is named.
    """
    roles = (source, target, weight)
    has_roles = any(selector is not None for selector in roles)
    if columns is None:
        selectors = ["" if selector is None else str(selector) for selector in roles]
        return selectors if has_roles else [], weight is not None
    if has_roles:
        raise InputError("give either columns, or source, target and weight")
    selectors = list(map(str, split_list(columns)))
    if len(selectors) not in (2, 3):
        raise InputError(f"columns must be (source, target[, weight]), but is {columns!r}")
    return selectors, len(selectors) == 3


def make_read_options(where: str | Sequence[str] | None, **options: Any) -> dict[str, Any]:
    """The fields of a load task. An option that is None is left to the engine."""
    options["where"] = [where] if isinstance(where, str) else list(where or ())
    for name in ("directed", "header", "weights", "bipartite", "drop_missing"):
        if options.get(name) is not None:
            options[name] = bool(options[name])
    return {name: value for name, value in options.items() if value is not None}
