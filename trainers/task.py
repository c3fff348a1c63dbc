"""What the loop needs to know about one kind of training."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from sketchpipe.datasets.shards import DataSet, Sample
from sketchpipe.files.errors import UserError
from sketchpipe.models.networks import Network, channels_last, computing_in, fastest_precision, tensors_of
from sketchpipe.models.store import Weights
from sketchpipe.trainers.muon import Muon
from sketchpipe.trainers.settings import Recipe
from sketchpipe.trainers.team import Team

Settings = TypeVar("Settings", bound=Recipe)
Batch = Sequence[Any]  # arrays, which reach `loss` as tensors on the device, and plain values
Figures = dict[str, Tensor]


@dataclass(frozen=True)
class Supplies:
    data: DataSet | None
    parts: Mapping[str, Weights]  # the models that the recipe names


class Task(ABC, Generic[Settings]):
    model: Network  # what the run is for
    network: nn.Module  # all that is trained and checkpointed: the model, and whatever only training needs
    validation_samples = 200

    def __init__(self, recipe: Settings, team: Team, supplies: Supplies) -> None:
        self.recipe, self.team, self.supplies = recipe, team, supplies
        self.precision = getattr(torch, recipe.precision, None) or fastest_precision(team.device)
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(recipe.seed)
            self.build()
        if "start" in supplies.parts:
            self._start_from(supplies.parts["start"].require(self.model.architecture))
        channels_last(self.model)
        self.network.to(team.device)
        self.optimisers = self._optimisers()

    @abstractmethod
    def build(self) -> None:
        """Set `model` and `network`."""

    @abstractmethod
    def batch(self, samples: Sequence[Sample], rng: np.random.Generator) -> Batch:
        """Runs on a loader thread, ahead of its step."""

    @abstractmethod
    def loss(self, network: nn.Module, batch: Batch, step: int) -> Figures:
        """`loss`, and other figures for the log. It calls `network` once."""

    @abstractmethod
    def preview(self, samples: Sequence[Sample]) -> list[list[np.ndarray]]:
        """Rows of pictures that show how far the model has come."""

    def weights(self) -> Weights:
        return self.model.weights()

    def limit_gradient(self) -> Tensor:
        """Returns its norm before the limit."""
        return nn.utils.clip_grad_norm_(self.network.parameters(), 1.0)

    def autocast(self) -> torch.autocast:
        return computing_in(self.precision, self.team.device)

    def on_device(self, batch: Batch) -> Batch:
        return [
            torch.from_numpy(value).to(self.team.device) if isinstance(value, np.ndarray) else value for value in batch
        ]

    def _start_from(self, weights: Weights) -> None:
        try:
            self.model.load_state_dict(tensors_of(weights))
        except RuntimeError:
            raise UserError(
                f"{weights.name} has another shape than the recipe. Match it with --set: {weights.shape}"
            ) from None

    def _optimisers(self) -> list[torch.optim.Optimizer]:
        """Muon takes the hidden layers' weights, and Adam the rest."""
        named, decay = dict(self.network.named_parameters()), self.recipe.weight_decay
        if self.recipe.optimiser == "adam":
            return [torch.optim.AdamW(named.values(), weight_decay=decay, fused=True)]
        hidden = [name for name, value in named.items() if value.ndim in (2, 4) and "head" not in name]
        muon = Muon([named.pop(name) for name in hidden], decay, self.precision)
        return [muon, torch.optim.AdamW(named.values(), betas=(0.9, 0.98), weight_decay=decay, fused=True)]
