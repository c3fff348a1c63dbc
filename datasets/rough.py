"""Samples for the rough task: a pencil sketch, and the clean strokes that it means."""

import cv2
import numpy as np
from numpy.random import Generator

from sketchpipe.datasets import papers, pencil, variation
from sketchpipe.datasets.clean import PAPER_WIDTH, visible_runs
from sketchpipe.datasets.composition import choose_boxes, fit_in_box
from sketchpipe.datasets.doodles import doodle
from sketchpipe.datasets.shapes import Lines, log_uniform
from sketchpipe.datasets.shards import Encoded, Order, Sample, encode
from sketchpipe.strokes.geometry import at_width, length, pack, resample
from sketchpipe.strokes.raster import rasterise, to_grey

INKED_WIDTH = 2.5
LONGEST_DETAIL = 60  # px: a shorter line is drawn with more care, and so may lie nearer to another
STEP = 4  # px between the points at which lines are compared
PROCEDURAL_SHARE, BLANK_SHARE = 0.45, 0.025  # of training pictures


def make_sample(order: Order) -> Encoded:
    rng, size, published = order.rng, order.size, order.look == "paper"
    hand = pencil.choose_hand(rng)
    lines, used = _compose(order, hand)
    runs = visible_runs([at_width(line, PAPER_WIDTH if published else INKED_WIDTH) for line in lines], size)
    density = pencil.go_over(rng, runs, hand, size)
    if order.training and not published and rng.random() < BLANK_SHARE:
        runs, used, density = [], [], 0 * density
    elif hand.unevenness or rng.random() < 0.25:
        density += pencil.clutter(rng, runs, hand, size)
    if hand.unevenness:  # graphite rubs off around a line, and catches only on the paper's tooth
        density += rng.uniform(0, 0.35) * cv2.GaussianBlur(density.clip(0, 1), (0, 0), rng.uniform(1, 2.5))
        tooth = rng.uniform(0.1, 0.7)
        density *= np.exp(tooth * pencil.grain(rng, size) - tooth**2 / 2)
    ink = rasterise(runs, (size, size))
    if published:
        pixels, ink, quality = papers.with_published_effects(rng, density), ink > 0.5, None
    else:
        pixels = papers.photographed(
            rng, density, textured=not runs or rng.random() < (0.85 if hand.unevenness else 0.2)
        )
        quality = 97 if rng.random() < 0.5 else int(rng.integers(55, 95))
    return encode(Sample(order.key, pixels, pack(runs), to_grey(ink)), size, used, quality)


def _compose(order: Order, hand: pencil.Hand) -> tuple[Lines, list]:
    """Varied training pictures also get procedural shapes, small details and lines that run side by side."""
    rng, widened = order.rng, order.training and order.look != "paper"
    least = 1.5 + 0.6 * max(hand.width, 2)
    clearance = least if hand.steady_share == 1 else least + 1.5 + 0.6 * hand.stray
    lines, used = [], []
    for drawing, (centre, side) in zip(order.items, choose_boxes(rng, order.size)):
        procedural = widened and rng.random() < PROCEDURAL_SHARE
        shown = doodle(rng) if procedural else variation.vary_curvature(rng, drawing.lines())
        lines += fit_in_box(shown, centre, side * (log_uniform(rng, 0.7, 1.9) if widened else 1))
        used += [] if procedural else [drawing]
    if widened:
        for _ in range(rng.integers(0, 3)):
            small = variation.vary_curvature(
                rng, order.items[int(rng.integers(2))].lines() if rng.random() < 0.8 else doodle(rng)
            )
            lines += fit_in_box(small, rng.uniform(0, order.size, 2), rng.uniform(50, 120))
        for _ in range(rng.integers(0, 4)):
            lines.append(_beside(rng, lines[rng.integers(len(lines))], clearance * rng.uniform(1.2, 2.2)))
    details = [line for line in lines if length(line) < LONGEST_DETAIL]
    outlines = _distinct([line for line in lines if length(line) >= LONGEST_DETAIL], order.size, clearance)
    return _distinct(outlines + details, order.size, least + 0.3), used


def _beside(rng: Generator, line: np.ndarray, gap: float) -> np.ndarray:
    track = resample(line, 3)
    ahead = np.gradient(track, axis=0)
    aside = ahead[:, ::-1] * [1, -1] / (np.linalg.norm(ahead, axis=1, keepdims=True) + 1e-9)
    return track + rng.choice([-1, 1]) * gap * aside


def _distinct(lines: Lines, size: int, clearance: float) -> Lines:
    """A line that goes over another, or over itself, is a rough pass and no part of a clean drawing."""
    near: np.ndarray = np.zeros((size, size), np.uint8)
    kept: Lines = []
    thickness = round(2 * clearance)
    for line in sorted(lines, key=length, reverse=True):
        points = resample(line, STEP).astype(np.int32)
        x, y = points[(points.min(1) >= 0) & (points.max(1) < size)].T
        if (fresh := len(x) - np.count_nonzero(near[y, x])) > 0.45 * len(x):
            wider = cv2.polylines(near.copy(), [points], False, (1,), thickness)
            if cv2.countNonZero(wider) - cv2.countNonZero(near) > 0.62 * thickness * STEP * fresh:
                near, kept = wider, [*kept, line]
    return kept or lines[:1]
