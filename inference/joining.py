"""Runs that meet end to end become one, and a run that meets itself becomes a loop."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree

from sketchpipe.models.pen import POINT_SPACING
from sketchpipe.models.window import cell_size
from sketchpipe.strokes.compiled import kernel
from sketchpipe.strokes.geometry import is_closed, norm, pack

CORNER_GAP = 2.2  # cells between ends that meet at any angle
STRAIGHT_GAP = 7.0  # cells between ends that face each other across ink
BURIED_GAP = 50.0  # cells between ends that are in line across a much thicker line
NEIGHBOURS = 8


def join(runs: Sequence[np.ndarray], ink: np.ndarray) -> list[np.ndarray]:
    loops = [run for run in runs if is_closed(run)]
    runs = [run for run in runs if not is_closed(run)]
    if not runs:
        return loops
    points, starts = pack(runs)
    ends = _ends(points, starts)
    _, near = KDTree(ends[:, :2]).query(ends[:, :2], min(NEIGHBOURS, len(ends)))
    pairs = np.column_stack([np.repeat(np.arange(len(ends)), near.shape[1]), near.ravel()])
    pairs = pairs[pairs[:, 0] < pairs[:, 1]]
    costs = _link_costs(ends, pairs, ink)
    partner: dict[int, int] = {}
    for a, b in pairs[np.argsort(costs, kind="stable")[: np.isfinite(costs).sum()]].tolist():
        if a not in partner and b not in partner:
            partner[a], partner[b] = b, a

    joined, used = [], set()
    for first in sorted(range(len(ends)), key=partner.__contains__):  # free ends first; what remains is loops
        chain, end = [], first
        while end >= 0 and end // 2 not in used:
            used.add(end // 2)
            chain.append(runs[end // 2][:: -1 if end % 2 else 1])
            end = partner.get(end ^ 1, -1)
        if chain:
            joined.append(_splice(*pack(chain), end == first))
    return loops + joined


@kernel
def _ends(points: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Rows 2i and 2i + 1 are run i's ends: x, y, the outward direction, the width, and the run's length."""
    ends = np.zeros((2 * (len(starts) - 1), 6))
    for end in range(len(ends)):
        first, last = starts[end // 2], starts[end // 2 + 1] - 1
        tip, inner = (last, max(last - 3, first)) if end % 2 else (first, min(first + 3, last))
        dx, dy = points[tip, 0] - points[inner, 0], points[tip, 1] - points[inner, 1]
        ends[end, 0], ends[end, 1], ends[end, 4] = points[tip, 0], points[tip, 1], points[inner, 2]
        ends[end, 2], ends[end, 3] = dx / (norm(dx, dy) + 1e-9), dy / (norm(dx, dy) + 1e-9)
        for i in range(first, last):
            ends[end, 5] += norm(points[i + 1, 0] - points[i, 0], points[i + 1, 1] - points[i, 1])
    return ends


@kernel
def _link_costs(ends: np.ndarray, pairs: np.ndarray, ink: np.ndarray) -> np.ndarray:
    costs = np.full(len(pairs), np.inf)
    for index in range(len(pairs)):
        a, b = ends[pairs[index, 0]], ends[pairs[index, 1]]
        cell = cell_size((a[4] + b[4]) / 2)
        dx, dy = (b[0] - a[0]) / cell, (b[1] - a[1]) / cell
        gap, straightness = norm(dx, dy), -(a[2] * b[2] + a[3] * b[3])
        aside = (abs(dx * a[3] - dy * a[2]) + abs(dx * b[3] - dy * b[2])) / 2
        facing = gap < STRAIGHT_GAP and straightness > 0.7 and aside < 1.0
        in_line = gap < BURIED_GAP and straightness > 0.97 and aside < 1.0 + 0.06 * gap and dx * a[2] + dy * a[3] > 0
        if not (gap < CORNER_GAP or facing or (in_line and _is_buried(ink, a, b))):
            continue
        if pairs[index, 0] // 2 == pairs[index, 1] // 2 and a[5] < max(6.0, 3 * gap) * cell:
            continue  # too short to be a loop
        if max(a[4], b[4]) > 1.5 * min(a[4], b[4]) + 1.2:
            continue  # different pens
        if _inked_between(ink, a[0], a[1], b[0], b[1]):
            stubs = max(1 - a[5] / (3 * cell), 0.0) + max(1 - b[5] / (3 * cell), 0.0)
            costs[index] = 0.25 * gap + 0.4 * aside + 1 - straightness + 2 * stubs
    return costs


@kernel
def _is_buried(ink: np.ndarray, a: np.ndarray, b: np.ndarray) -> bool:
    """Whether ink much wider than the ends' own line lies between them."""
    x, y, reach = (a[0] + b[0]) / 2, (a[1] + b[1]) / 2, a[4] + 1.5
    return _inked_between(ink, x, y, x - reach * a[3], y + reach * a[2]) and _inked_between(
        ink, x, y, x + reach * a[3], y - reach * a[2]
    )


@kernel
def _inked_between(ink: np.ndarray, ax: float, ay: float, bx: float, by: float) -> bool:
    steps = int(2 * norm(bx - ax, by - ay)) + 1
    faintest, at_ends = 255.0, 0.0
    for step in range(steps + 1):
        x, y = ax + (bx - ax) * step / steps, ay + (by - ay) * step / steps
        tone = 0.0
        for row in (int(y - 0.5), int(y + 0.5)):
            for column in (int(x - 0.5), int(x + 0.5)):
                tone = max(tone, ink[min(max(row, 0), ink.shape[0] - 1), min(max(column, 0), ink.shape[1] - 1)])
        faintest, at_ends = min(faintest, tone), max(at_ends, tone * (step in (0, steps)))
    return faintest > 0.35 * at_ends


@kernel
def _splice(points: np.ndarray, starts: np.ndarray, closed: bool) -> np.ndarray:
    """One run from a chain of them, without points that crowd a neighbour or overlap at a seam."""
    spliced = np.empty((len(points) + 1, 3))
    count = 0
    for run in range(len(starts) - 1):
        at_seam = run > 0
        for i in range(starts[run], starts[run + 1]):
            if count > 0:
                dx, dy = points[i, 0] - spliced[count - 1, 0], points[i, 1] - spliced[count - 1, 1]
                if at_seam and count > 1 and _is_behind(spliced, count - 1, points, i, min(i + 1, starts[run + 1] - 1)):
                    continue
                if norm(dx, dy) < 0.4 * POINT_SPACING * cell_size(points[i, 2]):
                    if i < len(points) - 1:
                        continue
                    count -= count > 1  # the very end is kept in place of its neighbour
            at_seam = False
            spliced[count, 0], spliced[count, 1], spliced[count, 2] = points[i, 0], points[i, 1], points[i, 2]
            count += 1
    if closed and count > 3:
        while count > 4 and _is_behind(spliced, count - 1, spliced, 0, 1):
            count -= 1
        count -= norm(spliced[count - 1, 0] - spliced[0, 0], spliced[count - 1, 1] - spliced[0, 1]) < 0.6 * cell_size(
            spliced[0, 2]
        )
        spliced[count, 0], spliced[count, 1], spliced[count, 2] = spliced[0, 0], spliced[0, 1], spliced[0, 2]
        count += 1
    return spliced[:count]


@kernel
def _is_behind(first: np.ndarray, tip: int, second: np.ndarray, start: int, onward: int) -> bool:
    """Whether the second run starts before the first one's tip, though both go the same way."""
    ux, uy = first[tip, 0] - first[tip - 1, 0], first[tip, 1] - first[tip - 1, 1]
    vx, vy = second[onward, 0] - second[start, 0], second[onward, 1] - second[start, 1]
    same_way = ux * vx + uy * vy >= 0.5 * norm(ux, uy) * norm(vx, vy)
    return bool(same_way and (second[start, 0] - first[tip, 0]) * ux + (second[start, 1] - first[tip, 1]) * uy < 0)
