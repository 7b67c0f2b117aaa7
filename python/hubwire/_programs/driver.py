"""The driver of a vertex program: its job directory, the choice of engine, and the result."""

from __future__ import annotations

import json
import os
import sys
import warnings
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from hubwire import _graphbuffer
from hubwire._directories import (
    TempDirectory,
    create_private_directory,
    is_url,
    path_exists,
    upload_graphbuffer,
)
from hubwire._errors import InputError, IterationLimitWarning
from hubwire._graph import Graph
from hubwire._inputs.files import read
from hubwire._pregel import PregelX, validate_program
from hubwire._programs.result import ProgramResult
from hubwire._ranks.config import LaunchConfig, WorkerOptions, validate_integer
from hubwire._ranks.session import TaskOutput

if TYPE_CHECKING:
    from typing_extensions import Unpack

#: Interpreting this many method calls takes about as long as compiling.
COMPILE_THRESHOLD_CALLS = 2_000_000
#: A program is first interpreted if this many iterations stay below that threshold.
TYPICAL_ITERATIONS = 100

_RUNNER_SCRIPT = """
import json, os, sys
with open(sys.argv[1]) as file:
    sys.path[:], directory, changes = json.load(file)
if os.path.isdir(directory):
    os.chdir(directory)
for name, value in changes.items():
    os.environ.pop(name, None) if value is None else os.environ.update({name: value})
from hubwire._programs.runner import main
main(*sys.argv[2:])
"""


def pregelX(
    graph: Graph | str | os.PathLike[str],
    program: PregelX,
    max_iterations: int = 100,
    *,
    engine: Literal["hubwire", "spark"] = "hubwire",
    compile: bool | None = None,
    output: str | os.PathLike[str] | None = None,
    spark: Any = None,
    **workers: Unpack[WorkerOptions],
) -> ProgramResult:
    """Runs `program` until no vertex is active or `should_stop` is true, up to `max_iterations`.

    By default it is compiled unless interpreting is quicker; `compile` decides instead. A program
    whose semantics the compiler cannot preserve is interpreted. `output` is a new directory or URL
    for the result's GraphBuffer, and `spark` a SparkSession for `engine="spark"`.
    """
    from hubwire._programs.failures import raise_stored_error
    from hubwire._programs.program_file import ProgramFile
    from hubwire._programs.values import SCHEMA_FILE_NAME

    validate_program(program)
    if engine not in ("hubwire", "spark"):
        raise InputError(f"engine must be 'hubwire' or 'spark', not {engine!r}")
    if spark is not None and engine != "spark":
        raise InputError(f"spark requires engine='spark', not engine={engine!r}")
    if engine == "spark" and find_spec("pyspark") is None:
        raise ImportError('engine="spark" needs PySpark: pip install "hubwire[spark]"')
    iteration_limit = validate_integer("max_iterations", max_iterations, 1, 2**63 - 1)
    destination = None if output is None else _validate_output(os.fspath(output))
    if not isinstance(graph, Graph):
        graph = read(graph, **workers)
    config = graph._get_config(workers)

    if engine == "spark" and graph.bipartite:
        raise InputError("engine='spark' does not support a graph loaded with bipartite=True")
    if engine == "spark" and config.settings.get("checkpoint"):
        raise InputError(
            "checkpoint is not supported with engine='spark'; use SparkContext.setCheckpointDir"
        )

    job = TempDirectory(config.shared_root)
    program_directory = TempDirectory(config.root) if is_url(config.root) else job
    address = f"{program_directory.uri}/program"
    try:
        file = ProgramFile.store(address, program, graph._input.ids.originals)
        try:
            if engine == "spark":
                from hubwire._programs.spark import run_on_spark

                task_output = run_on_spark(graph, address, job.path, iteration_limit, config, spark)
            else:
                runner = _prepare_runner_command(graph, config, job.path)
                task = {
                    "action": "run_program",
                    "runner": [*runner, address, job.uri],
                    "max_iterations": iteration_limit,
                }
                if "checkpoint" in config.settings:
                    task["checkpoint_key"] = {
                        "program": file.compute_fingerprint(),
                        "max_iterations": str(iteration_limit),
                    }
                task_output = _run_on_ranks(graph, task, config, compile)
        except Exception:
            raise_stored_error(job.path, file)
            raise
        value_schema = file.loads((job.path / SCHEMA_FILE_NAME).read_bytes())
    finally:
        job.remove()
        program_directory.remove()

    write = partial(_write_result, graph, config, task_output, destination)
    decode_columns = partial(value_schema.decode_columns, file)
    result = ProgramResult(graph, task_output, decode_columns, value_schema.tuple_class, write)
    if destination is not None:
        _ = result.path
    if not result.converged:
        message = f"vertices were still active after max_iterations={iteration_limit}"
        warnings.warn(message, IterationLimitWarning, stacklevel=2)
    return result


