"""Compress fitted runs into few cubic Béziers, with sharp corners, straight lines and smooth joints."""

import math

import numpy as np

from sketchpipe.inference.banded import Chain, add_term
from sketchpipe.inference.corners import find_corners, trust_in_points
from sketchpipe.inference.cubics import add_curve_terms, eased, fit_curve, retime
from sketchpipe.strokes.compiled import kernel
from sketchpipe.strokes.geometry import distances_along, flatten_cubics, interpolate, is_closed, norm

SMOOTH_JOINT = math.cos(math.radians(28))  # a smaller kink that is no corner is an artefact of the split
SHORTEST_LINE = 12  # samples, for a line that is only part of the way between two corners
LINE_PREFERENCE = 0.6  # a long straight line is taken if it reaches this share of what a curve would
WHOLE_LINE = 3.2  # times the tolerance, for a line from one end or corner to the next
WOBBLE, LEAP = 2.6, 4.0  # a curve may stray so many times the tolerance, if it then reaches so many times as far
POINT_SPACING = 2.0  # px between the points of a finished run
REFINEMENTS = 3


def compress(run: np.ndarray, tolerance: float) -> tuple[np.ndarray, np.ndarray]:
    """The run's points and widths along its curves, and the curves as (n, 4, 2)."""
    closed = is_closed(run)
    corners = find_corners(run, closed, tolerance)
    if closed:  # the seam costs no extra curve if it falls where a curve would end anyway
        seam = (
            corners.argmax() if corners.any() else _split(np.insert(run[:, :2], 2, 1, axis=1), corners, tolerance)[0][1]
        )
        order = (np.arange(len(run)) + seam) % (len(run) - 1)
        run, corners = run[order], corners[order]
    samples = np.column_stack([run[:, :2], trust_in_points(run, corners, closed, tolerance)])
    knots, straight, controls, times = _split(samples, corners, tolerance)
    smooth_seam = closed and not corners[0] and _can_smooth(straight, -1, 0)
    for _ in range(REFINEMENTS):
        chain = Chain(len(controls), 4, 1e-4)
        _add_chain_terms(samples, knots, straight, corners, controls, times, chain.band, chain.pull)
        if smooth_seam and _is_smooth(controls, -2, -1, 0, 1):
            _add_seam_terms(controls, chain)
        controls += chain.solve()
    if closed:
        controls[0] = controls[-1] = _seam(controls)
    _make_exact(controls, knots, straight, corners, closed)
    curves = controls[3 * np.arange(len(straight))[:, None] + np.arange(4)]
    along = distances_along(run)
    points = flatten_cubics(curves, np.ceil(np.diff(along[knots]) / POINT_SPACING + 1).astype(int))
    points[-1] = controls[-1]
    at = distances_along(points)
    return np.column_stack([points, interpolate(run[:, 2:], along, at * along[-1] / (at[-1] + 1e-9))]), curves


def _add_seam_terms(controls: np.ndarray, chain: Chain) -> None:
    """A banded system cannot tie a loop's ends together, so both are drawn to the tangent between them."""
    dx, dy = controls[1] - controls[0] + controls[-1] - controls[-2]
    normal, middle = np.array([-dy, dx]) / norm(dx, dy), (controls[0] + controls[-1]) / 2
    for row in (0, 1, len(controls) - 2, len(controls) - 1):
        add_term(chain.band, chain.pull, 2 * row, tuple(normal.tolist()), (controls[row] - middle) @ normal, 50.0)


def _seam(controls: np.ndarray) -> np.ndarray:
    """Where a loop's two ends meet: where their tangents cross at a corner, and otherwise halfway."""
    tips, tangents = controls[[0, -1]], controls[[1, -2]] - controls[[0, -1]]
    normals = tangents[:, ::-1] * (1, -1) / (np.linalg.norm(tangents, axis=1, keepdims=True) + 1e-9)
    middle = tips.mean(0)
    return middle + np.linalg.solve(
        normals.T @ normals + 0.02 * np.eye(2), normals.T @ (normals * (tips - middle)).sum(1)
    )


