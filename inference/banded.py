"""Least squares over chains of points. Each term touches a few neighbours, so one banded solve serves all strokes."""

import numpy as np
from scipy.linalg import solveh_banded

from sketchpipe.strokes.compiled import kernel


class Chain:
    """Normal equations for the moves of `count` points, where a term spans at most `span` consecutive points."""

    def __init__(self, count: int, span: int, damping: float, axes: int = 2) -> None:
        self.axes = axes
        self.band = np.zeros((axes * count, axes * span))  # row i holds entries (i, i), (i, i + 1) and so on
        self.band[:, 0] = damping
        self.pull = np.zeros(axes * count)

    def solve(self) -> np.ndarray:
        moves = solveh_banded(self.band.T, self.pull, lower=True, overwrite_ab=True, check_finite=False)
        return np.asarray(moves).reshape(-1, self.axes)


@kernel
def add_term(band: np.ndarray, pull: np.ndarray, first: int, slopes: tuple[float, ...], error: float, weight: float) -> None:
    """Add `weight * (error + slopes . moves[first:]) ** 2`."""
    for i in range(len(slopes)):
        pull[first + i] -= weight * slopes[i] * error
        for j in range(i, len(slopes)):
            band[first + i, j - i] += weight * slopes[i] * slopes[j]
