"""Built-in procedural doodles. They also supply the shapes and junctions that QuickDraw has few of."""

import numpy as np
from numpy.random import Generator

from sketchpipe.datasets import shapes
from sketchpipe.datasets.shapes import BOX, Lines, log_uniform
from sketchpipe.strokes.geometry import resample, rotation


def doodle(rng: Generator) -> Lines:
    """Shapes that hide or cross one another, with lines that branch off them, divide them or run beside them."""
    upright = rng.random() < 0.5
    lines: Lines = []
    for _ in range(rng.integers(1, 6)):
        if rng.random() < 0.3:
            line = _place(rng, shapes.open_line(rng), upright)
            lines += shapes.dashed(rng, line) if rng.random() < 0.1 else [line]
            continue
        shape = _place(rng, shapes.outline(rng), upright)
        if rng.random() < 0.75:
            lines = shapes.cut_by(lines, shape)
        lines += [shape, *_filling(rng, shape, upright)]
    for _ in range(rng.integers(0, 6)):
        lines += _ornament(rng, lines[rng.integers(len(lines))], upright)
    return lines


def _angle(rng: Generator, upright: bool) -> float:
    return float(rng.integers(4) * np.pi / 2 if upright and rng.random() < 0.8 else rng.uniform(0, 2 * np.pi))


def _place(rng: Generator, line: np.ndarray, upright: bool) -> np.ndarray:
    radius = log_uniform(rng, 18, 125)
    spread = min(BOX / 2 - radius + 10, 80)
    return radius * line @ rotation(_angle(rng, upright)) + BOX / 2 + rng.uniform(-spread, spread, 2)


def _filling(rng: Generator, shape: np.ndarray, upright: bool) -> Lines:
    """Nothing, a smaller copy, hatching, a grid, or shapes that the outline cuts off."""
    centre, radius = (shape.min(0) + shape.max(0)) / 2, np.ptp(shape, axis=0).max() * 0.72
    match rng.integers(9):
        case 0:
            return [centre + (shape - centre) * rng.uniform(0.4, 0.92)]
        case 1 | 2:
            turn, gap = rotation(_angle(rng, upright)), log_uniform(rng, max(7, radius / 7), radius)
            offsets = np.arange(rng.uniform(0, gap) - radius, radius, gap)
            rules = [np.array([[-radius, offset], [radius, offset]]) @ turn for offset in offsets]
            if rng.random() < 0.3:
                rules += [rule @ rotation(np.pi / 2 if upright else rng.uniform(0.5, 1.6)) for rule in rules]
            return shapes.cut_by([rule + centre for rule in rules], shape, keep_inside=True)
        case 3:
            spots = [shapes.outline(rng) * radius * rng.uniform(0.15, 0.5) for _ in range(rng.integers(1, 3))]
            moved = [spot + centre + rng.uniform(-0.6, 0.6, 2) * radius for spot in spots]
            return shapes.cut_by(moved, shape, keep_inside=True)
    return []


def _ornament(rng: Generator, host: np.ndarray, upright: bool) -> Lines:
    """Something that touches or follows the host line."""
    track = resample(host, 2)
    index = int(rng.integers(len(track) - 1))
    root, (dx, dy) = track[index], track[index + 1] - track[index]
    heading, side = float(np.arctan2(dy, dx)), rng.choice([-1, 1])
    match rng.integers(10):
        case 0:  # dots and tiny marks
            marks = [np.zeros((1, 2)), shapes.outline(rng) * rng.uniform(3, 9), shapes.open_line(rng) * 7]
            return [marks[rng.integers(3)] + root + rng.normal(0, 25, 2) for _ in range(rng.integers(1, 4))]
        case 1:  # a second pass that drifts across the first
            part = track[index : index + rng.integers(8, 70)]
            return [part + np.linspace(rng.normal(0, 3, 2), rng.normal(0, 4, 2), len(part))]
        case 2:  # an arrowhead
            (dx, dy), spread = track[-1] - track[-2], rng.uniform(0.4, 0.9)
            barbs = shapes.polar(np.arctan2(dy, dx) + np.pi + np.array([spread, -spread]), rng.uniform(10, 40))
            return [track[-1] + np.array([barbs[0], [0, 0], barbs[1]])]
        case 3:  # a ring that touches it
            return [root + (shapes.circle() + np.array([0, side])) @ rotation(heading) * log_uniform(rng, 6, 40)]
        case 4 | 5:  # a fork that peels away
            peel = (shapes.arc(-np.pi / 2, rng.uniform(-1.2, 0.3)) + np.array([0, 1])) * [rng.choice([-1, 1]), side]
            return [root + peel @ rotation(heading + rng.normal(0, 0.15)) * log_uniform(rng, 20, 110)]
        case 6:  # a bridge between two of its points
            far = track[min(index + int(rng.integers(8, 60)), len(track) - 1)]
            return [shapes.smooth(np.array([root, (root + far) / 2 + rng.normal(0, 14, 2), far]))]
    branch = shapes.open_line(rng)
    angle = side * np.pi / 2 if upright and rng.random() < 0.6 else rng.uniform(0, 2 * np.pi)
    return [root + (branch - branch[0]) @ rotation(heading + angle) * log_uniform(rng, 4, 45)]
