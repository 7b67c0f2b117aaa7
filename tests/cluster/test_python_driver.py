"""Python starts its ranks and their runners through Slurm and ssh."""

import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
SCRIPT = """
import os, signal, threading
from contextlib import suppress

import hubwire as hw
from examples.shortest_paths import Distance

signal.signal(signal.SIGINT, signal.default_int_handler)
graph = hw.read("graph.txt", {workers})
result = hw.pregelX(graph, Distance({source}), compile=False)
assert result.stats["ranks"] == 2 and "tcp" in result.stats["provider"], result.stats
# The same ranks survive an interrupt and an error.
threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
with suppress(KeyboardInterrupt):
    graph.pagerank(iterations=10**9)
with suppress(hw.InputError):
    graph.bfs("absent")
assert graph.sssp({source}).to_dict() == result.to_dict()
print("vertex value")
for row in result.to_dict().items():
    print(*row)
"""


@pytest.mark.parametrize("workers", ['slurm=["--nodes=2"], ranks=2', 'hosts=["node3", "node4"]'])
def test_a_program_runs_on_two_nodes(slurm, work_directory, make_arguments, check_result, workers):
    script = SCRIPT.format(workers=workers, source=make_arguments("sssp")[-1])
    result = slurm.run(sys.executable, "-c", script, PYTHONPATH=f"{ROOT}:{ROOT}/build/python")
    check_result("sssp", result.stdout)
    assert not list(work_directory.glob("hubwire-*"))
    slurm.assert_no_processes_or_files_remain()
