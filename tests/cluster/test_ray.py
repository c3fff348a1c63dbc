"""Real Ray nodes on this machine."""

import contextlib
import csv
import json
import os
import re
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from subprocess import PIPE

import psutil
import pytest

from processes import SMALL, running
from sketchpipe.cluster.launch import Placement, _driver_environment, run_on_workers
from sketchpipe.pipeline import UserError, build_data, evaluate, train


@pytest.fixture(autouse=True)
def on_the_cpu(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")


def test_the_pipeline_on_four_nodes_uses_loopback_only(cli, executable, program, tmp_path):
    """On real QuickDraw where there is some."""
    real = os.environ.get("SKETCHPIPE_TEST_DATA")
    cli("build-data", "--count", 200, "--source", Path(real) / "quickdraw/simplified" if real else "doodles")
    trace = [program("strace"), "-f", "--seccomp-bpf", "-qq", "-e", "trace=connect,bind,sendto,sendmmsg", "-o", "calls"]
    training = [executable, "train", "--nodes", "4", "--steps", "40", *SMALL]
    subprocess.run([*trace, *training], cwd=tmp_path, check=True, timeout=400)
    addresses = set(re.findall(r'(?:inet_addr\(|AF_INET6, )"([^"]*)"', (tmp_path / "calls").read_text()))
    assert addresses and addresses <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
    cli("evaluate", "--nodes", 2, "--no-baselines", "--vgg", "vgg-small")
    record = json.loads((tmp_path / "runs/quick/run.json").read_text())
    assert len(set(record["node_ids"])) == 4
    keys = [key for worker in record["workers"] for key in worker["last_samples"]]
    assert len(set(keys)) == len(keys) == 10
    assert len({worker["weights"] for worker in record["workers"]}) == 1
    rows = [json.loads(line) for line in (tmp_path / "runs/quick/metrics.jsonl").read_text().splitlines()]
    assert rows[-1]["val_loss"] < rows[0]["val_loss"]
    with (tmp_path / "results/leaderboard.csv").open() as file:
        assert {row["model"] for row in csv.DictReader(file)} == {"runs/quick", "clean"}


def test_nodes_change_neither_shards_nor_scores_nor_the_environment(doodles, tmp_path):
    environment = dict(os.environ)
    spread = build_data(out=tmp_path / "data", count=160, nodes=2)
    assert (spread / "manifest.parquet").read_bytes() == (doodles / "manifest.parquet").read_bytes()
    boards = [
        evaluate("clean", data=doodles, out=tmp_path / "out", vgg="none", baselines=False, nodes=n) for n in (None, 2)
    ]
    assert [row["chamfer"] for row in boards[0]] == [row["chamfer"] for row in boards[1]]
    assert dict(os.environ) == environment


@pytest.mark.parametrize("nodes", [[], pytest.param(["--nodes", "2"], marks=pytest.mark.slow)])
def test_ctrl_c_leaves_a_checkpoint_and_no_process(executable, doodles, tmp_path, nodes):
    command = [executable, "train", "--data", doodles, "--out", tmp_path, "--steps", "100000", *SMALL, *nodes]
    process = subprocess.Popen(command, stderr=PIPE, text=True, start_new_session=True)
    try:
        log, deadline = tmp_path / "metrics.jsonl", time.monotonic() + 200
        while not (log.exists() and log.read_text()):
            assert process.poll() is None and time.monotonic() < deadline
            time.sleep(0.1)
        started = psutil.Process(process.pid).children(recursive=True)
        os.killpg(process.pid, signal.SIGINT)
        messages = process.communicate(timeout=60)[1]
    finally:
        process.kill()
    assert process.returncode == 130
    step = json.loads((tmp_path / "run.json").read_text())["step"]
    assert step > 0 and f"checkpoint at step {step}" in messages
    assert (tmp_path / "checkpoint.safetensors").exists()
    assert bool(started) == bool(nodes)
    assert not list(filter(running, started))


def test_a_workers_own_message_reaches_the_user(doodles, tmp_path):
    with pytest.raises(UserError, match=r"^2 workers cannot share 1 pictures"):
        train(data=doodles, out=tmp_path, nodes=2, settings={"pictures": 1})


@pytest.fixture
def cluster_address(monkeypatch):
    """Two nodes that outlive a command, with the same care for the network as our own local ones."""
    with tempfile.TemporaryDirectory(dir="/tmp") as home:
        environment = _driver_environment(Placement(2), Path(home))
        script = "import ray, sys; from sketchpipe.cluster.nodes import start_local; start_local(2, 0); "
        script += "print(ray.get_runtime_context().gcs_address, flush=True); sys.stdin.read()"
        head = psutil.Popen(
            [sys.executable, "-c", script], env=environment, cwd=home, stdin=PIPE, stdout=PIPE, text=True
        )
        try:
            for name in ("RAY_AUTH_MODE", "RAY_AUTH_TOKEN", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "RAY_TMPDIR"):
                monkeypatch.setenv(name, environment[name])
            yield head.stdout.readline().strip()
        finally:
            for process in [*head.children(recursive=True), head]:
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.kill()
            head.communicate()


def test_a_cluster_at_an_address(cluster_address, doodles, tmp_path, monkeypatch):
    (newer := tmp_path / ".newer/sketchpipe-99.0.dist-info").mkdir(parents=True)
    (newer / "METADATA").write_text("Metadata-Version: 2.1\nName: sketchpipe\nVersion: 99.0\n")
    with monkeypatch.context() as patch, pytest.raises(UserError, match=r"Install version 99\.0 there"):
        patch.setenv("PYTHONPATH", str(newer.parent))
        build_data(out=tmp_path, count=160, address=cluster_address)
    with pytest.raises(UserError, match=r"has 2 node\(s\) with free CPUs, not 3"):
        build_data(out=tmp_path, count=160, nodes=3, address=cluster_address)
    build_data(out=tmp_path, count=160, address=cluster_address)
    assert (tmp_path / "manifest.parquet").read_bytes() == (doodles / "manifest.parquet").read_bytes()


def test_an_address_with_no_cluster_fails_at_once(tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(UserError, match="Cannot join"):
            build_data(out=tmp_path, count=4, address=f"127.0.0.1:{closed.getsockname()[1]}")


def test_too_few_gpus_says_what_would_work():
    with pytest.raises(UserError, match="--nodes 2, or set CUDA_VISIBLE_DEVICES="):
        run_on_workers(Placement(nodes=4), print, local_gpus=2)
