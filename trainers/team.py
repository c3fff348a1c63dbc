"""The workers of one run. Alone, each collective is simply the worker's own value."""

from typing import TypeVar

import torch
import torch.distributed as dist
from torch.nn.parallel import DistributedDataParallel

Value = TypeVar("Value")


class Team:
    def __init__(self, together: bool) -> None:
        self.rank, self.size = (dist.get_rank(), dist.get_world_size()) if together else (0, 1)
        on_gpu = dist.get_backend() == "nccl" if together else torch.cuda.is_available()
        self.device = torch.device("cuda", torch.cuda.current_device()) if on_gpu else torch.device("cpu")

    @property
    def leads(self) -> bool:
        return self.rank == 0

    def share_of(self, total: int) -> int:
        return len(range(self.rank, total, self.size))

    def in_step(self, network: torch.nn.Module) -> torch.nn.Module:
        """The network, averaging its gradients over the team."""
        if self.size == 1:
            return network
        # With this flag DDP never reorders its buckets, so sums round alike before and after a resume.
        return DistributedDataParallel(
            network, broadcast_buffers=False, gradient_as_bucket_view=True, find_unused_parameters=True
        )

    def mean(self, values: torch.Tensor, total: int) -> torch.Tensor:
        """Over all `total` samples, from each worker's mean over its share."""
        weighted = values * (self.share_of(total) / total)
        if self.size > 1:
            dist.all_reduce(weighted)
        return weighted

    def anyone(self, flag: bool) -> bool:
        if self.size == 1:
            return flag
        votes = torch.tensor([int(flag)], device=self.device)
        dist.all_reduce(votes)
        return bool(votes)

    def gather(self, value: Value) -> list[Value]:
        values = [value] * self.size
        if self.size > 1:
            dist.all_gather_object(values, value)
        return values
