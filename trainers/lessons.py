"""Lessons for the fast pen: a window dropped on a true stroke of a half-drawn picture, and how that stroke goes on.

Poses carry the kinds of error that a working pen makes, so it learns to recover without being rolled out.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sketchpipe.datasets.shards import Sample
from sketchpipe.datasets.variation import LONGEST_SEGMENT
from sketchpipe.models.pen import POINT_SPACING, POINTS
from sketchpipe.models.window import CANVAS_REACH, POSE_SIZE, VIEW_SIZE, cell_size, look, show_drawn, to_window
from sketchpipe.strokes.compiled import kernel
from sketchpipe.strokes.geometry import norm

LANDING_SHARE = 0.25  # the pen has just been put down, with a rough guess of heading and width
NEAR_END_SHARE = 0.2  # ends are rare by length, and matter most
MEETING_SHARE = 0.12  # another pen has drawn the same stroke, further on
LOST_SHARE = 0.1  # it has misjudged the width; left to believe itself, it would fill a thick line with thin ones
ALL_DRAWN_SHARE = 0.12  # of landings: there is nothing left to draw


class Lessons(NamedTuple):
    views: np.ndarray  # (n, VIEW_SIZE)
    answers: np.ndarray  # (n, POINTS, 4): ahead, aside, log width ratio, whether the stroke reaches the point


def make_lessons(samples: Sequence[Sample], windows_each: int, rng: np.random.Generator) -> Lessons:
    views = np.empty((len(samples), windows_each, VIEW_SIZE), np.float32)
    answers = np.empty((len(samples), windows_each, POINTS, 4), np.float32)
    for sample, own_views, own_answers in zip(samples, views, answers):
        ink, (points, starts) = 255 - sample.pixels, sample.truth
        if rng.random() < 0.5:  # windows turn, so a mirror is the one symmetry that adds anything
            ink, points = ink.T.copy(), points.take([1, 0, 2], axis=1)
        _fill_lessons(ink, points, starts, int(rng.integers(2**31)), own_views, own_answers)
    return Lessons(views.reshape(-1, VIEW_SIZE), answers.reshape(-1, POINTS, 4))


@kernel
def _fill_lessons(
    ink: np.ndarray, points: np.ndarray, starts: np.ndarray, seed: int, views: np.ndarray, answers: np.ndarray
) -> None:
    np.random.seed(seed)  # Numba's own generator, not NumPy's
    along, chances = np.zeros(len(points)), np.zeros(len(starts) - 1)
    for run in range(len(chances)):
        for i in range(starts[run] + 1, starts[run + 1]):
            along[i] = along[i - 1] + norm(points[i, 0] - points[i - 1, 0], points[i, 1] - points[i - 1, 1])
        chances[run] = along[starts[run + 1] - 1] / cell_size(points[starts[run], 2]) + 12
    chances = np.cumsum(chances)
    for lesson in range(len(views)):
        own = np.searchsorted(chances, np.random.random() * chances[-1])
        landing = np.random.random() < LANDING_SHARE
        all_drawn = landing and np.random.random() < ALL_DRAWN_SHARE
        view, span = views[lesson], slice(starts[own], starts[own + 1])
        pose = _follow_stroke(ink, points[span], along[span], landing, all_drawn, view, answers[lesson])
        drawn_share = 1.0 if all_drawn else np.random.uniform(-0.15, 1.4)
        for run in range(len(chances)):
            if (run != own or all_drawn) and np.random.random() < drawn_share:
                span = slice(starts[run], starts[run + 1])
                low, high = 0.0, along[span][-1]
                if not all_drawn and np.random.random() < 0.2:
                    cut = np.random.random() * high
                    low, high = (low, cut) if np.random.random() < 0.5 else (cut, high)
                _show_part(pose, points[span], along[span], low, high, view)


@kernel
def _follow_stroke(
    ink: np.ndarray,
    run: np.ndarray,
    along: np.ndarray,
    landing: bool,
    all_drawn: bool,
    view: np.ndarray,
    answer: np.ndarray,
) -> np.ndarray:
    """Choose a pose on the run. Show the picture and the run's drawn parts, and write the answer."""
    total, closed = along[-1], _is_loop(run, along)
    way = 1.0 if np.random.random() < 0.5 else -1.0
    cell = cell_size(run[len(run) // 2, 2])
    left = np.random.random() * (min(total, 14 * cell) if np.random.random() < NEAR_END_SHARE else total)
    if not landing and np.random.random() < 0.03:
        left = 0.0
    at = total - left if way > 0 else left
    behind = total - left
    if closed:
        at = np.random.random() * total
    pose = _noisy_pose(run, along, at, way, landing)
    cell = cell_size(pose[4])
    if landing:
        ax, ay, _ = _point_at(run, along, at - cell)
        bx, by, _ = _point_at(run, along, at + cell)
        forwards = 1.0 if (bx - ax) * pose[2] + (by - ay) * pose[3] >= 0 else -1.0
        left, behind = (left, behind) if forwards == way else (behind, left)
        way = forwards
    look(ink, pose, landing, view)

    trail = 0.0 if landing else behind if np.random.random() < 0.75 else min(behind, np.random.random() * 14 * cell)
    if closed:
        left = total - trail
    if trail > 0:
        _show_part(pose, run, along, at - way * trail, at, view)
    if np.random.random() < (2.5 if landing else 1) * MEETING_SHARE:
        free = (np.random.random() * 16 + landing) * cell
        if free < left:
            _show_part(pose, run, along, at + way * free, at + way * left, view)
            left = free
    if landing and not closed and np.random.random() < 2 * MEETING_SHARE:
        free = (np.random.random() * 8 + 1) * cell
        if free < behind:
            _show_part(pose, run, along, at - way * behind, at - way * free, view)

    for point in range(POINTS):
        distance = point * POINT_SPACING * cell
        x, y, width = _point_at(run, along, at + way * min(distance, left))
        answer[point, 0], answer[point, 1] = to_window(pose, x, y)
        answer[point, 2] = math.log(width / pose[4])
        answer[point, 3] = distance <= left and not all_drawn
    return pose


@kernel
def _noisy_pose(run: np.ndarray, along: np.ndarray, at: float, way: float, landing: bool) -> np.ndarray:
    x, y, width = _point_at(run, along, at)
    cell = cell_size(width)
    ax, ay, _ = _point_at(run, along, at - way * POINT_SPACING * cell)
    bx, by, _ = _point_at(run, along, at + way * 0.05)
    heading = math.atan2(by - ay, bx - ax)
    if landing:
        heading += np.random.normal(0, 0.3 if np.random.random() < 0.7 else 2.0)
        stray = (0.12 if np.random.random() < 0.5 else 0.3) * width + 0.3
        width *= math.exp(np.random.normal(0, 0.25 if np.random.random() < 0.5 else 0.7))
    else:
        shaky = 3.0 if np.random.random() < 0.2 else 1.0
        heading += np.random.normal(0, 0.08 * shaky)
        stray = 0.17 * shaky * cell
        if np.random.random() < LOST_SHARE:
            stray = max(stray, 0.22 * width)
            width *= math.exp(np.random.normal(-0.25, 0.45))
        width *= math.exp(np.random.normal(0, 0.1 * shaky))
    # Error along the line only changes where the pen is, so most of it is put across.
    ahead, aside = np.random.normal(0, 0.4 * stray), np.random.normal(0, stray)
    pose = np.empty(POSE_SIZE)
    pose[2], pose[3], pose[4] = math.cos(heading), math.sin(heading), width
    pose[0], pose[1] = x + ahead * pose[2] - aside * pose[3], y + ahead * pose[3] + aside * pose[2]
    return pose


@kernel
def _is_loop(run: np.ndarray, along: np.ndarray) -> bool:
    return bool(along[-1] > 1 and norm(run[0, 0] - run[-1, 0], run[0, 1] - run[-1, 1]) < 1e-3)


@kernel
def _point_at(run: np.ndarray, along: np.ndarray, at: float) -> tuple[float, float, float]:
    """x, y and width. Positions wrap round a loop, and stop at the ends of anything else."""
    at = at % along[-1] if _is_loop(run, along) else min(max(at, 0.0), along[-1])
    i = min(max(np.searchsorted(along, at), 1), len(run) - 1)
    after = (at - along[i - 1]) / (along[i] - along[i - 1] + 1e-12)
    before = 1 - after
    return (
        before * run[i - 1, 0] + after * run[i, 0],
        before * run[i - 1, 1] + after * run[i, 1],
        before * run[i - 1, 2] + after * run[i, 2],
    )


@kernel
def _show_part(
    pose: np.ndarray, run: np.ndarray, along: np.ndarray, start: float, end: float, view: np.ndarray
) -> None:
    """Put the run between two positions on the canvas, slightly misplaced, as a pen would have drawn it."""
    dx, dy = np.random.normal(0, 0.13 * cell_size(pose[4])), np.random.normal(0, 0.13 * cell_size(pose[4]))
    low, high = min(start, end), max(start, end)
    ax, ay, _ = _point_at(run, along, low)
    cell = cell_size(pose[4])
    x, y, reach = pose[0], pose[1], CANVAS_REACH * cell + LONGEST_SEGMENT
    for lap in range(-1, 2) if _is_loop(run, along) else range(1):
        offset = lap * along[-1]
        for i in range(np.searchsorted(along, low - offset), np.searchsorted(along, high - offset)):
            if abs(run[i, 0] - ax) + abs(run[i, 1] - ay) > 1.5 * cell:
                if abs(run[i, 0] - x) < reach and abs(run[i, 1] - y) < reach:
                    show_drawn(pose, ax + dx, ay + dy, run[i, 0] + dx, run[i, 1] + dy, view)
                ax, ay = run[i, 0], run[i, 1]
    bx, by, _ = _point_at(run, along, high)
    show_drawn(pose, ax + dx, ay + dy, bx + dx, by + dy, view)
