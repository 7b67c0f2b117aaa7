"""Finds accounts that pass large payments round a short cycle, with their communities.

    python fraud_rings.py PAYMENTS.parquet RINGS.parquet

The input has the columns payer, payee and amount.
"""

import sys

import hubwire as hw


def find_rings(input_path: str, output_path: str) -> None:
    with hw.read(input_path, source="payer", target="payee", weight="amount") as payments:
        communities = payments.leiden().to_pandas().rename(columns={"value": "community"})
        rings = payments.filter_edges("weight >= 9000").cycles(max_length=6).to_pandas()
    rings.merge(communities, on="vertex").to_parquet(output_path)


if __name__ == "__main__":
    find_rings(*sys.argv[1:])
