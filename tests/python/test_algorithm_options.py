"""Options take effect or are rejected, and results say what was used."""

import inspect
import json
import random
import subprocess
from pathlib import Path

import networkx as nx
import pyarrow.parquet as pq
import pytest

import hubwire as hw

EXECUTABLE = Path(hw.__file__).with_name("hubwire")
WEIGHTED_EDGES = {"source": [1, 1, 2, 3], "target": [2, 3, 1, 1], "weight": [9.0, 1.0, 1.0, 1.0]}


def test_pagerank_result_reports_weight_usage():
    unweighted = hw.from_arrow(WEIGHTED_EDGES).pagerank()
    weighted = hw.from_arrow(WEIGHTED_EDGES, weight="weight").pagerank()
    assert (unweighted.stats["weighted"], weighted.stats["weighted"]) == (False, True)
    assert "weights ignored" in repr(unweighted)
    assert "weights used" in repr(weighted)
    assert weighted.to_dict()[2] > unweighted.to_dict()[2]


@pytest.mark.parametrize("graph_class", [nx.Graph, nx.DiGraph, nx.MultiGraph, nx.MultiDiGraph])
@pytest.mark.parametrize("weighted_fraction", [0, 0.5, 1])
def test_pagerank_of_networkx_graph_matches_networkx(graph_class, weighted_fraction):
    rng = random.Random(1)
    reference = graph_class()
    for _ in range(60):
        attributes = {"weight": rng.randint(0, 9)} if rng.random() < weighted_fraction else {}
        reference.add_edge(rng.randrange(12), rng.randrange(12), **attributes)
    expected = nx.pagerank(reference, tol=1e-12, max_iter=999)
    assert hw.from_networkx(reference).pagerank().to_dict() == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("algorithm", ["wcc", "scc", "cdlp"])
def test_top_of_labels_lists_largest_group_first(algorithm):
    cliques = nx.disjoint_union_all(map(nx.complete_graph, [3, 5, 4]))
    result = getattr(hw.from_networkx(cliques), algorithm)()
    assert result.top(6) == [(3, 3), (4, 3), (5, 3), (6, 3), (7, 3), (8, 8)]


def test_tolerance_with_iterations_is_rejected():
    with pytest.raises(hw.InputError, match=r"iterations.*tolerance"):
        hw.from_arrow(WEIGHTED_EDGES).pagerank(iterations=5, tolerance=0.1)
    arguments = ["run", "pagerank", "-", "--iterations", "5", "--tolerance", "0.1"]
    process = subprocess.run(
        [EXECUTABLE, *arguments],
        input="1 2\n",
        capture_output=True,
        text=True,
    )
    assert process.returncode == 2
    assert "--tolerance" in process.stderr


def test_in_process_rank_applies_placement(tmp_path):
    (tmp_path / "edges.txt").write_text("1 2\n2 3\n")
    assert hw.read(tmp_path / "edges.txt", placement="hash").wcc().stats["placement"] == "hash"
    graph = hw.from_arrow(WEIGHTED_EDGES, placement="hash")
    assert graph.wcc().stats["placement"] == "hash"
    result = graph.sssp(1, placement="hub")
    assert (result.stats["placement"], result.to_dict()) == ("hub", {1: 0, 2: 9, 3: 1})
    assert graph.wcc().stats["placement"] == "hash"
    with pytest.raises(hw.InputError, match="placement"):
        graph.wcc(placement="nearest")


def test_local_ranks_ignore_an_enclosing_slurm_step(monkeypatch):
    step = {"JOB_ID": 7, "STEP_ID": 0, "PROCID": 0, "NTASKS": 4, "STEP_NUM_TASKS": 4}
    for name, value in step.items():
        monkeypatch.setenv(f"SLURM_{name}", str(value))
    assert hw.from_arrow(WEIGHTED_EDGES).wcc(ranks=2).stats["ranks"] == 2


def test_every_algorithm_has_a_method_with_its_options_and_a_stub():
    stub = EXECUTABLE.with_name("_algorithms.pyi").read_text()
    compile(stub, "_algorithms.pyi", "exec")
    for spec in json.loads(subprocess.check_output([EXECUTABLE, "algorithms"])):
        method = getattr(hw.Graph, spec["name"])
        names = {option["name"].replace("-", "_") for option in spec["options"]}
        assert names <= inspect.signature(method).parameters.keys()
        assert spec["summary"] in method.__doc__
        assert f"def {spec['name']}(self" in stub
    assert inspect.signature(hw.Graph.pagerank).parameters["damping"].default == 0.85


def test_option_of_another_algorithm_is_rejected():
    graph = hw.from_arrow(WEIGHTED_EDGES)
    with pytest.raises(TypeError, match="damping"):
        graph.wcc(damping=0.5)
    with pytest.raises(hw.InputError, match="source"):
        graph.wcc(source=1)
    with pytest.raises(hw.InputError, match=r"damping.*1\.5"):
        graph.pagerank(damping=1.5)


def test_several_algorithms_share_one_table():
    graph = hw.from_arrow(WEIGHTED_EDGES)
    result = graph.run("wcc,pagerank", damping=0.5)
    assert result.columns == ["vertex", "wcc", "pagerank"]
    assert result.to_dict("pagerank") == graph.pagerank(damping=0.5).to_dict()
    assert (result[2].wcc, result.get_members(1)) == (1, [1, 2, 3])


def test_top_option_keeps_the_largest_rows():
    result = hw.from_arrow(WEIGHTED_EDGES).sssp(1, top=2)
    assert list(result.to_dict().items()) == [(2, 9), (3, 1)]
    assert result[3] == 1


@pytest.mark.parametrize("rank_count", [1, 2])
def test_ranks_write_output_stats_and_report(tmp_path, rank_count):
    paths = {"output": "wcc.parquet", "stats": "stats.json", "report": "run.html"}
    graph = hw.from_arrow(WEIGHTED_EDGES, ranks=rank_count, memory="1G")
    result = graph.wcc(**{option: tmp_path / name for option, name in paths.items()})
    assert pq.read_table(tmp_path / "wcc.parquet").to_pydict() == result.to_arrow().to_pydict()
    assert json.loads((tmp_path / "stats.json").read_text())["edges"] == 4
    assert "wcc" in (tmp_path / "run.html").read_text()
