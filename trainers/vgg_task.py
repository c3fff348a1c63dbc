"""Teaching VGG-16 QuickDraw's categories, so that its features suit line drawings."""

from collections.abc import Sequence

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from sketchpipe.datasets.shards import Sample
from sketchpipe.files.errors import UserError
from sketchpipe.models.vgg import LAYERS, Vgg, VggShape
from sketchpipe.trainers.settings import VggRecipe
from sketchpipe.trainers.task import Batch, Figures, Task

HIDDEN_UNITS = 4096
POOLED_SIDE = 3


class Classifier(nn.Module):
    def __init__(self, vgg: Vgg, classes: int) -> None:
        super().__init__()
        units = max(round(HIDDEN_UNITS * vgg.shape.width**1.5), 16)
        self.vgg, self.head = vgg, nn.Linear(units, classes)
        inputs = vgg.channels * POOLED_SIDE**2
        self.hidden = nn.Sequential(nn.Linear(inputs, units), nn.ReLU(), nn.Linear(units, units), nn.ReLU())

    def forward(self, grey: Tensor) -> Tensor:
        (features,) = self.vgg(grey, LAYERS[-1:])
        return self.head(self.hidden(functional.adaptive_max_pool2d(features, POOLED_SIDE).flatten(1))).float()


class VggTask(Task[VggRecipe]):
    def build(self) -> None:
        data, start = self.supplies.data, self.supplies.parts.get("start")
        self.classes = {name: number for number, name in enumerate(data.settings["categories"] if data else ())}
        if len(self.classes) < 2:
            raise UserError("A VGG learns from two or more categories. Build its data with --source quickdraw.")
        self.model = vgg = Vgg(VggShape(self.recipe.width, bool(start and start.shape.get("imagenet"))))
        self.network = Classifier(vgg, len(self.classes))

    def batch(self, samples: Sequence[Sample], rng: np.random.Generator) -> Batch:
        """A picture of two drawings is half of each one's category. One of doodles alone has none."""
        shares = np.zeros((len(samples), len(self.classes)), np.float32)
        for row, sample in zip(shares, samples):
            for category in sample.categories:
                row[self.classes[category]] += 1 / len(sample.categories)
        return np.stack([self._resized(sample)[:, :: rng.choice([-1, 1])] for sample in samples]), shares

    def loss(self, network: nn.Module, batch: Batch, step: int) -> Figures:
        pixels, shares = batch
        with self.autocast():
            scores = network(pixels / 255)
        named = shares.sum().clamp(min=1)
        right = (shares.gather(1, scores.argmax(1, keepdim=True)) > 0).sum()
        return {"loss": functional.cross_entropy(scores, shares, reduction="sum") / named, "accuracy": right / named}

    def preview(self, samples: Sequence[Sample]) -> list[list[np.ndarray]]:
        """Below each picture, how strongly relu3_3 responds."""
        pictures = [self._resized(sample) for sample in samples]
        (features,) = self.model(torch.tensor(np.stack(pictures), device=self.team.device) / 255, ["3_3"])
        strengths = (255 - 255 * features.mean(1) / features.mean(1).max().clamp(min=1e-9)).byte().cpu().numpy()
        return [pictures, [cv2.resize(strength, pictures[0].shape) for strength in strengths]]

    def _resized(self, sample: Sample) -> np.ndarray:
        return cv2.resize(sample.pixels, (self.recipe.size,) * 2, interpolation=cv2.INTER_AREA)
