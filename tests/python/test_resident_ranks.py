"""Ranks start once for a graph, survive errors, and end with it."""

import gc
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
from programs import Formula

import hubwire as hw

HOPS_FROM_0 = {vertex: vertex for vertex in range(200)}


@pytest.fixture
def edge_path(tmp_path):
    path = tmp_path / "edges.txt"
    # The negative weight is on one rank only.
    path.write_text("".join(f"{v} {v + 1} {-1 if v == 150 else 1}\n" for v in range(199)))
    return path


@pytest.fixture
def job_root(tmp_path):
    return tmp_path / "jobs"


def find_ranks(job_root):
    """The live processes whose command line names a file under `job_root`."""
    pids = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            if f"task\0{job_root}/".encode() in path.read_bytes():
                pids.append(int(path.parent.name))
        except OSError:
            continue
    return sorted(pids)


def wait_until(condition, timeout=30):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def read_stat_fields(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()


def interrupt_after(seconds, call):
    timer = threading.Timer(seconds, os.kill, (os.getpid(), signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        timer.start()
        call()
    timer.join()


def test_ranks_keep_views_and_use_no_cpu_while_idle(edge_path, job_root):
    with hw.read(edge_path, ranks=2, folder=job_root) as graph:
        pids = find_ranks(job_root)
        assert graph.pagerank().stats["seconds"]["prepare"] > 0
        assert graph.pagerank().stats["seconds"]["prepare"] == 0
        assert graph.reverse_edges().bfs(199).stats["ranks"] == 2
        assert find_ranks(job_root) == pids and len(pids) == 2

        def count_ticks():
            return sum(int(field) for pid in pids for field in read_stat_fields(pid)[11:13])

        ticks_before = count_ticks()
        time.sleep(1)
        assert count_ticks() - ticks_before <= 3


def test_errors_and_interrupts_leak_nothing(edge_path, job_root):
    graph = hw.read(edge_path, ranks=3, threads=1, folder=job_root)
    pids = find_ranks(job_root)

    def run_calls(repeat_count):
        for index in range(repeat_count):
            assert graph.bfs(190)[199] == 9
            with pytest.raises(hw.InputError, match="not in the graph"):
                graph.bfs(-5)
            with pytest.raises(hw.InputError, match=r"edges\.txt:151"):
                graph.sssp(0)
            interrupt_after(0.001 * (index % 8), lambda: graph.pagerank(iterations=10**9))
            assert graph.filter_edges("weight > 0").wcc()[199] == 151
        gc.collect()
        descriptor_counts = [len(os.listdir(f"/proc/{pid}/fd")) for pid in [os.getpid(), *pids]]
        page_count = sum(int(read_stat_fields(pid)[21]) for pid in pids)
        return (descriptor_counts, sorted(job_root.rglob("*"))), page_count

    resources_before, page_count_before = run_calls(4)
    resources, page_count = run_calls(24)
    assert find_ranks(job_root) == pids
    assert resources == resources_before
    # A sanitizer quarantines freed memory.
    assert (
        page_count < 1.5 * page_count_before
        or "libasan" in Path(f"/proc/{pids[0]}/maps").read_text()
    )


@pytest.mark.parametrize("rank", [0, 1])
def test_lost_rank_raises_and_next_call_reloads(edge_path, job_root, rank):
    graph = hw.read(edge_path, ranks=2, folder=job_root)
    reversed_graph, earlier_result = graph.reverse_edges(), graph.bfs(0)
    pids = sorted(
        find_ranks(job_root), key=lambda pid: int(read_stat_fields(pid)[1]) != os.getpid()
    )
    os.kill(pids[rank], signal.SIGKILL)
    with pytest.raises(hw.RunError, match="rank"):
        graph.bfs(0)
    assert reversed_graph.bfs(199)[0] == 199
    assert graph.bfs(0).to_dict() == earlier_result.to_dict() == HOPS_FROM_0
    wait_until(lambda: not set(pids) & set(find_ranks(job_root)))


def test_reload_of_changed_input_is_rejected(edge_path, job_root):
    graph = hw.read(edge_path, ranks=2, folder=job_root)
    edge_path.write_text(edge_path.read_text().replace("7 8 1", "7 9 1"))
    os.kill(find_ranks(job_root)[0], signal.SIGKILL)
    with pytest.raises(hw.RunError):
        graph.wcc()
    with pytest.raises(hw.RunError, match="has changed"):
        graph.wcc()


@pytest.mark.parametrize("should_close", [True, False])
def test_ranks_end_with_the_graph_while_results_live(edge_path, job_root, should_close):
    graph = hw.read(edge_path, ranks=2, folder=job_root)
    result = graph.bfs(0)
    if should_close:
        graph.close()
        graph.close()
        with pytest.raises(hw.InputError, match="closed"):
            graph.wcc()
    else:
        del graph
    assert find_ranks(job_root) == []
    assert result.to_dict() == HOPS_FROM_0
    del result
    assert list(job_root.iterdir()) == []


def test_failed_load_leaves_no_rank(job_root):
    with pytest.raises(hw.InputError, match=r"missing\.txt"):
        hw.read(job_root / "missing.txt", ranks=2, folder=job_root)
    assert find_ranks(job_root) == []


DRIVER_SCRIPT = """
import os, signal, sys, threading, time
import hubwire as hw

graph = hw.read(sys.argv[1], ranks=2, folder=sys.argv[2])
if os.fork() == 0:
    sys.stdin.read()
    os._exit(0)
threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGKILL)).start()
graph.pagerank(iterations=10**9) if sys.argv[3] == "busy" else time.sleep(60)
"""


@pytest.mark.parametrize("state", ["idle", "busy"])
def test_ranks_end_when_the_driver_is_killed_despite_its_forked_child(edge_path, job_root, state):
    command = [sys.executable, "-c", DRIVER_SCRIPT, edge_path, job_root, state]
    environment = os.environ | {"PYTHONPATH": str(Path(hw.__file__).parents[1])}
    with subprocess.Popen(command, env=environment, stdin=subprocess.PIPE) as driver:
        assert driver.wait(60) == -signal.SIGKILL
        wait_until(lambda: find_ranks(job_root) == [])
    assert list(job_root.iterdir()) == []


def test_message_without_the_token_is_ignored(edge_path, job_root):
    with hw.read(edge_path, ranks=2, folder=job_root) as graph:
        session, _ = graph._backend._get_resident()
        session._process._stdin.write(b"close\nclose" + b"0" * 32 + b"\n")
        assert graph.bfs(0).to_dict() == HOPS_FROM_0


def test_ctrl_c_saves_a_checkpoint(edge_path, job_root, tmp_path):
    with hw.read(edge_path, ranks=2, folder=job_root) as graph:
        pids, checkpoint = find_ranks(job_root), tmp_path / "checkpoint"
        interrupt_after(0.3, lambda: graph.pagerank(iterations=10**9, checkpoint=checkpoint))
        assert list(checkpoint.glob("*.json"))
        assert graph.bfs(0).to_dict() == HOPS_FROM_0 and find_ranks(job_root) == pids


def test_program_sees_current_environment_and_prints(job_root, monkeypatch, capsys):
    with hw.from_edges([(1, 2)], ranks=2, folder=job_root) as graph:
        with pytest.raises(hw.ProgramError, match="KeyError"):
            hw.pregelX(graph, Formula(lambda id, _: os.environ["GRAPH_TEST_VALUE"]))
        monkeypatch.setenv("GRAPH_TEST_VALUE", "new")
        program = Formula(lambda id, _: print("vertex", id) or os.environ["GRAPH_TEST_VALUE"])
        assert hw.pregelX(graph, program).to_dict() == {1: "new", 2: "new"}
    assert "vertex" in capsys.readouterr().out
