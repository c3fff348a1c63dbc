"""The Ray driver, as a child process: it serves one request from its parent, and ends when the parent lets go."""

import contextlib
import os
import shutil
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import psutil
import ray

from sketchpipe.cluster.launch import Request
from sketchpipe.cluster.nodes import check_nodes, join, start_local, wait_for_nodes
from sketchpipe.files.ahead import ahead
from sketchpipe.files.errors import UserError

QUEUED_FOR_EACH_CORE = 3


def _call(function: Callable[[Any], Any], job: Any) -> Any:
    return function(job)


def _map(nodes: list[dict], function: Callable[[Any], Any], jobs: Iterator[Any]) -> Iterator[Any]:
    chosen = {"ray.io/node-id": f"in({','.join(node['NodeID'] for node in nodes)})"}
    # If all of those nodes are lost, any other will do.
    task = ray.remote(_call).options(
        scheduling_strategy="SPREAD", label_selector=chosen, fallback_strategy=[{"label_selector": {}}]
    )
    shared, most = ray.put(function), QUEUED_FOR_EACH_CORE * sum(node["Resources"]["CPU"] for node in nodes)
    return map(ray.get, ahead((task.remote(shared, job) for job in jobs), int(most)))


def _jobs_from(parent: Connection) -> Iterator[Any]:
    while True:
        parent.send(("next", None))
        if not (given := parent.recv()):
            return
        yield from given


def _serve(request: Request, parent: Connection, scratch: Path) -> None:
    def say(message: str) -> None:
        parent.send(("say", message))

    wanted, address = request.placement.nodes, request.placement.address
    if address:
        join(address)
        nodes = wait_for_nodes(wanted, prefer_gpus=request.training)
        check_nodes(nodes, request.placement.check)
    else:
        say(f"Starting {wanted} Ray node(s) on this machine.")
        start_local(wanted or 1, request.local_gpus, replace_lost=request.training)
        nodes = wait_for_nodes(wanted, prefer_gpus=request.training)
    if request.training:
        from sketchpipe.cluster.training import train_on

        train_on(nodes, request.function, scratch, not address, say)
    else:
        for result in _map(nodes, request.function, _jobs_from(parent)):
            parent.send(("result", result))


def _end_with_parent(scratch: Path) -> None:
    os.read(sys.stdin.fileno(), 1)
    try:
        started = psutil.Process().children(recursive=True)  # Ray's workers leave our process group
        for process in started:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        shutil.rmtree(scratch, ignore_errors=True)
    finally:
        os.killpg(0, signal.SIGKILL)  # this process leads a group of its own


def main() -> None:
    parent, scratch = Connection(int(sys.argv[1])), Path(sys.argv[2])
    os.set_inheritable(parent.fileno(), False)
    watcher = threading.Thread(target=_end_with_parent, args=(scratch,))
    watcher.start()
    try:
        _serve(parent.recv(), parent, scratch)
        parent.send(("done", None))
    except Exception as error:
        cause = error.cause if isinstance(error, ray.exceptions.RayTaskError) else error
        expected = isinstance(cause, UserError | OSError)
        parent.send(("error", UserError(str(cause)) if expected else RuntimeError(traceback.format_exc())))
    watcher.join()


if __name__ == "__main__":
    main()
