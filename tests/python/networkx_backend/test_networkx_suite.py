"""NetworkX's own tests pass with the backend, for every function that it registers."""

import os
import subprocess
import sys
from pathlib import Path

import networkx as nx

import hubwire as hw
from hubwire._networkx.registry import FUNCTIONS

#: By directory under networkx/algorithms, the test modules without their prefix.
TEST_MODULES = {
    ".": "cluster core cycles dag link_prediction",
    "centrality": "betweenness_centrality closeness_centrality degree_centrality "
    "eigenvector_centrality harmonic_centrality katz_centrality",
    "community": "leiden louvain",
    "components": "connected strongly_connected weakly_connected",
    "link_analysis": "hits pagerank",
    "shortest_paths": "generic unweighted weighted",
    "traversal": "bfs",
    "tree": "mst",
}


def test_networkx_suite_passes_and_reaches_every_function(tmp_path):
    package = Path(nx.__file__).parent
    paths = [
        package / "algorithms" / directory / "tests" / f"test_{name}.py"
        for directory, names in TEST_MODULES.items()
        for name in names.split()
    ]
    environment = os.environ | {
        "NETWORKX_TEST_BACKEND": "hubwire",
        # These modules also call functions that the backend lacks or declines.
        "NETWORKX_FALLBACK_TO_NX": "True",
        "PYTHONPATH": f"{Path(hw.__file__).parents[1]}:{Path(__file__).parent}",
        "SERVED_NAMES_PATH": str(tmp_path / "served.txt"),
    }
    options = ["-q", "-c", os.devnull, "--rootdir", package, "--confcutdir", package]
    # These are slow, and test functions that the backend does not register.
    options += ["-k", "not Iterator and not random_spanning and not chordless"]
    plugins = ["-p", "record_backend_calls", "-p", "no:cacheprovider"]
    command = [sys.executable, "-m", "pytest", *options, *plugins, *paths]
    process = subprocess.run(command, env=environment, cwd=tmp_path, capture_output=True, text=True)
    assert process.returncode == 0, process.stdout[-8000:] + process.stderr
    assert set((tmp_path / "served.txt").read_text().split()) == set(FUNCTIONS)
