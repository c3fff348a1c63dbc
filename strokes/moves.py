"""The steps of the published pen, and the authors' `.npz` format for them."""

import io
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sketchpipe.files.errors import UserError
from sketchpipe.strokes.geometry import at_width, flatten_cubics, subdivide
from sketchpipe.strokes.stroke import QUADRATIC_AS_CUBIC, Stroke

FIRST_WINDOW, SMALLEST_WINDOW, FIRST_WIDTH = 128.0, 32.0, 0.01
LIFT, WIDTH, SCALE, COLUMNS = 0, 5, 6, 7  # between them: the control point and the offset, each as row and column
THINNEST = 1 / 128  # of the window
POINTS_PER_CURVE = 12
LARGEST_FILE, LARGEST_SIDE = 500 * 2**20, 30_000


class Step(NamedTuple):
    points: np.ndarray  # (3, 2): a quadratic Bézier, as x and y
    widths: np.ndarray  # px, at its two ends
    window: float
    lifted: bool
    round: int


def as_stroke(chain: Sequence[Step]) -> Stroke:
    quadratics = np.array([at_width(step.points, np.interp([0, 1, 2], [0, 2], step.widths)) for step in chain])
    cubics = QUADRATIC_AS_CUBIC @ quadratics
    return Stroke(flatten_cubics(cubics, np.full(len(chain), POINTS_PER_CURVE)), cubics[..., :2])


@dataclass(frozen=True, eq=False)
class Moves:
    rounds: Sequence[np.ndarray]  # each (steps, COLUMNS)
    cursors: np.ndarray  # (rounds, 2): x and y at each round's start, as shares of `side`
    side: int
    first_window: float = FIRST_WINDOW
    first_width: float = FIRST_WIDTH
    zoom: float = 1.0  # the drawing's pixels in one of these, where the picture was resized for the pen

    def steps(self) -> Iterator[Step]:
        for number, (rows, share) in enumerate(zip(self.rounds, self.cursors)):
            cursor, window, start_width = share * self.side, min(self.first_window, self.side), self.first_width
            for row in rows:
                chord = row[[4, 3]] * window / 2
                points = cursor + chord * np.array([(0, 0), row[[2, 1]], (1, 1)])
                widths = window * (np.array([start_width, row[WIDTH]]) / 2 + THINNEST)
                yield Step(points * self.zoom, widths * self.zoom, window * self.zoom, row[LIFT] > 0.5, number)
                scaled = min(max(row[SCALE] * window, SMALLEST_WINDOW), self.side)
                cursor, start_width, window = points[2].clip(0, self.side - 1), row[WIDTH] * window / scaled, scaled

    def strokes(self) -> list[Stroke]:
        """The drawn steps, in unbroken chains. A step that leaves the page ends its chain."""
        chains: list[list[Step]] = []
        for (lifted, _), steps in groupby(self.steps(), lambda step: (step.lifted, step.round)):
            for number, step in enumerate(() if lifted else steps):
                if not number or not np.allclose(step.points[0], chains[-1][-1].points[2]):
                    chains.append([])
                chains[-1].append(step)
        return [as_stroke(chain) for chain in chains]

    def window_spread(self) -> list[float]:
        """The 10th, 50th and 90th percentiles of the window's side while it draws, in the pen's own pixels."""
        windows = [step.window / self.zoom for step in self.steps() if not step.lifted]
        return np.percentile(windows, [10, 50, 90]).tolist() if windows else []

    @classmethod
    def along(cls, runs: Sequence[np.ndarray], side: int) -> "Moves":
        """Moves that draw any runs: a round of straight steps for each."""
        rounds, cursors, window = [], [], min(FIRST_WINDOW, side)
        for run in runs:
            own = min(float(np.clip(2 * run[:, 2].max(), SMALLEST_WINDOW, None)), 2 * window, side)
            points = subdivide(np.column_stack([run[:, :2].clip(0, side - 1), run[:, 2]]), own / 2)
            rows = np.tile([0, 0.5, 0.5, 0, 0, 0, 1], (len(points), 1))
            rows[1:, [4, 3]] = np.diff(points[:, :2], axis=0) * 2 / own
            rows[:, WIDTH] = (2 * (points[:, 2] / own - THINNEST)).clip(0)
            rows[0, [LIFT, WIDTH, SCALE]] = 1, rows[0, WIDTH] * own / window, own / window  # sets the window and width
            rounds.append(rows)
            cursors.append(points[0, :2] / side)
        return cls(rounds, np.reshape(cursors, (-1, 2)), side)

    def to_npz(self, comment: str) -> bytes:
        rounds, ratio = list(self.rounds), min(self.first_window, self.side) / min(FIRST_WINDOW, self.side)
        if ratio != 1:  # the format's rounds start at 128 px, so a lift on the spot brings the window to ours
            rounds = [np.vstack([[1, 0.5, 0.5, 0, 0, self.first_width * ratio, ratio], rows]) for rows in rounds]
        content = io.BytesIO()
        np.savez(
            content,
            strokes_data=np.concatenate([np.zeros((0, COLUMNS)), *rounds]),
            init_cursors=self.cursors,
            round_length=np.array([len(rows) for rows in rounds], int),
            image_size=self.side,
            init_width=self.first_width,
        )
        with zipfile.ZipFile(content, "a") as archive:
            archive.comment = comment.encode()
        return content.getvalue()

    @classmethod
    def read(cls, file: Path) -> "Moves":
        try:
            with zipfile.ZipFile(file) as archive:
                if sum(member.file_size for member in archive.infolist()) > LARGEST_FILE:
                    raise ValueError(f"it holds over {LARGEST_FILE >> 20} MB")
            with np.load(file, allow_pickle=False) as stored:
                rows, cursors = (
                    stored["strokes_data"].astype(float),
                    stored["init_cursors"].astype(float).reshape(-1, 2),
                )
                ends, side = np.cumsum(stored["round_length"]), int(stored["image_size"].item())
                width = float(stored["init_width"].item())
            if rows.shape[1:] != (COLUMNS,) or len(ends) != len(cursors) or ends[-1] != len(rows):
                raise ValueError("its arrays do not fit one another")
            if not (max(np.abs(rows).max(), np.abs(cursors).max(), abs(width)) < 1e3 and 0 < side <= LARGEST_SIDE):
                raise ValueError("a number is missing or absurd")
            return cls(np.split(rows, ends[:-1]), cursors, side, first_width=width)
        except Exception as error:  # a damaged zip or header raises errors of a dozen kinds
            raise UserError(f"{file} is not a virtual sketching .npz file ({error}).") from error
