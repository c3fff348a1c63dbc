"""Start Ray nodes on this machine, or join a cluster."""

import os
import pickle
import socket
import threading
import time
from collections.abc import Callable
from importlib import metadata
from typing import Any
from urllib.parse import urlsplit

import ray
from ray._private.state import available_resources_per_node
from ray.cluster_utils import Cluster

from sketchpipe.files.errors import UserError

OBJECT_STORE_BYTES = 200 * 2**20
CONNECT_SECONDS, JOINING_SECONDS, CHECK_SECONDS = 10, 15, 30


def start_local(nodes: int, gpus: int, replace_lost: bool = False) -> None:
    """The nodes share out this machine's cores and GPUs."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    devices = (os.environ.get("CUDA_VISIBLE_DEVICES") or ",".join(map(str, range(gpus)))).split(",")[:gpus]
    cluster, gpus_each = Cluster(shutdown_at_exit=False), gpus // nodes

    def start(number: int) -> Any:
        # A node's workers inherit this, so that nodes on one machine do not all take GPU 0.
        os.environ["CUDA_VISIBLE_DEVICES"] = ",".join(devices[number * gpus_each : (number + 1) * gpus_each])
        return cluster.add_node(
            wait=False,
            num_cpus=max(cores // nodes, 1),
            num_gpus=gpus_each,
            resources={"TPU": 0},  # or Ray may ask Google's metadata server
            object_store_memory=OBJECT_STORE_BYTES,
            node_ip_address="127.0.0.1",
            include_dashboard=False,
        )

    def replace_lost_nodes() -> None:
        while True:
            time.sleep(1)
            for number, node in enumerate(started[1:], 1):
                if "raylet" in dict(node.dead_processes()):
                    started[number] = start(number)

    started = [start(number) for number in range(nodes)]
    ray.init(address=cluster.address)
    if replace_lost:  # on a real cluster, its autoscaler does this
        threading.Thread(target=replace_lost_nodes, daemon=True).start()


def join(address: str) -> None:
    try:
        parts = urlsplit(f"//{address}")
        if "://" not in address and parts.port:  # Ray itself would retry for many minutes
            socket.create_connection((parts.hostname, parts.port), CONNECT_SECONDS).close()
        ray.init(address=address)
    except (OSError, ValueError, ray.exceptions.RayError) as error:
        raise UserError(f"Cannot join the Ray cluster at {address}: {error}. Check the address and token.") from error


def wait_for_nodes(wanted: int | None, prefer_gpus: bool) -> list[dict]:
    """The nodes with most free: as many as wanted, or all. Some may still be joining, or leaving an earlier job."""
    deadline = time.monotonic() + JOINING_SECONDS
    while True:
        alive, free = [node for node in ray.nodes() if node["Alive"]], available_resources_per_node()
        kind = "GPU" if prefer_gpus and any(node["Resources"].get("GPU") for node in alive) else "CPU"
        able = [node for node in alive if node["Resources"].get(kind) and node["Resources"].get("CPU")]
        nodes = [node | {"Resources": free.get(node["NodeID"], {})} for node in able]
        idle = [node for node, whole in zip(nodes, able) if node["Resources"].get(kind) == whole["Resources"][kind]]
        nodes = [node for node in nodes if min(node["Resources"].get(name, 0) for name in (kind, "CPU")) >= 1]
        if len(idle) >= (wanted or len(able) or 1) or time.monotonic() > deadline:
            break
        time.sleep(0.1)
    if len(nodes) < (wanted or 1):
        raise UserError(
            f"The cluster has {len(nodes)} node(s) with free {kind}s, not {wanted or 1}. Add nodes, or lower --nodes."
        )
    nodes.sort(key=lambda node: (node["Resources"].get("GPU", 0), node["Resources"]["CPU"]), reverse=True)
    return nodes[:wanted]


def check_nodes(nodes: list[dict], check: Callable[[], None] | None) -> None:
    ours, pickled = metadata.version("sketchpipe"), pickle.dumps(check)

    def find_fault() -> str:  # a nested function travels whole, so it runs on a node that lacks this package
        from importlib import metadata

        theirs = next((found.version for found in metadata.distributions(name="sketchpipe")), None)
        if theirs != ours:
            return f"it has {f'sketchpipe {theirs}' if theirs else 'no sketchpipe'}. Install version {ours} there."
        try:
            (pickle.loads(pickled) or str)()
        except Exception as error:
            return str(error)
        return ""

    task = ray.remote(find_fault)
    answers = [task.options(label_selector={"ray.io/node-id": node["NodeID"]}).remote() for node in nodes]
    answered, _ = ray.wait(answers, num_returns=len(answers), timeout=CHECK_SECONDS)
    for node, answer in zip(nodes, answers):
        if fault := ray.get(answer) if answer in answered else f"it gave no answer in {CHECK_SECONDS} s.":
            raise UserError(f"Node {node['NodeManagerAddress']} cannot be used: {fault}")
