"""What the pens have drawn so far, indexed so that each look costs the same on any size of picture."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sketchpipe.models.window import CANVAS_REACH, cell_size, show_drawn
from sketchpipe.strokes.compiled import kernel
from sketchpipe.strokes.geometry import norm, pack, project

TILE = 12  # px
STROKE, ORDER, PREVIOUS, NEXT_IN_TILE = range(4)
OVERHANG = 0.4  # widths that a segment claims past its ends, where a square cap or corner has ink
ERASED = -1  # in place of a stroke's number
RIM = 128  # flag in `claimed`: beside a drawn line, not under it


class Canvas(NamedTuple):
    points: np.ndarray  # (room, 3): x, y, width. Each point ends the segment from its PREVIOUS one
    links: np.ndarray  # (room, 4)
    tiles: np.ndarray  # the newest point in each tile, or -1
    claimed: np.ndarray  # for each pixel: 0, or the width of the line that accounts for it, with the RIM flag
    counts: np.ndarray  # points, strokes

    @classmethod
    def holding(cls, runs: Sequence[np.ndarray], height: int, width: int) -> "Canvas":
        tiles = np.full((height // TILE + 1, width // TILE + 1), -1)
        claimed = np.zeros((height, width), np.uint8)
        points, starts = pack(runs)
        canvas = cls(np.empty_like(points), np.empty((len(points), 4), np.int64), tiles, claimed, np.zeros(2, np.int64))
        _add_runs(canvas, points, starts)
        return canvas

    def with_room(self, more: int) -> "Canvas":
        needed = self.counts[0] + more
        if needed <= len(self.points):
            return self
        return self._replace(
            points=np.resize(self.points, (2 * needed, 3)), links=np.resize(self.links, (2 * needed, 4))
        )

    def runs(self, first_point: int) -> list[np.ndarray]:
        links = self.links[first_point : self.counts[0]]
        order = np.lexsort((links[:, ORDER], links[:, STROKE]))
        order = order[links[order, STROKE] != ERASED]
        return (
            np.split(self.points[first_point + order], np.flatnonzero(np.diff(links[order, STROKE])) + 1)
            if len(order)
            else []
        )


@kernel
def _tile_range(centre: float, reach: float, tiles: int) -> tuple[int, int]:
    return min(max(int((centre - reach) / TILE), 0), tiles - 1), min(
        max(int((centre + reach) / TILE), 0), tiles - 1
    ) + 1


@kernel
def add_point(canvas: Canvas, x: float, y: float, width: float, stroke: int, order: int, previous: int) -> int:
    points, links, tiles, claimed, counts = canvas
    index = counts[0]
    counts[0] += 1
    previous = index if previous < 0 else previous
    row, column = _tile_range(y, 0.0, tiles.shape[0])[0], _tile_range(x, 0.0, tiles.shape[1])[0]
    points[index, 0], points[index, 1], points[index, 2] = x, y, width
    links[index, STROKE], links[index, ORDER], links[index, PREVIOUS] = stroke, order, previous
    links[index, NEXT_IN_TILE], tiles[row, column] = tiles[row, column], index
    dx, dy = x - points[previous, 0], y - points[previous, 1]
    past = OVERHANG * width / (norm(dx, dy) + 1e-9)
    claim(claimed, x - (1 + past) * dx, y - (1 + past) * dy, x + past * dx, y + past * dy, width)
    return int(index)


@kernel
def _add_runs(canvas: Canvas, points: np.ndarray, starts: np.ndarray) -> None:
    for run in range(len(starts) - 1):
        for i in range(starts[run], starts[run + 1]):
            add_point(canvas, points[i, 0], points[i, 1], points[i, 2], run, i, i - 1 if i > starts[run] else -1)
    canvas.counts[1] = len(starts) - 1


@kernel
def claim(claimed: np.ndarray, ax: float, ay: float, bx: float, by: float, width: float) -> None:
    under, beside, label = 0.53 * width + 0.3, 0.6 * width + 1.5, min(int(width + 1), RIM - 1)
    for y in range(max(int(min(ay, by) - beside), 0), min(int(max(ay, by) + beside) + 1, claimed.shape[0])):
        for x in range(max(int(min(ax, bx) - beside), 0), min(int(max(ax, bx) + beside) + 1, claimed.shape[1])):
            _, dx, dy = project(x + 0.5, y + 0.5, ax, ay, bx, by)
            if dx * dx + dy * dy < under * under:
                claimed[y, x] = label
            elif dx * dx + dy * dy < beside * beside and claimed[y, x] == 0:
                claimed[y, x] = label + RIM


@kernel
def show_canvas(canvas: Canvas, pose: np.ndarray, view: np.ndarray) -> None:
    points, links, tiles, _, _ = canvas
    reach = (CANVAS_REACH + 2) * cell_size(pose[4])
    for row in range(*_tile_range(pose[1], reach, tiles.shape[0])):
        for column in range(*_tile_range(pose[0], reach, tiles.shape[1])):
            i = tiles[row, column]
            while i >= 0:
                if links[i, STROKE] != ERASED:
                    before = links[i, PREVIOUS]
                    show_drawn(pose, points[before, 0], points[before, 1], points[i, 0], points[i, 1], view)
                i = links[i, NEXT_IN_TILE]


@kernel
def nearest_drawn(
    canvas: Canvas, x: float, y: float, reach: float, first: int, last: int
) -> tuple[float, float, float, float]:
    """The distance to the nearest segment among points `first` to `last - 1`, its direction and its width."""
    points, links, tiles, _, _ = canvas
    nearest, along_x, along_y, width = np.inf, 0.0, 0.0, 0.0
    for row in range(*_tile_range(y, reach, tiles.shape[0])):
        for column in range(*_tile_range(x, reach, tiles.shape[1])):
            i = tiles[row, column]
            while i >= first:
                if i < last and links[i, STROKE] != ERASED:
                    ax, ay = points[links[i, PREVIOUS], 0], points[links[i, PREVIOUS], 1]
                    _, dx, dy = project(x, y, ax, ay, points[i, 0], points[i, 1])
                    if norm(dx, dy) < nearest:
                        nearest, along_x, along_y = norm(dx, dy), points[i, 0] - ax, points[i, 1] - ay
                        width = points[i, 2]
                i = links[i, NEXT_IN_TILE]
    size = norm(along_x, along_y) + 1e-9
    return nearest, along_x / size, along_y / size, width
