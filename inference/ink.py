"""From a picture to its ink: 0 where there is paper and 255 in the heart of a line, whatever the colours and light."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sketchpipe.inference.fills import outline_fills
from sketchpipe.inference.paper import as_dark_on_light, estimate_paper
from sketchpipe.inference.rules import remove_rules

LEAST_CONTRAST = 12  # of 255
TILE = 12  # px
DEEPEST_SHADOW = 0.45  # of the brightest light: marks on anything darker, such as a table, are not brought up
GRAIN_FLOOR = 2.5  # standard deviations of the paper's grain that are taken off
GRAIN_CONTRAST = 5.0  # standard deviations by which ink must stand out
OUTLYING = 1.5  # times the usual ink: so much darker is another ink
PALEST_BESIDE = 3  # the most by which a rare dark ink may lighten the usual one
FEWEST_DARK_PIXELS = 60
BLACK_HAIRLINE = 100  # of 255: thin lines that peak above this are taken as black lines under a pixel wide


@dataclass(frozen=True)
class Ink:
    amount: np.ndarray  # uint8, (height, width)
    colours: np.ndarray  # the picture as it would be on evenly lit white paper: grey or RGB
    grain: float  # the paper's standard deviation, as a share of white
    two_tone: bool = False  # it has no grey, so its edges are stairs


def find_ink(pixels: np.ndarray) -> Ink:
    if (
        pixels.ndim == 3
        and not (pixels[..., 0] != pixels[..., 1]).any()
        and not (pixels[..., 1] != pixels[..., 2]).any()
    ):
        pixels = pixels[..., 0]
    pixels = as_dark_on_light(np.ascontiguousarray(pixels))
    paper = estimate_paper(pixels)
    if paper.min() == 255:
        darkness, grain = _strongest(255 - pixels), 0.0
    else:
        paper = cv2.resize(np.maximum(paper, 1), pixels.shape[1::-1])
        darkness, grain = _darkness(pixels, paper)
        pixels = cv2.divide(pixels, paper, dst=paper, scale=255)
    counts = _histogram(darkness)
    return Ink(
        outline_fills(remove_rules(_stretch(darkness, counts, grain))),
        pixels,
        grain / 255,
        bool(np.count_nonzero(counts) <= 2),
    )


def _strongest(channels: np.ndarray) -> np.ndarray:
    return channels if channels.ndim == 2 else cv2.max(cv2.max(channels[..., 0], channels[..., 1]), channels[..., 2])


def _darkness(pixels: np.ndarray, paper: np.ndarray) -> tuple[np.ndarray, float]:
    """The share of the light that is missing, less what the grain explains; and the grain's standard deviation.

    The grain comes off before dividing by the light, because a sensor's noise is no weaker in the shadows.
    """
    missing = cv2.subtract(paper, pixels)
    level, grain = _bare_paper(missing)
    floor = np.full(4, round(level + GRAIN_FLOOR * grain), float)  # four values are one scalar to OpenCV
    white = float(np.quantile(paper[::16, ::16], 0.9))
    light = cv2.subtract(np.maximum(paper, round(DEEPEST_SHADOW * white)), floor)
    darkness = _strongest(cv2.divide(cv2.subtract(missing, floor, dst=missing), light, dst=missing, scale=255))
    return darkness, grain * 255 / white


def _bare_paper(missing: np.ndarray) -> tuple[float, float]:
    """The median and standard deviation in a sample of tiles, leaving out those that hold a line."""
    side = min(TILE, *missing.shape[:2])
    tiles = sliding_window_view(missing, (side, side), axis=(0, 1))[
        :: max(side, len(missing) // 60), :: max(side, missing.shape[1] // 60)
    ]
    tiles = (tiles if missing.ndim == 2 else tiles.max(2)).reshape(-1, side * side)
    peaks = tiles.max(1)
    bare = tiles[peaks <= max(np.quantile(peaks, 0.1), 0.3 * peaks.max())]
    low, level, high = np.quantile(bare, [0.16, 0.5, 0.84])
    # If even those hold lines, their high side is ink.
    return (float(level), float(min(high - level, 2 * (level - low) + 1))) if level < 100 else (0.0, 0.0)


def _histogram(values: np.ndarray) -> np.ndarray:
    return cv2.calcHist([values], [0], None, [256], [0, 256]).ravel().astype(float)


def _quantile(counts: np.ndarray, share: float, lowest: int = 0) -> int:
    totals = np.cumsum(counts[lowest:])
    return lowest + int(np.searchsorted(totals, share * totals[-1]))


def _stretch(darkness: np.ndarray, counts: np.ndarray, grain: float) -> np.ndarray:
    """Bring the heart of the lines up to 255."""
    faintest = int(max(LEAST_CONTRAST, GRAIN_CONTRAST * grain))
    sure = _histogram(cv2.medianBlur(darkness, 3)) if grain else counts  # grain is single pixels; ink is not
    if not sure[faintest:].sum():
        return np.zeros_like(darkness)
    full = usual = _quantile(counts, 0.97, faintest)
    if sure[int(OUTLYING * full) :].sum() >= FEWEST_DARK_PIXELS:  # a few lines, on much that is paler
        faintest = int(OUTLYING * full)
        full = _quantile(counts, 0.97, faintest)
    if grain:  # the darkest pixels are also the noisiest
        full = _quantile(counts, 0.85, (faintest + _quantile(sure, 0.97, faintest)) // 2)
    elif full > BLACK_HAIRLINE:
        flat_top = _histogram(cv2.erode(darkness, np.ones((2, 2), np.uint8)))[int(0.88 * full) :].sum()
        full = 255 if flat_top < 0.1 * counts[int(0.88 * full) :].sum() else full
    full = min(full, PALEST_BESIDE * usual)  # but a black speck must not wash a faint drawing out
    return darkness if full == 255 else cv2.convertScaleAbs(darkness, alpha=255 / full)
