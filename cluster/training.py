"""One function on every worker of a PyTorch process group, under Ray Train."""

import secrets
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

from sketchpipe.files.errors import UserError


class FileRendezvous(Backend):
    """Workers on one machine meet through a file, because PyTorch's TCPStore listens on every interface."""

    def on_start(self, worker_group: Any, backend_config: Any) -> None:
        size = len(worker_group)
        ray.get([worker_group.execute_single_async(i, _join_group, backend_config, i, size) for i in range(size)])


@dataclass
class FileRendezvousConfig(BackendConfig):
    file: str = ""
    on_gpus: bool = False

    @property
    def backend_cls(self) -> type[Backend]:
        return FileRendezvous


def _join_group(config: FileRendezvousConfig, rank: int, size: int) -> None:
    backend = "nccl" if config.on_gpus else "gloo"
    dist.init_process_group(backend, init_method=f"file://{config.file}", rank=rank, world_size=size)


def _work(function: Callable[[str], None], threads: int) -> None:
    torch.set_num_threads(threads)
    if dist.get_backend() == "nccl":
        torch.cuda.set_device(get_device())
    function(ray.get_runtime_context().get_node_id())


def train_on(nodes: list[dict], function: Callable[[str], None], storage: Path, local_scratch: Path | None) -> None:
    """One worker for each GPU, or for each node where there are none."""
    gpus = int(sum(node["Resources"].get("GPU", 0) for node in nodes))
    cores = min(node["Resources"]["CPU"] / max(node["Resources"].get("GPU", 0), 1) for node in nodes)
    scaling = ScalingConfig(
        num_workers=gpus or len(nodes),
        use_gpu=gpus > 0,
        resources_per_worker={"CPU": int(cores), **({"GPU": 1} if gpus else {})},
        placement_strategy="PACK" if gpus > len(nodes) else "STRICT_SPREAD",
    )
    trainer = DataParallelTrainer(
        lambda: _work(function, max(int(cores), 1)),
        backend_config=FileRendezvousConfig(str(local_scratch / "group"), gpus > 0) if local_scratch else TorchConfig(),
        scaling_config=scaling,
        run_config=RunConfig(  # type: ignore[arg-type]  # Ray annotates this with its first API's class
            name=secrets.token_hex(4),  # the loop resumes from its own checkpoints, not from Ray's state
            storage_path=str(storage),
            failure_config=FailureConfig(controller_failure_limit=0),
        ),
    )
    try:
        trainer.fit()
    except TrainingFailedError as error:
        failures = getattr(error, "worker_failures", {}).values()
        causes = [getattr(failure, "_base_exc", failure) for failure in failures]
        for cause in causes:
            if isinstance(cause, UserError):
                raise cause from None
        raise UserError(f"Training failed on the cluster. Run the same command again to resume.\n{error}") from None
