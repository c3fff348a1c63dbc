"""Polylines. A run is an (n, 3) array of x, y and width; most functions also take (n, 2)."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sketchpipe.strokes.compiled import kernel


class Packed(NamedTuple):
    """Many runs in one array, for kernels: run i is `points[starts[i]:starts[i + 1]]`."""

    points: np.ndarray
    starts: np.ndarray

    def runs(self) -> list[np.ndarray]:
        return [self.points[start:end] for start, end in zip(self.starts[:-1], self.starts[1:])]


def pack(runs: Sequence[np.ndarray]) -> Packed:
    """A lone point is doubled, so that every run has a segment."""
    whole = [run if len(run) > 1 else run[[0, 0]] for run in runs]
    points = np.concatenate(whole, dtype=np.float64) if whole else np.zeros((0, 3))
    return Packed(np.ascontiguousarray(points), np.cumsum([0, *map(len, whole)]))


@kernel
def norm(x: float, y: float) -> float:
    return math.sqrt(x * x + y * y)  # several times faster than hypot


@kernel
def project(x: float, y: float, ax: float, ay: float, bx: float, by: float) -> tuple[float, float, float]:
    """Where (x, y) falls on the segment from a to b, from 0 to 1, and its offset from there."""
    ex, ey = bx - ax, by - ay
    share = min(max(((x - ax) * ex + (y - ay) * ey) / (ex * ex + ey * ey + 1e-12), 0.0), 1.0)
    return share, x - ax - share * ex, y - ay - share * ey


@kernel
def _distances_along(run: np.ndarray) -> np.ndarray:
    along = np.zeros(len(run))
    for i in range(1, len(run)):
        along[i] = along[i - 1] + norm(run[i, 0] - run[i - 1, 0], run[i, 1] - run[i - 1, 1])
    return along


def _plain(values: np.ndarray) -> np.ndarray:
    """One type of array for the kernels, so that each is compiled once."""
    return np.ascontiguousarray(values, np.float64)


def distances_along(run: np.ndarray) -> np.ndarray:
    return _distances_along(_plain(run))


def length(run: np.ndarray) -> float:
    return float(distances_along(run)[-1])


def at_width(line: np.ndarray, width: float | np.ndarray) -> np.ndarray:
    """A run along the line."""
    run = np.empty((len(line), 3))
    run[:, :2], run[:, 2] = line[:, :2], width
    return run


def is_closed(run: np.ndarray) -> bool:
    return len(run) > 3 and run[0, 0] == run[-1, 0] and run[0, 1] == run[-1, 1]


@kernel
def _interpolate(run: np.ndarray, along: np.ndarray, at: np.ndarray) -> np.ndarray:
    points, low = np.empty((len(at), run.shape[1])), 0
    for i in range(len(at)):
        while low + 1 < len(run) and along[low + 1] <= at[i]:
            low += 1
        high = min(low + 1, len(run) - 1)
        share = (at[i] - along[low]) / (along[high] - along[low]) if high > low and at[i] > along[low] else 0.0
        for column in range(run.shape[1]):
            points[i, column] = (
                run[low, column] + share * (run[high, column] - run[low, column]) if share else run[low, column]
            )
    return points


def interpolate(run: np.ndarray, along: np.ndarray, at: np.ndarray) -> np.ndarray:
    """The run's points at the rising positions `at`, where its vertices lie at `along`."""
    return _interpolate(_plain(run), _plain(along), _plain(at))


@kernel
def _resample(run: np.ndarray, spacing: float) -> np.ndarray:
    along = _distances_along(run)
    at = np.empty(max(2, round(along[-1] / spacing) + 1))
    for i in range(len(at)):
        at[i] = along[-1] * i / (len(at) - 1)
    at[-1] = along[-1]
    return _interpolate(run, along, at)


def resample(run: np.ndarray, spacing: float) -> np.ndarray:
    """Evenly spaced points from end to end."""
    return _resample(_plain(run), float(spacing))


@kernel
def _subdivide(run: np.ndarray, longest: float) -> np.ndarray:
    places = np.zeros(len(run))
    for i in range(1, len(run)):
        places[i] = places[i - 1] + math.ceil(norm(run[i, 0] - run[i - 1, 0], run[i, 1] - run[i - 1, 1]) / longest)
    return _interpolate(run, places, np.arange(places[-1] + 1))


def subdivide(run: np.ndarray, longest: float) -> np.ndarray:
    """The same line with all its vertices, and more wherever a segment is longer than `longest`."""
    return _subdivide(_plain(run), float(longest))


def spans(flags: np.ndarray) -> list[list[int]]:
    """The start and stop of each stretch of true flags."""
    padded = np.concatenate([[False], flags, [False]])
    return (padded[1:] != padded[:-1]).nonzero()[0].reshape(-1, 2).tolist()


def rotation(angle: float) -> np.ndarray:
    """Multiply points by this, on their right, to turn them."""
    return np.array([[math.cos(angle), math.sin(angle)], [-math.sin(angle), math.cos(angle)]])


@kernel
def _flatten_cubics(curves: np.ndarray, pieces: np.ndarray) -> np.ndarray:
    points, count = np.empty((pieces.sum() + 1, curves.shape[2])), 0
    for curve in range(len(curves)):
        for piece in range(1 if curve else 0, pieces[curve] + 1):
            t = 1.0 if piece == pieces[curve] else piece / pieces[curve]
            s = 1 - t
            for axis in range(curves.shape[2]):
                a, b, c, d = (
                    curves[curve, 0, axis],
                    curves[curve, 1, axis],
                    curves[curve, 2, axis],
                    curves[curve, 3, axis],
                )
                points[count, axis] = s**3 * a + 3 * s * t * (s * b + t * c) + t**3 * d
            count += 1
    return points


def flatten_cubics(curves: np.ndarray, pieces: np.ndarray) -> np.ndarray:
    """A chain of cubic Béziers, (n, 4, d), as a polyline with `pieces[i]` segments for curve i."""
    return _flatten_cubics(_plain(curves), np.ascontiguousarray(pieces, np.int64))
