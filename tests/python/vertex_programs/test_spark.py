"""The same programs on Apache Spark, with two executor processes on loopback."""

import subprocess
import sys
from functools import partial
from uuid import UUID

import pytest
from programs import Components, Formula, random_edges
from pyspark.sql import SparkSession
from reference_programs import EDGES, check_hits, check_label_spreading, check_message_direction

import hubwire as hw
from examples.pagerank import PageRank
from examples.shortest_paths import Distance


@pytest.fixture(scope="module")
def spark():
    monkeypatch = pytest.MonkeyPatch()
    monkeypatch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
    monkeypatch.setenv("SPARK_LOCAL_HOSTNAME", "127.0.0.1")
    # No JVM here runs long enough to benefit from the optimizing JIT compiler.
    monkeypatch.setenv("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC")
    session = (
        SparkSession.builder.master("local-cluster[2,1,512]")
        .config("spark.executor.memory", "512m")
        .config("spark.scheduler.minRegisteredResourcesRatio", 1)
        .config("spark.cores.max", 2)
        .config("spark.ui.enabled", False)
        .getOrCreate()
    )
    yield session
    session.stop()
    monkeypatch.undo()


def test_programs_match_built_in_algorithms_on_two_executors(spark, tmp_path):
    graph = hw.from_arrow(random_edges(8, 40), directed=False)

    def run_program(program, **options):
        return hw.pregelX(graph, program, engine="spark", spark=spark, **options)

    assert spark.sparkContext.defaultParallelism == 2
    assert run_program(Distance(3)).to_dict() == graph.sssp(3).to_dict()
    pages = run_program(PageRank(graph.vertex_count, rounds=2)).to_numpy()
    assert pages["rank"] == pytest.approx(graph.pagerank(iterations=2).to_numpy())
    labels = run_program(Components(), output=tmp_path / "labels.gb")
    assert labels.to_dict() == hw.read(labels.path).wcc().to_dict() == graph.wcc().to_dict()


def test_optional_members_and_vectors_match_references(spark):
    run_program = partial(hw.pregelX, engine="spark", spark=spark)
    assert check_hits(run_program, tolerance=5.0).iterations > 3
    check_label_spreading(run_program, iterations=2)
    check_message_direction(run_program, hw.from_arrow(EDGES), "in")


@pytest.mark.parametrize("ids", [[-5, 3], [UUID(int=1), UUID(int=2)]], ids=["signed", "uuid"])
def test_ids_keep_their_type(spark, ids):
    graph = hw.from_edges([ids])
    result = hw.pregelX(graph, Formula(lambda id, _: id), engine="spark", spark=spark)
    assert result.to_dict() == {id: id for id in ids}


def test_partitioned_parquet_round_trips_through_the_command(spark, tmp_path, monkeypatch):
    """Here because this module has the only Spark session."""
    monkeypatch.setenv("PYTHONPATH", ":".join(sys.path))
    spark.sql("""
        SELECT *, CAST(src AS STRING) a, CAST(dst AS STRING) b, TIMESTAMP '2026-03-01 10:00' at
        FROM VALUES (-5L, 2L, 1), (2L, 3L, 2), (7L, 8L, 2), (3L, 7L, 0) t(src, dst, day)
    """).coalesce(1).write.partitionBy("day").parquet(str(tmp_path / "edges"))
    for columns, id_type, ranks, output in [("src,dst", int, 3, "parts/"), ("a,b", str, 1, "o.pq")]:
        options = ["--columns", columns, "--where", "day>0", "--where", "at>2026-01-01"]
        command = ["run", "wcc", "edges", *options, "--ranks", str(ranks), "-o", output]
        subprocess.run([sys.executable, "-m", "hubwire", *command], cwd=tmp_path, check=True)
        labels = {-5: -5, 2: -5, 3: -5, 7: 7, 8: 7}
        rows = spark.read.parquet(str(tmp_path / output)).collect()
        assert dict(rows) == {id_type(vertex): id_type(label) for vertex, label in labels.items()}
