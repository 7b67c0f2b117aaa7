"""The driver protocol, with fake drivers."""

import sys
from pathlib import Path

import numpy as np
import pytest

from bench import process
from bench.cases import BenchmarkCase, RunShape
from bench.engines.base import Trial
from bench.engines.drivers import CsrDriver, PigoPipeline, count_power_iterations
from bench.graphs import open_graph
from bench.kernels import KERNELS


def write_driver(path, output, values):
    path.write_text(
        f"#!{sys.executable}\nimport array, sys\nprint({output!r})\n"
        f"array.array('d', {values}).tofile(open(sys.argv[2], 'wb'))\n"
    )
    path.chmod(0o755)
    return path


def make_trial(directory, kernel, edges="0 1\n1 2\n"):
    (directory / "in.el").write_text(edges)
    graph = open_graph(f"{directory}/in.el,undirected", Path("unused"), directory)
    return Trial(BenchmarkCase(graph, KERNELS[kernel], RunShape(1, 1)), 0, 60, directory)


@pytest.fixture
def driver(tmp_path):
    path = write_driver(tmp_path / "kernel", "preprocessing 4\nseconds 20", [1, 2, 1])
    return CsrDriver("peer", "pagerank", path)


def test_csr_file_has_counts_offsets_and_both_arcs(driver, tmp_path):
    path, _ = driver.prepare_input(make_trial(tmp_path, "pagerank").case)
    assert np.fromfile(path, np.uint32).tolist() == [3, 4, 0, 1, 3, 1, 0, 2, 1]


@pytest.mark.parametrize(("kernel", "seconds"), [("pagerank", 2), ("pagerank-tolerance", 20)])
def test_compute_case_excludes_preprocessing(driver, tmp_path, kernel, seconds):
    assert driver.run_trial(make_trial(tmp_path, kernel)).seconds == seconds


def test_job_case_adds_load_preprocessing_and_kernel(driver, tmp_path):
    pipeline = PigoPipeline(write_driver(tmp_path / "pigo", "seconds 100", [1, 2, 1]), driver)
    assert pipeline.run_trial(make_trial(tmp_path, "job-pagerank")).seconds == 124


def test_loader_with_wrong_degrees_fails(driver, tmp_path):
    pipeline = PigoPipeline(write_driver(tmp_path / "pigo", "seconds 1", [1, 1, 0]), driver)
    with pytest.raises(process.CommandError, match="out-degrees differ"):
        pipeline.run_trial(make_trial(tmp_path, "job-pagerank"))


def test_power_iteration_count_matches_closed_form(tmp_path):
    # On a path of three vertices the L1 change of iteration k is 2/3 * 0.85^k.
    assert count_power_iterations(make_trial(tmp_path, "pagerank").case.graph) == 83
