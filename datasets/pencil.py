"""A rough hand and a soft pencil: from clean lines to graphite on paper."""

import math
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from sketchpipe.datasets import shapes
from sketchpipe.datasets.shapes import Lines, log_uniform
from sketchpipe.strokes.compiled import kernel
from sketchpipe.strokes.geometry import norm, pack, resample, rotation
from sketchpipe.strokes.raster import coverages, footprint

SPACING = 2.5  # px between the points of a line that is to be gone over
GRAIN_SIDE = 768
MOST_PASSES = 7


class Hand(NamedTuple):
    stray: float  # px: the standard deviation of a pass from the line that it means
    passes: float  # over each line, on average
    reach: float  # px: the usual length of one stroke
    overshoot: float  # px
    width: float
    pressure: float  # 1 is black
    unevenness: float  # of pressure, along and between strokes; at 0 there is no taper either
    steady_share: float  # of the lines, which are drawn once and exactly


def choose_hand(rng: Generator) -> Hand:
    """From a tablet's even hairline to a blunt pencil."""
    digital, tidy = rng.random() < 0.35, rng.random() < 0.17
    return Hand(
        stray=rng.uniform(0.2, 0.8) if tidy else rng.uniform(1, 3.2),
        passes=rng.uniform(1, 2) if tidy else log_uniform(rng, 1.5, 4.8),
        reach=log_uniform(rng, 22, 400),
        overshoot=rng.uniform(0, 3 if tidy else 8),
        width=log_uniform(rng, 0.5, 2.6) if digital else log_uniform(rng, 0.9, 6 if tidy else 3.6),
        pressure=1.0 if digital else rng.uniform(0.25, 0.95),
        unevenness=0.0 if digital else rng.uniform(0.15, 0.55),
        steady_share=1.0 if rng.random() < 0.08 else rng.uniform(0, 0.45),
    )


def go_over(rng: Generator, lines: Lines, hand: Hand, size: int) -> np.ndarray:
    """The optical density that the hand leaves, as it draws each line several times in short strokes."""
    points, starts = pack([resample(line[:, :2], SPACING) for line in lines])
    marks, pressures, mark_starts = _strokes(
        np.ascontiguousarray(points[:, :2]), starts, hand, int(rng.integers(2**31))
    )
    pixels, segments, _ = footprint(marks, mark_starts, size, size, 0.5)
    density = -np.log1p(-coverages(marks, pixels, segments, size) * pressures[segments].clip(0, 0.97))
    return np.bincount(pixels, density, size * size).reshape(size, size).astype(np.float32)


