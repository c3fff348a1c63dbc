"""The exact rasteriser: round caps and joins, a box filter across each line, strokes laid over one another."""

from collections.abc import Sequence

import numpy as np

from sketchpipe.strokes.compiled import kernel
from sketchpipe.strokes.geometry import norm, pack, project


@kernel
def coverage(distance: float, radius: float) -> float:
    """The share of a pixel that a line covers, when its centre passes at this distance."""
    return max(min(distance + 0.5, radius) - max(distance - 0.5, -radius), 0.0)


@kernel
def footprint(
    points: np.ndarray, starts: np.ndarray, height: int, width: int, margin: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The pixels within `margin` of each run's ink: their flat indices, the run's segment that reaches each one
    best, and where each run's entries start."""
    room = 0
    for run in range(len(starts) - 1):
        for i in range(starts[run], starts[run + 1] - 1):
            side = max(points[i, 2], points[i + 1, 2]) + 2 * margin + 2
            across, down = abs(points[i + 1, 0] - points[i, 0]), abs(points[i + 1, 1] - points[i, 1])
            room += int(min(across + side, width) * min(down + side, height))
    room = min(room, (len(starts) - 1) * height * width)
    pixels, segments, gaps = np.empty(room, np.int32), np.empty(room, np.int32), np.empty(room, np.float32)
    entry_after = np.empty(height * width, np.int32)  # checked against `pixels`, so it needs no clearing
    firsts = np.zeros(len(starts), np.int64)
    count = 0
    for run in range(len(starts) - 1):
        for i in range(starts[run], starts[run + 1] - 1):
            ax, ay, bx, by = points[i, 0], points[i, 1], points[i + 1, 0], points[i + 1, 1]
            reach = max(points[i, 2], points[i + 1, 2]) / 2 + margin
            for y in range(max(int(min(ay, by) - reach + 0.5), 0), min(int(max(ay, by) + reach + 0.5), height)):
                for x in range(max(int(min(ax, bx) - reach + 0.5), 0), min(int(max(ax, bx) + reach + 0.5), width)):
                    share, dx, dy = project(x + 0.5, y + 0.5, ax, ay, bx, by)
                    gap = norm(dx, dy) - (points[i, 2] + share * (points[i + 1, 2] - points[i, 2])) / 2
                    if gap < margin:
                        pixel = y * width + x
                        entry = entry_after[pixel] - 1
                        if not (firsts[run] <= entry < count and pixels[entry] == pixel):
                            pixels[count], segments[count], gaps[count] = pixel, i, gap
                            count += 1
                            entry_after[pixel] = count
                        elif gap < gaps[entry]:
                            segments[entry], gaps[entry] = i, gap
        firsts[run + 1] = count
    return pixels[:count], segments[:count], firsts


@kernel
def coverages(points: np.ndarray, pixels: np.ndarray, segments: np.ndarray, width: int) -> np.ndarray:
    """How much of each pixel of a footprint its run covers."""
    covered = np.empty(len(pixels), np.float32)
    for entry in range(len(pixels)):
        i, y, x = segments[entry], pixels[entry] // width, pixels[entry] % width
        share, dx, dy = project(x + 0.5, y + 0.5, points[i, 0], points[i, 1], points[i + 1, 0], points[i + 1, 1])
        covered[entry] = coverage(norm(dx, dy), (points[i, 2] + share * (points[i + 1, 2] - points[i, 2])) / 2)
    return covered


def rasterise(runs: Sequence[np.ndarray], size: tuple[int, int], tones: np.ndarray | None = None) -> np.ndarray:
    """Ink from 0 (paper) to 1, as (height, width). `tones` has each run's darkness, or its darkness per channel."""
    width, height = size
    tones = np.ones(len(runs)) if tones is None else tones
    points, starts = pack(runs)
    pixels, segments, firsts = footprint(points, starts, height, width, 0.5)
    covered = coverages(points, pixels, segments, width).reshape(-1, *[1] * (tones.ndim - 1))
    ink = np.zeros((height * width, *tones.shape[1:]), np.float32)
    for tone, first, last in zip(tones, firsts[:-1], firsts[1:]):
        own = pixels[first:last]
        ink[own] += covered[first:last] * (tone - ink[own])
    return ink.reshape(height, width, *tones.shape[1:])


def to_grey(ink: np.ndarray) -> np.ndarray:
    """Ink as 8-bit pixels, dark on white."""
    return (255.5 - 255 * ink.clip(0, 1)).astype(np.uint8)
