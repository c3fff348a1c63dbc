"""Least-squares cubic Béziers. Control points are rows of one array; a curve is the four from row `k`."""

import numpy as np

from sketchpipe.inference.banded import add_term, solve_small
from sketchpipe.strokes.compiled import kernel
from sketchpipe.strokes.geometry import norm

TRUST = 2  # the column of a sample that follows x and y
PEAK_ERROR = 3.2  # times the tolerance, which bounds the root mean square
TIP_WEIGHT = 5.0
MOST_EASING = 0.12  # px
PINNED = 30.0  # the weight that holds a trial curve's end where its neighbour will start
SHORT_CURVE = 20  # samples: a shorter curve may stray further, as it mends little for what it costs
SOLVED_SAMPLES = 16  # a trial curve is solved on about this many, and checked on all


@kernel
def eased(tolerance: float, factor: float) -> float:
    """A tolerance that is loose already must not be multiplied, or small shapes would lose their form."""
    return min(tolerance * factor, tolerance + MOST_EASING)


@kernel
def _weights(t: float) -> tuple[float, float, float, float]:
    return (1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t * t * (1 - t), t**3


@kernel
def _evaluate(c: np.ndarray, k: int, t: float) -> tuple[float, float, float, float]:
    """The point and the derivative."""
    a, b, d, e = _weights(t)
    p, q, r = 3 * (1 - t) ** 2, 6 * t * (1 - t), 3 * t * t
    return (
        a * c[k, 0] + b * c[k + 1, 0] + d * c[k + 2, 0] + e * c[k + 3, 0],
        a * c[k, 1] + b * c[k + 1, 1] + d * c[k + 2, 1] + e * c[k + 3, 1],
        p * (c[k + 1, 0] - c[k, 0]) + q * (c[k + 2, 0] - c[k + 1, 0]) + r * (c[k + 3, 0] - c[k + 2, 0]),
        p * (c[k + 1, 1] - c[k, 1]) + q * (c[k + 2, 1] - c[k + 1, 1]) + r * (c[k + 3, 1] - c[k + 2, 1]),
    )


@kernel
def retime(samples: np.ndarray, first: int, last: int, c: np.ndarray, k: int, times: np.ndarray) -> tuple[float, float]:
    """Move each sample's time towards its nearest point on the curve. Returns the mean and peak squared error."""
    total = peak = 0.0
    for i in range(first, last + 1):
        t = 0.0 if i == first else 1.0 if i == last else times[i]
        if first < i < last:
            x, y, dx, dy = _evaluate(c, k, t)
            ahead = ((x - samples[i, 0]) * dx + (y - samples[i, 1]) * dy) / (dx * dx + dy * dy + 1e-9)
            t = times[i] = min(max(t - min(max(ahead, -0.15), 0.15), 0.0), 1.0)
        x, y, _, _ = _evaluate(c, k, t)
        error = samples[i, TRUST] * ((x - samples[i, 0]) ** 2 + (y - samples[i, 1]) ** 2)
        total, peak = total + error, max(peak, error)
    return total / (last - first + 1), peak


@kernel
def add_curve_terms(
    samples: np.ndarray,
    first: int,
    last: int,
    stride: int,
    straight: bool,
    slack: float,
    end_weight: float,
    c: np.ndarray,
    k: int,
    times: np.ndarray,
    band: np.ndarray,
    pull: np.ndarray,
) -> None:
    """Draw the curve to its samples. Error along it has only the weight `slack`, as new times will remove it."""
    for step in range(first, last + stride, stride):
        i = min(step, last)
        t = 0.0 if i == first else 1.0 if i == last else times[i]
        x, y, dx, dy = _evaluate(c, k, t)
        a, b, d, e = _weights(t)
        speed, across = norm(dx, dy) + 1e-9, samples[i, TRUST] * stride
        along = slack * across
        if i in (first, last):
            across = along = end_weight if samples[i, TRUST] == 1 else samples[i, TRUST]
        if i in (0, len(samples) - 1):  # a run keeps its length
            along = max(along, TIP_WEIGHT)
        for ux, uy, weight in ((-dy / speed, dx / speed, across), (dx / speed, dy / speed, along)):
            slopes = (a * ux, a * uy, b * ux, b * uy, d * ux, d * uy, e * ux, e * uy)
            add_term(band, pull, 2 * k, slopes, (x - samples[i, 0]) * ux + (y - samples[i, 1]) * uy, weight)
    for axis in range(2):
        for m in range(k, k + 2):  # a line's handles stay at thirds; a curve's are only kept from jumping
            bend = c[m, axis] - 2 * c[m + 1, axis] + c[m + 2, axis] if straight else 0.0
            add_term(band, pull, 2 * m + axis, (1.0, 0.0, -2.0, 0.0, 1.0), bend, 1e5 if straight else 3e-4)


@kernel
def fit_curve(
    samples: np.ndarray, first: int, last: int, straight: bool, tolerance: float, c: np.ndarray, times: np.ndarray
) -> bool:
    """Fit one line or curve into `c` and `times`, and tell whether it is close enough."""
    times[first] = 0.0
    for i in range(first + 1, last + 1):
        times[i] = times[i - 1] + norm(samples[i, 0] - samples[i - 1, 0], samples[i, 1] - samples[i - 1, 1])
    length = times[last] + 1e-9
    for i in range(first, last + 1):
        times[i] /= length
    for k in range(4):
        for axis in range(2):
            c[k, axis] = samples[first, axis] + (samples[last, axis] - samples[first, axis]) * k / 3
    tolerance = eased(tolerance, max(SHORT_CURVE / (last - first + 1), 1.0) ** 0.35)
    band, pull, stride = np.empty((8, 8)), np.empty(8), (last - first) // SOLVED_SAMPLES + 1
    for attempt in range(2 if straight else 6):
        band[:], pull[:], band[:, 0] = 0.0, 0.0, 1e-4
        slack = 1.0 if attempt == 0 and not straight else 0.005
        add_curve_terms(samples, first, last, stride, straight, slack, PINNED, c, 0, times, band, pull)
        solve_small(band, pull)
        polygon = 0.0
        for k in range(4):
            c[k, 0], c[k, 1] = c[k, 0] + pull[2 * k], c[k, 1] + pull[2 * k + 1]
            polygon += norm(c[k, 0] - c[k - 1, 0], c[k, 1] - c[k - 1, 1]) if k else 0.0
        mean, peak = retime(samples, first, last, c, 0, times)
        # Few samples cannot hold a curve down between them, so its handles must not be wild.
        if polygon < 1.7 * length and mean <= tolerance**2 and peak <= (PEAK_ERROR * tolerance) ** 2:
            return True
        if attempt >= 1 and mean > (40 * tolerance / attempt**2) ** 2:
            break
    return False
