"""The tracing driver: many pens advance in one batch until all the ink is accounted for."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sketchpipe.inference.canvas import (
    ERASED,
    ORDER,
    PREVIOUS,
    RIM,
    STROKE,
    Canvas,
    add_point,
    claim,
    nearest_drawn,
    show_canvas,
)
from sketchpipe.inference.landing import FAINTEST, find_seeds, guess_pose, is_unclaimed
from sketchpipe.models.pen import POINT_SPACING, POINTS, Pen
from sketchpipe.models.window import POSE_SIZE, VIEW_SIZE, cell_size, look, to_picture
from sketchpipe.strokes.compiled import kernel
from sketchpipe.strokes.geometry import norm

MOST_PENS = 256
SEEDS_TRIED_EACH_ROUND = 8192
CROWD_TILE = 16  # px
ELBOW_ROOM = 30.0  # cells between a new pen and any other
TRUSTED_ERROR = 0.45  # cells: a pen stops to look again where it expects to be further off
FEWEST_POINTS_A_STEP = 2
MOST_RELANDINGS = 2
LONGEST_RETRACE = 16  # points that a pen may spend on a drawn line, as in a shallow crossing
LONGEST_BLANK = 4  # points that it may spend on bare paper
BARE_PAPER = 12  # of 255
THIN_LINE = 3  # px
WIDEST = 400.0  # px

IDLE, LANDING, DRAWING = range(3)
MODE, LAST, WAY, SEED, RELANDINGS, RETRACED, BLANK = range(7)


class Pens(NamedTuple):
    poses: np.ndarray  # (n, POSE_SIZE)
    states: np.ndarray  # (n, 7)
    seeds: np.ndarray  # a ring of the pixels that may still need a pen
    queue: np.ndarray  # the ring's first index, its length, and the round
    crowded: np.ndarray  # for each crowd tile, the last round in which a pen was near


def trace(
    pen: Pen, ink: np.ndarray, drawn: Sequence[np.ndarray] = (), missed: np.ndarray | None = None
) -> list[np.ndarray]:
    """The pens' raw runs over 8-bit ink. Each pen draws both ways from where it lands.

    To go over a picture again, give the runs that are `drawn`, and a mask of the pixels that they `missed`.
    """
    height, width = ink.shape
    seeds = find_seeds(ink >= FAINTEST if missed is None else missed)
    crowded = np.zeros((height // CROWD_TILE + 1, width // CROWD_TILE + 1), np.int64)
    states = np.zeros((2 * MOST_PENS, 7), np.int64)  # half are kept free for the ways back
    pens = Pens(np.zeros((len(states), POSE_SIZE)), states, seeds, np.array([0, len(seeds), 0]), crowded)
    canvas = Canvas.holding(drawn, height, width)
    claims = canvas.claimed.ravel()
    claims[seeds] *= (claims[seeds] > THIN_LINE) & (claims[seeds] < RIM)  # beside thin lines, the mask knows better
    given = int(canvas.counts[0])
    views = np.empty((len(states), VIEW_SIZE), np.float32)
    while canvas.counts[0] - given < 20 * len(seeds) + 100:  # a pen that has not learnt to stop must still end
        _land_new_pens(ink, canvas, pens)
        active = np.flatnonzero(states[:, MODE])
        if not len(active):
            break
        _fill_views(ink, canvas, pens, active, views)
        canvas = canvas.with_room(len(active) * POINTS)
        _advance(ink, canvas, pens, active, *pen(views[: len(active)]))
    return canvas.runs(given)


@kernel
def _land_new_pens(ink: np.ndarray, canvas: Canvas, pens: Pens) -> None:
    poses, states, seeds, queue, crowded = pens
    claimed = canvas.claimed
    queue[2] += 1
    busy = 0
    for pen in range(len(states)):
        if states[pen, MODE] != IDLE:
            busy += 1
            _mark_crowded(crowded, poses[pen], queue[2])
    free = deferred = 0
    for _ in range(queue[1]):
        if busy >= MOST_PENS or deferred >= SEEDS_TRIED_EACH_ROUND:
            break
        seed = seeds[queue[0]]
        queue[0] = (queue[0] + 1) % len(seeds)
        row, column = seed // ink.shape[1], seed % ink.shape[1]
        if not is_unclaimed(ink[row, column], claimed[row, column]):
            queue[1] -= 1
            continue
        seeds[(queue[0] + queue[1] - 1) % len(seeds)] = seed
        if crowded[row // CROWD_TILE, column // CROWD_TILE] == queue[2]:
            deferred += 1
            continue
        while states[free, MODE] != IDLE:
            free += 1
        guess_pose(ink, claimed, row, column, poses[free])
        states[free] = 0
        states[free, MODE], states[free, SEED], states[free, WAY], states[free, LAST] = LANDING, seed, 1, -1
        _mark_crowded(crowded, poses[free], queue[2])
        busy += 1


@kernel
def _mark_crowded(crowded: np.ndarray, pose: np.ndarray, round_number: int) -> None:
    x, y, reach = pose[0] / CROWD_TILE, pose[1] / CROWD_TILE, ELBOW_ROOM * cell_size(pose[4]) / CROWD_TILE
    for row in range(max(int(y - reach), 0), min(int(y + reach) + 1, crowded.shape[0])):
        for column in range(max(int(x - reach), 0), min(int(x + reach) + 1, crowded.shape[1])):
            crowded[row, column] = round_number


@kernel
def _fill_views(ink: np.ndarray, canvas: Canvas, pens: Pens, active: np.ndarray, views: np.ndarray) -> None:
    for slot, pen in enumerate(active):
        look(ink, pens.poses[pen], pens.states[pen, MODE] == LANDING, views[slot])
        show_canvas(canvas, pens.poses[pen], views[slot])


@kernel
def _advance(
    ink: np.ndarray,
    canvas: Canvas,
    pens: Pens,
    active: np.ndarray,
    points: np.ndarray,
    log_widths: np.ndarray,
    on_stroke: np.ndarray,
    log_errors: np.ndarray,
    scores: np.ndarray,
) -> None:
    drawn_before = canvas.counts[0]
    path = np.empty((POINTS, 3))
    for slot, pen in enumerate(active):
        pose, state = pens.poses[pen], pens.states[pen]
        best = _safest(points[slot], scores[slot])
        cell = cell_size(pose[4])
        for i in range(POINTS):
            path[i, 0], path[i, 1] = to_picture(pose, points[slot, best, i, 0], points[slot, best, i, 1])
            path[i, 2] = min(max(pose[4] * math.exp(log_widths[slot, best, i]), 0.3), WIDEST)
        count, ended = _trusted_points(on_stroke[slot, best], log_errors[slot, best])
        if _meets_fresh_ink(canvas, path[:count], cell, drawn_before):
            continue  # its view is out of date; it looks again in the next round
        if state[MODE] == LANDING and not _settle(canvas, pens, pen, path, on_stroke[slot, best, 0] > 0):
            continue
        if _draw(ink, canvas, state, path[1:count], cell) and not ended:
            _aim(pose, path[count - 1], path[count - 2], path[count - 1])
        else:
            state[MODE] = IDLE


@kernel
def _safest(points: np.ndarray, scores: np.ndarray) -> int:
    """The proposal nearest to the others, by their likelihoods: two that agree outvote a third."""
    best, least = 0, np.inf
    for own in range(len(scores)):
        risk = 0.0
        for other in range(len(scores)):
            apart = 0.0
            for i in range(POINTS):
                apart += norm(points[own, i, 0] - points[other, i, 0], points[own, i, 1] - points[other, i, 1])
            risk += math.exp(scores[other] - scores[0]) * min(apart, float(POINTS))
        if risk < least:
            best, least = own, risk
    return best


@kernel
def _trusted_points(on_stroke: np.ndarray, log_errors: np.ndarray) -> tuple[int, bool]:
    """How many points to use, and whether the last is the stroke's end. A distant end gets a closer look first."""
    for i in range(1, POINTS):
        if on_stroke[i] < 0:
            return (i + 1, True) if i <= FEWEST_POINTS_A_STEP + 2 else (i - 1, False)
        if i > FEWEST_POINTS_A_STEP and log_errors[i] > math.log(TRUSTED_ERROR):
            return i, False
    return POINTS, False


