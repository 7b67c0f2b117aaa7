"""Drives a program on Apache Spark, where shuffles transfer the messages."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial, reduce
from pathlib import Path
from typing import Any
from unittest.mock import patch

from py4j.protocol import Py4JError
from pyspark import SparkConf, SparkContext, StorageLevel

from hubwire import _graphbuffer
from hubwire._directories import TempDirectory
from hubwire._errors import RunError
from hubwire._graph import Graph
from hubwire._pregel import has_aggregator, has_stop_condition
from hubwire._programs.failures import MethodError
from hubwire._programs.interpreter import evaluate_stop_condition, merge_aggregates
from hubwire._programs.program_file import ProgramFile
from hubwire._programs.spark_tasks import SparkJob
from hubwire._programs.values import SCHEMA_FILE_NAME, ValueSchema
from hubwire._ranks.config import LaunchConfig
from hubwire._ranks.session import TaskOutput

#: The iterations between RDD checkpoints. A long lineage overflows Spark's stack.
LINEAGE_LIMIT = 10
#: So that a partition's Python objects fit an executor's memory.
RECORDS_PER_PARTITION = 1_000_000


def _map_partitions(job: SparkJob, function: Any, *datasets: Any) -> Any:
    """Calls `function(partition, items)`. Spark shuffles only unpartitioned datasets."""
    partitioned = [dataset.partitionBy(job.partition_count, int) for dataset in datasets]
    union = reduce(lambda a, b: a.union(b), partitioned).partitionBy(job.partition_count, int)
    return union.mapPartitionsWithIndex(function, preservesPartitioning=True)


def _filter_by_tag(dataset: Any, tag: str) -> Any:
    return dataset.filter(lambda item: item[1][0] == tag)


def _select_payloads(dataset: Any, tag: str) -> Any:
    return _filter_by_tag(dataset, tag).map(lambda item: item[1][1])


def _start_local_context(thread_count: int) -> Any:
    config = SparkConf().setMaster(f"local[{thread_count or '*'}]").setAppName("hubwire")
    config.set("spark.ui.enabled", "false").set("spark.ui.showConsoleProgress", "false")
    config.set("spark.driver.host", "127.0.0.1").set("spark.driver.bindAddress", "127.0.0.1")
    with patch.dict(os.environ, SPARK_LOCAL_IP="127.0.0.1"):
        return SparkContext(conf=config)


@contextmanager
def _open_context(session: Any, thread_count: int) -> Iterator[Any]:
    """The user's context, or else a local one that is stopped after the run."""
    with ExitStack() as cleanup:
        context = session.sparkContext if session else SparkContext._active_spark_context
        if context is None:
            context = cleanup.enter_context(_start_local_context(thread_count))
        if context.master.startswith("local"):
            # Spark would use the python3 on PATH, which may lack this package.
            search_path = os.pathsep.join(map(str, sys.path))
            cleanup.enter_context(patch.object(context, "pythonExec", sys.executable))
            cleanup.enter_context(patch.dict(context.environment, PYTHONPATH=search_path))
        yield context


