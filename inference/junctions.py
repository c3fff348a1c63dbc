"""T junctions: an end that is hidden in another line's ink moves onto that line's centre."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree

from sketchpipe.strokes.compiled import kernel
from sketchpipe.strokes.geometry import Packed, norm, pack, project

NEIGHBOURS = 12
OWN_TAIL = 5  # points of its own run that an end cannot meet


def meet_at_junctions(runs: Sequence[np.ndarray]) -> list[np.ndarray]:
    points, starts = pack(runs)
    tips = np.column_stack([starts[:-1], starts[1:] - 1]).ravel()
    tree = KDTree(points[:, :2], balanced_tree=False, compact_nodes=False)
    _, near = tree.query(points[tips, :2], min(NEIGHBOURS, len(points)))
    owner = np.repeat(np.arange(len(runs)), np.diff(starts))
    kept = _move_tips(points, starts, owner, tips, near)
    return Packed(points[kept], np.concatenate([[0], np.cumsum(kept)])[starts]).runs()


@kernel
def _move_tips(
    points: np.ndarray, starts: np.ndarray, owner: np.ndarray, tips: np.ndarray, near: np.ndarray
) -> np.ndarray:
    """Returns which points to keep: those that a shortened end has passed are dropped."""
    kept = np.ones(len(points), np.bool_)
    for end, tip in enumerate(tips):
        other_tip, inward = tips[end ^ 1], -1 if end % 2 else 1
        if abs(other_tip - tip) < 3 or (
            points[tip, 0] == points[other_tip, 0] and points[tip, 1] == points[other_tip, 1]
        ):
            continue
        x, y = points[tip, 0], points[tip, 1]
        dx, dy = x - points[tip + 2 * inward, 0], y - points[tip + 2 * inward, 1]
        dx, dy = dx / (norm(dx, dy) + 1e-9), dy / (norm(dx, dy) + 1e-9)
        nearest, move_x, move_y = np.inf, 0.0, 0.0
        for neighbour in near[end]:
            if owner[neighbour] == owner[tip] and abs(neighbour - tip) <= OWN_TAIL:
                continue
            for i in range(
                max(neighbour - 1, starts[owner[neighbour]]), min(neighbour + 1, starts[owner[neighbour] + 1] - 1)
            ):
                _, ox, oy = project(x, y, points[i, 0], points[i, 1], points[i + 1, 0], points[i + 1, 1])
                gap, facing = norm(ox, oy), -(ox * dx + oy * dy) / (norm(ox, oy) + 1e-9)
                # Past the centre line an end shows, unless it is thinner; the fit has placed it by that.
                hidden = (points[i, 2] - points[tip, 2]) / 2
                allowed = points[i, 2] / 2 + 0.4 if facing > 0.3 else max(hidden, 0.0) + 0.12 * points[i, 2] + 0.3
                if gap < min(nearest, allowed):
                    nearest = gap
                    move_x, move_y = (dx * gap / facing, dy * gap / facing) if abs(facing) > 0.45 else (-ox, -oy)
        points[tip, 0], points[tip, 1] = x + move_x, y + move_y
        for inner in range(tip + inward, other_tip - inward, inward):
            if (points[tip, 0] - points[inner, 0]) * dx + (
                points[tip, 1] - points[inner, 1]
            ) * dy > 0.2 or nearest == np.inf:
                break
            kept[inner] = False
    return kept
