"""One pen-down run."""

from dataclasses import dataclass, replace

import numpy as np

from sketchpipe.strokes.geometry import at_width, distances_along, is_closed

Colour = tuple[int, int, int]
BLACK: Colour = (0, 0, 0)
QUADRATIC_AS_CUBIC = np.array([[3, 0, 0], [1, 2, 0], [0, 2, 1], [0, 0, 3]]) / 3  # for their control points
ARC_STEP = 0.35  # radians between the points of a round cap or join


@dataclass(frozen=True, eq=False)
class Stroke:
    """One pen-down run, in the picture's pixels."""

    run: np.ndarray  # (n, 3): x, y and width along the centre line
    curves: np.ndarray | None = None  # (m, 4, 2): the cubic Béziers that `run` follows; None for a polyline
    colour: Colour = BLACK

    @property
    def points(self) -> np.ndarray:
        return self.run[:, :2]

    @property
    def widths(self) -> np.ndarray:
        return self.run[:, 2]

    @property
    def width(self) -> float:
        """The median width, by length."""
        along = distances_along(self.run)
        order = np.argsort(self.widths)
        shares = np.cumsum(np.gradient(along)[order])
        return float(self.widths[order[np.searchsorted(shares, shares[-1] / 2)]])

    @property
    def closed(self) -> bool:
        return is_closed(self.run)

    @property
    def curve_count(self) -> int:
        return len(self.run) - 1 if self.curves is None else len(self.curves)

    def reversed(self) -> "Stroke":
        return Stroke(self.run[::-1], None if self.curves is None else self.curves[::-1, ::-1], self.colour)

    def with_width(self, width: float) -> "Stroke":
        return replace(self, run=at_width(self.run, width))

    def mapped(self, matrix: np.ndarray) -> "Stroke":
        """Under the affine map (2, 3), with widths scaled as lengths are."""
        linear, shift = matrix[:, :2].T, matrix[:, 2]
        run = at_width(self.points @ linear + shift, self.widths * np.sqrt(abs(np.linalg.det(linear))))
        if self.closed:
            run[-1] = run[0]
        return Stroke(run, None if self.curves is None else self.curves @ linear + shift, self.colour)

    def path(self) -> list[tuple[str, np.ndarray]]:
        """The commands M, L, C and Z with their points, as SVG and PDF both have them."""
        if self.curves is None:
            commands = [("L", point[None]) for point in self.points[1:]]
        else:
            straight = np.abs(np.diff(self.curves, 2, axis=1)).max((1, 2)) < 1e-6
            commands = [("L", curve[3:]) if line else ("C", curve[1:]) for curve, line in zip(self.curves, straight)]
        if self.closed:  # Z draws a last straight side itself
            commands = [*commands[: -1 if commands[-1][0] == "L" else None], ("Z", self.points[:0])]
        return [("M", self.points[:1]), *commands]

    def outline(self) -> "Stroke":
        """The edge of the ink at its varying width, to be filled by the non-zero rule."""
        sides = [_left_edge(self.run), _left_edge(self.run[::-1])]
        edge = np.concatenate([*sides, sides[0][:1]])
        return Stroke(at_width(edge, 0), colour=self.colour)


def _left_edge(run: np.ndarray) -> np.ndarray:
    """One side of a run, with round joins and the round cap at its end."""
    headings = np.arctan2(*np.diff(run[:, 1::-1], axis=0).T)
    turns = (np.diff(headings) + np.pi) % (2 * np.pi) - np.pi
    turns = np.concatenate([[0], turns, [-np.pi]])
    counts = 1 + np.round(np.abs(turns) / ARC_STEP).astype(int)
    vertex = np.repeat(np.arange(len(run)), counts)
    step = np.arange(len(vertex)) - (np.cumsum(counts) - counts)[vertex]
    share = np.where(counts[vertex] > 1, step / np.maximum(counts[vertex] - 1, 1), 0.5)
    angles = np.concatenate([headings[:1], headings])[vertex] + share * turns[vertex] + np.pi / 2
    radii = run[vertex, 2:] / 2
    # Inside a sharp turn the edge passes through the vertex, which keeps the winding positive.
    radii[(turns[vertex] > 0) & (share > 0) & (share < 1) & (counts[vertex] > 1)] = 0
    return np.asarray(run[vertex, :2] + radii * np.column_stack([np.cos(angles), np.sin(angles)]))
