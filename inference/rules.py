"""Ruled and squared paper: many straight, evenly spaced lines across the page, all fainter than the drawing."""

import cv2
import numpy as np

SEARCH_SIZE = 700  # px
VISIBLE = 28  # of 255
DARKEST_RULE = 150  # of 255, where the drawing is 255
FEWEST_RULES = 5
LEAST_SPAN = 0.55  # of the picture's shorter side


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
    near_drawing = cv2.dilate(peaks, np.ones((5, 5), np.uint8)) > DARKEST_RULE + 60
    faint = (peaks > VISIBLE) & ~near_drawing
    span = int(LEAST_SPAN * min(peaks.shape))
    if span < 40 or np.count_nonzero(faint) < FEWEST_RULES * span or np.count_nonzero(peaks > DARKEST_RULE + 60) < 30:
        return None
    found = cv2.HoughLines(faint.view(np.uint8), 2, np.pi / 360, span)
    if found is None or len(found) < FEWEST_RULES:
        return None
    lines = found.reshape(-1, 2)  # distance and angle, strongest first
    turn = lines[:, 1] - lines[0, 1]
    family = lines[np.abs(np.sin(turn)) < 0.12]  # a photo's rules are not quite parallel
    normals = np.column_stack([np.cos(family[:, 1]), np.sin(family[:, 1])])
    offsets = (family[:, 0] - normals @ np.array(peaks.shape[::-1]) / 2) * np.sign(normals @ normals[0])
    distinct: list[float] = []
    for offset in offsets[:2000]:
        if all(abs(offset - other) > 4 for other in distinct):
            distinct.append(offset)
    gaps = np.diff(np.sort(distinct))
    if len(distinct) < FEWEST_RULES or np.ptp(distinct) < span:
        return None
    if np.mean(np.abs(gaps - np.median(gaps)) < 0.2 * np.median(gaps) + 1.5) < 0.6:
        return None
    tones = peaks[faint]
    return (
        int(min(1.1 * np.quantile(tones, 0.995) + 12, DARKEST_RULE + 60)) if np.median(tones) < DARKEST_RULE else None
    )
