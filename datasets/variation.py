"""Curvature, width, taper and ink, varied well beyond QuickDraw's."""

import cv2
import numpy as np
from numpy.random import Generator

from sketchpipe.datasets.shapes import Lines, log_uniform, smooth
from sketchpipe.strokes.geometry import distances_along, is_closed, rotation, subdivide
from sketchpipe.strokes.raster import rasterise

LONGEST_SEGMENT = 4.0  # px: short enough to bend, to taper and to crop
THINNEST = 0.45


def vary_curvature(rng: Generator, lines: Lines) -> Lines:
    """QuickDraw's simplified strokes are polygons. Round most of them, and slant or turn some."""
    if rng.random() < 0.85:
        corner_angle = rng.uniform(0.9, 2.4)
        lines = [smooth(line, corner_angle) for line in lines]
    if rng.random() < 0.5:
        transform = rotation(rng.uniform(0, 2 * np.pi)) * [1, rng.uniform(0.6, 1)]
        lines = [line @ transform for line in lines]
    return lines


def shake(rng: Generator, lines: Lines) -> Lines:
    """An unsteady hand: one smooth displacement of the whole page, so that lines which met still meet."""
    wavelength = log_uniform(rng, 9, 90)
    waves, phases = rng.normal(0, 4.5 / wavelength, (2, 6)), rng.uniform(0, 2 * np.pi, 6)
    amplitudes = rng.normal(0, wavelength * rng.uniform(0.004, 0.016), (6, 2))
    dense = [subdivide(line, 1.5) for line in lines]
    shaken = [line + np.sin(line @ waves + phases) @ amplitudes for line in dense]
    for before, after in zip(lines, shaken):
        if is_closed(before):
            after[-1] = after[0]
    return shaken


def vary_widths(rng: Generator, lines: Lines, width: float) -> Lines:
    """Add the width column: one pen, slightly different pens, or two very different pens; some tapered."""
    kind, tapered = rng.random(), rng.random() < 0.18
    second_pen = width * log_uniform(rng, 0.12, 0.6)
    runs = []
    for line in lines:
        own = width
        if kind < 0.12:
            own *= log_uniform(rng, 0.7, 1.3)
        elif kind < 0.22 and rng.random() < 0.5:
            own = second_pen
        widths = np.full(len(line), own)
        if tapered and not is_closed(line):
            along = distances_along(line)
            from_end = np.minimum(along + rng.uniform(0, 15), along[-1] - along + rng.uniform(0, 6))
            widths *= np.minimum(0.25 + from_end / rng.uniform(10, 50), 1)
            widths *= 1 + rng.uniform(0, 0.35) * np.sin(along / rng.uniform(6, 30) + rng.uniform(0, 7))
        runs.append(np.column_stack([line, np.maximum(widths, THINNEST)]))
    return runs


def imperfect_ink(rng: Generator, runs: Lines, size: int) -> np.ndarray:
    """The runs as other programs, scanners and cameras leave them."""
    tones = rng.uniform(0.35, 1, len(runs)) if rng.random() < 0.08 else np.ones(len(runs))
    ink = rasterise(runs, (size, size), tones)
    width = float(np.median([run[0, 2] for run in runs]))
    if tones.min() == 1 and rng.random() < (0.3 if width > 4 else 0.15):
        ink = np.maximum(ink, _square_corners(runs, size))
    if rng.random() < 0.2:
        ink = cv2.GaussianBlur(ink, (0, 0), rng.uniform(0.4, 1 + 0.1 * width))
        ink = ink / max(ink.max(), 0.1)
    if rng.random() < 0.15:
        grain = cv2.GaussianBlur(rng.standard_normal(ink.shape, np.float32), (0, 0), rng.uniform(0.3, 1))
        ink = (ink + grain * rng.uniform(0.03, 0.25) * np.sqrt(ink)).clip(0, 1)
    if tones.min() == 1 and min(np.median(run[:, 2]) for run in runs) > 1 and rng.random() < 0.15:
        return (ink > 0.5).astype(np.float32)
    return ink * (rng.uniform(0.35, 1) if rng.random() < 0.18 else 1)


