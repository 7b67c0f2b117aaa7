"""The race's own logic, with fake engines."""

from pathlib import Path

import numpy as np
import pytest

from bench import process, report
from bench.answers import (
    SinglePrecision,
    Summary,
    compute_modularity,
    find_difference,
    order_by_vertex,
)
from bench.cases import BenchmarkCase, RunShape
from bench.engines.base import EngineAdapter, Measurement
from bench.graphs import open_graph
from bench.kernels import KERNELS
from bench.race import race_case

BFS_DISTANCES = np.array([0, 1, 2, np.inf])


class FakeEngine(EngineAdapter):
    def __init__(self, name, seconds, answer=BFS_DISTANCES, log=None):
        self.name, self.seconds, self.answer = name, seconds, answer
        self.log = [] if log is None else log

    def supports_case(self, case):
        return True

    def prepare_input(self, case):
        pass

    def run_trial(self, trial):
        self.log.append((self.name, trial.source))
        if self.seconds > trial.timeout:
            raise process.CommandTimeoutError
        return Measurement(self.seconds, self.answer)


@pytest.fixture
def case(tmp_path):
    (tmp_path / "a|b.el").write_text("0 1\n1 2\n2 3\n")
    graph = open_graph(f"{tmp_path}/a|b.el,undirected", Path("unused"), tmp_path)
    return BenchmarkCase(graph, KERNELS["bfs"], RunShape(1, 2))


def test_race_interleaves_engines_on_same_sources_and_drops_slow_peers(case, tmp_path):
    log = []
    hubwire, *peers = (
        FakeEngine(*each, log=log) for each in [("hubwire", 1), ("near", 2), ("far", 9)]
    )
    result = race_case(
        case, hubwire, [*peers, FakeEngine("timeout", 99)], trial_count=3, timeout=10
    )
    expected_runs = [
        ("hubwire", 0),
        ("near", 0),
        ("far", 0),
        ("near", 1),
        ("hubwire", 1),
        ("hubwire", 2),
        ("near", 2),
    ]
    assert log == [(name, case.graph.get_source(trial)) for name, trial in expected_runs]
    assert (result.find_fastest_peer(), result.compute_speedups()) == ("near", [2, 2, 2])

    report.write_tables([result], tmp_path)
    report.write_plot([result], tmp_path)
    assert report.read_results(tmp_path) == [result]
    assert (tmp_path / "race.png").read_bytes().startswith(b"\x89PNG")
    assert (tmp_path / "race.md").read_text().splitlines()[2] == (
        r"| a\|b.el,undirected | bfs | 1x2 | 1,000 (1,000-1,000) | 9,000 | 2,000 (2,000-2,000) "
        "| timeout | 2x (2-2) |"
    )


@pytest.mark.parametrize("answer", [np.array([0, 1, 2, 3]), Summary("reached", 4)])
def test_different_answer_fails_case(case, answer):
    result = race_case(
        case, FakeEngine("hubwire", 1), [FakeEngine("peer", 2, answer)], trial_count=3, timeout=10
    )
    assert result.failed
    assert result.compute_speedups() == []
    assert "the answer differs" in report.format_markdown([result])


def test_comparison_ignores_label_values_and_unreachable_marker():
    assert find_difference("partition", np.array([0, 0, 2]), np.array([7, 7, 1])) is None
    assert find_difference("partition", np.array([0, 0, 2]), np.array([7, 1, 1])) is not None
    assert find_difference("exact", BFS_DISTANCES, np.array([0, 1, 2, 2.0**63])) is None


@pytest.mark.parametrize("ids", [[0, 1], [0, 1, 1], [0, 1, 3]])
def test_result_with_missing_vertex_fails_comparison(ids):
    hubwire = order_by_vertex([[np.array(ids), np.zeros(len(ids))]], 3)
    assert find_difference("exact", hubwire, Summary("reached", 2)) is not None
    assert find_difference("exact", hubwire, np.zeros(3)) is not None


def test_proportional_comparison_ignores_only_a_constant_factor():
    values = np.array([1.0, 2, 5])
    assert find_difference("proportional", values, 7 * values) is None
    assert find_difference("rounded", values, SinglePrecision(values + 1e-6)) is None
    for different in (values + 0.1, np.zeros(3), np.array([1, 2, np.nan])):
        assert find_difference("proportional", different, values) is not None


def test_community_race_reports_modularity_of_each_engine(case):
    case = BenchmarkCase(case.graph, KERNELS["leiden"], case.shape)
    halves, single = np.array([0, 0, 2, 2]), np.zeros(4)
    assert compute_modularity(case.graph.load_endpoints(), halves) == pytest.approx(2 / 3 - 1 / 2)
    peers = [FakeEngine("peer", 2, single)]
    result = race_case(case, FakeEngine("hubwire", 1, halves), peers, trial_count=1, timeout=10)
    assert "| 1,000, Q 0.1667 | 2,000, Q 0.0000 | 2x |" in report.format_markdown([result])
