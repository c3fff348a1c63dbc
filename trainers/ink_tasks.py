"""Training the U-Nets that turn a rough sketch, or a face, into clean ink for the pen."""

from collections.abc import Sequence
from typing import TypeVar

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from sketchpipe.datasets.face_lines import PARTS
from sketchpipe.datasets.photos import bundled, random_crop, reduced
from sketchpipe.datasets.shards import Sample
from sketchpipe.inference.graphite import find_graphite
from sketchpipe.inference.portraits import FACE_INPUTS, face_planes
from sketchpipe.models.store import Weights
from sketchpipe.models.unet import InkUNet, UNetShape
from sketchpipe.strokes.geometry import at_width, rotation
from sketchpipe.strokes.raster import rasterise, to_grey
from sketchpipe.trainers.settings import FaceRecipe, RoughRecipe, UNetRecipe
from sketchpipe.trainers.snapshots import as_snapshot
from sketchpipe.trainers.task import Batch, Figures, Task

Settings = TypeVar("Settings", bound=UNetRecipe)

INK_WEIGHT = 2.0  # a line that the U-Net cannot place exactly must still show
FACE_LINE_WIDTH = 3.0
NO_FACE_SHARE = 0.04  # from these it learns to say that there is no face
MIRRORED_PARTS = np.array(
    [PARTS.index({"l_": "r_", "r_": "l_"}.get(p[:2], p[:2]) + p[2:] if p != "l_lip" else p) for p in PARTS], np.uint8
)


class InkTask(Task[Settings]):
    validation_samples = 64
    inputs, parts = 1, 0

    def build(self) -> None:
        shape = UNetShape(self.inputs, 1, self.recipe.channels, self.recipe.blocks, parts=self.parts)
        self.model = self.network = network = InkUNet(shape)
        nn.init.constant_(network.head.bias, -2.5)  # type: ignore[arg-type]  # most of a page is paper

    def loss(self, network: nn.Module, batch: Batch, step: int) -> Figures:
        pictures, target, *labels = batch
        with self.autocast():
            logits, parts = network(pictures)
        figures = _ink_losses(logits[:, 0], target)
        if parts is not None:
            figures["parts"] = _part_loss(parts, labels[0])
        return figures | {"loss": torch.stack(list(figures.values())).sum()}

    def weights(self) -> Weights:
        return self.model.weights(task=self.recipe.kind)

    def preview(self, samples: Sequence[Sample]) -> list[list[np.ndarray]]:
        """What it is shown, its ink, and the target."""
        pictures, target, *_ = self.on_device(self.batch(samples, np.random.default_rng(0)))
        shown = pictures[:, 0] if self.inputs == 1 else 0.5 - pictures[:, :3].permute(0, 2, 3, 1) / 5
        return [list(to_grey(row.cpu().numpy())) for row in (shown, self.model(pictures)[0][:, 0].sigmoid(), target)]


def _ink_losses(logits: Tensor, target: Tensor) -> Figures:
    """Cross-entropy finds the lines, and the Dice term makes the U-Net commit to one place for each."""
    weight, ink = logits.new_tensor(INK_WEIGHT), logits.sigmoid()
    entropy = functional.binary_cross_entropy_with_logits(logits, target, pos_weight=weight)
    return {"entropy": 3 * entropy, "dice": (ink - target).square().sum() / (ink.square() + target.square()).sum()}


def _part_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """On every third pixel, which teaches as much and costs less."""
    return functional.cross_entropy(logits.permute(0, 2, 3, 1).flatten(0, 2)[::3].float(), labels.flatten()[::3].long())


class RoughTask(InkTask[RoughRecipe]):
    def batch(self, samples: Sequence[Sample], rng: np.random.Generator) -> Batch:
        crop = self.recipe.crop
        pairs = np.zeros((len(samples), 2, crop, crop), np.float32)
        for sample, pair in zip(samples, pairs):
            graphite = find_graphite(sample.pixels) * np.float32(np.exp(rng.normal(-0.08, 0.2)))
            top, left = rng.integers(max(len(graphite) - crop, 0) + 1, size=2)
            box = np.s_[top : top + crop, left : left + crop]
            both = np.rot90(
                np.stack([graphite[box], 1 - sample.clean[box] / np.float32(255)]), int(rng.integers(4)), (1, 2)
            )
            pair[:, : both.shape[1], : both.shape[2]] = both[:, :: rng.choice([-1, 1])]
        return pairs[:, :1], pairs[:, 1]


class FaceTask(InkTask[FaceRecipe]):
    inputs, parts = FACE_INPUTS, len(PARTS)

    def batch(self, samples: Sequence[Sample], rng: np.random.Generator) -> Batch:
        return [np.stack(arrays) for arrays in zip(*(self._pair(sample, rng) for sample in samples))]

    def _pair(self, sample: Sample, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The portrait turned, moved and mirrored as a detector's crop might be, with its lines drawn afresh."""
        size, strength = len(sample.pixels), 1.0 if rng.random() < 0.6 else 0.35
        if sample.labels is None or rng.random() < NO_FACE_SHARE:
            scenes = [scene for scene in bundled("train") if scene.identity != "camera.png"]
            photo = random_crop(rng, reduced(scenes[rng.integers(len(scenes))].load()))
            blank = np.zeros((size, size), np.uint8)
            return face_planes(as_snapshot(rng, photo)), blank.astype(np.float32), blank[::2, ::2]
        mirrored = rng.random() < 0.5
        scales = np.exp(strength * (rng.normal(0.02, 0.11) + rng.normal(0, 0.04, 2))) * [-1 if mirrored else 1, 1]
        linear = rotation(rng.normal(0, 0.15 * strength)) * scales
        shift = size / 2 - np.full(2, size / 2) @ linear + rng.normal(0, 11 * strength, 2)

        def warp(pixels: np.ndarray, way: int, zoom: float = 1.0) -> np.ndarray:
            # OpenCV's pixel centres are whole numbers, and ours are halves.
            matrix = np.column_stack([zoom * linear.T, zoom * (shift + np.full(2, 0.5) @ linear) - 0.5])
            return cv2.warpAffine(pixels, matrix, (int(size * zoom),) * 2, flags=way, borderMode=cv2.BORDER_REPLICATE)

        runs = [at_width(run[::2, :2] @ linear + shift, FACE_LINE_WIDTH) for run in sample.truth.runs()]
        labels = warp(sample.labels, cv2.INTER_NEAREST, 0.5)
        photo = as_snapshot(rng, warp(sample.pixels, cv2.INTER_LINEAR), strength)
        return face_planes(photo), rasterise(runs, (size, size)), MIRRORED_PARTS[labels] if mirrored else labels
