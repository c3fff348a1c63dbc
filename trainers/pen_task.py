"""What the loop needs to know to train the fast pen."""

import io
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from sketchpipe.datasets.composition import TRAINING_SIZES
from sketchpipe.datasets.shards import Sample
from sketchpipe.files.atomic import write_atomically
from sketchpipe.files.pictures import Picture
from sketchpipe.inference.tracing import trace
from sketchpipe.inference.vectorise import vectorise
from sketchpipe.models.pen import Pen, PenShape
from sketchpipe.models.pen_network import PenNetwork
from sketchpipe.models.store import save_pen
from sketchpipe.strokes.writers import render
from sketchpipe.trainers.lessons import make_lessons
from sketchpipe.trainers.muon import Muon
from sketchpipe.trainers.pen_loss import pen_loss
from sketchpipe.trainers.recipes import Recipe

PREVIEW_PICTURES = 5


class PenTask:
    def __init__(self, recipe: Recipe, device: torch.device, precision: torch.dtype) -> None:
        self.recipe, self.device, self.precision = recipe, device, precision
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(recipe.seed)
            self.network = PenNetwork(PenShape(recipe.width, recipe.blocks)).to(device)
        named = dict(self.network.named_parameters())
        hidden = [named.pop(name) for name in list(named) if name.endswith("weight") and not name.startswith("head")]
        self.optimisers: list[torch.optim.Optimizer] = [
            Muon(hidden, recipe.weight_decay, precision),
            torch.optim.AdamW(named.values(), betas=(0.9, 0.98), weight_decay=recipe.weight_decay, fused=True),
        ]

    def batch(self, samples: Sequence[Sample], rng: np.random.Generator) -> list[torch.Tensor]:
        return [torch.from_numpy(array).to(self.device) for array in make_lessons(samples, self.recipe.windows, rng)]

    def loss(self, network: torch.nn.Module, batch: list[torch.Tensor]) -> dict[str, torch.Tensor]:
        """`loss`, and other figures for the log."""
        views, answers = batch
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self.precision == torch.bfloat16):
            proposals = network(views)
        loss, figures = pen_loss(proposals, answers)
        return {"loss": loss, **figures}

    def save_weights(self, file: Path) -> None:
        save_pen(file, self.network.shape, self._arrays())

    def save_preview(self, file: Path, samples: Sequence[Sample]) -> None:
        """Pictures above, and below them the pen's unfinished strokes in order."""
        tracer, side = partial(trace, Pen(self.network.shape, self._arrays())), TRAINING_SIZES.stop
        sheet, content = Image.new("RGB", (PREVIEW_PICTURES * side, 2 * side), "white"), io.BytesIO()
        for column, sample in enumerate(samples[:PREVIEW_PICTURES]):
            drawing = vectorise(Picture(sample.pixels), tracer, finishing=False)
            sheet.paste(Image.fromarray(sample.pixels), (column * side, 0))
            sheet.paste(render(drawing.coloured_by_order(), taper=True), (column * side, side))
        sheet.save(content, "PNG")
        write_atomically(file, content.getvalue())

    def _arrays(self) -> dict[str, np.ndarray]:
        return {name: value.cpu().numpy() for name, value in self.network.state_dict().items()}
