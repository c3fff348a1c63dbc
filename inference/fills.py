"""Filled areas become their outlines, which the pen then draws like any other line."""

import cv2
import numpy as np

SEARCH_SIZE = 1500  # px: depths are measured on a copy no larger than this
INKED = 60  # of 255
LEAST_DEPTH = 6.0  # px from paper: anything shallower is a line or a dot
DEEPER_THAN_LINES = 1.7  # times the usual line width
LINE_LENGTH = 2.6  # widths: a deep area of even width that is longer than this is a thick line
WIDEST_LINE = 40.0  # px, or a twentieth of the picture if that is more
BARE_OUTLINE = 2.0  # px, where the picture has no line to copy the width of


def outline_fills(ink: np.ndarray) -> np.ndarray:
    """Changes `ink` in place."""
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
    for label in range(1, count):
        left, top, width, height, _ = boxes[label]
        box = np.s_[top : top + height, left : left + width]
        core = labels[box] == label
        depths = depth[box][core]
        if depths.max() > 1.15 * least and not _is_line(depths, depth[box][core & ridge[box]], least, block, widest):
            _hollow(ink, core, left * block, top * block, block, least, line_width or BARE_OUTLINE * block)
    return ink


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
    return bool(even and 2 * radius <= widest and length > LINE_LENGTH * 2 * radius)


def _hollow(
    ink: np.ndarray, core: np.ndarray, left: int, top: int, block: int, least: float, line_width: float
) -> None:
    """Leave a rim of `line_width` round the area about `core`, and any darker lines that are drawn on it."""
    margin = int(4 * least) + 2 * block
    x, y = max(left - margin, 0), max(top - margin, 0)
    patch = ink[y : top + core.shape[0] * block + margin, x : left + core.shape[1] * block + margin]
    outside_core = np.ones(patch.shape, np.uint8)
    placed = outside_core[top - y :, left - x :][: core.shape[0] * block, : core.shape[1] * block]
    placed[:] = cv2.resize((~core).view(np.uint8), None, fx=block, fy=block, interpolation=cv2.INTER_NEAREST)[
        : placed.shape[0], : placed.shape[1]
    ]
    near = cv2.distanceTransform(outside_core, cv2.DIST_L1, 3, dstType=cv2.CV_8U) < min(margin - block, 255)
    tone = float(np.median(patch[outside_core == 0][:: block * block]))
    framed = cv2.copyMakeBorder((patch > min(tone, 2 * INKED) / 2).view(np.uint8), 1, 1, 1, 1, cv2.BORDER_CONSTANT)
    inside = cv2.distanceTransform(framed, cv2.DIST_L2, 5)[1:-1, 1:-1]
    inside = cv2.convertScaleAbs(
        cv2.threshold(inside, line_width, 0, cv2.THRESH_TOZERO)[1].clip(line_width), alpha=255, beta=-255 * line_width
    )
    # The hollow must hang together with the core, or the hearts of nearby thick lines would go too.
    _, parts = cv2.connectedComponents(((inside > 0) & near).view(np.uint8), connectivity=4, ltype=cv2.CV_16U)
    hollow = parts == np.bincount(parts[outside_core == 0][:: block * block]).argmax()
    values = np.arange(256.0)
    on_top = ((values - tone - 12) / max(243 - tone, 80) * 255).clip(0, 255).astype(np.uint8)
    rim = cv2.min(cv2.convertScaleAbs(patch, alpha=255 / tone), 255 - inside)
    around = cv2.dilate(hollow.view(np.uint8), np.ones((2 * int(line_width) + 5,) * 2, np.uint8))
    cv2.copyTo(cv2.max(rim, cv2.LUT(patch, on_top)), hollow.view(np.uint8), patch)
    cv2.copyTo(cv2.max(rim, patch), around & ~hollow, patch)
