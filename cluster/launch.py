"""Run functions on Ray from a process that never imports it.

Ray reads its settings from the environment, some only once, and takes over signals. So the Ray driver is a child
process with an environment of its own, which shuts down what it started as soon as its parent lets go.
"""

import contextlib
import importlib.util
import multiprocessing
import os
import pickle
import secrets
import shutil
import signal
import site
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from sketchpipe.files.errors import UserError
from sketchpipe.files.folders import require_visible
from sketchpipe.files.locations import Location
from sketchpipe.files.messages import say

Job = TypeVar("Job")
Result = TypeVar("Result")

SHUTDOWN_SECONDS = 20
LOG_TAIL = 3000


@dataclass(frozen=True)
class Placement:
    """Where work runs. With neither field set, it runs in this process."""

    nodes: int | None = None
    address: str | None = None
    check: Callable[[], None] | None = None  # each node of a cluster must pass it before any work

    @classmethod
    def from_options(cls, nodes: int | None, address: str | None) -> "Placement":
        if nodes is not None and nodes < 1:
            raise UserError(f"--nodes must be at least 1, not {nodes}.")
        placement = cls(nodes, address or (os.environ.get("RAY_ADDRESS") if nodes else None) or None)
        if placement.uses_ray and importlib.util.find_spec("ray") is None:
            raise UserError("--nodes and --address need Ray. In the project's folder, run: pip install '.[ray]'")
        return placement

    @property
    def uses_ray(self) -> bool:
        return bool(self.nodes or self.address)

    def sharing(self, *files: Location) -> "Placement":
        """The same placement, for work in which every node must see these files."""
        return replace(self, check=partial(require_visible, {file.resolve(): file.read_bytes() for file in files}))


@dataclass(frozen=True)
class Request:
    placement: Placement
    function: Callable[..., Any]
    training: bool  # whether to run it once on every training worker, or else on each job
    local_gpus: int = 0


def map_jobs(placement: Placement, function: Callable[[Job], Result], jobs: Iterable[Job]) -> Iterator[Result]:
    """Results in the order of the jobs, which are taken only as nodes come free."""
    return _ask_driver(Request(placement, function, False), iter(jobs)) if placement.uses_ray else map(function, jobs)


def run_on_workers(placement: Placement, function: Callable[[str], None], local_gpus: int) -> None:
    """Call `function(node_id)` on each worker of a Ray Train process group, and again after a failure."""
    if not placement.address and 0 < local_gpus < (placement.nodes or 0):
        raise UserError(
            f"This machine has {local_gpus} GPU(s), too few for {placement.nodes} nodes. "
            f"Use --nodes {local_gpus}, or set CUDA_VISIBLE_DEVICES= to train on the CPU."
        )
    for _ in _ask_driver(Request(placement, function, True, local_gpus), iter(())):
        pass


def _ask_driver(request: Request, jobs: Iterator[Any]) -> Iterator[Any]:
    # Ray's socket paths must stay under about 100 characters, which rules out a deep TMPDIR.
    scratch = Path(tempfile.mkdtemp(prefix="sp", dir="/tmp" if len(tempfile.gettempdir()) > 16 else None))
    ours, theirs = multiprocessing.Pipe()
    with (scratch / "driver.log").open("w+", errors="replace") as log:
        driver = subprocess.Popen(
            [sys.executable, "-P", "-m", "sketchpipe.cluster.driver", str(theirs.fileno()), str(scratch)],
            env=_driver_environment(request.placement, scratch),
            pass_fds=[theirs.fileno()],
            stdin=subprocess.PIPE,  # it ends when this closes, however we end
            stdout=log,
            stderr=log,
            cwd=scratch,
            start_new_session=True,  # Ctrl-C is for this process to answer
        )
        theirs.close()
        try:
            ours.send_bytes(pickle.dumps(request))  # `send` would pass tensors as handles that only a fork can open
            while (message := ours.recv())[0] != "done":
                if message[0] == "error":
                    raise message[1]
                if message[0] == "say":
                    say(message[1])
                elif message[0] == "next":
                    ours.send_bytes(pickle.dumps(list(islice(jobs, 1))))
                else:
                    yield message[1]
        except (EOFError, ConnectionError):
            log.seek(0)
            raise UserError(f"Ray stopped unexpectedly. Its last words were:\n{log.read()[-LOG_TAIL:]}") from None
        finally:
            ours.close()
            with contextlib.suppress(subprocess.TimeoutExpired):
                driver.communicate(timeout=SHUTDOWN_SECONDS)
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(driver.pid, signal.SIGKILL)
            driver.wait()
            shutil.rmtree(scratch, ignore_errors=True)


def _driver_environment(placement: Placement, scratch: Path) -> dict[str, str]:
    environment = os.environ | {"RAY_USAGE_STATS_ENABLED": "0"}
    if placement.address:
        return environment
    environment.pop("RAY_ADDRESS", None)
    # Without this file in its home, a head node probes cloud metadata addresses, even with statistics off.
    (scratch / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    loopback = "lo0" if sys.platform == "darwin" else "lo"
    return environment | {
        "HOME": str(scratch),
        "PYTHONUSERBASE": site.getuserbase(),  # packages and caches stay where the real home has them
        "XDG_CACHE_HOME": os.environ.get("XDG_CACHE_HOME", str(Path.home() / ".cache")),
        "AWS_CONFIG_FILE": os.environ.get("AWS_CONFIG_FILE", str(Path.home() / ".aws/config")),
        "AWS_SHARED_CREDENTIALS_FILE": os.environ.get(
            "AWS_SHARED_CREDENTIALS_FILE", str(Path.home() / ".aws/credentials")
        ),
        "RAY_TMPDIR": str(scratch),
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # listen on loopback, and ask no DNS server for our address
        "RAY_USAGE_STATS_REPORT_URL": "off",  # one report is posted regardless; with no scheme it opens no socket
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": secrets.token_hex(32),
        "GLOO_SOCKET_IFNAME": loopback,
        "NCCL_SOCKET_IFNAME": loopback,
    }
