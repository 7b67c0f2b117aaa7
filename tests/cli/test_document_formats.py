"""Files that NetworkX writes, and archives as dataset collections package them."""

import gzip
import io
import random
import tarfile
import zipfile

import networkx as nx
import pytest

EDGES = b"1 2\n2 3\n"
COMPONENTS = "vertex\tvalue\n1\t1\n2\t1\n3\t1\n"


@pytest.mark.parametrize(("directed", "ranks"), [(True, 1), (False, 3)])
@pytest.mark.parametrize("write", [nx.write_graphml, nx.write_gexf, nx.write_gml, nx.write_pajek])
def test_networkx_export_gives_networkx_distances(hubwire, tmp_path, write, directed, ranks):
    rng = random.Random(1)
    graph = nx.gnm_random_graph(40, 90, seed=1, directed=directed)
    graph = nx.relabel_nodes(graph, lambda node: f"Zoë <&> {node}")
    graph.add_node("isolated")
    for _, _, attributes in graph.edges(data=True):
        attributes["weight"] = rng.randrange(1, 80) / 8
    # Without an extension, only the content identifies the format.
    write(graph, tmp_path / "graph")
    source = next(iter(graph))
    stdout = hubwire("run", "sssp", "graph", "--source", source, "--ranks", ranks).stdout
    actual = {row[0]: float(row[1]) for row in (x.split("\t") for x in stdout.splitlines()[1:])}
    distances = nx.single_source_dijkstra_path_length(graph, source)
    assert actual == {node: distances.get(node, float("inf")) for node in graph}


def test_document_may_be_compressed_on_standard_input(hubwire):
    document = "\n".join(nx.generate_graphml(nx.path_graph([1, 2, 3]))).encode("utf-16")
    run = hubwire("run", "wcc", "-", input=gzip.compress(document), text=False)
    assert run.stdout.decode() == COMPONENTS


def write_archive(path, members):
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in members.items():
                archive.writestr(name, content)
        return
    with tarfile.open(path, "w" if path.suffix == ".tar" else "w:" + path.suffix[1:]) as archive:
        for name, content in members.items():
            info = tarfile.TarInfo(name)
            info.size = len(content)
            archive.addfile(info, io.BytesIO(content))


MATRIX = b"%%MatrixMarket matrix coordinate pattern general\n3 3 2\n" + EDGES


@pytest.mark.parametrize(
    ("name", "members", "ranks"),
    [
        ("g.zip", {"readme.html": b"<html>", "g.edges": EDGES, "__MACOSX/._g.edges": b"\0"}, 3),
        ("g.zip", {"nodes.csv": b"id\n9\n", "edges.csv": b"# source, target\n1,2\n2,3\n"}, 1),
        ("g.zip", {"g.txt": b"About it.", "g.adjlist": b"1 2 3\n"}, 1),
        ("g.zip", {"données.txt": EDGES}, 1),
        ("g.tar", {"g.txt.gz": gzip.compress(EDGES)}, 1),
        ("g.tar.bz2", {"g/README.g": b"x", "g/meta.g": b"x", "g/out.g": EDGES, "g/ent.g": b"x"}, 1),
        ("g.tar.gz", {"g/g_b.mtx": b"x", "g/g.mtx": MATRIX}, 3),
    ],
)
def test_archive_gives_its_one_graph(hubwire, tmp_path, name, members, ranks):
    write_archive(tmp_path / name, members)
    assert hubwire("run", "wcc", name, "--ranks", ranks).stdout == COMPONENTS


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"a.csv": EDGES, "b.csv": EDGES}, "holds 2 files that could be the graph"),
        ({"a.csv": EDGES, "nodes_to_nodes_edges.csv": EDGES}, "holds 2 files"),
        ({"README.md": b"x"}, "holds no graph"),
        ({"[Content_Types].xml": b"", "xl/workbook.xml": b""}, "workbook"),
    ],
)
def test_archive_without_exactly_one_graph_is_rejected(hubwire, tmp_path, members, message):
    write_archive(tmp_path / "g.zip", members)
    assert message in hubwire("run", "wcc", "g.zip", status=2).stderr


@pytest.mark.parametrize("name", ["g.zip", "g.tar", "g.tar.gz"])
def test_truncated_archive_is_rejected(hubwire, tmp_path, name):
    text = "".join(f"{vertex} {vertex * vertex}\n" for vertex in range(5000))
    write_archive(tmp_path / name, {"g.txt": text.encode()})
    content = (tmp_path / name).read_bytes()
    (tmp_path / name).write_bytes(content[: len(content) // 2])
    assert name in hubwire("run", "wcc", name, status=2).stderr


def test_archive_on_standard_input_is_rejected(hubwire, tmp_path):
    write_archive(tmp_path / "g.zip", {"g.txt": EDGES})
    run = hubwire("info", "-", input=(tmp_path / "g.zip").read_bytes(), text=False, status=2)
    assert b"give its path" in run.stderr
