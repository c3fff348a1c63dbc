"""From a picture to its ink: 0 where there is paper and 255 in the heart of a line, whatever the colours and light."""

from dataclasses import dataclass

import cv2
import numpy as np

from sketchpipe.inference.fills import outline_fills
from sketchpipe.inference.paper import as_dark_on_light, estimate_paper
from sketchpipe.inference.rules import remove_rules

LEAST_CONTRAST = 12  # of 255
GRAIN_FLOOR = 2.0  # standard deviations of the paper's grain that are taken off
GRAIN_CONTRAST = 7.0  # standard deviations by which ink must stand out
BLACK_HAIRLINE = 100  # of 255: thin lines that peak above this are taken as black lines under a pixel wide


@dataclass(frozen=True)
class Ink:
    amount: np.ndarray  # uint8, (height, width)
    colours: np.ndarray  # the picture as it would be on evenly lit white paper: grey or RGB


def find_ink(pixels: np.ndarray) -> Ink:
    if pixels.ndim == 3 and not (pixels[..., 0] != pixels[..., 1]).any() and not (pixels[..., 1] != pixels[..., 2]).any():
        pixels = pixels[..., 0]
    pixels = as_dark_on_light(np.ascontiguousarray(pixels))
    paper = estimate_paper(pixels)
    if paper.min() < 255:
        pixels = cv2.divide(pixels, cv2.resize(np.maximum(paper, 1), pixels.shape[1::-1]), scale=255)
    darkest = pixels if pixels.ndim == 2 else cv2.min(cv2.min(pixels[..., 0], pixels[..., 1]), pixels[..., 2])
    return Ink(outline_fills(remove_rules(_stretch(255 - darkest))), pixels)


def _histogram(values: np.ndarray) -> np.ndarray:
    return cv2.calcHist([values], [0], None, [256], [0, 256]).ravel().astype(float)


def _quantile(counts: np.ndarray, share: float, lowest: int = 0) -> int:
    totals = np.cumsum(counts[lowest:])
    return lowest + int(np.searchsorted(totals, share * totals[-1]))


def _stretch(darkness: np.ndarray) -> np.ndarray:
    """Take the paper's grain down to 0, and the lines up to 255."""
    counts = _histogram(darkness)
    level = _quantile(counts, 0.3)  # low quantiles, as much of a small picture can be ink
    grain = (level - _quantile(counts, 0.05)) / 1.12 if level < 128 else 0.0
    level = int(level + 0.52 * grain) if level < 128 else 0
    faintest = int(level + max(LEAST_CONTRAST, GRAIN_CONTRAST * grain))
    if not counts[faintest:].sum():
        return np.zeros_like(darkness)
    full = _quantile(counts, 0.97, faintest)
    flat_top = _histogram(cv2.erode(darkness, np.ones((2, 2), np.uint8)))[int(0.88 * full) :].sum()
    if flat_top < 0.1 * counts[int(0.88 * full) :].sum() and full > BLACK_HAIRLINE and not grain:
        full = 255
    elif grain:  # the darkest pixels are also the noisiest
        full = _quantile(counts, 0.85, (faintest + full) // 2)
    floor = level + GRAIN_FLOOR * grain
    if (floor, full) == (0, 255):
        return darkness
    table = (np.arange(256) - floor) * 255 / max(full - floor, 1)
    return cv2.LUT(darkness, table.clip(0, 255).round().astype(np.uint8))
