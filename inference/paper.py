"""The paper under a drawing: which way round it is, and how it is lit."""

import cv2
import numpy as np

GRID = 192  # blocks along the longer side
WIDEST_LINE = 48  # px, or a sixteenth of the picture if that is more: narrower marks never count as paper
SHARPEST_SHADOW = 0.14  # change of log brightness from block to block; a larger step is the edge of a filled area
SURROUND = 0.15  # of the border: a darker area that lies along more of it is a table or a hard shadow
NARROWEST_PAGE = 8  # px: a thinner strip cannot show which of its tones is the paper


def as_dark_on_light(pixels: np.ndarray) -> np.ndarray:
    """Light lines on a dark page have their lightness flipped, and keep their hue."""
    if not _is_light_on_dark(pixels):
        return pixels
    if pixels.ndim == 2:
        return 255 - pixels
    red, green, blue = cv2.split(pixels)
    darkest, room = cv2.min(cv2.min(red, green), blue), 255 - cv2.max(cv2.max(red, green), blue)
    return cv2.merge([channel - darkest + room for channel in (red, green, blue)])


def _is_light_on_dark(pixels: np.ndarray) -> bool:
    """The page's usual tone and its border must both be dark, and what is thin in it must be light."""
    if min(pixels.shape[:2]) < NARROWEST_PAGE:
        return False
    grey = pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    darkest, lightest, _, _ = cv2.minMaxLoc(grey)
    stride = max(min(grey.shape) // 200, 1)
    inset = min(grey.shape) // 50
    border = np.concatenate([grey[inset], grey[-1 - inset], grey[:, inset], grey[:, -1 - inset]])
    middle = (darkest + lightest) / 2 if lightest > darkest else 128
    if np.median(grey[::stride, ::stride]) >= middle or np.median(border) >= middle:
        return False
    if lightest == darkest:
        return True
    small = cv2.resize(grey, None, fx=1 / (stride // 3 + 1), fy=1 / (stride // 3 + 1), interpolation=cv2.INTER_AREA)
    detail = small.astype(np.float32) - cv2.medianBlur(small, 31)
    lightness = (detail**3).sum() / max(np.abs(detail**3).sum(), 1e-9)  # of what is thin, from -1 to 1
    if np.median(small) < darkest + 0.05 * (lightest - darkest):  # the page is as dark as anything on it
        return bool(lightness > -0.6)
    return bool(lightness > (0.5 if np.median(small) > 110 else 0))  # a light page's grain alone leans either way


def estimate_paper(pixels: np.ndarray, widest_line: int = WIDEST_LINE) -> np.ndarray:
    """The bare paper's colour, on a coarse grid. Soft shadows belong to it; lines and filled areas do not."""
    height, width = pixels.shape[:2]
    if min(height, width) < NARROWEST_PAGE:
        return np.full((1, 1, *pixels.shape[2:]), 255, np.uint8)
    block = -(-max(height, width) // GRID)
    half = _shrink(pixels, (block + 1) // 2 if block > 3 else 1)  # averages the grain, and keeps gaps between lines
    step = 2 if block > 3 else block
    lightest = cv2.dilate(half, np.ones((step + 1, step + 1), np.uint8))[step // 2 :: step, step // 2 :: step]
    scale = max(height, width) / max(lightest.shape[:2])
    side = int(max(widest_line, max(height, width) / 16) / scale) | 1
    # Padding by its own edge keeps a gradient true right to the border.
    padded = cv2.copyMakeBorder(lightest, side, side, side, side, cv2.BORDER_REPLICATE)
    paper = cv2.morphologyEx(padded, cv2.MORPH_CLOSE, np.ones((side, side), np.uint8))[side:-side, side:-side]
    paper = _without_fills(np.ascontiguousarray(paper))
    # The grid cannot follow a sharp edge of light. Taking the darker side keeps that edge from being drawn.
    darker = cv2.erode(paper, np.ones((5, 5), np.uint8))
    return np.where(darker < np.exp(-SHARPEST_SHADOW) * cv2.dilate(paper, np.ones((3, 3), np.uint8)), darker, paper)


def _shrink(pixels: np.ndarray, factor: int) -> np.ndarray:
    height, width = pixels.shape[:2]
    size = (max(width // factor, 2), max(height // factor, 2))
    whole = pixels[: size[1] * factor, : size[0] * factor]  # a whole factor takes OpenCV's fast path
    return cv2.resize(whole, size, interpolation=cv2.INTER_AREA) if factor > 1 else pixels


def _without_fills(paper: np.ndarray) -> np.ndarray:
    """Whatever the lightest paper cannot reach without a sharp step takes the colour of the nearest that it can."""
    tone = np.log(np.float32(8) + (paper if paper.ndim == 2 else paper.min(2)))
    reached = np.zeros((tone.shape[0] + 2, tone.shape[1] + 2), np.uint8)
    flat = cv2.dilate(tone, np.ones((3, 3))) - cv2.erode(tone, np.ones((3, 3))) < 2 * SHARPEST_SHADOW
    row, column = np.unravel_index(np.argmax(tone + 0.5 * flat), tone.shape)
    steps = (SHARPEST_SHADOW,)
    cv2.floodFill(tone, reached, (int(column), int(row)), (0,), steps, steps, 4 | cv2.FLOODFILL_MASK_ONLY)
    known = reached[1:-1, 1:-1]
    if known.all():
        return paper
    if np.ptp(np.quantile(tone[known > 0], [0.1, 0.9])) > 0:  # a photo or scan: no program's paper varies
        known = known | _surround(1 - known)
    inner = cv2.erode(known, np.ones((5, 5), np.uint8))  # blocks at the edge of a fill are a mixture
    known = inner if inner.any() else known
    _, nearest = cv2.distanceTransformWithLabels(1 - known, cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL)
    return np.asarray(paper[known > 0][nearest.astype(int) - 1])


def _surround(darker: np.ndarray) -> np.ndarray:
    """The darker areas that are the table under the paper, or a hard shadow on it. They count as paper."""
    count, labels = cv2.connectedComponents(darker)
    border = np.concatenate([labels[0], labels[-1], labels[:, 0], labels[:, -1]]).astype(int)
    along_border = np.bincount(border, minlength=count) > SURROUND * len(border)
    return np.asarray(along_border[labels.astype(int)] * darker, np.uint8)
