"""The exports of common tools in tests/cases are read correctly, or rejected with a remedy."""

import csv
from pathlib import Path

import pytest

CASE_DIRECTORY = Path(__file__).resolve().parents[1] / "cases"
CASES = list(
    csv.DictReader(
        (CASE_DIRECTORY / "cases.tsv").read_text(encoding="utf-8").splitlines(), delimiter="\t"
    )
)


def parse_rows(stdout):
    return {"=".join(row) for row in csv.reader(stdout.splitlines()[1:], delimiter="\t")}


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case['file']} {case['arguments']}")
def test_case_gives_its_values_or_names_the_cause(hubwire, case):
    algorithm, *options = case["arguments"].split()
    run = hubwire("run", algorithm, case["file"], *options, cwd=CASE_DIRECTORY, status=None)
    if run.returncode == 0:
        assert case["expected_values"]
        assert parse_rows(run.stdout) == set(case["expected_values"].split())
    else:
        keyword = case["or_exit_2_naming"]
        assert run.returncode == 2 and keyword, run.stderr
        # The file name alone must not satisfy a keyword such as "matrix".
        message = run.stderr if case["file"] in keyword else run.stderr.replace(case["file"], "")
        assert keyword in message


# The input (a case's name, or text), the command, the option in the error, the options that follow
# that advice, and the rows that they give.
SSSP = "sssp --source 1"
REMEDIES = [
    ("triples.tsv", "wcc", "--columns", "--columns 1,3", "ann=ann bo=ann cy=ann di=di ed=di"),
    ("wide_routes.dat", "wcc", "--columns", "--columns 4,6", "1=1 2=1 3=1 4=4 5=4"),
    ("null_ids.csv", "wcc", "--drop-missing", "--drop-missing", "1=1 2=1"),
    ("null_ids.csv", "wcc", "--ids name", "--ids name", r"1=1 2=1 3=3 4=3 NULL=3 5=5 \N=5"),
    ("length.edgelist", SSSP, "--columns 1,2,length", "--columns 1,2,length", "1=0 2=40.5 3=42.5"),
    ("length.edgelist", SSSP, "--columns 1,2", "--columns 1,2", "1=0 2=1 3=2"),
    ("ratings.csv", "wcc", "--columns", "--columns user_id,item_id", "1=1 2=1 3=1"),
    ("excel_windows.csv", "wcc", "cp1252", "--encoding cp1252", "Bo=Bo Zoë=Bo Åsa=Bo"),
    ("who,whom\nann,bob\n", "wcc", "--header", "--header", "ann=ann bob=ann"),
    ("ann,bobby\nc,d\n", "wcc", "--no-header", "--no-header", "ann=ann bobby=ann c=c d=c"),
    ("from,to\n1,2.0\n2,3.0\n", "wcc", "--ids integer", "--ids integer", "1=1 2=1 3=1"),
    ("from,to\n1,2.5\n2,2.5\n", "wcc", "--ids name", "--ids name", "1=1 2=1 2.5=1"),
    ("a b\nb c\n#d e\n", "wcc", "--ids name", "--ids name", "a=a b=a c=a #d=#d e=#d"),
    ("1 2\n2 3 4\n", "wcc", "--format adjacency", "--format adjacency", "1=1 2=1 3=1 4=1"),
    ("0 1 2\n1 0 3\n2 3 0\n", SSSP, "--columns", "--columns 1,2,3", "0=3 1=0 2=inf 3=inf"),
    ("1 2 1082040961\n2 3 1082155839\n", SSSP, "--columns 1,2", "--columns 1,2", "1=0 2=1 3=2"),
    ("1,2,4\n2,3,NA\n", SSSP, "--where 'weight>=0'", "--where weight>=0", "1=0 2=4"),
    (
        "% sym unweighted\n% 9 3 3\n2 1\n",
        "bfs --source 1",
        "--format edgelist --undirected",
        "--format edgelist --undirected",
        "1=0 2=1",
    ),
]


@pytest.mark.parametrize(("source", "command", "advice", "options", "expected"), REMEDIES)
def test_suggested_remedy_gives_the_right_graph(
    hubwire, tmp_path, source, command, advice, options, expected
):
    path = tmp_path / "g.txt" if "\n" in source else CASE_DIRECTORY / source
    if "\n" in source:
        path.write_text(source)
    algorithm, *arguments = command.split()
    assert advice in hubwire("run", algorithm, path, *arguments, status=2).stderr
    run = hubwire("run", algorithm, path, *arguments, *options.split())
    assert parse_rows(run.stdout) == set(expected.split())


@pytest.mark.parametrize(
    "text",
    [
        "user_id,item_id\n1,2\n2,3\n",
        "% bip unweighted\n1 2\n2 3\n",
        "1::2::5::978300760\n2::3::4::978302109\n" * 10,
    ],
)
@pytest.mark.parametrize("ranks", [1, 3])
def test_bipartite_remedy_separates_the_id_spaces(hubwire, tmp_path, text, ranks):
    (tmp_path / "g.txt").write_text(text)
    assert "--bipartite" in hubwire("run", "wcc", "g.txt", status=2).stderr
    stdout = hubwire("run", "wcc", "g.txt", "--bipartite", "--ranks", ranks).stdout
    rows = csv.DictReader(stdout.splitlines(), delimiter="\t")
    assert {(row["side"], row["vertex"]): row["value"] for row in rows} == {
        ("source", "1"): "1",
        ("target", "2"): "1",
        ("source", "2"): "2",
        ("target", "3"): "2",
    }
