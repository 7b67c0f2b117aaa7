"""How ranks are started over ssh, and which network they choose between hosts."""

import json
import time

import pytest


@pytest.fixture
def wrap_ssh(hosts, tmp_path):
    """Returns a HUBWIRE_SSH that logs each call in ssh.log and runs `script` before ssh."""

    def wrap(script=""):
        wrapper = tmp_path / "ssh"
        ssh = hosts.variables["HUBWIRE_SSH"]
        log = tmp_path / "ssh.log"
        log.write_text("")
        wrapper.write_text(f'#!/bin/sh\nlog={log}\necho call >>$log\n{script}\nexec {ssh} "$@"\n')
        wrapper.chmod(0o755)
        return str(wrapper)

    return wrap


def count_ssh_calls(tmp_path):
    return len((tmp_path / "ssh.log").read_text().splitlines())


def test_64_ranks_need_one_ssh_per_host(
    hosts, hubwire_path, make_arguments, check_result, wrap_ssh, tmp_path
):
    # sshd has its default MaxStartups, which drops connections from the tenth on.
    command = [hubwire_path, *make_arguments("wcc"), "--hosts", "head,node1,node2", "--ranks", 64]
    check_result("wcc", hosts.run(*command, HUBWIRE_SSH=wrap_ssh()).stdout)
    assert count_ssh_calls(tmp_path) == 2
    hosts.assert_no_processes_or_files_remain()


def test_dropped_ssh_connection_is_retried(
    hosts, hubwire_path, make_arguments, check_result, wrap_ssh, tmp_path
):
    ssh = wrap_ssh('[ "$(wc -l <$log)" -gt 2 ] || exit 255')
    command = [hubwire_path, *make_arguments("wcc"), "--hosts", "head,node1", "--ranks", 4]
    check_result("wcc", hosts.run(*command, HUBWIRE_SSH=ssh).stdout)
    assert count_ssh_calls(tmp_path) == 3


def test_at_most_32_logins_are_in_progress(hosts, hubwire_path, make_arguments, wrap_ssh, tmp_path):
    names = ",".join(["head", *(f"10.77.0.{number}" for number in range(100, 140))])
    command = [hubwire_path, *make_arguments("wcc"), "--hosts", names, "--ranks", 41]
    process = hosts.start(*command, HUBWIRE_SSH=wrap_ssh("exec sleep 60"))
    while count_ssh_calls(tmp_path) < 32:
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.05)
    time.sleep(0.5)
    assert count_ssh_calls(tmp_path) == 32
    hosts.signal_command(process, "INT")
    assert "interrupted" in process.communicate(timeout=10)[1]


def test_killed_rank_behind_another_ranks_ssh_fails_the_job(hosts, hubwire_path):
    command = [hubwire_path, "run", "wcc", "-", "--hosts", "head,node1", "--ranks", 4]
    process = hosts.start(*command)
    # More than a pipe holds, so the job has formed when this returns.
    process.stdin.write("1 2\n" * 100_000)
    process.stdin.flush()
    find_pid = "grep -lszx HUBWIRE_RANK=3 /proc/[0-9]*/environ | cut -d / -f 3"
    hosts.run("sh", "-c", f"kill -KILL $({find_pid})")
    assert process.wait(10) == 1
    assert "lost rank 3 on node1" in process.communicate()[1]
    hosts.assert_no_processes_or_files_remain()


@pytest.mark.parametrize("options", [[], ["--interface", "eth0"]])
def test_job_runs_on_an_ipv6_only_network(
    hosts, hubwire_path, make_arguments, check_result, options
):
    hosts.run(
        "sh",
        "-ec",
        """ip -4 address flush dev eth0
        ip address add fd77::fe/64 dev eth0 nodad
        ip -n node1 -4 address flush dev eth0
        ip -n node1 address add fd77::1/64 dev eth0 nodad
        printf 'fd77::fe head\\nfd77::1 node1\\n' >/etc/hosts""",
    )
    process = hosts.run(hubwire_path, *make_arguments("wcc"), "--hosts", "head,node1", *options)
    check_result("wcc", process.stdout)
    assert "ranks over tcp on eth0" in process.stderr


@pytest.mark.parametrize(
    ("provider", "version", "expected"),
    [("efa", "1.22", "efa"), ("cxi", "2.5", "cxi"), ("cxi", "2.1", "tcp")],
)
def test_auto_chooses_efa_or_cxi_between_hosts(
    hosts, hubwire_path, make_arguments, check_result, tmp_path, provider, version, expected
):
    # The remote rank finds the shim only if LD_LIBRARY_PATH is forwarded.
    process = hosts.run(
        *(hubwire_path, *make_arguments("wcc"), "--hosts", "head,node1"),
        *("--stats", tmp_path / "stats.json"),
        LD_LIBRARY_PATH=str(hubwire_path.parent / "tests" / "fabric_shim"),
        FI_SHIM_PROVIDER=provider,
        FI_SHIM_VERSION=version,
        FI_SHIM_DEVICES="nic0 200",
        FI_SHIM_DIRECTORY=str(tmp_path),
        FI_SHIM_HOST_NAME="1",
    )
    check_result("wcc", process.stdout)
    assert json.loads((tmp_path / "stats.json").read_text())["provider"] == expected
    assert ("cxi needs libfabric 2.5" in process.stderr) == (expected == "tcp")