@kernel
def _meets_fresh_ink(canvas: Canvas, path: np.ndarray, cell: float, drawn_before: int) -> bool:
    nearest = np.inf
    for i in range(len(path)):
        found = nearest_drawn(canvas, path[i, 0], path[i, 1], 3 * cell, drawn_before, canvas.counts[0])
        nearest = min(nearest, found[0])
    return nearest < 2 * cell


@kernel
def _aim(pose: np.ndarray, place: np.ndarray, tail: np.ndarray, head: np.ndarray) -> None:
    angle = math.atan2(head[1] - tail[1], head[0] - tail[0])
    pose[0], pose[1], pose[2], pose[3], pose[4] = place[0], place[1], math.cos(angle), math.sin(angle), place[2]


@kernel
def _settle(canvas: Canvas, pens: Pens, pen: int, path: np.ndarray, undrawn: bool) -> bool:
    """Start a stroke where a pen has landed, unless its guess was far out or nothing there needs drawing."""
    pose, state = pens.poses[pen], pens.states[pen]
    moved = norm(path[0, 0] - pose[0], path[0, 1] - pose[1]) / cell_size(pose[4])
    turned = (path[1, 0] - path[0, 0]) * pose[3] - (path[1, 1] - path[0, 1]) * pose[2]
    rescaled = abs(math.log(cell_size(path[0, 2]) / cell_size(pose[4])))
    if (
        undrawn
        and state[RELANDINGS] < MOST_RELANDINGS
        and max(moved, abs(turned) / cell_size(pose[4]), 5 * rescaled) > 0.8
    ):
        state[RELANDINGS] += 1
        _aim(pose, path[0], path[0], path[1])
        return False
    # Each landing uses up its seed, so tracing ends.
    x, y = state[SEED] % canvas.claimed.shape[1] + 0.5, state[SEED] // canvas.claimed.shape[1] + 0.5
    claim(canvas.claimed, x, y, x, y, max(pose[4] / 2, 1.5))
    if not undrawn:
        state[MODE] = IDLE
        return False
    state[MODE] = DRAWING
    state[LAST] = add_point(canvas, path[0, 0], path[0, 1], path[0, 2], canvas.counts[1], 0, state[LAST])
    canvas.counts[1] += 1
    back = 0
    while pens.states[back, MODE] != IDLE:
        back += 1
    for field in range(len(state)):
        pens.states[back, field] = state[field]
    pens.states[back, WAY] = -1
    if norm(path[1, 0] - path[0, 0], path[1, 1] - path[0, 1]) > 0.4 * cell_size(pose[4]):
        _aim(pens.poses[back], path[0], path[1], path[0])
    else:  # it landed on the very end
        _aim(pens.poses[back], path[0], pose[2:4], 0 * pose[2:4])
    return True


