"""Where drawings go in a picture, as in Mo et al. 2021."""

import numpy as np
from numpy.random import Generator

from sketchpipe.datasets.shapes import Lines
from sketchpipe.strokes.geometry import spans

TRAINING_SIZES = range(128, 279)
TEST_SIZES = (128, 256, 384, 512)
MARGIN = 10
SMALLEST_BOX = 128


def choose_boxes(rng: Generator, size: int) -> list[tuple[np.ndarray, float]]:
    """The centre and side of each drawing's box: one up to 172 px, one or two up to 225 px, and two above that."""
    count = 1 if size <= 172 else int(rng.integers(1, 3)) if size <= 225 else 2
    if count == 1:
        return [(np.full(2, size / 2), size)]
    boxes: list[tuple[np.ndarray, float]] = []
    for _ in range(count):
        side = rng.uniform(SMALLEST_BOX, 3 * size / 4)
        for _ in range(3):
            centre = rng.uniform(side / 3, size - side / 3, 2)
            if all(np.linalg.norm(centre - other) >= (side + other_side) / 4 for other, other_side in boxes):
                break
        boxes.append((centre, side))
    return boxes


def fit_in_box(lines: Lines, centre: np.ndarray, side: float) -> Lines:
    points = np.concatenate(lines)
    low, high = points.min(0), points.max(0)
    scale = (side - 2 * MARGIN) / max((high - low).max(), 1e-9)
    return [(line - (low + high) / 2) * scale + centre for line in lines]


def crop_to_picture(line: np.ndarray, size: int) -> Lines:
    """The parts of a polyline inside the picture, so that the stored truth holds only what can be seen."""
    if line.min() >= 0 and line.max() <= size:
        return [line]
    inside, parts = ((line[:, :2] >= 0) & (line[:, :2] <= size)).all(1), []
    for start, end in spans(np.asarray(inside)):
        entering = [_border_crossing(line[start], line[start - 1], size)] if start > 0 else []
        leaving = [_border_crossing(line[end - 1], line[end], size)] if end < len(line) else []
        parts.append(np.vstack([*entering, line[start:end], *leaving]))
    return parts


def _border_crossing(inner: np.ndarray, outer: np.ndarray, size: int) -> np.ndarray:
    beyond = np.abs(outer[:2] - outer[:2].clip(0, size))
    return outer + (inner - outer) * (beyond / (np.abs(outer[:2] - inner[:2]) + 1e-12)).max()
