"""Corners: places where a run turns all at once, between two calmer arms."""

import math

import numpy as np

from sketchpipe.strokes.compiled import kernel
from sketchpipe.strokes.geometry import norm

LEAST_TURN = math.radians(24)
CALM_ARMS = 0.45  # the most that the arms may turn, as a share of the corner's turn
ARM = 3  # points


@kernel
def find_corners(run: np.ndarray, closed: bool, tolerance: float) -> np.ndarray:
    """Mark the corners, and move each one to where its arms cross."""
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
        if (turn > LEAST_TURN + tolerance and arms < CALM_ARMS * turn) or abs(turns[i]) > 3 * LEAST_TURN:
            corners[i] = True
            if closed or 2 <= i < count - 2:
                _sharpen(run, i, count)
    if closed:
        corners[-1], run[-1, 0], run[-1, 1] = corners[0], run[0, 0], run[0, 1]
    return corners


@kernel
def _sharpen(run: np.ndarray, i: int, count: int) -> None:
    a, b, c, d = run[(i - 2) % count], run[(i - 1) % count], run[(i + 1) % count], run[(i + 2) % count]
    ux, uy, vx, vy = b[0] - a[0], b[1] - a[1], d[0] - c[0], d[1] - c[1]
    reach = ((c[0] - b[0]) * vy - (c[1] - b[1]) * vx) / (ux * vy - uy * vx + 1e-12)
    x, y = b[0] + reach * ux, b[1] + reach * uy
    if reach > 0 and norm(x - run[i, 0], y - run[i, 1]) < 0.3 * (norm(ux, uy) + norm(vx, vy)):
        run[i, 0], run[i, 1] = x, y
