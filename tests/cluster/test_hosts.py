"""Two hosts: network namespaces joined by one cable, with no route out and a data folder each."""

import os
import secrets
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

from buckets import seaweedfs
from processes import SMALL, family, kill_all, named, started, wait_until
from sketchpipe.cluster.launch import Placement, _driver_environment

ADDRESSES = ("10.77.0.1", "10.77.0.2")
HEAD = f"{ADDRESSES[0]}:6379"
pytestmark = [pytest.mark.slow, pytest.mark.skipif(os.geteuid() != 0, reason="namespaces need root")]


@pytest.fixture
def hosts(program, tmp_path):
    """For each host, the start of a command that runs there."""
    names, ip = [f"sp{secrets.token_hex(3)}" for _ in ADDRESSES], program("ip")
    steps = [f"netns add {name}" for name in names]
    steps += [f"link add cable netns {names[0]} type veth peer cable netns {names[1]}"]
    for name, address in zip(names, ADDRESSES):
        steps += [
            f"-n {name} {step}" for step in (f"addr add {address}/24 dev cable", "link set cable up", "link set lo up")
        ]
    (tmp_path / "own").mkdir()
    private = [f'mount -t tmpfs none {tmp_path}/own && exec "$@"', "sh"]
    try:
        for step in steps:
            subprocess.run([ip, *step.split()], check=True)
        yield [ip, "netns", "exec", names[0]], [ip, "netns", "exec", names[1], "sh", "-c", *private]
    finally:
        for name in names:
            subprocess.run([ip, "netns", "delete", name])


def test_a_job_on_two_hosts_outlives_one_of_them(hosts, executable, program, tmp_path):
    nodes = []
    with (
        tempfile.TemporaryDirectory(dir="/tmp") as home,
        seaweedfs(program("weed"), tmp_path, ADDRESSES[0], hosts[0]) as keys,
    ):
        environment = _driver_environment(Placement(2), Path(home)) | keys | {"GLOO_SOCKET_IFNAME": "cable"}
        del environment["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"]
        options = {"env": environment | {"CUDA_VISIBLE_DEVICES": ""}, "cwd": tmp_path}

        def start_node(number):
            role = ["--address", HEAD] if number else ["--head", "--include-dashboard=false"]
            size = ["--num-cpus=1", "--object-store-memory=100000000", '--resources={"TPU": 0}']
            ray = [Path(sys.executable).with_name("ray"), "start", "--block", "--node-ip-address", ADDRESSES[number]]
            nodes.append(subprocess.Popen([*hosts[number], *ray, *role, *size], **options))
            wait_until(lambda: named(family(nodes[-1]), "raylet"), nodes[-1])

        def run(*arguments):
            command = [*hosts[0], executable, *map(str, arguments)]
            return subprocess.run(command, capture_output=True, text=True, timeout=300, **options)

        try:
            start_node(0)
            start_node(1)
            cluster, began = ["--address", HEAD, "--nodes", "2"], time.monotonic()
            assert (
                f"Node {ADDRESSES[1]} cannot be used: it cannot see"
                in run("build-data", "--out", "own/data", *cluster).stderr
            )
            assert time.monotonic() - began < 60

            assert "holds" in run("build-data", "--count", 600, "--out", "s3://work/data", *cluster).stderr
            command = ["train", "--data", "s3://work/data", "--out", "s3://work/run", "--steps", 1500, *SMALL, *cluster]
            with started(*hosts[0], executable, *command, **options) as process:
                assert (
                    len([line for line, _ in zip(filter(lambda line: "Training:" in line, process.stderr), range(3))])
                    == 3
                )
                kill_all([*family(nodes[1]), nodes[1]])
                time.sleep(70)  # longer than Ray Train waits for a node at one try
                start_node(1)
                messages = process.communicate(timeout=400)[1]
            assert process.returncode == 0 and "restarted" in messages, messages
            assert "nodes: 3" in " ".join(run("inspect", "s3://work/run").stdout.split())
            scoring = ["evaluate", "--model", "s3://work/run", "--data", "s3://work/data", "--vgg", "none"]
            assert "s3://work/run" in run(*scoring, "--out", "s3://work/results", *cluster).stdout
        finally:
            kill_all([process for node in nodes for process in (*family(node), node)])