@kernel
def _draw(ink: np.ndarray, canvas: Canvas, state: np.ndarray, path: np.ndarray, cell: float) -> bool:
    """Add points to a pen's stroke. False, with the excess erased, if it has long been on drawn or bare ground."""
    links, drawn_before = canvas.links, canvas.counts[0]
    for i in range(len(path)):
        x, y, width, last = path[i, 0], path[i, 1], path[i, 2], state[LAST]
        dx, dy = x - canvas.points[last, 0], y - canvas.points[last, 1]
        gap, along_x, along_y, other_width = nearest_drawn(canvas, x, y, 4 * cell, 0, drawn_before)
        buried = gap < 0.3 * cell + max(other_width - width, 0.0) / 2
        on_drawn = buried and abs(dx * along_x + dy * along_y) > 0.9 * norm(dx, dy)
        stalled = norm(dx, dy) < 0.2 * POINT_SPACING * cell
        state[RETRACED] = state[RETRACED] + 1 if on_drawn or stalled else 0
        row, column = math.floor(y), math.floor(x)
        around = ink[max(row - 1, 0) : max(row + 2, 0), max(column - 1, 0) : max(column + 2, 0)]
        state[BLANK] = state[BLANK] + 1 if around.size == 0 or around.max() < BARE_PAPER else 0
        state[LAST] = add_point(canvas, x, y, width, links[last, STROKE], links[last, ORDER] + state[WAY], last)
        if state[RETRACED] >= LONGEST_RETRACE or state[BLANK] >= LONGEST_BLANK:
            for _ in range(max(state[RETRACED] - 1, state[BLANK])):
                links[state[LAST], STROKE] = ERASED
                state[LAST] = links[state[LAST], PREVIOUS]
            return False
    return True
