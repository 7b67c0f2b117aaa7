"""A real Slurm of two nodes, and Open MPI."""

import json
import time

import pytest

SRUN = ["srun", "--nodes=2", "--ntasks=4"]
MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none"]


@pytest.mark.parametrize(
    ("launcher", "provider"),
    [
        ([*SRUN, "--mpi=none"], "tcp"),
        ([*SRUN, "--mpi=pmix"], "tcp"),
        (["srun", "--nodes=1", "--ntasks=4", "--mpi=none"], "shm"),
        ([*MPIRUN, "-n", 4], "shm"),
        (["salloc", *SRUN[1:], *MPIRUN], "tcp"),
    ],
    ids=["srun", "srun-pmix", "srun-one-node", "mpirun", "mpirun-in-salloc"],
)
def test_launcher_tasks_form_one_job(
    slurm, hubwire_path, work_directory, make_arguments, check_result, launcher, provider
):
    result = slurm.run(
        *launcher, hubwire_path, *make_arguments("pagerank"), "--stats", "stats.json"
    )
    check_result("pagerank", result.stdout)
    stats = json.loads((work_directory / "stats.json").read_text())
    assert (stats["ranks"], stats["provider"]) == (4, provider)
    assert not list(work_directory.glob(".hubwire*"))


@pytest.mark.parametrize(
    ("option", "message"),
    [(["--ranks", 3], "started 4 ranks already"), (["--interface", "ib9"], "no interface 'ib9'")],
)
def test_usage_error_is_printed_once(slurm, hubwire_path, make_arguments, option, message):
    result = slurm.run(*SRUN, hubwire_path, *make_arguments("wcc"), *option, status=2)
    assert result.stderr.count(message) == 1
    slurm.assert_no_processes_or_files_remain()


def test_scaling_sweep_writes_stats_for_each_node_count(
    slurm, hubwire_path, work_directory, make_arguments, scripts_directory
):
    sweep = ["bash", scripts_directory / "scaling.sbatch", *make_arguments("wcc")[1:]]
    slurm.run("salloc", "--nodes=2", "--ntasks-per-node=2", *sweep, HUBWIRE=str(hubwire_path))
    for nodes in (1, 2):
        assert (
            json.loads((work_directory / f"scaling-{nodes}.json").read_text())["ranks"] == 2 * nodes
        )


def test_tasks_with_different_commands_are_rejected(slurm, hubwire_path):
    task = f"{hubwire_path} run pagerank graph.txt --damping 0.$((5 + SLURM_PROCID))"
    result = slurm.run("srun", "--nodes=2", "--mpi=pmix", "sh", "-c", task, status=2)
    assert "rank 0 has '--damping 0.5', but rank 1 has '--damping 0.6'" in result.stderr


def test_sigusr1_to_srun_saves_a_checkpoint(slurm, hubwire_path, tmp_path):
    directory = tmp_path / "saved"
    arguments = ["run", "pagerank", "graph.txt", "--iterations", 10**9, "--checkpoint", directory]
    process = slurm.start("srun", "--nodes=2", hubwire_path, *arguments, "--output", "none")
    while not directory.exists():
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.05)
    slurm.signal_command(process, "USR1")
    assert "the same command resumes" in process.communicate(timeout=30)[1]
    assert (directory / "hubwire-checkpoint.json").exists()
