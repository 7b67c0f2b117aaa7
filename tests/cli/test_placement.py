"""Placement options, and their description by `info`."""

import json
import random

import pytest


@pytest.fixture
def communities(tmp_path):
    """Six communities of 200 around a hub each, with few edges between them and shuffled ids."""
    rng = random.Random(1)
    names = [f"v{number}" for number in rng.sample(range(10_000), 1200)]
    edges = []
    for vertex in range(1200):
        hub = vertex // 200 * 200
        neighbor = rng.randrange(1200) if vertex % 40 == 1 else hub + rng.randrange(200)
        edges += [(vertex, hub), (neighbor, vertex)]
    (tmp_path / "communities.txt").write_text("".join(f"{names[a]} {names[b]}\n" for a, b in edges))
    return set(names[::200])


def read_info(hubwire, *options):
    return json.loads(hubwire("info", "communities.txt", "--json", "--threads", 1, *options).stdout)


def run_pagerank(hubwire, tmp_path, *options):
    rows = hubwire("run", "pagerank", "communities.txt", "--stats", "stats.json", *options).stdout
    values = {name: float(value) for name, value in map(str.split, rows.splitlines()[1:])}
    return values, json.loads((tmp_path / "stats.json").read_text())


@pytest.mark.parametrize("direction", ["--directed", "--undirected"])
def test_hub_placement_sends_less_for_same_result(hubwire, tmp_path, communities, direction):
    options = (direction, "--ranks", 3, "--threads", 1, "--iterations", 20, "--placement")
    expected, hashed = run_pagerank(hubwire, tmp_path, *options, "hash")
    values, placed = run_pagerank(hubwire, tmp_path, *options, "hub")
    assert values == pytest.approx(expected, rel=1e-12)
    assert placed["placement"] == "hub"
    assert placed["bytes_sent"] < hashed["bytes_sent"] / 4
    assert placed["imbalance"] < 1.1


def test_automatic_placement_depends_on_iterations_but_not_repeats(hubwire, tmp_path, communities):
    def get_placement(*options):
        shape = ("--ranks", 2, "--threads", 1, "--provider", "tcp")
        return run_pagerank(hubwire, tmp_path, *shape, *options)[1]["placement"]

    assert get_placement("--iterations", 30) == "range"
    assert get_placement("--iterations", 30, "--repeat", 100) == "range"
    assert get_placement("--iterations", 3000) == "hub"


def test_info_shows_hubs_allocation_cut_and_balance(hubwire, communities):
    info = read_info(hubwire, "--ranks", 3)
    assert (info["placement"], info["hub_threshold"], info["hubs"]) == ("hub", 16, 6)
    assert {hub["vertex"] for hub in info["biggest_hubs"]} == communities
    assert [space["hubs"] for space in info["allocation"]] == [2, 2, 2]
    assert all(hub["rank"] == hub["allocated_to"] for hub in info["biggest_hubs"])
    assert all(space["taken"] <= space["size"] for space in info["allocation"])
    assert 0 < info["cut_edge_records"] < info["edge_records"] / 10
    assert sum(rank["vertices"] for rank in info["by_rank"]) == 1200
    assert sum(rank["summed_arcs"] for rank in info["by_rank"]) == info["edges"]
    assert len(info["memory_bytes_per_rank"]) == 3


def test_info_prints_tables(hubwire, communities):
    text = hubwire("info", "communities.txt", "--ranks", 2).stdout
    assert all(f"\n{title}\n" in text for title in ("biggest hubs", "allocation", "by rank"))
    assert all(hub in text for hub in communities)


def test_hub_threshold_limits_hubs_and_mirrors(hubwire, communities):
    info = read_info(hubwire, "--ranks", 2, "--hub-threshold", 500)
    assert (info["hub_threshold"], info["hubs"]) == (500, 0)
    assert [rank["mirrors"] for rank in info["by_rank"]] == [0, 0]


def test_rank_with_less_memory_gets_smaller_space(hubwire, communities):
    info = read_info(hubwire, "--ranks", 2, "--memory", "1G,24K")
    large, small = (rank["edge_records"] for rank in info["by_rank"])
    assert 1.5 < large / small < 2.5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--memory", "10K"), "(72000 bytes) of memory, but 0.0 MiB (20480 bytes) is available"),
        (("--memory", "1G,1G,1G"), "3 sizes for 2 ranks"),
        (("--memory", "plenty"), "--memory"),
        (("--hub-threshold", "0"), "--hub-threshold"),
    ],
)
def test_invalid_placement_option_is_rejected(hubwire, communities, options, message):
    assert (
        message in hubwire("run", "wcc", "communities.txt", "--ranks", 2, *options, status=2).stderr
    )
