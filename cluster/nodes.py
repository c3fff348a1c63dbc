"""Start Ray nodes on this machine, or join a cluster."""

import os
import socket
from urllib.parse import urlsplit

import ray
from ray.cluster_utils import Cluster

from sketchpipe.files.errors import UserError

OBJECT_STORE_BYTES = 200 * 2**20
CONNECT_SECONDS = 10


def start_local(nodes: int, gpus: int) -> None:
    """The nodes share out this machine's cores and GPUs."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    devices = (os.environ.get("CUDA_VISIBLE_DEVICES") or ",".join(map(str, range(gpus)))).split(",")[:gpus]
    cluster, gpus_each = Cluster(shutdown_at_exit=False), gpus // nodes
    for node in range(nodes):
        # A node's workers inherit this, so that nodes on one machine do not all take GPU 0.
        os.environ["CUDA_VISIBLE_DEVICES"] = ",".join(devices[node * gpus_each : (node + 1) * gpus_each])
        cluster.add_node(
            num_cpus=max(cores // nodes, 1),
            num_gpus=gpus_each,
            resources={"TPU": 0},  # or Ray may ask Google's metadata server
            object_store_memory=OBJECT_STORE_BYTES,
            node_ip_address="127.0.0.1",
            include_dashboard=False,
        )
    ray.init(address=cluster.address)


def join(address: str) -> None:
    try:
        parts = urlsplit(f"//{address}")
        if "://" not in address and parts.port:  # Ray itself would retry for many minutes
            socket.create_connection((parts.hostname, parts.port), CONNECT_SECONDS).close()
        ray.init(address=address)
    except (OSError, ValueError, ray.exceptions.RayError) as error:
        raise UserError(f"Cannot join the Ray cluster at {address}: {error}. Check the address and token.") from error


def usable_nodes(wanted: int | None, prefer_gpus: bool) -> list[dict]:
    """The largest live nodes: as many as wanted, or all."""
    nodes = [node for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU")]
    with_gpus = [node for node in nodes if node["Resources"].get("GPU")] if prefer_gpus else []
    nodes = with_gpus or nodes
    if len(nodes) < (wanted or 1):
        kind = "GPUs" if with_gpus else "CPUs"
        raise UserError(
            f"The cluster has {len(nodes)} node(s) with {kind}, not {wanted or 1}. Add nodes, or lower --nodes."
        )
    nodes.sort(key=lambda node: (node["Resources"].get("GPU", 0), node["Resources"]["CPU"]), reverse=True)
    return nodes[:wanted]
