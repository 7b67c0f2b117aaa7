"""A run that was stopped resumes from its checkpoint."""

import os
import signal
import threading

import pytest
from programs import Formula, random_edges

import hubwire as hw
from examples.shortest_paths import Distance


class FailingDistance(Distance):
    """Fails in its fourth iteration while HUBWIRE_TEST_FAILURE is set."""

    def vertex_compute(self, value, message, iteration):
        if iteration == 4 and os.environ.get("HUBWIRE_TEST_FAILURE"):
            raise OSError("injected failure")
        return super().vertex_compute(value, message, iteration)


class CountsMessages(Formula):
    def __init__(self):
        super().__init__(lambda id, record: 0)

    def vertex_compute(self, value, message, iteration):
        return value + message, iteration < 5000

    def emit_message(self, source, target, value, edge):
        return True, 1


@pytest.fixture(scope="module")
def graph():
    return hw.from_arrow(random_edges(300, 900), directed=False)


def test_interpreted_run_resumes_on_other_ranks(graph, tmp_path, monkeypatch):
    options = {"checkpoint": tmp_path, "checkpoint_every": 0, "compile": False}
    monkeypatch.setenv("HUBWIRE_TEST_FAILURE", "1")
    with pytest.raises(hw.ProgramError):
        hw.pregelX(graph, FailingDistance(3), **options)
    monkeypatch.delenv("HUBWIRE_TEST_FAILURE")
    with pytest.raises(hw.InputError, match="different program"):
        hw.pregelX(graph, FailingDistance(4), **options)
    result = hw.pregelX(graph, FailingDistance(3), ranks=2, **options)
    assert result.stats["resumed"]
    assert result.to_dict() == graph.sssp(3).to_dict()
    assert list(tmp_path.iterdir()) == []


def test_compiled_run_resumes_after_sigint(graph, tmp_path):
    options = {"checkpoint": tmp_path, "compile": True, "max_iterations": 5000}
    finished = threading.Event()

    def interrupt_after_checkpoint():
        while not finished.wait(0.005):
            if list(tmp_path.glob("*.json")):
                return os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=interrupt_after_checkpoint).start()
    try:
        with pytest.raises(KeyboardInterrupt):
            hw.pregelX(graph, CountsMessages(), checkpoint_every=0, **options)
    finally:
        finished.set()
    result = hw.pregelX(graph, CountsMessages(), threads=1, **options)
    assert result.stats["resumed"] and result.compiled
    assert result.to_numpy().sum() == 4999 * 2 * graph.record_count
