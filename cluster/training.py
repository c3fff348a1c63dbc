"""One function on every worker of a PyTorch process group, under Ray Train."""

import errno
import secrets
import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ray
import torch
import torch.distributed as dist
from ray.train.backend import Backend, BackendConfig
from ray.train.torch import TorchConfig, get_device
from ray.train.v2.api.config import FailureConfig, RunConfig, ScalingConfig
from ray.train.v2.api.data_parallel_trainer import DataParallelTrainer
from ray.train.v2.api.exceptions import TrainingFailedError
from ray.util.queue import Queue

from sketchpipe.files.errors import UserError

MOST_FAILURES = 20
LASTING_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EACCES, errno.EROFS)


class FileRendezvous(Backend):
    """Workers on one machine meet through a file, because PyTorch's TCPStore listens on every interface."""

    def on_start(self, worker_group: Any, backend_config: Any) -> None:
        size, file = len(worker_group), f"{backend_config.folder}/{secrets.token_hex(8)}"  # a new one after a failure
        backend = "nccl" if backend_config.on_gpus else "gloo"
        ray.get([worker_group.execute_single_async(i, _join_group, backend, file, i, size) for i in range(size)])


@dataclass
class FileRendezvousConfig(BackendConfig):
    folder: str = ""
    on_gpus: bool = False

    @property
    def backend_cls(self) -> type[Backend]:
        return FileRendezvous


def _join_group(backend: str, file: str, rank: int, size: int) -> None:
    dist.init_process_group(backend, init_method=f"file://{file}", rank=rank, world_size=size)


def _work(function: Callable[[str], None], threads: int, news: Queue) -> None:
    """Ray Train restarts the workers after any error, so one that a restart cannot mend goes straight to the driver."""
    torch.set_num_threads(threads)
    if dist.get_backend() == "nccl":
        torch.cuda.set_device(get_device())
    if dist.get_rank() == 0:
        news.put(("started", None))
    try:
        function(ray.get_runtime_context().get_node_id())
    except Exception as error:
        if isinstance(error, UserError) or getattr(error, "errno", 0) in LASTING_FAULTS:
            news.put(("ended", UserError(str(error))))
        else:
            news.put(("failed", f"{type(error).__name__}: {str(error).partition(chr(10))[0][:200]}"))
        raise


def train_on(
    nodes: list[dict], function: Callable[[str], None], scratch: Path, local: bool, say: Callable[[str], None]
) -> None:
    """One worker for each GPU, or for each node where there are none."""
    gpus = sum(int(node["Resources"].get("GPU", 0)) for node in nodes)
    cores = min(node["Resources"]["CPU"] / max(node["Resources"].get("GPU", 0), 1) for node in nodes)
    here = {"ray.io/node-id": ray.get_runtime_context().get_node_id()}  # the one node that the job cannot outlive
    news = Queue(actor_options={"num_cpus": 0, "label_selector": here})
    trainer = DataParallelTrainer(
        lambda: _work(function, max(int(cores), 1), news),
        backend_config=FileRendezvousConfig(str(scratch), gpus > 0) if local else TorchConfig(),
        scaling_config=ScalingConfig(
            num_workers=gpus or len(nodes),
            use_gpu=gpus > 0,
            resources_per_worker={"CPU": int(cores), **({"GPU": 1} if gpus else {})},
            placement_strategy="PACK" if gpus > len(nodes) else "STRICT_SPREAD",
        ),
        run_config=RunConfig(  # type: ignore[arg-type]  # Ray annotates this with its first API's class
            storage_path=str(scratch),  # the loop resumes from its own checkpoints, so Ray stores none
            failure_config=FailureConfig(max_failures=MOST_FAILURES, controller_failure_limit=-1),
        ),
    )

    def fit() -> None:
        try:
            trainer.fit()
            news.put(("ended", None))
        except TrainingFailedError as error:
            news.put(("ended", UserError(f"Training failed too often. Run the same command to resume.\n{error}")))
        except BaseException as error:
            news.put(("ended", RuntimeError(repr(error))))

    threading.Thread(target=fit, daemon=True).start()
    starts = 0
    while (item := news.get())[0] != "ended":
        starts += item[0] == "started"
        if item[0] == "failed":
            say(f"A worker stopped ({item[1]}). Ray restarts the workers once it has enough nodes.")
        elif starts > 1:
            say("The workers have restarted from the last checkpoint.")
    if item[1]:
        raise item[1]
