"""Filled areas become their outlines, which the pen then draws like any other line."""

import cv2
import numpy as np

from sketchpipe.inference.landing import FAINTEST

SEARCH_SIZE = 1500  # px: depths are measured on a copy no larger than this
INKED = FAINTEST - 1  # whatever could start a stroke can be a fill
LEAST_DEPTH = 6.0  # px from paper: anything shallower is a line or a dot
DEEPER_THAN_LINES = 1.7  # times the usual line width
LINE_LENGTH = 2.6  # widths: a deep area of even width that is longer than this is a thick line
BRUSH_LENGTH = 7.0  # the same, for one that swells and tapers
WIDEST_LINE = 40.0  # px, or a twentieth of the picture if that is more
FILL_REACH = 4  # times the least depth: how far a fill's corners lie from its deep part
FILL_GRAIN = 24  # of 255: a line on a fill must be darker than it by more
BARE_OUTLINE = 2.0  # px, where the picture has no line to copy the width of


def outline_fills(ink: np.ndarray) -> np.ndarray:
    block = -(-max(ink.shape) // SEARCH_SIZE)
    inked = cv2.copyMakeBorder((ink[::block, ::block] > INKED).view(np.uint8), 1, 1, 1, 1, cv2.BORDER_CONSTANT)
    square = int(1.2 * LEAST_DEPTH / block) + 1
    if not cv2.erode(inked, np.ones((square, square), np.uint8)).any():
        return ink
    depth = cv2.distanceTransform(inked, cv2.DIST_L2, 5)[1:-1, 1:-1] * block
    ridge = (depth >= cv2.dilate(depth, np.ones((3, 3), np.uint8)) - 0.4 * block) & (depth > 0)
    widest = max(WIDEST_LINE, max(ink.shape) / 20)
    line_width = _usual_line_width(depth[ridge], block, widest)
    least = max(LEAST_DEPTH, DEEPER_THAN_LINES * line_width / 2 + 1.5, max(ink.shape) / 400)
    count, labels, boxes, _ = cv2.connectedComponentsWithStats((depth > least).view(np.uint8))
    tones = np.zeros(count, np.uint8)  # stays 0 for what is no fill
    for label in range(1, count):
        left, top, width, height, _ = boxes[label]
        box = np.s_[top : top + height, left : left + width]
        core = labels[box] == label
        depths = depth[box][core]
        if depths.max() > 1.15 * least and not _is_line(depths, depth[box][core & ridge[box]], least, block, widest):
            tones[label] = np.quantile(ink[::block, ::block][box][core], 0.5)
    if not tones.any():
        return ink
    return _hollow(
        ink, _spread(tones[labels], FILL_REACH * least / block, block, ink.shape), line_width or BARE_OUTLINE * block
    )


def _usual_line_width(ridge_depths: np.ndarray, block: int, widest: float) -> float:
    """0 if there are no lines: the ridges of filled shapes are short for their depth."""
    depth = float(np.median(ridge_depths))
    even = np.count_nonzero(np.abs(ridge_depths - depth) <= 0.25 * depth + block)
    long_enough = even * block > 2 * LINE_LENGTH * 2 * depth and even > 0.5 * len(ridge_depths)
    return max(2 * depth - block, 1.0) if long_enough and 2 * depth <= widest else 0.0


def _is_line(depths: np.ndarray, ridge_depths: np.ndarray, least: float, block: int, widest: float) -> bool:
    radius = float(np.median(ridge_depths)) if len(ridge_depths) else least
    length = len(depths) * block**2 / (2 * (radius - least) + block) + 2 * least
    even = depths.max() < 1.6 * radius and len(ridge_depths) * block > 0.5 * length - 2 * radius
    steady = len(ridge_depths) > 0 and np.quantile(ridge_depths, 0.15) > 0.85 * radius
    return bool(even and 2 * radius <= widest and length > (LINE_LENGTH if steady else BRUSH_LENGTH) * 2 * radius)


def _spread(cores: np.ndarray, reach: float, block: int, shape: tuple[int, ...]) -> np.ndarray:
    """Each core's tone, out to the edges and corners of its area, at the picture's own size."""
    gaps, nearest = cv2.distanceTransformWithLabels(
        (cores == 0).view(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
    )
    spread = cores[cores > 0][nearest - 1] * (gaps < reach)
    return cv2.resize(spread, None, fx=block, fy=block, interpolation=cv2.INTER_NEAREST)[: shape[0], : shape[1]]


def _hollow(ink: np.ndarray, tones: np.ndarray, line_width: float) -> np.ndarray:
    """Where `tones` marks a fill, leave a rim of `line_width`, and any darker lines that are drawn on it."""
    halfway = np.minimum(tones // 2, INKED) + (tones == 0) * np.uint8(INKED)
    framed = cv2.copyMakeBorder((ink > halfway).view(np.uint8), 1, 1, 1, 1, cv2.BORDER_CONSTANT)
    depth = cv2.distanceTransform(framed, cv2.DIST_L2, 5)
    inner = cv2.convertScaleAbs(depth.clip(line_width, out=depth), alpha=255, beta=-255 * line_width)[1:-1, 1:-1]
    del depth, framed, halfway
    tone, value = np.mgrid[:256, :256]
    on_top = ((value - tone - FILL_GRAIN) / np.maximum(255 - FILL_GRAIN - tone, 80) * 255).clip(0, 255).astype(np.uint8)
    rim = np.minimum(cv2.divide(ink, tones, scale=255), 255 - inner)  # as dark as a line, however pale the fill
    return np.where(tones > 0, np.maximum(rim, on_top[tones, ink]), ink)
