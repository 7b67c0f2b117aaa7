"""Decides from noisy timings, or from exact counters, whether one build is slower than another."""

import enum
import statistics
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from scipy.stats import quantile_test

PAIR_CHECKPOINTS = (12, 24, 48, 96)
"""The numbers of pairs after which the timings are tested."""

COUNTER_TOLERANCE = 0.02


class RegressionStatus(enum.IntEnum):
    """Ordered by severity."""

    passed = 0
    inconclusive = 1
    regressed = 2


@dataclass(frozen=True)
class TimingComparison:
    """The new build's time over the old one's: the median and its confidence interval."""

    status: RegressionStatus
    ratio: float
    low: float
    high: float
    pair_count: int


def compare_timings(
    measure_ratio: Callable[[int], float], tolerance: float, error_probability: float
) -> TimingComparison:
    """Times pairs until their median ratio is significantly above or below 1 + `tolerance`.

    The interval is the sign test's, which assumes nothing of the noise and is robust to
    outliers. `error_probability`, that of a wrong status, is divided among the checkpoints.
    """
    ratios: list[float] = []
    for pair_count in PAIR_CHECKPOINTS:
        ratios += [measure_ratio(pair) for pair in range(len(ratios), pair_count)]
        # A bound is NaN, and so decides nothing, if the pairs are too few for this confidence.
        low, high = quantile_test(ratios).confidence_interval(
            1 - error_probability / len(PAIR_CHECKPOINTS)
        )
        status = RegressionStatus.inconclusive
        if low > 1 + tolerance:
            status = RegressionStatus.regressed
        elif high <= 1 + tolerance:
            status = RegressionStatus.passed
        if status != RegressionStatus.inconclusive:
            break
    return TimingComparison(status, statistics.median(ratios), float(low), float(high), len(ratios))


def find_increased_counters(old: Mapping[str, int], new: Mapping[str, int]) -> list[str]:
    return [
        f"{name} {old[name]:,} -> {new[name]:,}"
        for name in old
        if new[name] > old[name] * (1 + COUNTER_TOLERANCE)
    ]
