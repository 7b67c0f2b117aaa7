"""The real verbs provider on two Soft-RoCE devices, two NUMA nodes and a cgroup, in one boot."""

import json
import re
import shlex
import shutil
import subprocess

import pytest

# The first test also waits for the emulated guest, and for its kernel's download.
pytestmark = pytest.mark.timeout(720)

RUNS = [("pagerank", "sync")] + [
    (algorithm, mode) for algorithm in ("bfs", "sssp", "wcc") for mode in ("sync", "async")
]

# A failed command does not stop the script: it fails the test that reads its output.
PRELUDE = r"""
cp hubwire graph.txt /run
results=$PWD
cd /run
export HUBWIRE_HEARTBEAT_SECONDS=60
# Root may lock any amount of memory. This is the limit that users commonly have.
ulimit -l 8192
run_as_user() { setpriv --reuid 65534 --regid 65534 --clear-groups ./hubwire "$@"; }

# The ranks are bound, and blocked on their input, while their bindings are read.
mkfifo input
./hubwire run wcc - --output none <input &
exec 3>input
cat graph.txt graph.txt >&3
for pid in $! $(cat /proc/$!/task/$!/children); do
  timeout 30 sh -c "until grep -q ' bind\| prefer' /proc/$pid/numa_maps; do sleep 0.1; done"
  grep Cpus_allowed_list /proc/$pid/status
  grep '^[0-9a-f]* [^/]* anon=' /proc/$pid/numa_maps | cut -d ' ' -f 2- | sed 's/ anon=.*//' |
    grep -v 'heap\|stack\|file' | sort -u
done >"$results/bindings"
exec 3>&-
wait $!

# A second host that is this machine under another name, which suffices to choose a provider.
printf '#!/bin/bash\nexec sh -c "${@: -1}"\n' >same_machine
chmod +x same_machine
export HUBWIRE_SSH=/run/same_machine
ip link add plain0 up type dummy
ip address add 10.77.2.1/24 dev plain0
run_as_user doctor --hosts guest,twin --ranks 2 >"$results/doctor"
cat /sys/class/net/{nic0/statistics/tx,nic1/statistics/rx}_bytes >"$results/bytes"
run_as_user run wcc graph.txt --hosts guest,twin --ranks 2 --interface plain0 --output none \
  2>"$results/fallback"

echo '+cpu +memory' >/sys/fs/cgroup/cgroup.subtree_control
mkdir -p /sys/fs/cgroup/job/step
echo '100000 100000' >/sys/fs/cgroup/job/cpu.max
echo 512M >/sys/fs/cgroup/job/memory.max
(
  echo $BASHPID >/sys/fs/cgroup/job/step/cgroup.procs
  # The job fails at once, so this prints only the host's report.
  FI_PROVIDER=tcp ./hubwire doctor --provider nonexistent >"$results/cgroup"
)
mkdir -m 777 stats
"""


@pytest.fixture(scope="module")
def read_result(hubwire_path, work_directory, make_arguments, scripts_directory):
    shutil.copy(hubwire_path, work_directory / "hubwire")
    lines = [PRELUDE]
    for index, (algorithm, mode) in enumerate(RUNS):
        name = f"{algorithm}-{mode}"
        options = (
            f"--ranks {2 + index % 2} --provider verbs --mode {mode} --stats stats/{name}.json"
        )
        if algorithm != "wcc":
            options += " --ring-bytes 2048"
        arguments = shlex.join(make_arguments(algorithm))
        lines.append(f'run_as_user {arguments} {options} >"$results/{name}"')
    (work_directory / "guest.sh").write_text("\n".join([*lines, 'cp stats/* "$results"']))
    script = scripts_directory / "test_clusters" / "soft_roce.sh"
    subprocess.run([script, "timeout", "480", "bash", "guest.sh"], cwd=work_directory, check=False)
    return lambda name: (work_directory / name).read_text()


@pytest.mark.parametrize(("algorithm", "mode"), RUNS)
def test_verbs_gives_the_one_rank_result_without_root(read_result, check_result, algorithm, mode):
    check_result(algorithm, read_result(f"{algorithm}-{mode}"))
    stats = json.loads(read_result(f"{algorithm}-{mode}.json"))
    assert (stats["provider"], stats["mode"]) == ("verbs", mode)


def test_each_numa_node_gets_a_rank_with_its_thread_and_memory(read_result):
    pattern = r"Cpus_allowed_list:\s(\S+)\n(?:bind|prefer.*):(\S+)\n"
    assert re.findall(pattern, read_result("bindings")) == [("0", "0"), ("1", "1")]


def test_auto_gives_each_rank_the_device_of_its_numa_node(read_result):
    # The ranks count as two hosts, so without locality both would take rxe0.
    report = read_result("doctor")
    assert re.search(r"rank 0 on guest: verbs on rxe0 \(nic0, Ethernet, [\d.]+ Gb/s\)", report)
    assert re.search(r"rank 1 on twin: verbs on rxe1 \(nic1, Ethernet, [\d.]+ Gb/s\)", report)
    # The bandwidth test left through one NIC and arrived through the other.
    assert min(map(int, read_result("bytes").split())) > 32 << 20


def test_doctor_reports_ports_and_the_low_locked_memory_limit(read_result):
    assert "rxe0, port 1 ACTIVE" in read_result("doctor")
    assert "PROBLEM: The locked-memory limit is low" in read_result("doctor")


def test_doctor_reports_a_provider_filter_that_excludes_verbs(read_result):
    assert re.search("PROBLEM: FI_PROVIDER=tcp.* excludes verbs", read_result("cgroup"))


def test_fallback_to_tcp_prints_one_warning(read_result):
    assert read_result("fallback").count("WARNING: falling back to tcp") == 1


def test_limits_of_an_ancestor_cgroup_apply(read_result):
    report = read_result("cgroup")
    assert "1 x 1 (ranks x threads)" in report
    assert "512 MiB (cgroup)" in report
