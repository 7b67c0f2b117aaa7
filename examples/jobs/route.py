"""Writes the fastest route between two junctions, with the minutes taken up to each one.

    python route.py ROADS.parquet ROUTE.parquet ORIGIN DESTINATION

The input has the columns start, end and minutes, with a row for each two-way road.
"""

import sys

import hubwire as hw


def find_route(input_path: str, output_path: str, origin: str, destination: str) -> None:
    with hw.read(input_path, columns=("start", "end", "minutes"), directed=False) as roads:
        roads.path(origin, destination).to_parquet(output_path)


if __name__ == "__main__":
    find_route(*sys.argv[1:])
