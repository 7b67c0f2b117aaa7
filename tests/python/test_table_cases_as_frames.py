"""The tables in tests/cases give the same graphs through Python as through the command."""

import csv
from pathlib import Path

import pandas as pd
import pytest

import hubwire as hw
from hubwire._errors import translate_flags

CASE_DIRECTORY = Path(__file__).resolve().parents[1] / "cases"
CASES = list(
    csv.DictReader((CASE_DIRECTORY / "cases.tsv").read_text("utf-8").splitlines(), delimiter="\t")
)
SEPARATORS = {"labelled_matrix.csv": ";", "two_id_spaces.csv": "|"}
#: pandas.read_csv's defaults cannot read these: they have no header, or are not UTF-8.
UNREADABLE_BY_PANDAS = ("dense_matrix.csv", "excel_windows.csv")
FRAME_CASES = [
    c for c in CASES if c["file"].endswith(".csv") and c["file"] not in UNREADABLE_BY_PANDAS
]


def get_case_id(case):
    return f"{case['file']} {case['arguments']}"


def compute_rows(case, load_graph):
    algorithm, *words = case["arguments"].split()
    values = [*words[1:], "--"]
    options = {
        word[2:]: value.startswith("--") or value
        for word, value in zip(words, values, strict=False)
        if word.startswith("--")
    }
    sources = [options.pop("source")] if "source" in options else []
    result = getattr(load_graph(**options), algorithm)(*sources)
    return {
        "=".join(f"{cell:g}" if isinstance(cell, float) else str(cell) for cell in row)
        for row in result.to_dict().items()
    }


def assert_case_passes(case, load_graph, keyword):
    try:
        rows = compute_rows(case, load_graph)
    except hw.InputError as error:
        assert case["or_exit_2_naming"] and keyword in str(error), error
    else:
        assert rows == set(case["expected_values"].split())


@pytest.mark.parametrize("case", CASES, ids=get_case_id)
def test_file_gives_its_values_or_names_the_cause(case):
    path, keyword = CASE_DIRECTORY / case["file"], translate_flags(case["or_exit_2_naming"])
    assert_case_passes(case, lambda **options: hw.read(path, **options), keyword)


@pytest.mark.parametrize("case", FRAME_CASES, ids=get_case_id)
def test_frame_gives_its_values_or_names_the_cause(case):
    frame = pd.read_csv(CASE_DIRECTORY / case["file"], sep=SEPARATORS.get(case["file"], ","))
    keyword = case["or_exit_2_naming"]
    # A frame has row indices, not a file name and line numbers.
    keyword = "row" if case["file"] in keyword else translate_flags(keyword)
    assert_case_passes(case, lambda: hw.from_pandas(frame), keyword)
