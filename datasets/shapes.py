"""Random outlines and lines about the origin, of radius about 1, and ways to combine them."""

import math
from itertools import pairwise

import numpy as np
from numpy.random import Generator

from sketchpipe.strokes.compiled import kernel
from sketchpipe.strokes.geometry import (
    distances_along,
    flatten_cubics,
    interpolate,
    is_closed,
    resample,
    rotation,
    spans,
    subdivide,
)

Lines = list[np.ndarray]
BOX = 256  # doodles are drawn in QuickDraw's square


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())


def polar(angles: np.ndarray, radii: np.ndarray | float = 1.0) -> np.ndarray:
    return (radii * np.exp(1j * angles)).view(float).reshape(-1, 2)


def close(line: np.ndarray) -> np.ndarray:
    return np.concatenate([line, line[:1]])


def arc(start: float, end: float) -> np.ndarray:
    return polar(np.linspace(start, end, 3 + int(abs(end - start) * 14)))


def circle() -> np.ndarray:
    return close(arc(0, 2 * np.pi)[:-1])


def smooth(line: np.ndarray, corner_angle: float = np.pi) -> np.ndarray:
    """A spline through the vertices, which keeps as corners those that turn by more than `corner_angle`."""
    line = line[np.concatenate([[True], (line[1:] != line[:-1]).any(1)])]
    if len(line) < 3:
        return line
    curves = _spline(line.astype(float), is_closed(line), math.cos(corner_angle))
    return flatten_cubics(curves, np.full(len(curves), 12 if len(curves) < 12 else 6))


@kernel
def _spline(line: np.ndarray, closed: bool, corner_cosine: float) -> np.ndarray:
    count = len(line) - 1
    curves, headings, lengths = np.empty((count, 4, 2)), np.empty(count, np.complex128), np.empty(count)
    for i in range(count):
        chord = complex(line[i + 1, 0] - line[i, 0], line[i + 1, 1] - line[i, 1])
        lengths[i], headings[i] = abs(chord), chord / abs(chord)
    for i in range(count):
        for end, way in ((0, -1), (1, 1)):
            own = headings[i]
            other = headings[(i + way) % count] if closed or 0 <= i + way < count else own
            sharp = (own * other.conjugate()).real < corner_cosine
            handle = -way * lengths[i] / 3 * (own if sharp else (own + other) / (abs(own + other) + 1e-9))
            x, y = line[i + end, 0], line[i + end, 1]
            curves[i, 3 * end, 0], curves[i, 3 * end, 1] = x, y
            curves[i, 1 + end, 0], curves[i, 1 + end, 1] = x + handle.real, y + handle.imag
    return curves


def rectangle(rng: Generator) -> np.ndarray:
    half = np.array([1, rng.uniform(0.15, 1)])[rng.permutation(2)]
    signs = np.array([[1, 1], [-1, 1], [-1, -1], [1, -1]])
    if rng.random() < 0.55:
        return close(signs * half)
    radius = half.min() * min(log_uniform(rng, 0.06, 1.4), 1)
    corners = [
        sign * (half - radius) + radius * arc(i * np.pi / 2, (i + 1) * np.pi / 2)[::3] for i, sign in enumerate(signs)
    ]
    return close(np.concatenate(corners))


def ellipse(rng: Generator) -> np.ndarray:
    return circle() * [1, min(rng.uniform(0.2, 1.8), 1)]


def polygon(rng: Generator) -> np.ndarray:
    sides = int(rng.integers(3, 9))
    angles = (np.arange(sides) + rng.uniform(-0.35, 0.35, sides)) * 2 * np.pi / sides
    return close(polar(angles, rng.uniform(0.45, 1, sides)))


def blob(rng: Generator) -> np.ndarray:
    return smooth(polygon(rng), rng.uniform(1.2, 3.2))


def star(rng: Generator) -> np.ndarray:
    corners = 2 * int(rng.integers(4, 14))
    radii = np.where(np.arange(corners) % 2, rng.uniform(0.35, 0.85), 1) + rng.normal(0, 0.05, corners)
    return close(polar(np.arange(corners) * 2 * np.pi / corners, radii))


