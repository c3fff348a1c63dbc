"""Samples for the clean task: a picture of line art, and the strokes that made it."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from sketchpipe.datasets import variation
from sketchpipe.datasets.composition import choose_boxes, crop_to_picture, fit_in_box
from sketchpipe.datasets.doodles import doodle
from sketchpipe.datasets.shapes import Lines, log_uniform
from sketchpipe.datasets.shards import Encoded, Order, Sample, encode
from sketchpipe.datasets.sources import SourceDrawing
from sketchpipe.strokes.geometry import at_width, pack, subdivide
from sketchpipe.strokes.raster import rasterise, to_grey

LOOKS = ("varied", "paper")
PAPER_WIDTH = 3.0
PROCEDURAL_SHARE = 0.55
REAL_INK_SHARE = 0.22


def make_sample(order: Order) -> Encoded:
    pixels, runs, used = render_sample(order.rng, order.items, order.size, order.look, order.training)
    categories = tuple(drawing.category for drawing in used if drawing.category)
    return encode(Sample(order.key, pixels, pack(runs), categories=categories), order.size, used)


def render_sample(
    rng: Generator, drawings: Sequence[SourceDrawing], size: int, look: str, training: bool
) -> tuple[np.ndarray, Lines, list[SourceDrawing]]:
    """Grey pixels, true runs, and which of the drawings they show.

    Held-out pictures show the source's drawings alone, in clean ink. Varied training pictures also get procedural
    shapes, crowding and imperfect ink.
    """
    boxes = choose_boxes(rng, size)
    if look == "paper":
        lines = [line for drawing, box in zip(drawings, boxes) for line in fit_in_box(drawing.lines(), *box)]
        runs = visible_runs([at_width(line, PAPER_WIDTH) for line in lines], size)
        return to_grey(rasterise(runs, (size, size)) > 0.5), runs, list(drawings[: len(boxes)])

    marker = training and rng.random() < 0.12
    width = log_uniform(rng, 7, 22) if marker else log_uniform(rng, 0.7, min(7, size / 32))
    lines, used = [], []
    for drawing, (centre, side) in zip(drawings, boxes):
        if training and rng.random() < PROCEDURAL_SHARE:
            shown = doodle(rng)
        else:
            shown = variation.vary_curvature(rng, drawing.lines())
            used.append(drawing)
        if training:  # thick lines need room; thin ones can be crowded
            side = max(side * (rng.uniform(0.45, 1) if rng.random() < 0.3 else 1), width * rng.uniform(12, 40))
        lines += fit_in_box(shown, centre, side)
        if marker or (training and rng.random() < 0.4):
            break
    if training and rng.random() < 0.3:
        lines = variation.shake(rng, lines)
    runs = _cropped(variation.vary_widths(rng, _subdivided(lines), width), size)
    if training and rng.random() < REAL_INK_SHARE:
        runs = variation.vary_pressure(rng, runs)
        return to_grey(variation.real_ink(rng, runs, size)), runs, used
    ink = variation.imperfect_ink(rng, runs, size) if training else rasterise(runs, (size, size))
    return to_grey(ink), runs, used


def visible_runs(runs: Lines, size: int) -> Lines:
    return _cropped(_subdivided(runs), size)


def _subdivided(lines: Lines) -> Lines:
    return [subdivide(line, variation.LONGEST_SEGMENT) for line in lines]


def _cropped(runs: Lines, size: int) -> Lines:
    """If the whole drawing has missed the picture, it is moved until its first point is in the middle."""
    visible = [part for run in runs for part in crop_to_picture(run, size)]
    return visible or _cropped([run + np.append(size / 2 - runs[0][0, :2], 0) for run in runs], size)
