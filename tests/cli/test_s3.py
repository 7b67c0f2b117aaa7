"""s3:// against SeaweedFS on loopback, with dummy credentials and no instance-metadata look-up."""

import contextlib
import gzip
import json
import os
import socket
import subprocess
import time
from pathlib import Path

import pyarrow as pa
import pyarrow.fs
import pyarrow.parquet as pq
import pytest

WEED = Path(__file__).resolve().parents[2] / ".seaweedfs/bin/weed"
ACCESS_KEY, SECRET_KEY = "dummy-access-key", "dummy-secret-key"
COMPONENTS = "vertex\tvalue\n1\t1\n2\t1\n3\t1\n4\t4\n5\t4\n"

pytestmark = pytest.mark.skipif(
    not WEED.exists(), reason="SeaweedFS is absent; ./dev install gets it with micromamba"
)


def find_free_ports(count):
    with contextlib.ExitStack() as stack:
        servers = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [server.getsockname()[1] for server in servers]


@contextlib.contextmanager
def start_seaweedfs(directory):
    """Yields the endpoint's URL."""
    credentials = [{"accessKey": ACCESS_KEY, "secretKey": SECRET_KEY}]
    identity = {"name": "test", "credentials": credentials, "actions": ["Admin", "Read", "Write"]}
    (directory / "s3.json").write_text(json.dumps({"identities": [identity]}))
    names = [f"{s}.port{p}" for s in ("master", "volume", "filer", "s3") for p in ("", ".grpc")]
    ports = dict(zip(names, find_free_ports(len(names)), strict=True))
    options = ports | {
        "ip": "127.0.0.1",
        "ip.bind": "127.0.0.1",
        "dir": ".",
        "master.telemetry": "false",
        "master.volumeSizeLimitMB": 16,
        "master.raftHashicorp": "true",
        "master.electionTimeout": "1s",
        "volume.max": 100,
        "volume.minFreeSpace": "0",
        "filer.localSocket": "filer.sock",
        "s3": "true",
        "s3.config": "s3.json",
        "s3.localSocket": "s3.sock",
        "s3.port.iceberg": 0,
    }
    command = [WEED, "server", *(f"-{name}={value}" for name, value in options.items())]
    with (
        (directory / "server.log").open("w") as log,
        subprocess.Popen(command, cwd=directory, stdout=log, stderr=log) as server,
    ):
        try:
            deadline = time.monotonic() + 90
            while True:
                with socket.socket() as client:
                    if client.connect_ex(("127.0.0.1", ports["s3.port"])) == 0:
                        break
                assert server.poll() is None, (directory / "server.log").read_text()
                assert time.monotonic() < deadline, "SeaweedFS did not start"
                time.sleep(0.1)
            yield f"http://127.0.0.1:{ports['s3.port']}"
        finally:
            server.kill()


@pytest.fixture
def s3(tmp_path, monkeypatch):
    """A client of a server with the bucket "graphs". The environment points hubwire at it."""
    for name in list(os.environ):
        if name.startswith("AWS_") or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AWS_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", os.devnull)
    monkeypatch.setenv("AWS_REGION", "us-east-1")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", ACCESS_KEY)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", SECRET_KEY)
    (tmp_path / "server").mkdir()
    with start_seaweedfs(tmp_path / "server") as endpoint:
        monkeypatch.setenv("AWS_ENDPOINT_URL", endpoint)
        client = pyarrow.fs.S3FileSystem(
            endpoint_override=endpoint, region="us-east-1", allow_bucket_creation=True
        )
        client.create_dir("graphs")
        yield client


def put_object(s3, key, contents):
    with s3.open_output_stream(f"graphs/{key}", compression=None) as stream:
        stream.write(contents)


def check_inputs(hubwire, s3):
    table = pa.table({"src": [1, 2, 4, 1], "dst": [2, 3, 5, 5], "year": [2, 3, 3, 1]})
    pq.write_to_dataset(table, "graphs/edges", partition_cols=["year"], filesystem=s3)
    put_object(s3, "edges/_SUCCESS", b"")
    put_object(s3, "text/a.csv", b"src,dst\n1,2\n2,3\n")
    put_object(s3, "text/b.csv.gz", gzip.compress(b"src,dst\n4,5\n"))
    for ranks in (1, 3):
        for graph in (["edges", "--where", "year>1"], ["edges/year={2,3}/*.parquet"], ["text/"]):
            arguments = [f"s3://graphs/{graph[0]}", *graph[1:], "--ranks", ranks]
            assert hubwire("run", "wcc", *arguments).stdout == COMPONENTS


def check_outputs(hubwire, s3):
    for key in ("out.parquet", "parts/"):
        hubwire("run", "wcc", "s3://graphs/text", "-o", f"s3://graphs/{key}", "--ranks", 2)
        result = pq.read_table(f"graphs/{key}", filesystem=s3)
        assert result["value"].to_pylist() == [1, 1, 1, 4, 4]


def check_errors(hubwire, s3):
    put_object(s3, "bad.parquet", b"PAR1\x15 truncated")
    for arguments, message in [
        (["s3://graphs/absent"], "s3://graphs/absent"),
        (["s3://graphs/bad.parquet", "-o", "s3://graphs/out.parquet"], "s3://graphs/bad.parquet"),
        (["s3://graphs/bad.parquet", "-o", "s3://graphs/new.tsv"], "s3://graphs/bad.parquet"),
        (["s3://graphs/text", "-o", "s3://graphs/text/out.tsv"], "part of the input"),
        (["s3://graphs/text", "-o", "s3://graphs/parts/"], "must be empty"),
    ]:
        assert message in hubwire("run", "wcc", *arguments, status=2).stderr
    assert pq.read_table("graphs/out.parquet", filesystem=s3).num_rows == 5
    assert s3.get_file_info("graphs/new.tsv").type == pyarrow.fs.FileType.NotFound
    environment = os.environ | {"AWS_SECRET_ACCESS_KEY": "another-dummy-key"}
    stderr = hubwire("run", "wcc", "s3://graphs/edges", env=environment, status=2).stderr
    assert "cannot read s3://graphs/edges" in stderr


def test_s3_inputs_outputs_and_errors(hubwire, s3):
    """One test, so that parallel test processes do not each start a server."""
    check_inputs(hubwire, s3)
    check_outputs(hubwire, s3)
    check_errors(hubwire, s3)