@kernel
def _furthest(
    samples: np.ndarray,
    first: int,
    good: int,
    limit: int,
    straight: bool,
    tolerance: float,
    c: np.ndarray,
    times: np.ndarray,
) -> int:
    """How far past `good` a piece from `first` can reach: by doubling, then halving, so that long runs stay cheap."""
    bad = limit + 1
    while good + 1 < bad and (bad > limit or bad - good > (good - first) // 24):
        trial = min(first + max(2 * (good - first), 12), limit) if bad > limit else (good + bad) // 2
        good, bad = (trial, bad) if fit_curve(samples, first, trial, straight, tolerance, c, times) else (good, trial)
    return good


@kernel
def _next_piece(
    samples: np.ndarray, first: int, limit: int, from_corner: bool, tolerance: float, c: np.ndarray, times: np.ndarray
) -> tuple[int, bool, float]:
    """Where the piece from `first` ends, at `limit` at the latest, whether it is a line, and its tolerance."""
    if from_corner and fit_curve(samples, first, limit, True, eased(tolerance, WHOLE_LINE), c, times):
        return limit, True, eased(tolerance, WHOLE_LINE)
    curve = _furthest(samples, first, first + 1, limit, False, tolerance, c, times)
    needed = first + max(SHORTEST_LINE, int((curve - first) * (1.0 if curve == limit else LINE_PREFERENCE)))
    line = first
    if needed <= limit and fit_curve(samples, first, needed, True, tolerance / 2, c, times):  # only if truly straight
        line = _furthest(samples, first, needed, limit, True, tolerance / 2, c, times)
    # Slack buys a smooth line little more reach. If it buys much, the piece was only following a wobble.
    leap = first + int(LEAP * (max(curve, line) - first))
    if leap <= limit and fit_curve(samples, first, leap, False, eased(tolerance, WOBBLE), c, times):
        return (
            _furthest(samples, first, leap, limit, False, eased(tolerance, WOBBLE), c, times),
            False,
            eased(tolerance, WOBBLE),
        )
    return (line, True, tolerance / 2) if line > first else (curve, False, tolerance)


@kernel
def _split(
    samples: np.ndarray, corners: np.ndarray, tolerance: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The points where pieces meet, which pieces are straight, their 3n + 1 control points, and each point's time."""
    knots, straight = np.zeros(len(samples), np.int64), np.zeros(len(samples), np.bool_)
    controls, times, piece = np.empty((3 * len(samples), 2)), np.zeros(len(samples)), np.empty((4, 2))
    count = limit = 0
    is_loop = samples[0, 0] == samples[-1, 0] and samples[0, 1] == samples[-1, 1]
    while knots[count] < len(samples) - 1:
        first = knots[count]
        while limit <= first or (limit < len(samples) - 1 and not corners[limit]):
            limit += 1
        end = min(limit, 2 * len(samples) // 3) if is_loop and not first else limit  # one cubic cannot be a smooth loop
        knots[count + 1], straight[count], allowed = _next_piece(
            samples, first, end, first == 0 or corners[first], tolerance, piece, times
        )
        fit_curve(samples, first, knots[count + 1], straight[count], allowed, piece, times)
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
def _add_chain_terms(
    samples: np.ndarray,
    knots: np.ndarray,
    straight: np.ndarray,
    corners: np.ndarray,
    c: np.ndarray,
    times: np.ndarray,
    band: np.ndarray,
    pull: np.ndarray,
) -> None:
    """All the pieces at once, with their joints free to move, and smooth where they are no corner."""
    for piece in range(len(straight)):
        k, first, last = 3 * piece, knots[piece], knots[piece + 1]
        retime(samples, first, last, c, k, times)
        add_curve_terms(samples, first, last, 1, straight[piece], 0.02, 0.5, c, k, times, band, pull)
        if (
            piece
            and _can_smooth(straight, piece - 1, piece)
            and not corners[knots[piece]]
            and _is_smooth(c, k - 1, k, k, k + 1)
        ):
            before = norm(c[k, 0] - c[k - 1, 0], c[k, 1] - c[k - 1, 1])
            after = norm(c[k + 1, 0] - c[k, 0], c[k + 1, 1] - c[k, 1])
            nx, ny = c[k - 1, 1] - c[k + 1, 1], c[k + 1, 0] - c[k - 1, 0]
            nx, ny, share = nx / norm(nx, ny), ny / norm(nx, ny), before / (before + after)
            kink = (c[k - 1, 0] - c[k, 0]) * nx + (c[k - 1, 1] - c[k, 1]) * ny
            add_term(
                band,
                pull,
                2 * k - 2,
                ((1 - share) * nx, (1 - share) * ny, -nx, -ny, share * nx, share * ny),
                kink,
                200.0,
            )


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
            if norm(ux - reach * dx, uy - reach * dy) < 0.5:
                c[handle, 0], c[handle, 1] = c[k, 0] + reach * dx, c[k, 1] + reach * dy
