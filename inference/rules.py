"""Ruled and squared paper: many straight, evenly spaced lines across the page, all much weaker than the drawing."""

import cv2
import numpy as np

SEARCH_SIZE = 700  # px
VISIBLE = 10  # of 255
DARKEST_RULE = 150  # of 255, where the drawing is 255
SURELY_DRAWING = 210
FANS = (0.012, 0.04, 0.12)  # radians by which rules may converge: a scan's do not, a photo's do
FEWEST_RULES = 6
LEAST_SPAN = 0.45  # of the picture's shorter side
DRAWING_WEIGHT = 1.8  # times the ink that a rule holds
MOSTLY_RULES = 0.9  # of the faint ink: the rest is then taken as rules too short or dim to be found
MOST_LINES = 2000


def remove_rules(ink: np.ndarray) -> np.ndarray:
    """On ruled paper, drop the ink on the rules, except at and beside what is darker than they are."""
    block = -(-max(ink.shape) // SEARCH_SIZE)
    peaks = np.ascontiguousarray(cv2.dilate(ink, np.ones((block + 1, block + 1), np.uint8))[::block, ::block])
    strong = peaks > SURELY_DRAWING
    faint = (peaks > VISIBLE) & (cv2.dilate(peaks, np.ones((5, 5), np.uint8)) <= SURELY_DRAWING)
    span = int(LEAST_SPAN * min(peaks.shape))
    if span < 40 or np.count_nonzero(faint) < FEWEST_RULES * span or np.count_nonzero(strong) < 30:
        return ink
    found = cv2.HoughLines(faint.view(np.uint8), 2, np.pi / 360, span)
    if found is None or len(found) < FEWEST_RULES:
        return ink
    lines = found.reshape(-1, 2)[:MOST_LINES]  # distance and angle, strongest first
    turns = np.abs(np.sin(lines[:, 1] - lines[0, 1]))
    if not any(_are_rules(lines[turns < fan], faint, span) for fan in FANS):
        return ink

    ruled = np.zeros_like(peaks)
    ruled[_pixels_along(lines, peaks.shape)] = 1
    ruled = cv2.dilate(ruled, np.ones((3, 3), np.uint8))
    on_rules = faint & (ruled > 0)
    # A black hairline's peak depends on how it falls on the pixels. The ink that it holds does not.
    weights = cv2.dilate(cv2.blur(ink, (2 * block + 3,) * 2), np.ones((block + 3,) * 2, np.uint8))[::block, ::block]
    if np.median(peaks[on_rules]) > DARKEST_RULE or np.median(weights[strong]) < DRAWING_WEIGHT * np.median(
        weights[on_rules]
    ):
        return ink
    tone = min(1.1 * np.quantile(peaks[on_rules], 0.995) + 12, SURELY_DRAWING)
    kept = cv2.dilate((ink >= tone).view(np.uint8), np.ones((3, 3), np.uint8))
    if on_rules.sum() < MOSTLY_RULES * faint.sum():
        kept = np.maximum(kept, cv2.resize(1 - ruled, ink.shape[::-1], interpolation=cv2.INTER_NEAREST))
    return ink * kept


def _are_rules(family: np.ndarray, faint: np.ndarray, span: int) -> bool:
    normals = _normals(family)
    offsets = (family[:, 0] - normals @ np.array(faint.shape[::-1]) / 2) * np.sign(normals @ normals[0])
    distinct: list[int] = []
    for index, offset in enumerate(offsets):
        if (np.abs(offsets[distinct] - offset) > 4).all():
            distinct.append(index)
    if len(distinct) < FEWEST_RULES or np.ptp(offsets[distinct]) < span:
        return False
    gaps = np.diff(np.sort(offsets[distinct]))
    gap = float(np.median(gaps))
    if np.mean(np.abs(gaps - gap) < 0.2 * gap + 1.5) < 0.6:
        return False
    # Dense shading has straight lines everywhere, but no bare paper between them.
    on, between = (faint[_pixels_along(family[distinct] + (shift, 0), faint.shape)].mean() for shift in (0, gap / 2))
    return bool(between < 0.6 * on)


def _normals(lines: np.ndarray) -> np.ndarray:
    return np.column_stack([np.cos(lines[:, 1]), np.sin(lines[:, 1])])


def _pixels_along(lines: np.ndarray, shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    normals, steps = _normals(lines), np.arange(-sum(shape), sum(shape))[:, None, None]
    x, y = (normals * lines[:, :1] + steps * normals[:, ::-1] * (1, -1)).round().astype(int).reshape(-1, 2).T
    inside = (x >= 0) & (x < shape[1]) & (y >= 0) & (y < shape[0])
    return y[inside], x[inside]
