"""The Ray driver, as a child process: it serves one request from its parent, and ends when the parent lets go."""

import contextlib
import os
import shutil
import signal
import sys
import threading
import traceback
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import psutil
import ray

from sketchpipe.cluster.launch import Request
from sketchpipe.cluster.nodes import join, start_local, usable_nodes
from sketchpipe.files.errors import UserError

QUEUED_FOR_EACH_CORE = 3


def _call(function: Callable[[Any], Any], job: Any) -> Any:
    return function(job)


def _map(nodes: list[dict], function: Callable[[Any], Any], jobs: Sequence[Any]) -> Iterator[Any]:
    chosen = {"ray.io/node-id": f"in({','.join(node['NodeID'] for node in nodes)})"}
    task = ray.remote(_call).options(scheduling_strategy="SPREAD", label_selector=chosen)
    shared, most = ray.put(function), QUEUED_FOR_EACH_CORE * sum(node["Resources"]["CPU"] for node in nodes)
    pending: deque[Any] = deque()
    for job in jobs:
        pending.append(task.remote(shared, job))
        if len(pending) >= most:
            yield ray.get(pending.popleft())
    yield from map(ray.get, pending)


def _serve(request: Request, parent: Connection, scratch: Path) -> None:
    wanted, address = request.placement.nodes, request.placement.address
    if address:
        join(address)
    else:
        parent.send(("say", f"Starting {wanted} Ray node(s) on this machine."))
        start_local(wanted or 1, request.local_gpus)
    nodes = usable_nodes(wanted, prefer_gpus=request.jobs is None)
    if request.jobs is not None:
        for result in _map(nodes, request.function, request.jobs):
            parent.send(("result", result))
    else:
        from sketchpipe.cluster.training import train_on

        train_on(nodes, request.function, request.storage or scratch, None if address else scratch)


def _end_with(parent: Connection, scratch: Path) -> None:
    with contextlib.suppress(EOFError, OSError):
        parent.recv()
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
    request = parent.recv()
    watcher = threading.Thread(target=_end_with, args=(parent, scratch))
    watcher.start()
    try:
        _serve(request, parent, scratch)
        parent.send(("done", None))
    except Exception as error:
        cause = error.cause if isinstance(error, ray.exceptions.RayTaskError) else error
        expected = isinstance(cause, UserError | OSError)
        parent.send(("error", UserError(str(cause)) if expected else RuntimeError(traceback.format_exc())))
    watcher.join()


if __name__ == "__main__":
    main()
