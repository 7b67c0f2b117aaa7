"""The scripts of examples/jobs, from Parquet to Parquet, on data with a planted answer."""

import random
import runpy
import sys
from pathlib import Path

import networkx as nx
import pandas as pd
import pytest

JOB_DIRECTORY = Path(__file__).resolve().parents[2] / "examples" / "jobs"


@pytest.fixture
def run_job(tmp_path, monkeypatch):
    def run(name, rows, columns, *arguments):
        paths = [tmp_path / "input.parquet", tmp_path / "output.parquet"]
        pd.DataFrame(rows, columns=columns).to_parquet(paths[0])
        monkeypatch.setattr(sys, "argv", [name, *map(str, [*paths, *arguments])])
        runpy.run_path(str(JOB_DIRECTORY / name), run_name="__main__")
        return pd.read_parquet(paths[1])

    return run


def test_fraud_rings_finds_the_planted_ring(run_job):
    rng = random.Random(1)
    rows = [
        (*(f"acct-{v}" for v in rng.sample(range(300), 2)), rng.uniform(1, 200))
        for _ in range(2000)
    ]
    ring = ["acct-17", "acct-5", "acct-230", "acct-88"]
    rows += [(payer, ring[(index + 1) % 4], 9500.0) for index, payer in enumerate(ring)]
    rings = run_job("fraud_rings.py", rows, ["payer", "payee", "amount"])
    assert list(rings["vertex"]) == ring
    assert rings["community"].nunique() == 1


def test_deduplicate_joins_only_strong_matches(run_job):
    rows = [(v, v + 1, 0.95 if v % 3 != 2 else 0.5) for v in range(-30, 59)]
    entities = run_job("deduplicate.py", rows, ["left", "right", "score"])
    assert dict(entities.to_numpy().tolist()) == {v: v - v % 3 for v in range(-30, 60)}


def test_recommend_returns_unseen_items_of_the_same_taste(run_job):
    rng = random.Random(2)
    rows = [(user, user % 4 * 20 + item) for user in range(80) for item in rng.sample(range(20), 6)]
    best = run_job("recommend.py", rows, ["user", "item"], 1, 6)
    assert list(best["user"]) == [1, 1, 1, 6, 6, 6]
    assert list(best["item"] // 20) == [1, 1, 1, 2, 2, 2]
    assert not set(zip(best["user"], best["item"], strict=True)) & set(rows)


def test_route_matches_dijkstra(run_job):
    rng = random.Random(3)
    rows = [(f"{a}", f"{b}", rng.uniform(1, 9)) for a, b in nx.grid_2d_graph(15, 15).edges]
    route = run_job("route.py", rows, ["start", "end", "minutes"], "(0, 0)", "(14, 9)")
    roads = nx.Graph()
    roads.add_weighted_edges_from(rows)
    minutes, junctions = nx.single_source_dijkstra(roads, "(0, 0)", "(14, 9)")
    assert list(route["vertex"]) == junctions
    assert route["value"].iloc[-1] == pytest.approx(minutes)
