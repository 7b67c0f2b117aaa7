"""The gate's statistics, on simulated timings."""

import math
import random
from collections import Counter

import pytest

from bench.regression import RegressionStatus, compare_timings, find_increased_counters


def simulate_gates(slowdown, noise, gate_count=100):
    """Runs vary by `noise`, and one in twenty is disturbed and takes up to three times as long."""
    rng = random.Random(1)

    def sample_seconds():
        return math.exp(rng.gauss(0, noise)) * (rng.uniform(1, 3) if rng.random() < 0.05 else 1)

    def measure_ratio(_pair):
        return slowdown * sample_seconds() / sample_seconds()

    return Counter(compare_timings(measure_ratio, 0.05, 0.05).status for _ in range(gate_count))


def test_15_percent_slowdown_is_detected():
    assert simulate_gates(1.15, noise=0.05)[RegressionStatus.regressed] >= 97


def test_identical_builds_pass():
    assert simulate_gates(1, noise=0.03)[RegressionStatus.passed] >= 97


@pytest.mark.parametrize(
    ("slowdown", "wrong_status"), [(1, RegressionStatus.regressed), (1.15, RegressionStatus.passed)]
)
def test_heavy_noise_is_inconclusive(slowdown, wrong_status):
    status_counts = simulate_gates(slowdown, noise=0.4)
    assert status_counts[wrong_status] <= 1
    assert status_counts[RegressionStatus.inconclusive] > 50


def test_error_probability_holds_at_tolerance_boundary():
    assert (
        simulate_gates(1.05, noise=0.05, gate_count=300)[RegressionStatus.inconclusive]
        >= 0.95 * 300
    )


def test_comparison_stops_at_first_significant_checkpoint():
    comparison = compare_timings(lambda _: 0.5, 0.05, 0.05)
    assert (comparison.status, comparison.ratio, comparison.pair_count) == (
        RegressionStatus.passed,
        0.5,
        12,
    )


def test_smaller_error_probability_needs_more_pairs():
    assert compare_timings(lambda _: 2, 0.05, 1e-4).pair_count == 24


def test_only_increased_counters_are_reported():
    old = {"edges_examined": 1000, "bytes_sent": 0, "rounds": 10}
    assert (
        find_increased_counters(old, {"edges_examined": 1010, "bytes_sent": 0, "rounds": 5}) == []
    )
    assert find_increased_counters(
        old, {"edges_examined": 1150, "bytes_sent": 8, "rounds": 10}
    ) == [
        "edges_examined 1,000 -> 1,150",
        "bytes_sent 0 -> 8",
    ]
