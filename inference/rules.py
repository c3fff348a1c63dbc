"""Ruled and squared paper: many straight, evenly spaced lines across the page, all fainter than the drawing."""

import cv2
import numpy as np

SEARCH_SIZE = 700  # px
VISIBLE = 10  # of 255
DARKEST_RULE = 150  # of 255, where the drawing is 255
SURELY_DRAWING = 210
FANS = (0.012, 0.04, 0.12)  # radians by which rules may converge: a scan's do not, a photo's do
FEWEST_RULES = 5
LEAST_SPAN = 0.45  # of the picture's shorter side


def remove_rules(ink: np.ndarray) -> np.ndarray:
    """On ruled paper, keep only ink that is at or beside something darker than the rules."""
    tone = _rule_tone(ink)
    if tone is None:
        return ink
    beside = np.ones((3, 3), np.uint8)
    return cv2.bitwise_and(ink, cv2.dilate(cv2.inRange(ink, np.array(tone), np.array(255)), beside))


def _rule_tone(ink: np.ndarray) -> int | None:
    """A tone above that of the rules, or None if there are none."""
    block = -(-max(ink.shape) // SEARCH_SIZE)
    peaks = cv2.dilate(ink, np.ones((block + 1, block + 1), np.uint8))[::block, ::block]
    near_drawing = cv2.dilate(peaks, np.ones((5, 5), np.uint8)) > SURELY_DRAWING
    faint = (peaks > VISIBLE) & ~near_drawing
    span = int(LEAST_SPAN * min(peaks.shape))
    if span < 40 or np.count_nonzero(faint) < FEWEST_RULES * span or np.count_nonzero(peaks > SURELY_DRAWING) < 30:
        return None
    found = cv2.HoughLines(faint.view(np.uint8), 2, np.pi / 360, span)
    if found is None or len(found) < FEWEST_RULES:
        return None
    lines = found.reshape(-1, 2)  # distance and angle, strongest first
    turns, tones = np.abs(np.sin(lines[:, 1] - lines[0, 1])), peaks[faint]
    if np.median(tones) > DARKEST_RULE or not any(_are_rules(lines[turns < fan], faint, span) for fan in FANS):
        return None
    return int(min(1.1 * np.quantile(tones, 0.995) + 12, SURELY_DRAWING))


def _are_rules(family: np.ndarray, faint: np.ndarray, span: int) -> bool:
    normals = np.column_stack([np.cos(family[:, 1]), np.sin(family[:, 1])])
    offsets = (family[:, 0] - normals @ np.array(faint.shape[::-1]) / 2) * np.sign(normals @ normals[0])
    distinct: list[int] = []
    for index, offset in enumerate(offsets[:2000]):
        if all(abs(offset - offsets[other]) > 4 for other in distinct):
            distinct.append(index)
    if len(distinct) < FEWEST_RULES or np.ptp(offsets[distinct]) < span:
        return False
    gaps = np.diff(np.sort(offsets[distinct]))
    gap = float(np.median(gaps))
    if np.mean(np.abs(gaps - gap) < 0.2 * gap + 1.5) < 0.6:
        return False
    # Dense shading has straight lines everywhere, but no bare paper between them.
    on, between = (_share_along(faint, normals[distinct], family[distinct, 0] + shift) for shift in (0, gap / 2))
    return between < 0.6 * on


def _share_along(mask: np.ndarray, normals: np.ndarray, distances: np.ndarray) -> float:
    steps = np.arange(-sum(mask.shape), sum(mask.shape))[:, None, None]
    x, y = (normals * distances[:, None] + steps * normals[:, ::-1] * (1, -1)).round().astype(int).reshape(-1, 2).T
    inside = (x >= 0) & (x < mask.shape[1]) & (y >= 0) & (y < mask.shape[0])
    return float(mask[y[inside], x[inside]].mean())
