"""Tasks of a launcher, simulated by the variables that srun sets."""

import os
import subprocess

import pytest

PAGERANK = ["run", "pagerank", "graph.txt", "--quiet"]


@pytest.fixture(autouse=True)
def graph_file(tmp_path):
    (tmp_path / "graph.txt").write_text("1 2\n2 3\n3 1\n3 4\n")


@pytest.fixture
def make_task_environment(tmp_path):
    def make(rank, task_count):
        return os.environ | {
            "SLURM_JOB_ID": "1",
            "SLURM_STEP_ID": "0",
            "SLURM_PROCID": str(rank),
            "SLURM_STEP_NUM_TASKS": str(task_count),
            "SLURM_STEP_NUM_NODES": "1",
            "HUBWIRE_RENDEZVOUS_DIR": str(tmp_path),
            "HUBWIRE_HEARTBEAT_SECONDS": "5",
        }

    return make


@pytest.fixture
def run_tasks(hubwire_path, tmp_path, make_task_environment):
    """Runs one task per argument list. Returns the exit statuses and the joined standard error."""

    def run(*argument_lists, directories=None, uses_pmix=False):
        tasks = [
            subprocess.Popen(
                [hubwire_path, *arguments],
                cwd=directories[rank] if directories else tmp_path,
                env=make_task_environment(rank, len(argument_lists))
                | ({"PMIX_RANK": str(rank)} if uses_pmix else {}),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                text=True,
            )
            for rank, arguments in enumerate(argument_lists)
        ]
        stderr = "".join(task.communicate(timeout=100)[1] for task in tasks)
        return [task.returncode for task in tasks], stderr

    return run


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        (
            ["--damping", "0.5"],
            ["--damping", "0.8"],
            "rank 0 has '--damping 0.5', but rank 1 has '--damping 0.8'",
        ),
        ([], ["--provider", "tcp"], "rank 1 has 'out.tsv --provider tcp'"),
    ],
)
def test_tasks_with_different_arguments_are_rejected(run_tasks, tmp_path, first, second, expected):
    command = [*PAGERANK, "-o", "out.tsv"]
    statuses, stderr = run_tasks([*command, *first], [*command, *second])
    assert statuses == [2, 2]
    assert stderr.count(expected) == 1
    assert os.listdir(tmp_path) == ["graph.txt"]


def test_tasks_in_different_directories_are_rejected(run_tasks, tmp_path):
    other = tmp_path / "other"
    other.mkdir()
    (other / "graph.txt").write_text("5 6\n6 7\n7 5\n7 8\n")
    statuses, stderr = run_tasks(PAGERANK, PAGERANK, directories=[tmp_path, other])
    assert statuses == [2, 2]
    assert f"working directory '{tmp_path}', but rank 1 has '{other}'" in stderr


def test_tasks_with_one_rank_are_independent_jobs(run_tasks, hubwire, tmp_path):
    commands = {name: [*PAGERANK, "--ranks", "1", "--damping", name] for name in ("0.5", "0.8")}
    statuses, stderr = run_tasks(*([*words, "-o", f"{n}.tsv"] for n, words in commands.items()))
    assert statuses == [0, 0], stderr
    for name, command in commands.items():
        assert (tmp_path / f"{name}.tsv").read_text() == hubwire(*command).stdout


def test_launcher_none_starts_own_ranks_inside_a_task(hubwire, make_task_environment):
    environment = make_task_environment(0, 4) | {"HUBWIRE_LAUNCHER": "none"}
    assert "2 ranks" in hubwire("run", "wcc", "graph.txt", "--ranks", 2, env=environment).stderr


@pytest.fixture
def without_libpmix(tmp_path, monkeypatch):
    (tmp_path / "libpmix.so.2").write_text("")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path))


@pytest.mark.usefixtures("without_libpmix")
@pytest.mark.parametrize(
    "variables",
    [{}, {"OMPI_COMM_WORLD_SIZE": "1"}, {"SLURM_STEP_NUM_TASKS": "1", "SLURM_PROCID": "0"}],
)
def test_single_pmix_task_needs_no_libpmix(hubwire, variables):
    process = hubwire(*PAGERANK, env=os.environ | variables | {"PMIX_RANK": "0"})
    assert process.stdout == hubwire(*PAGERANK).stdout


@pytest.mark.usefixtures("without_libpmix")
def test_srun_tasks_without_libpmix_meet_through_a_file(run_tasks):
    command = ["run", "wcc", "graph.txt"]
    statuses, stderr = run_tasks(command, command, uses_pmix=True)
    assert statuses == [0, 0], stderr
    assert stderr.count("2 ranks") == 1


@pytest.mark.usefixtures("without_libpmix")
def test_mpirun_tasks_without_libpmix_report_the_library(hubwire):
    environment = os.environ | {"PMIX_RANK": "0", "OMPI_COMM_WORLD_SIZE": "2"}
    assert "libpmix.so.2" in hubwire("doctor", env=environment, status=1).stderr


def test_batch_script_without_srun_gets_a_warning(hubwire):
    environment = os.environ | {"SLURM_JOB_NUM_NODES": "16", "SLURM_PROCID": "0"}
    expected = "its Slurm allocation has 16 nodes; start it with srun"
    assert hubwire(*PAGERANK, env=environment).stderr.count(expected) == 1
    assert hubwire(*PAGERANK, "--ranks", 1, env=environment).stderr == ""
    assert expected in hubwire("doctor", env=environment, status=1).stdout
