"""`message_direction`, aggregators and `should_stop` on hubwire's engine."""

import os
from functools import partial

import pytest
from programs import Components
from reference_programs import (
    EDGES,
    check_hits,
    check_label_spreading,
    check_message_direction,
)

import hubwire as hw
from examples.hits import Hits

BOTH_MODES = pytest.mark.parametrize("compile", [False, True], ids=["interpreted", "compiled"])


@BOTH_MODES
@pytest.mark.parametrize("ranks", [1, 3])
def test_hits_and_label_spreading_match_references(compile, ranks):
    run_program = partial(hw.pregelX, compile=compile, ranks=ranks, threads=2 if ranks == 1 else 1)
    assert check_hits(run_program, 1e-9).compiled == compile
    assert check_label_spreading(run_program, 10).compiled == compile


@BOTH_MODES
def test_message_direction_selects_edges_and_preserves_out_degree(compile):
    unweighted = {name: EDGES[name] for name in ("source", "target")}
    directed, undirected = hw.from_arrow(unweighted), hw.from_arrow(EDGES, directed=False)
    for graph, direction, ranks in (
        (directed, "out", 1),
        (directed, "both", 1),
        (directed, "in", 1),
        (directed, "in", 2),
        (undirected, "both", 1),
    ):
        run_program = partial(hw.pregelX, compile=compile, ranks=ranks, threads=1)
        assert check_message_direction(run_program, graph, direction).compiled == compile


class SumsValues(Components):
    """Only vertex 1 stays active. It adds the aggregate to its value."""

    def aggregate_value(self, value):
        return 12 // value

    def merge_aggregates(self, a, b):
        return a + b

    def vertex_compute(self, value, message, iteration, aggregate):
        return (value + aggregate, True) if value == 1 or iteration > 1 else (value, False)

    def emit_message(self, source, target, value, edge):
        return False, 0

    def should_stop(self, aggregate, iteration):
        return iteration == 2


@BOTH_MODES
def test_aggregate_covers_initial_and_inactive_values(compile):
    graph = hw.from_arrow({"source": [1, 2], "target": [2, 3]})
    result = hw.pregelX(graph, SumsValues(), max_iterations=2, compile=compile, threads=4)
    assert (result.compiled, result.converged, result.iterations) == (compile, True, 2)
    assert result.to_dict() == {1: 1 + (12 + 6 + 4) + (0 + 6 + 4), 2: 2, 3: 3}


@BOTH_MODES
def test_exception_in_aggregate_value_names_the_vertex(compile):
    graph = hw.from_arrow({"source": [1, 2], "target": [2, 0]})
    with pytest.raises(hw.ProgramError) as caught:
        hw.pregelX(graph, SumsValues(), compile=compile)
    assert (caught.value.method, caught.value.vertex) == ("aggregate_value", 0)
    assert isinstance(caught.value.__cause__, ZeroDivisionError)


def test_should_stop_without_aggregator_receives_none():
    class StopsEarly(Components):
        def should_stop(self, aggregate, iteration):
            return aggregate is None and iteration == 2

    path = hw.from_arrow({"source": range(9), "target": range(1, 10)})
    result = hw.pregelX(path, StopsEarly())
    assert (result.converged, result.iterations, result.to_dict()[9]) == (True, 2, 8)


class InterruptedHits(Hits):
    def should_stop(self, aggregate, iteration):
        if iteration == 4 and os.environ.get("HUBWIRE_TEST_FAILURE"):
            raise OSError("injected failure")
        return super().should_stop(aggregate, iteration)


@BOTH_MODES
def test_program_with_aggregator_resumes_on_other_ranks(compile, tmp_path, monkeypatch):
    def interrupt_and_resume(graph, program):
        program = InterruptedHits(program.tolerance)
        options = {"checkpoint": tmp_path, "compile": compile, "threads": 1}
        monkeypatch.setenv("HUBWIRE_TEST_FAILURE", "1")
        with pytest.raises(hw.ProgramError, match="should_stop failed\n"):
            hw.pregelX(graph, program, checkpoint_every=0, **options)
        monkeypatch.delenv("HUBWIRE_TEST_FAILURE")
        return hw.pregelX(graph, program, ranks=2, **options)

    result = check_hits(interrupt_and_resume, 1e-9)
    assert result.stats["resumed"]
    assert result.compiled == compile


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"message_direction": "up"}, "message_direction must be .* not 'up'"),
        ({"aggregate_value": abs}, "both aggregate_value and merge_aggregates"),
        ({"merge_aggregates": max}, "both aggregate_value and merge_aggregates"),
    ],
)
def test_invalid_optional_members_are_rejected(members, message):
    with pytest.raises(hw.InputError, match=message):
        hw.pregelX(hw.from_arrow(EDGES), type("Invalid", (Components,), members)())