def _prepare_runner_command(graph: Graph, config: LaunchConfig, job_directory: Path) -> list[str]:
    """Resident ranks may be older than this process's environment and working directory."""
    inherited = graph._backend.get_rank_environment(config) or os.environ
    changes = {name: os.environ.get(name) for name, _ in inherited.items() ^ os.environ.items()}
    context_path = job_directory / "runner.json"
    context_path.write_text(json.dumps([list(map(str, sys.path)), os.getcwd(), changes]))
    return [sys.executable, "-c", _RUNNER_SCRIPT, str(context_path)]


def _run_on_ranks(
    graph: Graph, task: dict[str, Any], config: LaunchConfig, compile: bool | None
) -> TaskOutput:
    iteration_limit = task["max_iterations"]
    arc_count = graph.record_count * (1 if graph.directed else 2)
    iteration_budget = COMPILE_THRESHOLD_CALLS // (2 * (graph.vertex_count + arc_count) + 200)
    # A checkpointed run must not be truncated and restarted.
    expected_iterations = (
        iteration_limit if "checkpoint_key" in task else min(iteration_limit, TYPICAL_ITERATIONS)
    )
    if compile is None and iteration_budget >= expected_iterations:
        trial_task = task | {
            "compile": False,
            "max_iterations": min(iteration_limit, iteration_budget),
        }
        output = graph._backend.run_task(trial_task, config)
        if output.reply["stats"]["converged"] or iteration_budget >= iteration_limit:
            reason = "interpreting a run this small is quicker; compile=True compiles it"
            output.reply["stats"]["not_compiled"] = reason
            return output
    output = graph._backend.run_task(task | {"compile": compile is not False}, config)
    if compile is False:
        output.reply["stats"]["not_compiled"] = "compile=False was given"
    return output


def _validate_output(output: str) -> str:
    if path_exists(output):
        raise InputError(f"output {output!r} already exists; it must be a new directory")
    if is_url(output):
        return output.rstrip("/")
    output = os.path.abspath(output)
    if not os.access(os.path.dirname(output) + "/", os.W_OK):
        raise InputError(f"the parent directory of output {output!r} is not writable")
    return output


def _write_result(
    graph: Graph, config: LaunchConfig, output: TaskOutput, destination: str | None
) -> str:
    edges = graph._backend.store_graphbuffer(config)
    destination = destination or f"{create_private_directory(config.root)}/result.gb"
    staging_directory = TempDirectory(
        config.shared_root if is_url(destination) else os.path.dirname(destination)
    )
    values = (output.directory or staging_directory).path / "values.gb"
    if output.program_values is not None:
        output.program_values.write_graphbuffer(str(values))
    _graphbuffer.combine_tables(values, edges, staging_directory.path / "result.gb")
    if is_url(destination):
        upload_graphbuffer(staging_directory.path / "result.gb", destination)
    else:
        (staging_directory.path / "result.gb").rename(Path(destination))
    staging_directory.remove()
    return destination
