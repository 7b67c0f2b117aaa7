"""Recommends to each user the three unseen items that a random walk from them visits most.

    python recommend.py PURCHASES.parquet RECOMMENDATIONS.parquet USER...

The input has the columns user and item, with integer ids that may overlap.
"""

import sys

import hubwire as hw


def recommend_items(input_path: str, output_path: str, *users: str) -> None:
    with hw.read(input_path, columns=("user", "item"), bipartite=True, directed=False) as graph:
        visits = graph.ppr([int(user) for user in users], top=200).to_pandas()
        purchases = graph.get_edges().to_pandas()
    seen = set(zip(purchases["source"], purchases["target"], strict=True))
    items = visits[visits["side"] == "target"]
    unseen = items[
        [pair not in seen for pair in zip(items["source"], items["vertex"], strict=True)]
    ]
    best = unseen.groupby("source").head(3)[["source", "vertex", "value"]]
    best.set_axis(["user", "item", "score"], axis="columns").to_parquet(output_path, index=False)


if __name__ == "__main__":
    recommend_items(*sys.argv[1:])
