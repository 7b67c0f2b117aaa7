"""Describes the NetworkX backend. Every `import networkx` loads this, so it avoids `hubwire`."""

from typing import Any

_FUNCTION_NAMES = """
adamic_adar_index all_pairs_dijkstra_path_length all_pairs_shortest_path_length ancestors
average_clustering betweenness_centrality bfs_layers bidirectional_dijkstra
bidirectional_shortest_path closeness_centrality clustering connected_components core_number
degree_centrality descendants descendants_at_distance dijkstra_path dijkstra_path_length
eigenvector_centrality harmonic_centrality has_cycle has_path hits in_degree_centrality is_connected
is_directed_acyclic_graph is_strongly_connected is_weakly_connected jaccard_coefficient k_core
k_crust k_shell k_truss katz_centrality leiden_communities louvain_communities
maximum_spanning_edges maximum_spanning_tree minimum_spanning_edges minimum_spanning_tree
multi_source_dijkstra multi_source_dijkstra_path multi_source_dijkstra_path_length
node_connected_component number_connected_components number_strongly_connected_components
number_weakly_connected_components out_degree_centrality pagerank shortest_path shortest_path_length
simple_cycles single_source_dijkstra single_source_dijkstra_path single_source_dijkstra_path_length
single_source_shortest_path single_source_shortest_path_length single_target_shortest_path_length
strongly_connected_components topological_generations topological_sort transitivity triangles
weakly_connected_components
"""


def get_info() -> dict[str, Any]:
    return {
        "backend_name": "hubwire",
        "project": "hubwire",
        "package": "hubwire",
        "short_summary": "Parallel graph algorithms in C++.",
        "functions": {name: {} for name in _FUNCTION_NAMES.split()},
    }
