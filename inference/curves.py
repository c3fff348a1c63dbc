"""Compress fitted runs into few cubic Béziers, with sharp corners, straight lines and smooth joints."""

import math
from collections.abc import Sequence

import numpy as np

from sketchpipe.inference.banded import Chain, add_term
from sketchpipe.inference.corners import find_corners
from sketchpipe.strokes.compiled import kernel
from sketchpipe.strokes.geometry import distances_along, flatten_cubics, interpolate, is_closed, norm

PEAK_ERROR = 2.6  # times the tolerance, which bounds the root mean square
SMOOTH_JOINT = math.cos(math.radians(28))  # a smaller kink that is no corner is an artefact of the split
LINE_PREFERENCE = 0.6  # a long straight line is taken if it reaches this share of what a curve would
POINT_SPACING = 2.0  # px between the points of a finished run
REFINEMENTS = 3


def compress(runs: Sequence[np.ndarray], tolerances: Sequence[float]) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each run: its points and widths along the curves, and the curves as (n, 4, 2)."""
    return [_compress(np.ascontiguousarray(run), tolerance) for run, tolerance in zip(runs, tolerances)]


def _compress(run: np.ndarray, tolerance: float) -> tuple[np.ndarray, np.ndarray]:
    closed = is_closed(run)
    corners = find_corners(run, closed, tolerance)
    if closed:  # the seam costs no extra curve if it falls where a curve would end anyway
        seam = corners.argmax() if corners.any() else _split(run, corners, tolerance)[0][1] % (len(run) - 1)
        order = (np.arange(len(run)) + seam) % (len(run) - 1)
        run, corners = run[order], corners[order]
    knots, straight, controls, times = _split(run, corners, tolerance)
    for _ in range(REFINEMENTS):
        chain = Chain(len(controls), 4, 1e-3)
        _add_curve_terms(run, knots, straight, corners, controls, times, chain.band, chain.pull)
        controls += chain.solve()
        if closed:
            controls[0] = controls[-1] = (controls[0] + controls[-1]) / 2
    _make_exact(controls, knots, straight, corners, closed)
    curves = controls[3 * np.arange(len(straight))[:, None] + np.arange(4)]
    along = distances_along(run)
    points = flatten_cubics(curves, np.ceil(np.diff(along[knots]) / POINT_SPACING + 1).astype(int))
    points[-1] = controls[-1]
    at = distances_along(points)
    return np.column_stack([points, interpolate(run[:, 2:], along, at * along[-1] / (at[-1] + 1e-9))]), curves


@kernel
def _weights(t: float) -> tuple[float, float, float, float]:
    return (1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t * t * (1 - t), t**3


@kernel
def _evaluate(c: np.ndarray, k: int, t: float) -> tuple[float, float, float, float]:
    """The point and the derivative of the curve whose control points start at row k."""
    a, b, d, e = _weights(t)
    p, q, r = 3 * (1 - t) ** 2, 6 * t * (1 - t), 3 * t * t
    return (
        a * c[k, 0] + b * c[k + 1, 0] + d * c[k + 2, 0] + e * c[k + 3, 0],
        a * c[k, 1] + b * c[k + 1, 1] + d * c[k + 2, 1] + e * c[k + 3, 1],
        p * (c[k + 1, 0] - c[k, 0]) + q * (c[k + 2, 0] - c[k + 1, 0]) + r * (c[k + 3, 0] - c[k + 2, 0]),
        p * (c[k + 1, 1] - c[k, 1]) + q * (c[k + 2, 1] - c[k + 1, 1]) + r * (c[k + 3, 1] - c[k + 2, 1]),
    )


@kernel
def _closer_time(t: float, ex: float, ey: float, dx: float, dy: float) -> float:
    """One Newton step towards the time of the nearest point, given the curve's error and derivative at `t`."""
    return min(max(t - min(max((ex * dx + ey * dy) / (dx * dx + dy * dy + 1e-9), -0.15), 0.15), 0.0), 1.0)


