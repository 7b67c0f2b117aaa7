"""The canonical form of a graph that every engine receives, and the files derived from it."""

import hashlib
import json
import logging
import re
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO, Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute
import pyarrow.csv
from numpy.typing import NDArray
from scipy.sparse import coo_array, csgraph

from bench import process

Column = NDArray[Any]
Weights = Literal["none", "integer", "fractional"]

FRACTION_STEPS = 100_000
SOURCE_COUNT = 64
CACHE_VERSION = 2

GENERATED_NAME = re.compile(
    r"(kronecker|uniform|grid|hyperbolic|geometric):(\d+)(?::(native|shuffled))?"
)


def get_or_create(path: Path, create: Callable[[Path], object]) -> Path:
    """Returns `path`. If it is absent, `create` writes a temporary path that is then renamed."""
    if not path.exists():
        logging.info("creating %s", path)
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            create(Path(scratch, path.name))
            shutil.move(Path(scratch, path.name), path)
    return path


def write_columns(path: Path | IO[bytes], *columns: Column) -> None:
    table = pa.table({str(index): column for index, column in enumerate(columns)})
    pa.csv.write_csv(table, path, pa.csv.WriteOptions(include_header=False, delimiter=" "))


def read_columns(path: Path, delimiter: str, header: bool, float_column: str) -> list[Column]:
    """Columns are named f0, f1 and so on. `float_column` is read as doubles."""
    table = pa.csv.read_csv(
        path,
        pa.csv.ReadOptions(autogenerate_column_names=True, skip_rows=int(header)),
        pa.csv.ParseOptions(delimiter=delimiter),
        pa.csv.ConvertOptions(column_types={float_column: pa.float64()}, null_values=[]),
    )
    return [column.to_numpy() for column in table.columns]


@dataclass(frozen=True)
class Graph:
    """Ids are dense and in their original order, with no self-loop, duplicate or isolated vertex.

    Engines treat those three differently, so with them the answers could not be compared.
    """

    name: str
    directory: Path

    @cached_property
    def metadata(self) -> dict[str, Any]:
        return dict(json.loads((self.directory / "metadata.json").read_text()))

    @property
    def vertex_count(self) -> int:
        return int(self.metadata["vertices"])

    @property
    def edge_count(self) -> int:
        return int(self.metadata["edges"])

    @property
    def directed(self) -> bool:
        return bool(self.metadata["directed"])

    @property
    def has_dangling_vertices(self) -> bool:
        return bool(self.metadata["has_dangling_vertices"])

    @property
    def distinct_sources(self) -> list[int]:
        return sorted(set(self.metadata["sources"]))

    def get_source(self, trial: int) -> int:
        return int(self.metadata["sources"][trial % SOURCE_COUNT])

    def load_endpoints(self) -> Column:
        """The sources and the targets, as two rows."""
        return np.asarray(np.load(self.directory / "endpoints.npy", mmap_mode="r"))

    def get_weights_path(self, kind: Weights) -> Path:
        """The input's own weights if they are of this kind, and otherwise seeded ones."""

        def generate_weights(path: Path) -> None:
            rng = np.random.default_rng(1)
            if kind == "integer":
                np.save(path, rng.integers(1, 256, self.edge_count, dtype=np.uint8))
            else:
                np.save(path, rng.integers(1, FRACTION_STEPS + 1, self.edge_count) / FRACTION_STEPS)

        return get_or_create(self.directory / f"{kind}.npy", generate_weights)

    def load_weights(self, kind: Weights) -> Column:
        return np.asarray(np.load(self.get_weights_path(kind), mmap_mode="r"))

    def get_text_path(self, kind: Weights) -> Path:
        """A bare edge list, with each edge of an undirected graph once."""
        if kind == "none":
            return get_or_create(
                self.directory / "edges.el",
                lambda path: write_columns(path, *self.load_endpoints()),
            )
        return get_or_create(
            self.directory / f"{kind}.wel",
            lambda path: write_columns(path, *self.load_endpoints(), self.load_weights(kind)),
        )

    def build_csr(self, kind: Weights) -> Any:
        """Sorted out-neighbors, with both arcs of each edge of an undirected graph."""
        endpoints = self.load_endpoints()
        values = np.ones(self.edge_count, np.int8) if kind == "none" else self.load_weights(kind)
        if not self.directed:
            endpoints, values = np.hstack([endpoints, endpoints[::-1]]), np.tile(values, 2)
        return coo_array((values, endpoints), (self.vertex_count, self.vertex_count)).tocsr()

    def to_acyclic(self) -> "Graph":
        """Directs each edge from its smaller id to its larger."""

        def store_acyclic(output: Path) -> None:
            _store_graph(output, [*np.sort(self.load_endpoints(), axis=0)], True)

        return Graph(self.name, get_or_create(self.directory / "acyclic", store_acyclic))

    def to_undirected(self) -> "Graph":
        if not self.directed:
            return self
        directory = get_or_create(
            self.directory / "undirected",
            lambda output: _store_graph(output, [*self.load_endpoints()], False),
        )
        return Graph(self.name, directory)


def _renumber_ids(source: Column, target: Column) -> Column:
    ids = np.concatenate([source, target])
    if ids.dtype.kind == "i" and ids.min() >= 0 and ids.max() < 4 * len(ids):
        is_present = np.zeros(ids.max() + 1, dtype=bool)  # Many times faster than sorting.
        is_present[ids] = True
        return np.reshape((np.cumsum(is_present, dtype=np.int32) - 1)[ids], (2, -1))
    return np.unique(ids, return_inverse=True)[1].astype(np.int32).reshape(2, -1)


