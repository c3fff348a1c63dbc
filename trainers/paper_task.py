"""Training the published pen: it draws each picture, and only the finished canvas is compared with the target."""

from collections.abc import Callable, Sequence
from dataclasses import fields
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from sketchpipe.datasets.shards import Sample
from sketchpipe.inference.rounds import start_on_ink
from sketchpipe.models.paper_pen import PaperPen, PaperShape
from sketchpipe.models.renderers import NeuralRenderer, render_analytically
from sketchpipe.models.store import Weights
from sketchpipe.models.vgg import Vgg
from sketchpipe.strokes.raster import to_grey
from sketchpipe.trainers.paper_loss import penalties, ramp, raster_distances, running_mean
from sketchpipe.trainers.rollout import Rollout
from sketchpipe.trainers.settings import PaperRecipe
from sketchpipe.trainers.task import Batch, Figures, Task

NEAR_WINDOW = 3  # px


class PaperTask(Task[PaperRecipe]):
    validation_samples = 20

    def build(self) -> None:
        recipe, parts, device = self.recipe, self.supplies.parts, self.team.device
        settings: dict[str, Any] = recipe.model_dump() | {"colours": 1 if recipe.task == "clean" else 3}
        self.model = pen = PaperPen(PaperShape(**{field.name: settings[field.name] for field in fields(PaperShape)}))
        if recipe.gentle_start:
            pen.start_gently()
        # Frozen networks are stored in the working precision, so that no step casts their weights again.
        self.vgg = Vgg.from_weights(parts["vgg"]).to(device, self.precision) if "vgg" in parts else None
        self.network = rollout = Rollout(pen, self._renderer(), recipe.differentiable_pasting, self.precision)
        self.compiled = recipe.compile == "on" or (recipe.compile == "auto" and device.type == "cuda")
        if self.compiled:
            rollout.compile_steps()
        rollout.register_buffer("loss_means", torch.zeros(len(set(recipe.layers)) if self.vgg else 1))

    def _renderer(self) -> Callable[[Tensor], Tensor]:
        if "renderer" not in self.supplies.parts:
            return partial(render_analytically, side=self.recipe.crop)
        renderer = NeuralRenderer.from_weights(self.supplies.parts["renderer"]).to(self.team.device, self.precision)
        return lambda strokes: renderer(strokes.to(self.precision))

    def batch(self, samples: Sequence[Sample], rng: np.random.Generator) -> Batch:
        recipe, samples = self.recipe, sorted(samples, key=lambda sample: len(sample.pixels))
        largest = int(rng.choice(recipe.largest))
        sizes = [min(len(sample.pixels), largest) for sample in samples]
        extent = max(recipe.largest) if self.compiled else sizes[-1]  # compiled code is made for one shape
        pictures = np.full((len(samples), self.model.shape.colours + 1, extent, extent), 255, np.uint8)
        cursors = np.empty((len(samples), 2), np.float32)
        for sample, size, planes, cursor in zip(samples, sizes, pictures, cursors):
            centre = start_on_ink(sample.clean < 255, size // 2, rng)
            top, left = (centre - size // 2).clip(0, len(sample.pixels) - size)
            box = np.s_[top : top + size, left : left + size]
            planes[:-1, :size, :size] = np.atleast_3d(sample.pixels[box]).transpose(2, 0, 1)
            planes[-1, :size, :size] = sample.clean[box]
            window = NEAR_WINDOW if rng.random() < recipe.near_starts else recipe.first_window
            cursor[:] = start_on_ink(sample.clean[box] < 255, window, rng)
        kept = rng.random((recipe.strokes, len(samples), recipe.units + recipe.hyper_units)) >= recipe.dropout
        return pictures, np.array(sizes, np.float32)[:, None], cursors, kept / np.float32(1 - recipe.dropout), sizes

    def loss(self, network: nn.Module, batch: Batch, step: int) -> Figures:
        recipe, (pictures, sides, cursors, kept, sizes) = self.recipe, batch
        ink, target = (1 - pictures / 255).split([self.model.shape.colours, 1], 1)
        ink = torch.lerp(target, ink, ramp(step, recipe, recipe.photo_from, recipe.photo_until))
        trace = network(ink, sides, cursors, kept)
        switch = round(recipe.squared_until * recipe.steps)
        squared = step < switch or switch == recipe.steps
        with self.autocast():
            distances = raster_distances(trace.canvas, target[:, 0], sizes, self.vgg, recipe.layers, squared)
        if recipe.normalise and self.vgg:  # the means start again where the measure changes
            raster = self._normalised(distances, step if squared else step - switch).mean()
        else:
            raster = distances.mean()
        terms = {"raster": raster, **penalties(trace, recipe, step)}
        with torch.no_grad():
            overlap = 2 * trace.canvas.minimum(target[:, 0]).sum() / (trace.canvas.sum() + target.sum())
            figures = {"overlap": overlap, "pen_down": 1 - trace.lifts.mean(), "window": trace.windows.mean()}
        return {"loss": torch.stack(list(terms.values())).sum(), **terms, "distance": distances.mean(), **figures}

    def _normalised(self, distances: Tensor, step: int) -> Tensor:
        """Each layer's distance over its mean so far, which is the same on all workers."""
        means = self.network.get_buffer("loss_means")
        if not self.network.training:
            return distances / (means if step else distances)
        shared = self.team.mean(distances.detach(), self.recipe.pictures) + (distances - distances.detach())
        updated = running_mean(means, shared, step)
        means.copy_(updated.detach())
        return distances / updated.clamp(min=1e-12)

    def limit_gradient(self) -> Tensor:
        norm = nn.utils.get_total_norm([value.grad for value in self.network.parameters() if value.grad is not None])
        nn.utils.clip_grad_value_(self.network.parameters(), 1.0)
        return norm

    def weights(self) -> Weights:
        return self.model.weights(task=self.recipe.task, strokes=self.recipe.strokes)

    def preview(self, samples: Sequence[Sample]) -> list[list[np.ndarray]]:
        """Below each picture, the canvas after one rollout."""
        pictures, sides, cursors, kept, _ = self.on_device(self.batch(samples, np.random.default_rng(0)))
        canvases = self.network(1 - pictures[:, :-1] / 255, sides, cursors, kept).canvas
        return [
            list(pictures[:, :-1].permute(0, 2, 3, 1).squeeze(3).cpu().numpy()),
            list(to_grey(canvases.cpu().numpy())),
        ]