@kernel
def _fit_piece(
    run: np.ndarray, first: int, last: int, straight: bool, tolerance: float, c: np.ndarray, times: np.ndarray
) -> bool:
    """Fit one curve with the ends `first` and `last` into `c` and `times`; tell whether it is close enough."""
    times[first] = 0.0
    for i in range(first + 1, last + 1):
        times[i] = times[i - 1] + norm(run[i, 0] - run[i - 1, 0], run[i, 1] - run[i - 1, 1])
    length = times[last] + 1e-9
    for i in range(first, last + 1):
        times[i] /= length
    for k in range(4):
        for axis in range(2):
            c[k, axis] = run[first, axis] + (run[last, axis] - run[first, axis]) * k / 3
    for attempt in range(2 if straight else 7):
        if not straight:
            _move_handles(run, first, last, 1.0 if attempt == 0 else 0.01, c, times)
        total = peak = 0.0
        for i in range(first + 1, last):
            x, y, dx, dy = _evaluate(c, 0, times[i])
            times[i] = _closer_time(times[i], x - run[i, 0], y - run[i, 1], dx, dy)
            x, y, _, _ = _evaluate(c, 0, times[i])
            error = (x - run[i, 0]) ** 2 + (y - run[i, 1]) ** 2
            total, peak = total + error, max(peak, error)
        # Few points cannot hold a curve down between them, so its handles must not be wild.
        polygon = 0.0
        for k in range(3):
            polygon += norm(c[k + 1, 0] - c[k, 0], c[k + 1, 1] - c[k, 1])
        tame = polygon < 1.7 * length
        if tame and total <= tolerance**2 * (last - first) and peak <= (PEAK_ERROR * tolerance) ** 2:
            return True
        if attempt >= 2 and total > (8 * tolerance) ** 2 * (last - first):
            break
    return False


