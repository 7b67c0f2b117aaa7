"""Hosts in network namespaces, reached over a real sshd."""

import json
import shutil
import time

import pytest

NODES = ["--hosts", "node1,node2,node3,node4", "--ranks", 4]
ENDLESS = ["run", "pagerank", "graph.txt", "--iterations", 1_000_000_000, "--output", "none"]


def add_input_filter(hosts, node, rule):
    chain = "chain input { type filter hook input priority 0; " + rule + "; }"
    hosts.run("ip", "netns", "exec", node, "nft", "table inet test { " + chain + "; }")


def start_endless_job(hosts, hubwire_path):
    process = hosts.start(hubwire_path, *ENDLESS, *NODES, HUBWIRE_HEARTBEAT_SECONDS="1")
    # Only a job that is computing sends the last host so many packets.
    counter = ["ip", "-json", "-statistics", "link", "show", "port4"]
    while json.loads(hosts.run(*counter).stdout)[0]["stats64"]["tx"]["packets"] < 1000:
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.05)
    return process


def test_four_hosts_give_the_one_rank_result_despite_packet_loss(
    hosts, hubwire_path, make_arguments, check_result
):
    nodes = NODES[1].split(",")
    for node in nodes:
        # Otherwise a "packet" is up to 64 KiB, and few are lost.
        hosts.run("ip", "-n", node, "link", "set", "eth0", "gso_max_segs", 1)
        add_input_filter(hosts, node, "numgen random mod 100 == 0 counter drop")
    for algorithm, mode in [("pagerank", "sync"), ("sssp", "async")]:
        check_result(
            algorithm,
            hosts.run(hubwire_path, *make_arguments(algorithm), *NODES, "--mode", mode).stdout,
        )
    rules = [hosts.run("ip", "netns", "exec", node, "nft", "list ruleset").stdout for node in nodes]
    assert not all("packets 0 " in text for text in rules)


def test_shell_metacharacters_in_arguments_are_not_interpreted(
    hosts, hubwire_path, work_directory, check_result
):
    name = 'it\'s a "$(touch marker)" `touch marker` \\ ! *;\n&.txt'
    shutil.copy(work_directory / "graph.txt", work_directory / name)
    result = hosts.run(
        hubwire_path, "run", "wcc", name, "--hosts", "node1,head", "--interface", "eth0"
    )
    check_result("wcc", result.stdout)
    assert not (work_directory / "marker").exists()


def test_standard_input_reaches_the_first_host(hosts, hubwire_path, work_directory, check_result):
    graph = (work_directory / "graph.txt").read_text()
    result = hosts.run(hubwire_path, "run", "wcc", "-", "--hosts", "node1,node2", text=graph)
    check_result("wcc", result.stdout)


def test_disconnected_host_fails_the_job_and_is_named(hosts, hubwire_path):
    process = start_endless_job(hosts, hubwire_path)
    hosts.run("ip", "link", "set", "port3", "down")
    assert "hubwire: lost rank 2 on node3: no heartbeat" in process.communicate(timeout=5)[1]
    assert process.returncode == 1
    hosts.assert_no_processes_or_files_remain()


def test_broken_link_between_workers_fails_the_job(hosts, hubwire_path):
    process = start_endless_job(hosts, hubwire_path)
    add_input_filter(hosts, "node3", "ip saddr 10.77.0.4 drop")
    stderr = process.communicate(timeout=5)[1]
    assert "no data has moved" in stderr
    assert "node3" in stderr
    assert "node4" in stderr
    assert process.returncode == 1
    hosts.assert_no_processes_or_files_remain()


def test_killing_the_relaying_ssh_terminates_the_job(hosts, hubwire_path):
    process = start_endless_job(hosts, hubwire_path)
    hosts.signal_command(process, "KILL")
    process.communicate()
    hosts.assert_no_processes_or_files_remain()


def test_doctor_reports_each_host_and_an_unreachable_one(hosts, hubwire_path):
    report = hosts.run(hubwire_path, "doctor", "--hosts", "head,node2", status=None).stdout
    assert "Host node2" in report
    assert " on node2: latency" in report
    stderr = hosts.run(hubwire_path, "doctor", "--hosts", "head,node9", status=1).stderr
    assert " on node9: ssh exited" in stderr


@pytest.mark.parametrize("name", ["INT", "KILL"])
def test_signal_during_startup_leaves_no_process_or_file(hosts, hubwire_path, name):
    for seconds in (0.02, 0.1, 0.25, 0.3, 0.35, 0.4):
        stop = ["timeout", "--foreground", f"--signal={name}", seconds]
        started = time.monotonic()
        hosts.run(*stop, hubwire_path, *ENDLESS, "--ranks", 3, status=None)
        assert time.monotonic() - started < 5
        hosts.assert_no_processes_or_files_remain()


def test_full_disk_fails_the_job_and_leaves_no_partial_file(hosts, hubwire_path, make_arguments):
    hosts.run("mount", "--mkdir", "-t", "tmpfs", "-o", "size=8k", "tmpfs", "/run/small")
    result = hosts.run(
        hubwire_path,
        *make_arguments("pagerank"),
        "--ranks",
        2,
        "--output",
        "/run/small/out",
        status=1,
    )
    assert "No space left" in result.stderr
    assert hosts.run("ls", "-A", "/run/small").stdout == ""


def test_64_ranks_on_one_host_need_little_memory(
    hosts, hubwire_path, work_directory, make_arguments, check_result
):
    result = hosts.run(
        hubwire_path, *make_arguments("pagerank"), "--ranks", 64, "--stats", "stats.json"
    )
    check_result("pagerank", result.stdout)
    assert json.loads((work_directory / "stats.json").read_text())["peak_rss_bytes"] < 64 * 40e6
