"""Teaching the neural renderer to imitate the exact rasteriser, on random strokes. It needs no data set."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import nn

from sketchpipe.datasets.shards import Sample
from sketchpipe.models.renderers import (
    NEURAL_SIDE,
    STROKE_VALUES,
    NeuralRenderer,
    RendererShape,
    render_analytically,
    render_exactly,
)
from sketchpipe.strokes.raster import to_grey
from sketchpipe.trainers.settings import RendererRecipe
from sketchpipe.trainers.task import Batch, Figures, Task

PREVIEW_STROKES = 5


def _random_strokes(count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    strokes = rng.random((count, STROKE_VALUES), np.float32)
    return strokes, np.stack([render_exactly(stroke) for stroke in strokes])


class RendererTask(Task[RendererRecipe]):
    def build(self) -> None:
        self.model = self.network = NeuralRenderer(RendererShape())

    def batch(self, samples: Sequence[Sample], rng: np.random.Generator) -> Batch:
        return _random_strokes(self.team.share_of(self.recipe.pictures), rng)

    def loss(self, network: nn.Module, batch: Batch, step: int) -> Figures:
        strokes, exact = batch
        with self.autocast():
            misses = network(strokes) - exact
        figures = {"loss": misses.square().mean(), "mean_error": misses.detach().abs().mean()}
        if not network.training:
            figures["analytic_loss"] = (render_analytically(strokes, NEURAL_SIDE) - exact).square().mean()
        return figures

    def preview(self, samples: Sequence[Sample]) -> list[list[np.ndarray]]:
        strokes, exact = _random_strokes(PREVIEW_STROKES, np.random.default_rng(0))
        ours = self.model(torch.tensor(strokes, device=self.team.device)).cpu().numpy()
        return [list(to_grey(exact)), list(to_grey(ours))]
