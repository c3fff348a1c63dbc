"""Least squares over chains of points. Each term touches a few neighbours, so one banded solve serves all strokes."""

import numpy as np
from scipy.linalg.lapack import dpbsv

from sketchpipe.strokes.compiled import kernel


class Chain:
    """Normal equations for the moves of `count` points, where a term spans at most `span` consecutive points."""

    def __init__(self, count: int, span: int, damping: float, axes: int = 2) -> None:
        self.axes = axes
        self.band = np.zeros((axes * count, axes * span))  # row i holds entries (i, i), (i, i + 1) and so on
        self.band[:, 0] = damping
        self.pull = np.zeros(axes * count)

    def solve(self) -> np.ndarray:
        """The moves, or none at all if rounding has made the system singular."""
        _, moves, failed = dpbsv(self.band.T, self.pull, lower=True, overwrite_ab=True)
        return (np.zeros_like(moves) if failed else np.asarray(moves)).reshape(-1, self.axes)


@kernel
def add_term(
    band: np.ndarray, pull: np.ndarray, first: int, slopes: tuple[float, ...], error: float, weight: float
) -> None:
    """Add `weight * (error + slopes . moves[first:]) ** 2`."""
    for i in range(len(slopes)):
        pull[first + i] -= weight * slopes[i] * error
        for j in range(i, len(slopes)):
            band[first + i, j - i] += weight * slopes[i] * slopes[j]


@kernel
def solve_small(band: np.ndarray, pull: np.ndarray) -> None:
    """Solve in place, into `pull`, where the band is the whole matrix. For use inside kernels, on one curve."""
    size = len(pull)
    for pivot in range(size):
        for row in range(pivot + 1, size):
            factor = band[pivot, row - pivot] / band[pivot, 0]
            pull[row] -= factor * pull[pivot]
            for column in range(row, size):
                band[row, column - row] -= factor * band[pivot, column - pivot]
    for row in range(size - 1, -1, -1):
        for column in range(row + 1, size):
            pull[row] -= band[row, column - row] * pull[column]
        pull[row] /= band[row, 0]