def scallop(rng: Generator, line: np.ndarray, count: int) -> np.ndarray:
    """A line redrawn as bulges, like a cloud or a row of toes, or as slanted tufts, like fur."""
    along = distances_along(line)
    stops = np.concatenate([[0], np.cumsum(rng.uniform(0.5, 1.5, count))])
    knots = interpolate(line, along, stops / stops[-1] * along[-1])
    knots[-1] = line[-1]
    start, end = knots[:-1], knots[1:]
    out = (end - start) @ rotation(-np.pi / 2) * rng.uniform(0.3, 1.2, (count, 1))
    if rng.random() < 0.5:
        return flatten_cubics(np.stack([start, start + out, end + out, end], 1), np.full(count, 10))
    tips = start + (end - start) * rng.uniform(0.3, 1.8) + 1.5 * out
    return np.concatenate([np.stack([start, tips], 1).reshape(-1, 2), knots[-1:]])


def cloud(rng: Generator) -> np.ndarray:
    return scallop(rng, 0.8 * ellipse(rng), int(rng.integers(5, 18)))


def outline(rng: Generator) -> np.ndarray:
    makers = (rectangle, rectangle, rectangle, ellipse, ellipse, ellipse, polygon, blob, blob, blob, star, cloud)
    return makers[rng.integers(len(makers))](rng)


def open_line(rng: Generator) -> np.ndarray:
    """Straight, bowed, wandering, looping like handwriting, spiral, tufted, or part of an outline."""
    straight = np.array([[-1.0, 0], [1, 0]])
    match rng.integers(10):
        case 0 | 1:
            return straight
        case 2 | 3:
            return smooth(np.array([[-1, 0], rng.normal(0, 0.25, 2), [1, 0]]))
        case 4 | 5:
            return smooth(rng.uniform(-1, 1, (rng.integers(3, 8), 2)), rng.uniform(0, 3.6))
        case 6:
            phase = np.linspace(0, 2 * np.pi * rng.uniform(2, 7), 150)
            loops = polar(phase, 1 + 0.5 * np.sin(phase * rng.uniform(0.2, 0.6))) * rng.uniform(0.02, 0.25, 2)
            return loops + np.linspace(straight[0], straight[1], 150)
        case 7:
            return polar(np.linspace(0, rng.uniform(5, 16), 120), np.linspace(rng.uniform(0.05, 0.5), 1, 120))
        case 8:
            return scallop(rng, straight, int(rng.integers(2, 10)))
    whole = outline(rng)
    return whole[: max(3, int(len(whole) * rng.uniform(0.4, 0.9)))]


@kernel
def _inside(points: np.ndarray, shape: np.ndarray) -> np.ndarray:
    """By the even-odd rule."""
    inside = np.zeros(len(points), np.bool_)
    for edge in range(len(shape) - 1):
        ax, ay, bx, by = shape[edge, 0], shape[edge, 1], shape[edge + 1, 0], shape[edge + 1, 1]
        slope = (bx - ax) / (by - ay)
        for i in range(len(points)):
            if (ay > points[i, 1]) != (by > points[i, 1]) and points[i, 0] < ax + slope * (points[i, 1] - ay):
                inside[i] = not inside[i]
    return inside


def cut_by(lines: Lines, shape: np.ndarray, *, keep_inside: bool = False) -> Lines:
    """The parts of the lines that lie outside a closed shape, or inside it. The cuts make T junctions."""
    parts = []
    for line in lines:
        dense = subdivide(line, 0.7)
        kept = _inside(dense, np.ascontiguousarray(shape)) == keep_inside
        if kept.all():
            parts.append(line)
            continue
        if is_closed(line):  # start in a hidden place, so that the seam does not become a cut
            dense, kept = np.roll(dense, -kept.argmin(), 0), np.roll(kept, -kept.argmin())
        parts += [dense[start:end] for start, end in spans(kept) if end - start > 6]
    return parts


def dashed(rng: Generator, line: np.ndarray) -> Lines:
    dense = resample(line, 1)
    dash = 1 if rng.random() < 0.3 else int(rng.integers(4, 20))
    stops = range(0, len(dense), dash + int(rng.integers(8, 18)))
    return [dense[start : start + dash] for start, _ in pairwise(stops)] or [line]