def real_ink(rng: Generator, runs: Lines, size: int) -> np.ndarray:
    """Pen or pencil on paper: the pressure wanders, the edges are ragged, and the tone is uneven."""
    width = float(np.median([np.median(run[:, 2]) for run in runs]))
    ink = rasterise(runs, (size, size))
    roughness = rng.uniform(0.03, 0.12) * (width + 1.5)
    shifts = [roughness * smooth_noise(rng, size, log_uniform(rng, 1.5, 2 + width)) for _ in range(2)]
    columns, rows = np.meshgrid(*[np.arange(size, dtype=np.float32)] * 2)
    ink = cv2.remap(ink, columns + shifts[0], rows + shifts[1], cv2.INTER_LINEAR)
    ink *= (1 - rng.uniform(0, 0.3) * np.abs(smooth_noise(rng, size, rng.uniform(15, 60)))).clip(0.35)
    ink *= (1 + rng.uniform(0, 0.2) * smooth_noise(rng, size, log_uniform(rng, 1, 4))).clip(0.2)
    ink = cv2.GaussianBlur(ink, (0, 0), rng.uniform(0.3, 0.7 + 0.12 * width))
    return (ink / max(np.quantile(ink[ink > ink.max() / 2], 0.85) if ink.any() else 1, 0.2)).clip(0, 1)


def smooth_noise(rng: Generator, size: int, grain: float) -> np.ndarray:
    """Smooth noise of about unit variance, with features `grain` px across."""
    coarse = rng.standard_normal((int(size / grain) + 2,) * 2, np.float32)
    return cv2.resize(coarse, (size, size), interpolation=cv2.INTER_CUBIC)


def vary_pressure(rng: Generator, runs: Lines) -> Lines:
    """A hand never holds one width."""
    strength, pressed = rng.uniform(0.08, 0.3), []
    for run in runs:
        along = distances_along(run) / (rng.uniform(3, 12) * (run[:, 2].max() + 1))
        factors = np.exp(np.interp(along, np.arange(int(along[-1]) + 2), rng.normal(0, strength, int(along[-1]) + 2)))
        pressed.append(np.column_stack([run[:, :2], np.maximum(run[:, 2] * factors, THINNEST)]))
    return pressed


def _square_corners(runs: Lines, size: int) -> np.ndarray:
    """What square caps and mitred joins add to round ones."""
    zoom = 4
    mask = np.zeros((size * zoom, size * zoom), np.uint8)
    for run in runs:
        chords = np.diff(run[:, :2], axis=0)
        headings = chords / (np.linalg.norm(chords, axis=1, keepdims=True) + 1e-9)
        if len(run) < 3 or run[:, 2].min() < 2:
            continue
        turns = (headings[1:] * headings[:-1]).sum(1)
        corners = [(int(i) + 1, headings[i], headings[i + 1]) for i in np.flatnonzero((turns < 0.7) & (turns > -0.75))]
        if is_closed(run):
            corners += [(0, headings[-1], headings[0])] if -0.75 < headings[-1] @ headings[0] < 0.7 else []
        else:  # a square cap is two mitres of a right angle
            for index, outward in ((0, -headings[0]), (-1, headings[-1])):
                corners += [(index, outward, outward @ rotation(turn)) for turn in (np.pi / 2, -np.pi / 2)]
        for index, before, after in corners:
            outer = rotation(-np.sign(before[0] * after[1] - before[1] * after[0]) * np.pi / 2)
            first, second = before @ outer, after @ outer
            kite = np.array([[0, 0], first, (first + second) / (1 + first @ second), second])
            outline = (run[index, :2] + kite * (run[index, 2] / 2 - 0.1)) * zoom - 0.5
            cv2.fillConvexPoly(mask, (outline * 16).astype(np.int32), 255, shift=4)
    return cv2.resize(mask, (size, size), interpolation=cv2.INTER_AREA).astype(np.float32) / 255
