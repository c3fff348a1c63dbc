"""Training a sketch style from photographs alone, after Hemani et al. 2019. A style is its loss weights."""

from collections.abc import Callable, Sequence
from dataclasses import fields

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, max_pool2d

from sketchpipe.datasets.shards import Sample
from sketchpipe.files.pictures import Picture, to_rgb
from sketchpipe.inference.styling import Medium, apply_output_rule, apply_style
from sketchpipe.models.filters import at_usual_contrast, edge_strength, luma, sobel
from sketchpipe.models.store import Weights
from sketchpipe.models.unet import StyleUNet, UNetShape
from sketchpipe.trainers.settings import StyleRecipe
from sketchpipe.trainers.snapshots import as_snapshot
from sketchpipe.trainers.task import Batch, Figures, Task

QUILT_GAIN = 4.0  # a pattern of period 4 in black and white then stands for black


def style_terms(output: Tensor, photo: Tensor, recipe: StyleRecipe) -> Figures:
    """The terms that the recipe gives a weight, unweighted."""
    grey, photo_grey, side = luma(output), luma(photo), recipe.pooling
    ours, theirs = (output, photo) if recipe.output == "colour" else (grey, photo_grey)

    def mismatch(first: Tensor, second: Tensor) -> Tensor:
        return (first - second).square().mean()

    terms: dict[str, Callable[[], Tensor]] = {
        "brightness": lambda: mismatch(grey, photo_grey),
        "edges": lambda: 2 * mismatch(torch.cat(sobel(ours)), recipe.edge_gain * torch.cat(sobel(theirs))),
        "fine_edges": lambda: torch.stack([(ours - theirs).diff(dim=axis).square().mean() for axis in (2, 3)]).sum(),
        "local_brightness": lambda: mismatch(avg_pool2d(grey, side), avg_pool2d(photo_grey, side)),
        "overall_brightness": grey.mean,
        "whiteness": lambda: (1 - ours.square()).mean(),
        "binarisation": lambda: (1 - 4 * (grey - 0.5).square()).mean(),
        "contrast": lambda: (max_pool2d(grey, 4) + max_pool2d(-grey, 4)).mean(),
        "variation": lambda: edge_strength(ours).mean(),
        "traced": lambda: mismatch(apply_output_rule("traced", output, photo), photo_grey),
        "quilt": lambda: mismatch(1 - QUILT_GAIN * torch.stack(sobel(grey)).abs().mean(0), photo_grey),
        "colour": lambda: mismatch(output, photo),
    }
    return {name: term() for name, term in terms.items() if getattr(recipe, name)}


class StyleTask(Task[StyleRecipe]):
    validation_samples = 32

    def build(self) -> None:
        recipe = self.recipe
        self.model = self.network = StyleUNet(UNetShape(3, 3, recipe.channels, recipe.blocks, recipe.instance_norm))
        self.medium = {field.name: getattr(recipe, field.name) for field in fields(Medium)}

    def batch(self, samples: Sequence[Sample], rng: np.random.Generator) -> Batch:
        crops = []
        for sample in samples:
            side = int(rng.integers(self.recipe.crop, len(sample.pixels) + 1))
            top, left = rng.integers(len(sample.pixels) - side + 1, size=2)
            crop = to_rgb(sample.pixels)[top : top + side, left : left + side]
            crop = cv2.resize(crop, (self.recipe.crop,) * 2, interpolation=cv2.INTER_AREA)
            crop = np.rot90(crop, int(rng.integers(4)))[:, :: rng.choice([-1, 1])]
            crop = crop[..., rng.permutation(3)] if rng.random() < 0.5 else crop
            crops.append(as_snapshot(rng, np.ascontiguousarray(255 - crop if rng.random() < 0.3 else crop)))
        return [np.stack(crops).transpose(0, 3, 1, 2).copy()]

    def loss(self, network: nn.Module, batch: Batch, step: int) -> Figures:
        photo = batch[0] / 255
        with self.autocast():
            output = network(photo - 0.5)[0].sigmoid().contiguous()
        photo = at_usual_contrast(photo) if self.recipe.instance_norm else photo
        if step < self.recipe.reconstruction * self.recipe.steps:
            return {"loss": (output - luma(photo)).square().mean()}
        terms = style_terms(output, photo, self.recipe)
        return {"loss": torch.stack([getattr(self.recipe, name) * term for name, term in terms.items()]).sum(), **terms}

    def weights(self) -> Weights:
        return self.model.weights(**self.medium)

    def preview(self, samples: Sequence[Sample]) -> list[list[np.ndarray]]:
        network, photos = StyleUNet.from_weights(self.weights()), [sample.pixels for sample in samples]
        return [photos, [apply_style(Picture(photo), network, Medium(**self.medium)).pixels for photo in photos]]
