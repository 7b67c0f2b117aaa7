"""Compares hubwire's result with a peer's result or summary statistic."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from bench.graphs import Column

Comparison = Literal["exact", "rounded", "proportional", "partition", "modularity"]
Statistic = Literal["reached", "components", "triangles", "total", "sum", "highest", "rows"]

_STATISTICS: dict[Statistic, tuple[Callable[[Column], float], float]] = {
    "reached": (lambda values: float(np.isfinite(values).sum()), 0),
    "components": (lambda values: len(np.unique(values)), 0),
    "triangles": (lambda values: float(values.sum() / 3), 0),
    "total": (lambda values: float(values.sum()), 0),
    "sum": (lambda values: float(values.sum()), 1e-3),
    "highest": (lambda values: float(values[np.isfinite(values)].max(initial=0)), 1e-3),
    "rows": (len, 0),
}
"""Each statistic's function and relative tolerance. Several peers add in single precision."""

_UNREACHABLE = 1e18
"""Peers mark unreachable vertices with the largest value of their type."""

_MAX_L1_DISTANCE = 1e-3


@dataclass(frozen=True)
class Summary:
    """One statistic of a result."""

    statistic: Statistic
    value: float


@dataclass(frozen=True)
class SinglePrecision:
    """A value for each vertex, accumulated in floats."""

    values: Column


Answer = Column | SinglePrecision | Summary | None
"""None if the engine gives nothing comparable."""


def compute_summary(statistic: Statistic, values: Column) -> Summary:
    function, _ = _STATISTICS[statistic]
    return Summary(statistic, np.nan if np.isnan(values).any() else function(values))


def order_by_vertex(parts: Sequence[Sequence[Column]], vertex_count: int) -> Column:
    """Orders columns of ids and values by id. The result has NaN unless each id occurs once."""
    ids, values = (np.concatenate(columns) for columns in zip(*parts, strict=True))
    ordered = np.full(vertex_count, np.nan)
    if len(ids) == vertex_count and ids.min() >= 0 and ids.max() < vertex_count:
        ordered[ids] = values
    return ordered


def compute_modularity(endpoints: Column, labels: Column) -> float:
    """Of an unweighted, undirected graph, at resolution 1."""
    sources, targets = np.unique(labels, return_inverse=True)[1][endpoints]
    degree_fractions = np.bincount(np.concatenate([sources, targets])) / endpoints.size
    return float(np.mean(sources == targets) - np.square(degree_fractions).sum())


def _relabel_by_min_id(labels: Column) -> Column:
    _, first_indices, groups = np.unique(labels, return_index=True, return_inverse=True)
    return np.asarray(first_indices[groups])


def _compare_summary(actual: Column, expected: Summary) -> str | None:
    value = compute_summary(expected.statistic, actual).value
    if np.isclose(value, expected.value, rtol=_STATISTICS[expected.statistic][1], atol=0):
        return None
    return f"{expected.statistic}: {expected.value:.12g} against hubwire's {value:.12g}"


def _compare_proportions(actual: Column, expected: Column) -> str | None:
    """Ignores a constant factor, because libraries normalize centralities differently."""
    distance = np.abs(actual / (actual.sum() or 1) - expected / (expected.sum() or 1)).sum()
    return None if distance <= _MAX_L1_DISTANCE else f"L1 distance: {distance:.3g}"


def find_difference(
    comparison: Comparison, actual: Column, expected: Column | SinglePrecision | Summary
) -> str | None:
    """Describes how hubwire's `actual` differs from a peer's `expected`, if it does."""
    if isinstance(expected, Summary):
        return _compare_summary(actual, expected)
    if isinstance(expected, SinglePrecision):
        return _compare_proportions(actual, expected.values)
    if comparison == "proportional":
        return _compare_proportions(actual, expected)
    if comparison == "modularity":
        # Heuristics give different partitions; the race reports the modularity of each.
        is_complete = len(actual) == len(expected) and not np.isnan(actual + expected).any()
        return None if is_complete else "the set of labeled vertices"
    if comparison == "partition":
        expected = _relabel_by_min_id(expected)
    expected = np.where(expected >= _UNREACHABLE, np.inf, expected)
    tolerance = 1e-9 if comparison == "rounded" else 0
    mismatches = np.flatnonzero(~np.isclose(actual, expected, rtol=tolerance, atol=0))
    if len(mismatches) == 0:
        return None
    vertex = mismatches[0]
    return (
        f"{len(mismatches)} values; "
        f"vertex {vertex}: {expected[vertex]} against hubwire's {actual[vertex]}"
    )
