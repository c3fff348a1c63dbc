"""Nothing is drawn twice: where two runs coincide, the longer or thicker one keeps the line."""

from collections.abc import Sequence
from itertools import compress

import numpy as np
from scipy.spatial import KDTree

from sketchpipe.strokes.compiled import kernel
from sketchpipe.strokes.geometry import is_closed, length, norm, pack, project

NEIGHBOURS = 6
LONGEST_SHARED = 14  # points: a shorter overlap in mid-run is a shallow crossing or a touch, and stays
CRUMB_POINTS = 14  # a run this short may be only a flaw in a larger one's outline
MITRE_REACH = 0.75  # widths from the centre line
THICK, MUCH_THICKER = 6.0, 2.0  # px, and times another run's width
OWN_TAIL = 4  # points of its own run, just behind, that a point cannot overlap


def remove_overlaps(runs: Sequence[np.ndarray], roughness: float = 0.0) -> list[np.ndarray]:
    slack = 0.1 + 2.5 * roughness
    runs, points, starts, owner, tree = _heaviest_first(runs)
    near = tree.query(points[:, :2], min(NEIGHBOURS, len(points)))[1]
    doubled = np.split(_doubled(points, owner, near, slack) | _buried(points, owner), starts[1:-1])
    parts = [part for run, own in zip(runs, doubled) for part in ([run] if own.sum() < 3 else _single_parts(run, own))]
    return _without_crumbs(parts, slack) if parts else []


def _heaviest_first(runs: Sequence[np.ndarray]) -> tuple[list[np.ndarray], np.ndarray, np.ndarray, np.ndarray, KDTree]:
    """The runs in that order, packed, with each point's run and an index of the points."""
    runs = sorted(runs, key=lambda run: (length(run) + run[:, 2].mean()) * run[:, 2].mean() ** 2, reverse=True)
    points, starts = pack(runs)
    owner = np.repeat(np.arange(len(runs)), np.diff(starts))
    return runs, points, starts, owner, KDTree(points[:, :2], balanced_tree=False, compact_nodes=False)


def _without_crumbs(runs: Sequence[np.ndarray], slack: float) -> list[np.ndarray]:
    runs, points, starts, owner, tree = _heaviest_first(runs)
    small = np.flatnonzero(np.diff(starts)[owner] <= CRUMB_POINTS)
    near = tree.query(points[small, :2], min(2 * CRUMB_POINTS, len(points)))[1]
    exposed = np.ones(len(points), bool)
    exposed[small] = _sticks_out(points, owner, small, near, slack)
    return list(compress(runs, np.logical_or.reduceat(exposed, starts[:-1])))


def _buried(points: np.ndarray, owner: np.ndarray) -> np.ndarray:
    """Points inside a much thicker run, where nothing shows which way their own goes."""
    # Only the thicker half of the range can be hosts, or a point's nearest would be itself.
    thick = np.flatnonzero(points[:, 2] > max(np.quantile(points[:, 2], 0.98) / MUCH_THICKER, THICK))
    if not len(thick):
        return np.zeros(len(points), bool)
    gaps, nearest = KDTree(points[thick, :2]).query(points[:, :2], distance_upper_bound=points[:, 2].max() / 2)
    host = thick[np.minimum(nearest, len(thick) - 1)]
    return (gaps < points[host, 2] / 2) & (points[host, 2] > MUCH_THICKER * points[:, 2] + 1) & (owner[host] != owner)


def _single_parts(run: np.ndarray, doubled: np.ndarray) -> list[np.ndarray]:
    """Each part keeps one shared point, so that it still touches the line it ran into."""
    parts, start = [], 0
    for first, end in np.flatnonzero(np.diff(doubled, prepend=False, append=False)).reshape(-1, 2):
        at_tip = (first == 0 or end == len(run)) and not is_closed(run)
        if end - first > (2 if at_tip else LONGEST_SHARED) or end - first == len(run):
            parts.append(run[start : first + 1])
            start = end - 1
    return [part for part in [*parts, run[start:]] if len(part) > 1]


@kernel
def _doubled(points: np.ndarray, owner: np.ndarray, near: np.ndarray, slack: float) -> np.ndarray:
    """Whether each point lies on an earlier segment that goes the same way, give or take `slack` of its width."""
    doubled = np.zeros(len(points), np.bool_)
    for point in range(len(points)):
        beside = point - 1 if point and owner[point - 1] == owner[point] else point + 1
        ux, uy = points[point, 0] - points[beside, 0], points[point, 1] - points[beside, 1]
        for neighbour in near[point]:
            if neighbour >= point or (owner[neighbour] == owner[point] and point - neighbour <= OWN_TAIL):
                continue
            for i in range(max(neighbour - 1, 0), neighbour + 1):
                if owner[i] != owner[i + 1]:
                    continue
                ax, ay, bx, by = points[i, 0], points[i, 1], points[i + 1, 0], points[i + 1, 1]
                _, dx, dy = project(points[point, 0], points[point, 1], ax, ay, bx, by)
                parallel = abs(ux * (bx - ax) + uy * (by - ay)) > 0.94 * norm(ux, uy) * norm(bx - ax, by - ay)
                if (
                    parallel
                    and norm(dx, dy) < 0.45 + slack * points[i, 2] + max(points[i, 2] - points[point, 2], 0.0) / 2
                ):
                    doubled[point] = True
    return doubled


@kernel
def _sticks_out(points: np.ndarray, owner: np.ndarray, asked: np.ndarray, near: np.ndarray, slack: float) -> np.ndarray:
    """Whether each point's ink reaches beyond the square caps, mitres and ragged edges of the earlier runs."""
    exposed = np.ones(len(asked), np.bool_)
    for slot, point in enumerate(asked):
        for i in near[slot]:
            if owner[i] < owner[point]:
                j = i + 1 if owner[i + 1] == owner[i] else i
                _, dx, dy = project(
                    points[point, 0], points[point, 1], points[i, 0], points[i, 1], points[j, 0], points[j, 1]
                )
                if norm(dx, dy) + points[point, 2] / 2 < (MITRE_REACH + slack) * points[i, 2] + 0.5:
                    exposed[slot] = False
    return exposed