@kernel
def _move_handles(run: np.ndarray, first: int, last: int, along_weight: float, c: np.ndarray, times: np.ndarray) -> None:
    """A least-squares step for both handles. Error along the curve counts for little, as new times remove it."""
    system = np.zeros((4, 5))
    for i in range(first + 1, last):
        x, y, dx, dy = _evaluate(c, 0, times[i])
        _, b, d, _ = _weights(times[i])
        speed = norm(dx, dy) + 1e-9
        for ux, uy, weight in ((-dy / speed, dx / speed, 1.0), (dx / speed, dy / speed, along_weight)):
            row = (b * ux, b * uy, d * ux, d * uy, (run[i, 0] - x) * ux + (run[i, 1] - y) * uy)
            for m in range(4):
                for n in range(5):
                    system[m, n] += weight * row[m] * row[n]
    for m in range(4):
        system[m, m] += 2e-3
    for pivot in range(4):
        for m in range(4):
            factor = system[m, pivot] / system[pivot, pivot] * (m != pivot)
            for n in range(5):
                system[m, n] -= factor * system[pivot, n]
    for m in range(4):
        c[1 + m // 2, m % 2] += system[m, 4] / system[m, m]


@kernel
def _furthest(
    run: np.ndarray, first: int, limit: int, straight: bool, tolerance: float, c: np.ndarray, times: np.ndarray
) -> int:
    """How far one piece can reach from `first`: by doubling, then halving, so that long runs stay cheap."""
    good, bad, stride = first + 1, limit + 1, 12
    while good + 1 < bad:
        trial = min(good + stride, limit) if bad > limit else (good + bad) // 2
        if _fit_piece(run, first, trial, straight, tolerance, c, times):
            good, stride = trial, 2 * stride
        else:
            bad = trial
    return good


@kernel
def _split(run: np.ndarray, corners: np.ndarray, tolerance: float) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The points where pieces meet, which pieces are straight, their 3n + 1 control points, and each point's time."""
    knots, straight = np.zeros(len(run), np.int64), np.zeros(len(run), np.bool_)
    controls, times, piece = np.empty((3 * len(run), 2)), np.zeros(len(run)), np.empty((4, 2))
    count = limit = 0
    while knots[count] < len(run) - 1:
        first = knots[count]
        while limit <= first or (limit < len(run) - 1 and not corners[limit]):
            limit += 1
        line = _furthest(run, first, limit, True, tolerance, piece, times)
        curve = line if line == limit else _furthest(run, first, limit, False, tolerance, piece, times)
        if line < limit:  # only a truly straight stretch may displace a curve
            line = _furthest(run, first, line, True, tolerance / 2, piece, times)
        straight[count] = line >= curve or (curve < limit and line - first >= max(12, LINE_PREFERENCE * (curve - first)))
        knots[count + 1] = line if straight[count] else curve
        _fit_piece(run, first, knots[count + 1], straight[count], tolerance, piece, times)
        for k in range(4):
            controls[3 * count + k, 0], controls[3 * count + k, 1] = piece[k, 0], piece[k, 1]
        count += 1
    return knots[: count + 1], straight[:count], controls[: 3 * count + 1], times


@kernel
def _is_smooth(c: np.ndarray, before: int, joint_in: int, joint_out: int, after: int) -> bool:
    ux, uy = c[joint_in, 0] - c[before, 0], c[joint_in, 1] - c[before, 1]
    vx, vy = c[after, 0] - c[joint_out, 0], c[after, 1] - c[joint_out, 1]
    return bool(ux * vx + uy * vy > SMOOTH_JOINT * norm(ux, uy) * norm(vx, vy))


@kernel
def _add_curve_terms(
    run: np.ndarray,
    knots: np.ndarray,
    straight: np.ndarray,
    corners: np.ndarray,
    c: np.ndarray,
    times: np.ndarray,
    band: np.ndarray,
    pull: np.ndarray,
) -> None:
    """With every control point free: stay near the run, keep lines straight, and smooth the joints."""
    for piece in range(len(straight)):
        k = 3 * piece
        for i in range(knots[piece], knots[piece + 1] + 1):
            at_knot = i == knots[piece] or i == knots[piece + 1]
            t = 0.0 if i == knots[piece] else 1.0 if at_knot else times[i]
            x, y, dx, dy = _evaluate(c, k, t)
            if not at_knot:
                t = times[i] = _closer_time(t, x - run[i, 0], y - run[i, 1], dx, dy)
                x, y, dx, dy = _evaluate(c, k, t)
            a, b, d, e = _weights(t)
            speed = norm(dx, dy) + 1e-9
            along_weight = 3.0 if i == 0 or i == len(run) - 1 else 0.3 if at_knot else 0.02
            for ux, uy, weight in ((-dy / speed, dx / speed, 1.0), (dx / speed, dy / speed, along_weight)):
                slopes = (a * ux, a * uy, b * ux, b * uy, d * ux, d * uy, e * ux, e * uy)
                add_term(band, pull, 2 * k, slopes, (x - run[i, 0]) * ux + (y - run[i, 1]) * uy, weight)
        for axis in range(2):
            for m in range(k, k + 2):
                bend = c[m, axis] - 2 * c[m + 1, axis] + c[m + 2, axis]
                stiffness = 1e4 if straight[piece] else 2e-3
                add_term(band, pull, 2 * m + axis, (1.0, 0.0, -2.0, 0.0, 1.0), bend * straight[piece], stiffness)
        if piece and _can_smooth(straight, piece - 1, piece) and not corners[knots[piece]] and _is_smooth(c, k - 1, k, k, k + 1):
            before = norm(c[k, 0] - c[k - 1, 0], c[k, 1] - c[k - 1, 1])
            after = norm(c[k + 1, 0] - c[k, 0], c[k + 1, 1] - c[k, 1])
            nx, ny = c[k - 1, 1] - c[k + 1, 1], c[k + 1, 0] - c[k - 1, 0]
            nx, ny, share = nx / norm(nx, ny), ny / norm(nx, ny), before / (before + after)
            kink = (c[k - 1, 0] - c[k, 0]) * nx + (c[k - 1, 1] - c[k, 1]) * ny
            add_term(band, pull, 2 * k - 2, ((1 - share) * nx, (1 - share) * ny, -nx, -ny, share * nx, share * ny), kink, 200.0)


@kernel
def _can_smooth(straight: np.ndarray, before: int, after: int) -> bool:
    return not (straight[before] and straight[after])


@kernel
def _make_exact(c: np.ndarray, knots: np.ndarray, straight: np.ndarray, corners: np.ndarray, closed: bool) -> None:
    """Remove what the penalties left: lines get their handles at thirds, and smooth joints one tangent."""
    pieces = len(straight)
    for piece in range(pieces):
        if straight[piece]:
            for axis in range(2):
                start, end = c[3 * piece, axis], c[3 * piece + 3, axis]
                c[3 * piece + 1, axis], c[3 * piece + 2, axis] = (2 * start + end) / 3, (start + 2 * end) / 3
    for piece in range(0 if closed else 1, pieces):
        previous = (piece - 1) % pieces
        k, into, out = 3 * piece, 3 * previous + 2, 3 * piece + 1
        if corners[knots[piece]] or not _can_smooth(straight, previous, piece) or not _is_smooth(c, into, k, k, out):
            continue
        tail, head = k if straight[piece] else into, k if straight[previous] else out
        dx, dy = c[head, 0] - c[tail, 0], c[head, 1] - c[tail, 1]
        for handle in (into, out):
            ux, uy = c[handle, 0] - c[k, 0], c[handle, 1] - c[k, 1]
            reach = (ux * dx + uy * dy) / (dx * dx + dy * dy)
            if norm(ux - reach * dx, uy - reach * dy) < 0.5:  # a loop's seam had no penalty, and may be far off
                c[handle, 0], c[handle, 1] = c[k, 0] + reach * dx, c[k, 1] + reach * dy
