"""The tests of NetworkX's own suite that this backend skips, each with its reason."""

_LOUVAIN_ORDER = "expects the order of the communities that NetworkX's random node order gives"
_PATH_TIE = "expects each cycle in the direction that NetworkX's choice among equal paths gives"

EXCLUDED_TESTS = {
    "test_cycles.py::TestMinimumCycleBasis::test_gh6787_and_edge_attribute_names": _PATH_TIE,
    "test_cycles.py::TestMinimumCycleBasis::test_unweighted_diamond": _PATH_TIE,
    "test_cycles.py::TestMinimumCycleBasis::test_weighted_diamond": _PATH_TIE,
    "test_dag.py::TestDAG::test_topological_sort6": (
        "changes the graph while iterating, after hubwire has computed the whole order"
    ),
    "test_louvain.py::test_karate_club_partition": _LOUVAIN_ORDER,
    "test_louvain.py::test_none_weight_param": _LOUVAIN_ORDER,
    "test_louvain.py::test_undirected_selfloops": _LOUVAIN_ORDER,
}