def _select_distinct_edges(endpoints: Column, weights: Column | None, directed: bool) -> Column:
    """A mask that keeps one record of each edge, the minimum-weight one if there are weights."""
    first, second = endpoints if directed else (np.minimum(*endpoints), np.maximum(*endpoints))
    keys = first.astype(np.int64) << 32 | second
    order = np.argsort(keys) if weights is None else np.lexsort((weights, keys))
    starts = np.flatnonzero(np.diff(keys[order], prepend=-1))
    keep = np.zeros(len(keys), dtype=bool)
    keep[np.minimum.reduceat(order, starts) if weights is None else order[starts]] = True
    return keep


def _select_sources(endpoints: Column, vertex_count: int, directed: bool) -> list[int]:
    """Vertices of the largest strong component, so that no search terminates immediately."""
    matrix = coo_array(
        (np.ones(endpoints.shape[1], dtype=bool), endpoints), (vertex_count, vertex_count)
    )
    _, labels = csgraph.connected_components(matrix, connection="strong" if directed else "weak")
    sizes = np.bincount(labels)
    candidates = np.flatnonzero(labels == sizes.argmax()) if sizes.max() > 1 else endpoints[0]
    return [int(vertex) for vertex in np.random.default_rng(1).choice(candidates, SOURCE_COUNT)]


def _store_graph(directory: Path, columns: list[Column], directed: bool) -> None:
    is_not_loop = columns[0] != columns[1]
    if not is_not_loop.any():
        raise process.CommandError("the graph has no edge between two vertices")
    endpoints = _renumber_ids(columns[0][is_not_loop], columns[1][is_not_loop])
    weights = columns[2][is_not_loop] if len(columns) > 2 and (columns[2] >= 0).all() else None
    keep = _select_distinct_edges(endpoints, weights, directed)
    endpoints = endpoints.compress(keep, axis=1)
    directory.mkdir()
    np.save(directory / "endpoints.npy", endpoints)
    if weights is not None and (weights % 1 == 0).all():
        np.save(directory / "integer.npy", weights[keep].astype(np.int64))
    elif weights is not None:
        np.save(directory / "fractional.npy", weights[keep])
    vertex_count = int(endpoints.max()) + 1
    metadata = {
        "vertices": vertex_count,
        "edges": endpoints.shape[1],
        "directed": directed,
        "has_dangling_vertices": directed
        and not np.bincount(endpoints[0], minlength=vertex_count).all(),
        "sources": _select_sources(endpoints, vertex_count, directed),
    }
    (directory / "metadata.json").write_text(json.dumps(metadata))


def _read_converted_table(path: Path) -> list[Column]:
    """Numbers the ids, which may be names, and keeps a third column if it holds numbers."""
    table = pa.csv.read_csv(
        path,
        pa.csv.ReadOptions(autogenerate_column_names=True, skip_rows=1),
        pa.csv.ParseOptions(delimiter="\t", newlines_in_values=True),
        pa.csv.ConvertOptions(column_types={"f0": pa.string(), "f1": pa.string()}),
    )
    ids = pa.compute.unique(pa.chunked_array(table["f0"].chunks + table["f1"].chunks))
    # Shorter first puts integers in their order, which is often what gives a graph locality.
    ids = pa.table({"length": pa.compute.binary_length(ids), "id": ids}).sort_by(
        [("length", "ascending"), ("id", "ascending")]
    )["id"]
    endpoints = [pa.compute.index_in(column, ids).to_numpy() for column in table.columns[:2]]
    third = [column.to_numpy() for column in table.columns[2:3]]
    return endpoints + [column for column in third if column.dtype.kind in "if"]


def _import_file(directory: Path, path: Path, direction: str | None, hubwire: Path) -> None:
    if direction is None:
        declared = process.run_command([hubwire, "info", path, "--json"]).output
        directed = re.search(r'"directed":\s*true', declared) is not None
    else:
        directed = direction == "directed"
    if path.suffix in (".el", ".wel"):
        columns = read_columns(path, " ", header=False, float_column="f2")
    else:
        table = directory.with_name("converted.tsv")
        process.run_command(
            [hubwire, "convert", path, table, *([f"--{direction}"] if direction else [])]
        )
        columns = _read_converted_table(table)
    _store_graph(directory, columns, directed)


def open_graph(name: str, hubwire: Path, cache: Path) -> Graph:
    """`name` is a path or KIND:SCALE[:IDS], which may end in ",directed" or ",undirected"."""
    suffix = re.search(",(directed|undirected)$", name)
    origin, direction = (name[: suffix.start()], suffix[1]) if suffix else (name, None)

    if generated := GENERATED_NAME.fullmatch(origin):
        kind, scale, ids = generated.groups()
        # The native ids of the spatial models have a locality that real data rarely has.
        ids = ids or ("shuffled" if kind in ("hyperbolic", "geometric") else "native")
        direction = direction or "undirected"

        def generate_graph(directory: Path) -> None:
            text = directory.with_name("generated.el")
            id_options = () if ids == "native" else ("--ids", ids)
            process.run_command([hubwire, "generate", kind, text, "--scale", scale, *id_options])
            _import_file(directory, text, direction, hubwire)

        return Graph(
            name,
            get_or_create(
                cache / f"{kind}{scale}-{ids}-{direction}-v{CACHE_VERSION}", generate_graph
            ),
        )

    path = Path(origin).resolve(strict=True)
    parts = sorted(path.rglob("*")) if path.is_dir() else [path]
    identity = [(part, part.stat().st_size, part.stat().st_mtime_ns) for part in parts]
    digest = hashlib.sha256(repr((CACHE_VERSION, identity, direction)).encode()).hexdigest()[:12]
    directory = get_or_create(
        cache / f"{path.name}-{digest}",
        lambda output: _import_file(output, path, direction, hubwire),
    )
    return Graph(name, directory)