def run_on_spark(
    source: Graph,
    program_path: str,
    job_directory: Path,
    max_iterations: int,
    config: LaunchConfig,
    session: Any,
) -> TaskOutput:
    """Executors must see `job_directory`."""
    graph = source._backend.store_graphbuffer(config)
    result = TempDirectory(config.shared_root)
    file = ProgramFile.load(program_path)
    meta = _graphbuffer.read_meta(graph)
    tasks = []
    for table in ("vertex", "edge"):
        schema, blocks = _graphbuffer.list_blocks(graph, table)
        tasks += [(table, schema, index, block) for index, block in enumerate(blocks)]
    record_count = sum(block.entry[0] for *_, block in tasks)
    with _open_context(session, config.thread_count) as context, ExitStack() as cleanup:
        default_count = max(context.defaultParallelism, record_count // RECORDS_PER_PARTITION)
        job = SparkJob(
            program_path,
            job_directory,
            output_directory=result.path / "values.gb",
            partition_count=config.settings.get("ranks", default_count),
            is_directed=meta.directed,
            weight_column=meta.weight,
            has_uuid_ids=source._backend.metadata["has_uuid_ids"],
            message_direction=file.program.message_direction,
        )
        try:
            slice_count = max(1, min(len(tasks), job.partition_count))
            rows = context.parallelize(tasks, slice_count).flatMap(job.distribute_block)
            shards = _map_partitions(job, job.build_shard, rows)
            cleanup.callback(shards.persist(StorageLevel.MEMORY_AND_DISK).unpersist)
            states, stats = _run_iterations(job, file, shards, max_iterations, cleanup)
            _write_values(job, file, shards, states, graph)
        except Py4JError as error:
            raise RunError(f"the Spark job failed: {error}") from None
        except MethodError as error:
            error.write_error_file(job_directory, file)
            raise
    vertex_count = sum(block.entry[0] for table, *_, block in tasks if table == "vertex")
    stats |= {"engine": "spark", "vertices": vertex_count, "ranks": job.partition_count}
    stats["not_compiled"] = "programs are interpreted on Spark"
    return TaskOutput({"stats": stats}, directory=result)


def _run_iterations(
    job: SparkJob, file: ProgramFile, shards: Any, max_iterations: int, cleanup: ExitStack
) -> tuple[Any, dict[str, Any]]:
    """Returns the final states and the stats."""
    start_time = time.perf_counter()
    inputs, arc_count, aggregate = [shards], 0, None
    # The last iteration and the last checkpoint, from which a lost partition is recomputed.
    persisted: dict[str, Any] = {}
    cleanup.callback(lambda: [dataset.unpersist() for dataset in persisted.values()])
    for iteration in range(0 if has_aggregator(file.program) else 1, max_iterations + 1):
        task = partial(
            job.run_iteration, iteration, iteration < max_iterations, file.dumps(aggregate)
        )
        output = _map_partitions(job, task, *inputs).persist(StorageLevel.MEMORY_AND_DISK)
        persisted["pending"] = output
        if is_checkpoint := iteration > 0 and iteration % LINEAGE_LIMIT == 0:
            output.checkpoint() if shards.context.getCheckpointDir() else output.localCheckpoint()
        summaries = _select_payloads(output, "summary").collect()
        for name in persisted.keys() & ({"last", "checkpoint"} if is_checkpoint else {"last"}):
            persisted.pop(name).unpersist()
        persisted["checkpoint" if is_checkpoint else "last"] = persisted.pop("pending")
        arc_count += sum(summary.arc_count for summary in summaries)
        partials = (data for summary in summaries for data in summary.partial_aggregates)
        (aggregate,) = merge_aggregates(file, partials) or [None]
        converged = iteration > 0 and (
            not any(summary.active_count for summary in summaries)
            or (
                has_stop_condition(file.program)
                and evaluate_stop_condition(file.program, aggregate, iteration)
            )
        )
        if converged:
            break
        inputs = [shards, _filter_by_tag(output, "state"), _select_payloads(output, "outgoing")]
    seconds = {"compute": time.perf_counter() - start_time}
    stats = {"rounds": iteration, "converged": converged, "edges_examined": arc_count}
    return _filter_by_tag(output, "state"), stats | {"seconds": seconds}


def _write_values(job: SparkJob, file: ProgramFile, shards: Any, states: Any, graph: Path) -> None:
    summaries = map(file.loads, states.map(job.summarize_types).collect())
    value_schema = file.dumps(ValueSchema.from_summaries(summaries))
    (job.job_directory / SCHEMA_FILE_NAME).write_bytes(value_schema)
    id_type = _graphbuffer.read_meta(graph).vertex.schema.columns[0][1]
    parts = _map_partitions(job, partial(job.write_part, value_schema, id_type), shards, states)
    _graphbuffer.write_vertex_meta(job.output_directory, parts.collect(), template=graph)