@kernel
def _strokes(
    points: np.ndarray, starts: np.ndarray, hand: Hand, seed: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    np.random.seed(seed)  # Numba's own generator, not NumPy's
    marks, mark_starts = np.empty((6 * MOST_PASSES * (len(points) + 16 * len(starts)), 4)), [0]
    for run in range(len(starts) - 1):
        line = points[starts[run] : starts[run + 1]]
        last = len(line) - 1
        steady = np.random.random() < hand.steady_share
        passes = 1 if steady else min(max(round(hand.passes * np.random.uniform(0.5, 1.5)), 1), MOST_PASSES)
        care = min(0.2 + last * SPACING / 90, 1.0) * np.random.uniform(0.6, 1.25)  # small things get a surer hand
        weight = hand.pressure * math.exp(np.random.normal(0, 0.7 * hand.unevenness))
        swing = 0.0 if passes == 1 else min(hand.stray * care * np.random.uniform(0.7, 1.9), 2.4 + 0.4 * passes)
        rate = 2 * math.pi * SPACING / (90 * 7 ** np.random.random())
        phase = np.random.uniform(0, 2 * math.pi)
        for number in range(passes):
            track = _weaving(line, swing, rate, phase + 2 * math.pi * number / passes)
            stray = 0.0 if steady else hand.stray * care * (0.25 if passes == 1 else 0.4 if number < 2 else 0.7)
            pressure = weight * (1.0 if number == 0 else 1 - 1.1 * hand.unevenness * np.random.random())
            first = 0.0 if number == 0 else -np.random.random() * min(hand.reach / SPACING, last / 2)
            while first < last - 0.5:
                span = last if steady else max(hand.reach / SPACING * np.random.uniform(0.5, 1.5), 4.0)
                low, high = int(max(first, 0)), int(min(first + span, last))
                if (
                    high > low
                    and mark_starts[-1] + high - low + 8 < len(marks)
                    and (number < 2 or np.random.random() < 0.8)
                ):
                    beyond = 0.0 if steady else hand.overshoot * care
                    count = _stroke(track[low : high + 1], hand, stray, beyond, pressure, marks[mark_starts[-1] :])
                    mark_starts.append(mark_starts[-1] + count)
                first += span * (np.random.uniform(0.65, 1.0) if np.random.random() < 0.85 else 1) + 1
                first = last if high == last else first
    return marks[: mark_starts[-1], :3].copy(), marks[: mark_starts[-1], 3].copy(), np.array(mark_starts)


@kernel
def _weaving(line: np.ndarray, swing: float, rate: float, phase: float) -> np.ndarray:
    """Passes whose phases are evenly spread cross one another, and their mean is the line that they stand for."""
    track = line.copy()
    for i in range(len(line)):
        ahead, behind = min(i + 3, len(line) - 1), max(i - 3, 0)
        dx, dy = line[ahead, 0] - line[behind, 0], line[ahead, 1] - line[behind, 1]
        aside = swing * math.sin(rate * i + phase + math.sin(0.43 * rate * i)) / (SPACING * max(ahead - behind, 1))
        track[i, 0] -= aside * dy
        track[i, 1] += aside * dx
    return track


@kernel
def _stroke(line: np.ndarray, hand: Hand, stray: float, overshoot: float, pressure: float, marks: np.ndarray) -> int:
    """Fill `marks` with x, y, width and pressure. It drifts off the line, cuts its bends and flies off at the ends."""
    count = len(line)
    knots = np.random.normal(0, 1, (int(count * SPACING / np.random.uniform(25, 130)) + 2, 3))
    knots[0, :2] *= 1.25
    knots[-1, :2] *= 1.25
    width = hand.width * math.exp(np.random.normal(0, 0.4 * hand.unevenness))
    for i in range(count):
        at = i / (count - 1) * (len(knots) - 1)
        knot = min(int(at), len(knots) - 2)
        share = at - knot
        share = 0.5 * share + 0.5 * share * share * (3 - 2 * share)
        near = min(i, count - 1 - i, 3)
        for axis in range(2):
            bend = (line[i - near, axis] + line[i + near, axis]) / 2 - line[i, axis]
            drift = knots[knot, axis] + share * (knots[knot + 1, axis] - knots[knot, axis])
            marks[i + 1, axis] = line[i, axis] + stray * (min(max(drift, -2.2), 2.2) + 0.1 * bend)
        swell = math.exp(hand.unevenness * 0.6 * (knots[knot, 2] + share * (knots[knot + 1, 2] - knots[knot, 2])))
        taper = 1 - min(1.4 * hand.unevenness, 0.7) * max(1 - min(i, count - 1 - i) / min(5.0, count / 4), 0)
        marks[i + 1, 2], marks[i + 1, 3] = width * math.sqrt(swell * taper), pressure * swell * taper
    for tip, end, inner in ((0, 1, 2), (count + 1, count, count - 1)):
        dx, dy = marks[end, 0] - marks[inner, 0], marks[end, 1] - marks[inner, 1]
        reach = overshoot * np.random.random() ** 2 / (norm(dx, dy) + 1e-6)
        marks[tip] = marks[end]
        marks[tip, 0] += reach * dx
        marks[tip, 1] += reach * dy
    return count + 2


@cache
def _grains() -> list[np.ndarray]:
    white = np.random.default_rng(0).standard_normal((GRAIN_SIDE, GRAIN_SIDE), np.float32)
    blurs = [(0.3, 0.3), (0.55, 0.55), (0.8, 0.8), (1.2, 1.2), (0.4, 1.3)]
    return [field / field.std() for field in (cv2.GaussianBlur(white, (0, 0), x, sigmaY=y) for x, y in blurs)]


def grain(rng: Generator, size: int) -> np.ndarray:
    """Fine noise of unit variance, cut from a sheet that is made once."""
    top, left = rng.integers(GRAIN_SIDE - size + 1, size=2)
    return np.rot90(_grains()[rng.integers(len(_grains()))], int(rng.integers(4)))[top : top + size, left : left + size]


def clutter(rng: Generator, lines: Lines, hand: Hand, size: int) -> np.ndarray:
    """The density of what an inker leaves out: construction lines, hatching and smudges."""
    density, solid = np.zeros((size, size), np.float32), min(hand.width, 1.2) * hand.pressure
    if rng.random() < 0.35:
        guides = [_guide(rng, size) for _ in range(rng.integers(1, 3 + size // 80))]
        width = rng.uniform(0.7, 1.8)
        faint = hand._replace(width=width, pressure=solid * rng.uniform(0.04, 0.17) / width, passes=1.3, unevenness=0.2)
        density += go_over(rng, guides, faint, size)
    for _ in range(rng.integers(1, 3 + size // 100) if rng.random() < 0.3 else 0):
        width = rng.uniform(0.8, 3)
        light = Hand(0.9, 1, 300, 4, width, solid * rng.uniform(0.06, 0.36) / width**0.7, 0.35, 0)
        density += go_over(rng, _hatching(rng, lines), light, size)
    if rng.random() < 0.3:
        coarse = cv2.resize(density + 1, (size // 12,) * 2) * rng.standard_normal((size // 12,) * 2, np.float32)
        smudges = cv2.resize(
            cv2.GaussianBlur(coarse, (0, 0), rng.uniform(0.5, 1.5)), (size, size), interpolation=cv2.INTER_CUBIC
        )
        density += (smudges / smudges.std() - rng.uniform(0.3, 1.5)).clip(0) * (solid * rng.uniform(0.03, 0.25))
    return density


def _guide(rng: Generator, size: int) -> np.ndarray:
    shape = shapes.ellipse(rng) if rng.random() < 0.4 else np.array([[-1.5, 0], [1.5, 0]])
    return shape @ rotation(rng.uniform(0, np.pi)) * rng.uniform(25, 130) + rng.uniform(0, size, 2)


def _hatching(rng: Generator, lines: Lines) -> Lines:
    """A patch of shading beside a line: separate strokes, or one scribble."""
    host, gap, reach = lines[rng.integers(len(lines))], rng.uniform(1.2, 4), rng.uniform(5, 24)
    across = np.cumsum(rng.uniform(0.6, 1.4, rng.integers(6, 26))) * gap
    ends = np.stack(
        [np.column_stack([side * reach * rng.uniform(0.7, 1.1, len(across)), across]) for side in (-1, 1)], 1
    )
    ends[..., 0] += across[:, None] * rng.normal(0, 0.5)
    ends = ends @ rotation(rng.uniform(0, 2 * np.pi)) + host[rng.integers(len(host)), :2] + rng.normal(0, 6, 2)
    return list(ends) if rng.random() < 0.6 else list(np.stack([ends[:-1, 1], ends[1:, 0]], 1)) + list(ends)
