"""Corners and ends: where the ink says least about the centre line, and where curves must break."""

import math
from itertools import pairwise

import numpy as np

from sketchpipe.strokes.compiled import kernel
from sketchpipe.strokes.geometry import is_closed, norm

LEAST_TURN = math.radians(24)
CALM_ARMS = 0.45  # the most that the arms may turn, as a share of the corner's turn
UNFITTED_TOLERANCE = 0.3  # px
ARM = 3  # points
DOUBT = 8.0  # weighs a point in a cap or a join so that it may stray by about a third of the width
LONGEST_KNOT = 6  # points


@kernel
def untangle(run: np.ndarray, closed: bool) -> np.ndarray:
    """Drop hooks at the ends and knots at corners that are smaller than the line is wide."""
    kept = np.ones(len(run), np.bool_)
    for i in range(1, len(run) - 1):
        ux, uy, vx, vy = (
            run[i, 0] - run[i - 1, 0],
            run[i, 1] - run[i - 1, 1],
            run[i + 1, 0] - run[i, 0],
            run[i + 1, 1] - run[i, 1],
        )
        if not kept[i] or ux * vx + uy * vy > -0.35 * norm(ux, uy) * norm(vx, vy):
            continue
        # The run doubles back here. Find the widest stretch about this point that stays inside its own ink.
        first = last = i
        while (
            first > 0
            and i - first < LONGEST_KNOT
            and norm(run[first - 1, 0] - run[i, 0], run[first - 1, 1] - run[i, 1]) < run[i, 2]
        ):
            first -= 1
        while (
            last < len(run) - 1
            and last - i < LONGEST_KNOT
            and norm(run[last + 1, 0] - run[i, 0], run[last + 1, 1] - run[i, 1]) < run[i, 2]
        ):
            last += 1
        if not closed and (first == 0) != (last == len(run) - 1):
            kept[slice(0, i) if first == 0 else slice(i + 1, len(run))] = False
        elif first > 0 and last < len(run) - 1 and first < i < last:
            ux, uy, vx, vy = (
                run[first, 0] - run[first - 1, 0],
                run[first, 1] - run[first - 1, 1],
                run[last + 1, 0] - run[last, 0],
                run[last + 1, 1] - run[last, 1],
            )
            if ux * vx + uy * vy > -0.35 * norm(ux, uy) * norm(
                vx, vy
            ):  # unlike a true spike, whose arms also double back
                kept[i] = False
    return kept


@kernel
def find_corners(run: np.ndarray, closed: bool, tolerance: float) -> np.ndarray:
    """Mark the points where the run turns all at once, between two calmer arms."""
    count = len(run) - closed
    corners = np.zeros(len(run), np.bool_)
    headings, turns = np.zeros(count), np.zeros(count)
    for i in range(len(run) - 1):
        headings[i] = math.atan2(run[i + 1, 1] - run[i, 1], run[i + 1, 0] - run[i, 0])
    for i in range(0 if closed else 1, len(run) - 1):
        turns[i] = (headings[i] - headings[i - 1] + math.pi) % (2 * math.pi) - math.pi
    for i in range(0 if closed else 1, len(run) - 1):
        before, after = turns[i - 1], turns[(i + 1) % count]
        if abs(turns[i]) <= abs(before) or abs(turns[i]) < abs(after):
            continue
        turn, arms = abs(before + turns[i] + after), 0.0
        for way in (-1, 1):
            arm = 0.0
            for step in range(2, ARM + 1):
                if closed or 0 <= i + way * step < count:
                    arm += turns[(i + way * step) % count]
            arms += abs(arm)
        corners[i] = (turn > LEAST_TURN + tolerance and arms < CALM_ARMS * turn) or abs(turns[i]) > 3 * LEAST_TURN
        if corners[i] and i >= 2 and corners[i - 2]:  # a thick line's corner, cut off, looks like two
            corners[i] = norm(run[i, 0] - run[i - 2, 0], run[i, 1] - run[i - 2, 1]) > 0.7 * run[i, 2]
    if closed:
        corners[-1] = corners[0]
    for end in range(0 if closed else 2):  # a turn inside the cap is the cap's shape, not the line's
        tip, inner = (len(run) - 1, len(run) - 2) if end else (0, 1)
        if norm(run[tip, 0] - run[inner, 0], run[tip, 1] - run[inner, 1]) < 0.5 * run[tip, 2]:
            corners[inner] = False
    return corners


def split_at_corners(run: np.ndarray) -> list[np.ndarray]:
    """So that joining can choose again where a pen has turned off a line that goes straight on."""
    cuts = np.flatnonzero(find_corners(run, is_closed(run), UNFITTED_TOLERANCE)[ARM:-ARM]) + ARM
    if not len(cuts):
        return [run]
    return [run[start : end + 1] for start, end in pairwise([0, *cuts, len(run) - 1])]


@kernel
def trust_in_points(run: np.ndarray, corners: np.ndarray, closed: bool, tolerance: float) -> np.ndarray:
    """1, or less near a corner or an end. Curves follow the arms there, and so meet in a sharp corner."""
    trust = np.ones(len(run))
    for i in range(len(run)):
        if corners[i] or (not closed and i in (0, len(run) - 1)):
            for j in range(max(i - 2, 0), min(i + 3, len(run))):
                if norm(run[j, 0] - run[i, 0], run[j, 1] - run[i, 1]) < 0.7 * run[i, 2] + 0.7:
                    trust[j] = min((DOUBT * tolerance / (0.3 * run[i, 2] + 0.3)) ** 2, 0.9)
    return trust
