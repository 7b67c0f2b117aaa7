"""Vertex programs on hubwire's own engine."""

import os
import signal
import subprocess
import sys
import threading
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from programs import Components, Formula, random_edges

import hubwire as hw
from examples.pagerank import PageRank
from examples.shortest_paths import Distance

BOTH_MODES = pytest.mark.parametrize("compile", [False, True], ids=["interpreted", "compiled"])


@pytest.fixture(scope="module")
def graph():
    """Several components, and a long tail that makes iterations sparse."""
    edges = random_edges(6000, 7000)
    tail = {"source": [3, *range(6000, 6030)], "target": range(6000, 6031), "weight": [0.5] * 31}
    return hw.from_arrow(
        {name: np.append(edges[name], tail[name]) for name in edges}, directed=False
    )


@BOTH_MODES
@pytest.mark.parametrize("ranks", [1, 3])
def test_programs_match_built_in_algorithms(graph, compile, ranks):
    def run_program(program):
        result = hw.pregelX(graph, program, compile=compile, ranks=ranks)
        assert result.compiled == compile
        assert result.converged
        return result

    assert run_program(Distance(3)).to_dict() == graph.sssp(3).to_dict()
    assert run_program(Components()).to_dict() == graph.wcc().to_dict()
    pages = run_program(PageRank(graph.vertex_count, rounds=5))
    assert pages.iterations == 6
    expected = graph.pagerank(iterations=5).to_numpy()
    assert pages.to_pandas()["rank"].to_numpy() == pytest.approx(expected, rel=1e-12)


class TollSummary(NamedTuple):
    out_degree: int
    toll: int
    nearest: str | None


class SumsTolls(hw.PregelX):
    def init_vertex(self, id, out_degree, record):
        return TollSummary(out_degree, record["base toll"], None)

    def empty_message(self):
        return 0, None

    def merge_messages(self, a, b):
        return a[0] + b[0], b[1] if a[1] is None else min(a[1], b[1])

    def vertex_compute(self, value, message, iteration):
        toll, nearest = message
        return value._replace(toll=value.toll + toll, nearest=nearest), iteration == 1

    def emit_message(self, source, target, value, edge):
        if target == "zed" or not edge.open:
            return False, None
        return True, (edge.toll, source)


@BOTH_MODES
def test_programs_see_every_record_and_column(tmp_path, compile):
    (tmp_path / "e.csv").write_text(
        "source,target,toll,open\nann,bob,1,1\nann,bob,10,1\nbob,bob,100,1\ncy,ann,1000,0\ncy,zed,5,1\n"
    )
    (tmp_path / "v.csv").write_text("id,base toll\nann,0\nbob,0\ncy,0\nzed,7\nlone,9\n")
    graph = hw.read(tmp_path / "e.csv", vertices=tmp_path / "v.csv", directed=False)
    result = hw.pregelX(graph, SumsTolls(), compile=compile, ranks=2, output=tmp_path / "out.gb")
    expected = {
        "ann": TollSummary(3, 11, "bob"),
        "bob": TollSummary(3, 111, "ann"),
        "cy": TollSummary(2, 5, "zed"),
        "lone": TollSummary(0, 9, None),
        "zed": TollSummary(1, 7, None),
    }
    assert result.compiled == compile
    assert result.to_dict() == expected
    assert type(result.to_dict()["ann"]) is TollSummary

    stored = hw.read(result.path)
    assert (stored.record_count, stored.directed) == (5, False)
    assert hw.pregelX(stored, Formula(lambda _, record: tuple(record))).to_dict() == expected


def test_values_without_column_type_round_trip():
    values = {1: {"a", "b"}, 2: 2**70, 3: (1, 2), 4: None}
    graph = hw.from_arrow({"source": [1, 3], "target": [2, 4]})
    assert hw.pregelX(graph, Formula(lambda id, _: values[id])).to_dict() == values


def test_reaching_max_iterations_warns(graph):
    with pytest.warns(hw.IterationLimitWarning, match="max_iterations=2"):
        result = hw.pregelX(graph, Distance(6030), max_iterations=2)
    assert (result.converged, result.iterations) == (False, 2)
    assert result.top(3) == [(6029, 0.5), (6030, 0)]
    assert "quicker" in result.compiled.reason


def test_long_run_on_small_graph_is_compiled(monkeypatch):
    monkeypatch.setattr("hubwire._programs.driver.COMPILE_THRESHOLD_CALLS", 30_000)
    result = hw.pregelX(hw.from_arrow({"a": [1, 2], "b": [2, 1]}), PageRank(2, 400), 500)
    assert (result.compiled, result.iterations) == (True, 401)


class Divides(Distance):
    def compute_inverse(self, number):
        return 1 / number

    def emit_message(self, source, target, value, edge):
        return True, self.compute_inverse(target - 6010)


@BOTH_MODES
@pytest.mark.parametrize("ranks", [1, 2])
def test_method_exception_reports_vertex_and_traceback(graph, compile, ranks):
    with pytest.raises(hw.ProgramError, match="return 1 / number") as caught:
        hw.pregelX(graph, Divides(6009), compile=compile, ranks=ranks)
    assert (caught.value.method, caught.value.vertex) == ("emit_message", 6009)
    assert isinstance(caught.value.__cause__, ZeroDivisionError)


