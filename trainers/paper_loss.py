"""The losses of Mo et al. 2021, as the authors' code has them."""

from collections.abc import Sequence
from itertools import groupby

import torch
from torch import Tensor

from sketchpipe.models.vgg import Vgg
from sketchpipe.trainers.rollout import Trace
from sketchpipe.trainers.settings import PaperRecipe


def raster_distances(
    canvas: Tensor, target: Tensor, sizes: Sequence[int], vgg: Vgg | None, layers: Sequence[str], squared: bool
) -> Tensor:
    """The mean difference at each layer, or with no VGG between the pixels. Each picture is at its own size.

    By absolute differences, a stroke that mostly misses is worse than none, so a small pen learns to draw nothing.
    Squared ones reward it for coming near.
    """
    totals, first = [], 0
    for size, group in groupby(sizes):
        count = len(list(group))
        ours, theirs = (1 - ink[first : first + count, :size, :size] for ink in (canvas, target))
        pairs = zip(vgg(ours, layers), vgg(theirs, layers)) if vgg else [(ours, theirs)]
        misses = [(a - b).square() if squared else (a - b).abs() for a, b in pairs]
        totals.append(count * torch.stack([miss.mean(dtype=torch.float32) for miss in misses]))
        first += count
    return torch.stack(totals).sum(0) / len(sizes)


def running_mean(earlier: Tensor, current: Tensor, step: int) -> Tensor:
    """Over all steps so far. The current one counts, gradient and all."""
    return (earlier * step + current) / (step + 1)


def ramp(step: int, recipe: PaperRecipe, start: float, end: float = 1.0) -> float:
    """0 up to the share `start` of the training, and 1 from the share `end`."""
    done = step / recipe.steps
    return 1.0 if done >= end else max(done - start, 0) / max(end - start, 1e-9)


def penalties(trace: Trace, recipe: PaperRecipe, step: int) -> dict[str, Tensor]:
    """Each with its weight."""
    half = recipe.strokes // 2
    first = round(half - (half - 1) * min(step / recipe.steps, 1))
    return {
        "outside": recipe.bounds * trace.strays.mean(),
        "window_outside": recipe.bounds * trace.excesses.mean(),
        "regulariser": recipe.regulariser * ramp(step, recipe, recipe.regulariser_from) * (1 - trace.lifts).mean(),
        "early_stop": recipe.early_stop * trace.lifts[:, first : first + half].amin(1).mean(),
    }
