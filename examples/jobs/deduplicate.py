"""Gives each record the smallest id among the records that are transitively the same entity.

    python deduplicate.py MATCHES.parquet ENTITIES.parquet

The input has the columns left, right and score, which is from 0 to 1.
"""

import sys

import hubwire as hw


def resolve_entities(input_path: str, output_path: str) -> None:
    with hw.read(input_path, columns=("left", "right"), directed=False) as matches:
        matches.filter_edges("score >= 0.9").wcc().to_parquet(output_path)


if __name__ == "__main__":
    resolve_entities(*sys.argv[1:])