def is_running(pid):
    return Path(f"/proc/{pid}").exists()


@pytest.mark.parametrize("ranks", [1, 2])
def test_killed_runner_raises_run_error(graph, ranks):
    program = Formula(lambda id, _: id == 6000 and os.kill(os.getpid(), signal.SIGKILL))
    with pytest.raises(hw.RunError, match=r"runner was .* signal 9"):
        hw.pregelX(graph, program, ranks=ranks)


def test_one_runner_starts_per_thread_and_all_exit(graph):
    pids = set(hw.pregelX(graph, Formula(lambda *_: os.getpid()), threads=3).to_dict().values())
    assert len(pids - {os.getpid()}) == 3
    assert not any(map(is_running, pids))


def test_sigint_terminates_blocked_runner(graph, tmp_path):
    def interrupt_and_block(id, record, driver=os.getpid()):  # noqa: B008
        (tmp_path / "pid").write_text(str(os.getpid()))
        os.kill(driver, signal.SIGINT)
        threading.Event().wait()

    with pytest.raises(KeyboardInterrupt):
        hw.pregelX(graph, Formula(interrupt_and_block), threads=1, compile=False)
    assert not is_running((tmp_path / "pid").read_text())


def test_job_directory_accepts_url(graph, tmp_path):
    result = hw.pregelX(graph, Components(), compile=False, folder=tmp_path.as_uri())
    assert list(tmp_path.iterdir()) == []
    assert result.path.startswith(tmp_path.as_uri())
    assert hw.read(result.path.removeprefix("file://")).wcc().to_dict() == result.to_dict()


def test_existing_output_is_rejected(graph, tmp_path):
    with pytest.raises(hw.InputError, match="exists"):
        hw.pregelX(graph, Components(), output=tmp_path)


def run_python(*arguments):
    environment = os.environ | {"PYTHONPATH": str(Path(hw.__file__).parents[1])}
    return subprocess.check_output([sys.executable, *arguments], env=environment, text=True)


@pytest.mark.parametrize(
    ("name", "expected_output"),
    [
        ("shortest_paths", "{1: 0.0, 2: 7.0, 3: 2.0, 4: 5.0}"),
        ("pagerank", "compiled: True\n[('b', Page(rank=0.397"),
        ("languages", "'Chen': 'es+sv+zh', 'Dee': 'en'}"),
        ("hits", "highest authority: c"),
        ("label_spreading", "compiled: True\n{1: 0, 2: 0, 3: 15, 4: 15}"),
    ],
)
def test_example_prints_expected_output(name, expected_output):
    assert expected_output in run_python(Path(__file__).parents[3] / "examples" / f"{name}.py")


def test_small_job_imports_no_large_library(tmp_path):
    (tmp_path / "g.txt").write_text("a b\n")
    script = f"""
import sys, hubwire as hw
class Imports(hw.PregelX):
    def init_vertex(self, *_): return sorted({{"numba", "pandas", "pyarrow"}} & set(sys.modules))
    def vertex_compute(self, value, *_): return value, False
    empty_message = merge_messages = emit_message = lambda *_: 0
print(hw.pregelX({str(tmp_path / "g.txt")!r}, Imports()).to_dict(), Imports().init_vertex())
"""
    assert run_python("-c", script) == "{'a': [], 'b': []} []\n"


class CountsEmitCalls(Formula):
    """Reads neither `target` nor `edge`, but its messages differ between calls."""

    def __init__(self):
        super().__init__(lambda id, record: 0)
        self.counter = iter(range(1, 9))

    @property
    def next_number(self):
        return next(self.counter)

    def vertex_compute(self, value, message, iteration):
        return message, iteration == 1

    def emit_message(self, source, target, value, edge):
        return True, self.next_number


def test_impure_emit_message_runs_for_each_arc():
    star = hw.from_arrow({"source": [0, 0, 0], "target": [1, 2, 3]})
    result = hw.pregelX(star, CountsEmitCalls(), compile=False, threads=1)
    assert sorted(result.to_dict().values()) == [0, 1, 2, 3]


def test_constant_edge_weight_is_available_when_a_failed_call_is_replayed():
    class DividesByValue(Components):
        def emit_message(self, source, target, value, edge):
            return True, edge.weight / value

    graph = hw.from_arrow({"source": [1, 0], "target": [2, 1]})
    with pytest.raises(hw.ProgramError) as caught:
        hw.pregelX(graph, DividesByValue(), compile=True)
    assert (caught.value.vertex, type(caught.value.__cause__)) == (0, ZeroDivisionError)


def test_unknown_column_error_lists_the_columns():
    graph = hw.from_arrow({"source": [1], "target": [2]}, vertices={"id": [1, 2], "age": [3, 4]})
    with pytest.raises(hw.ProgramError, match=r"Record\(age\)' object has no attribute 'size'"):
        hw.pregelX(graph, Formula(lambda id, record: record.size))
