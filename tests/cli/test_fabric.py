"""Providers and libfabric versions that this machine lacks, through tests/fabric_shim."""

import os

import pytest

WCC = ["run", "wcc", "graph.txt"]


@pytest.fixture(autouse=True)
def graph_file(hubwire):
    # Large enough that a provider which allows zero-copy writes would get them.
    hubwire("generate", "uniform", "graph.txt", "--scale", 13)


@pytest.fixture
def emulate(hubwire_path, tmp_path):
    """Returns the environment in which libfabric appears to be `version`, with `provider`."""
    directory = hubwire_path.parent / "tests" / "fabric_shim"
    if not (directory / "libfabric.so.1").exists():
        pytest.skip(f"{directory} has not been built")
    (tmp_path / "shim").mkdir()

    def make_environment(provider, version="2.5", devices="nic0 100", **variables):
        return (
            os.environ
            | variables
            | {
                "LD_LIBRARY_PATH": str(directory),
                "FI_SHIM_PROVIDER": provider,
                "FI_SHIM_VERSION": version,
                "FI_SHIM_DEVICES": devices,
                "FI_SHIM_DIRECTORY": str(tmp_path / "shim"),
            }
        )

    return make_environment


@pytest.mark.parametrize(("provider", "ranks"), [("cxi", 2), ("efa", 3), ("efa", 10)])
def test_job_follows_the_providers_rules(hubwire, emulate, tmp_path, provider, ranks):
    environment = emulate(provider, devices="slow 25 down 0 fast 200")
    process = hubwire(*WCC, "--ranks", ranks, "--provider", provider, env=environment)
    assert process.stdout == hubwire(*WCC, "--ranks", 1).stdout
    assert f"{ranks} ranks over {provider} on fast (200 Gb/s)" in process.stderr
    assert len(list(tmp_path.glob("shim/closed-*"))) == ranks


def test_ranks_of_one_host_use_different_devices(hubwire, emulate):
    environment = emulate("cxi", devices="cxi0 200 cxi1 200")
    report = hubwire("doctor", "--ranks", 2, "--provider", "cxi", env=environment, status=None)
    devices = [line.split(": ")[1] for line in report.stdout.splitlines() if line[:7] == "  rank "]
    assert devices == ["cxi on cxi0 (200 Gb/s)", "cxi on cxi1 (200 Gb/s)"]


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        (
            {"version": "1.22"},
            "cxi needs libfabric 2.5 or later for fi_writedata, but this is 1.22",
        ),
        ({"FI_CXI_ENABLE_WRITEDATA": "0"}, "cxi needs FI_CXI_ENABLE_WRITEDATA=1"),
        ({"devices": "cxi0 0"}, "the link of cxi0 is down"),
    ],
)
def test_doctor_explains_unusable_cxi(hubwire, emulate, settings, expected):
    process = hubwire("doctor", "--provider", "cxi", env=emulate("cxi", **settings), status=2)
    assert expected in process.stderr
    assert f"PROBLEM: {expected}" in process.stdout


def test_old_libfabric_is_reported_with_its_version(hubwire, emulate):
    environment = emulate("cxi", version="1.14")
    expected = "libfabric.so.1 is libfabric 1.14, but more than one rank needs 1.17 or later"
    process = hubwire(*WCC, "--ranks", 2, env=environment, status=1)
    assert process.stderr.count(expected) == 1
    assert process.stdout == ""
    report = hubwire("doctor", env=environment, status=1).stdout
    assert expected in report
    assert "/dev/shm" not in report
    hubwire(*WCC, "--ranks", 1, env=environment)


def test_failed_write_reports_the_providers_text(hubwire, emulate):
    environment = emulate("efa", FI_SHIM_FAULT="completion")
    stderr = hubwire(*WCC, "--ranks", 2, "--provider", "efa", env=environment, status=1).stderr
    assert "over efa on nic0" in stderr
    assert "provider error 12: transport retry counter exceeded" in stderr


def test_unreachable_peer_is_reported_at_the_connection_timeout(hubwire, emulate):
    environment = emulate("efa", FI_SHIM_FAULT="unreachable")
    stderr = hubwire(*WCC, "--ranks", 2, "--provider", "efa", env=environment, status=1).stderr
    assert "no connection within 5 s from efa on nic0 (100 Gb/s) to rank" in stderr


@pytest.mark.parametrize(("site_filter", "provider"), [("verbs", "shm"), ("^shm", "tcp")])
def test_sites_provider_filter_leaves_one_host_working(hubwire, site_filter, provider):
    environment = os.environ | {"FI_PROVIDER": site_filter}
    assert f"2 ranks over {provider}" in hubwire(*WCC, "--ranks", 2, env=environment).stderr
