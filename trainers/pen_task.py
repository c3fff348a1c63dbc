"""Training the fast pen."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from torch import nn

from sketchpipe.datasets.shards import Sample
from sketchpipe.files.pictures import Picture
from sketchpipe.inference.tracing import trace
from sketchpipe.inference.vectorise import vectorise
from sketchpipe.models.pen import Pen, PenShape
from sketchpipe.models.pen_network import PenNetwork
from sketchpipe.strokes.writers import render
from sketchpipe.trainers.lessons import make_lessons
from sketchpipe.trainers.pen_loss import pen_loss
from sketchpipe.trainers.settings import PenRecipe
from sketchpipe.trainers.task import Batch, Figures, Task


class PenTask(Task[PenRecipe]):
    def build(self) -> None:
        self.model = self.network = PenNetwork(PenShape(self.recipe.width, self.recipe.blocks))

    def batch(self, samples: Sequence[Sample], rng: np.random.Generator) -> Batch:
        return make_lessons(samples, self.recipe.windows, rng)

    def loss(self, network: nn.Module, batch: Batch, step: int) -> Figures:
        views, answers = batch
        with self.autocast():
            proposals = network(views)
        loss, figures = pen_loss(proposals, answers)
        return {"loss": loss, **figures}

    def preview(self, samples: Sequence[Sample]) -> list[list[np.ndarray]]:
        tracer = partial(trace, Pen(self.weights()))
        drawings = (vectorise(Picture(sample.pixels), tracer, finishing=False) for sample in samples)
        strokes = [np.asarray(render(drawing.coloured_by_order(), taper=True)) for drawing in drawings]
        return [[sample.pixels for sample in samples], strokes]
