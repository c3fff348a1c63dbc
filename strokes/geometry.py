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


def distances_along(run: np.ndarray) -> np.ndarray:
    return _distances_along(np.ascontiguousarray(run, np.float64))


def length(run: np.ndarray) -> float:
    return float(distances_along(run)[-1])


def is_closed(run: np.ndarray) -> bool:
    return len(run) > 3 and run[0, 0] == run[-1, 0] and run[0, 1] == run[-1, 1]


def interpolate(run: np.ndarray, along: np.ndarray, at: np.ndarray) -> np.ndarray:
    """The run's points at the positions `at`, where its vertices lie at `along`."""
    points = np.empty((len(at), run.shape[1]))
    for column in range(run.shape[1]):
        points[:, column] = np.interp(at, along, run[:, column])
    return points


def resample(run: np.ndarray, spacing: float) -> np.ndarray:
    """Evenly spaced points from end to end."""
    along = distances_along(run)
    return interpolate(run, along, np.linspace(0, along[-1], max(2, round(along[-1] / spacing) + 1)))


def subdivide(run: np.ndarray, longest: float) -> np.ndarray:
    """The same line with all its vertices, and more wherever a segment is longer than `longest`."""
    along = distances_along(run)
    pieces = np.ceil((along[1:] - along[:-1]) / longest)
    vertex_index = np.concatenate([[0], np.cumsum(pieces)])
    return interpolate(run, vertex_index, np.arange(vertex_index[-1] + 1))


def rotation(angle: float) -> np.ndarray:
    """Multiply points by this, on their right, to turn them."""
    return np.array([[math.cos(angle), math.sin(angle)], [-math.sin(angle), math.cos(angle)]])


def flatten_cubics(curves: np.ndarray, pieces: np.ndarray) -> np.ndarray:
    """A chain of cubic Béziers, (n, 4, d), as a polyline with `pieces[i]` segments for curve i."""
    owner = np.repeat(np.arange(len(curves)), pieces)
    t = ((np.arange(len(owner)) + 1 - (np.cumsum(pieces) - pieces)[owner]) / pieces[owner])[:, None]
    s, control = 1 - t, curves[owner]
    points = s**3 * control[:, 0] + 3 * s * t * (s * control[:, 1] + t * control[:, 2]) + t**3 * control[:, 3]
    return np.concatenate([curves[:1, 0], points])
