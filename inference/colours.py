"""The inks that a drawing was made with, and which one each stroke has."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sketchpipe.inference.ink import Ink
from sketchpipe.inference.tones import FLAT_TOPPED
from sketchpipe.strokes.raster import coverage
from sketchpipe.strokes.stroke import Colour, Stroke

MOST_SAMPLES = 200
SAME_HUE = 0.3  # distance between absorbances, each scaled to a largest channel of 1
SAME_TONE = 0.3
NEUTRAL = 0.12
NEARLY_BLACK = 0.9
MOST_INKS = 12


def colour_strokes(strokes: Sequence[Stroke], picture: Ink) -> list[Stroke]:
    """Strokes whose colours differ only as one pen's do get exactly the same colour."""
    inks: list[np.ndarray] = []
    chosen = [0] * len(strokes)
    widths = [stroke.width for stroke in strokes]
    for index in sorted(range(len(strokes)), key=lambda i: -len(strokes[i].run) * widths[i]):  # surest first
        absorbed = _absorbance(strokes[index], widths[index], picture.colours)
        # On real paper, pressure and light change one pen's tone as much as a change of pen would.
        tone_is_sure = not picture.grain and widths[index] > FLAT_TOPPED and len(strokes[index].run) > 10
        doubt = 1.0 if len(strokes[index].run) > 10 else 1.6
        unlike = [_unlikeness(absorbed, ink, tone_is_sure) / doubt for ink in inks]
        if not inks or (min(unlike) > 1 and len(inks) < MOST_INKS):
            inks.append(absorbed)
            unlike.append(0.0)
        chosen[index] = unlike.index(min(unlike))
    palette = [_as_colour(ink) for ink in inks]
    return [replace(stroke, colour=palette[ink]) for stroke, ink in zip(strokes, chosen)]


def _absorbance(stroke: Stroke, width: float, colours: np.ndarray) -> np.ndarray:
    """How much of red, green and blue the ink takes away, from the pixels under the centre line."""
    points = stroke.points[:: len(stroke.run) // MOST_SAMPLES + 1]
    columns, rows = points.astype(int).clip(0, np.array(colours.shape[1::-1]) - 1).T
    samples = 1 - colours[rows, columns].reshape(len(points), -1) / 255
    darker = samples[np.argsort(samples.sum(1))[len(samples) // 2 : len(samples) * 9 // 10 + 1]]
    absorbed = darker.mean(0) * np.ones(3) / coverage(0.15, width / 2)
    return np.asarray(absorbed / max(absorbed.max(), 1) + 1e-6)


def _unlikeness(first: np.ndarray, second: np.ndarray, tone_is_sure: bool) -> float:
    hue = np.abs(first / first.max() - second / second.max()).max() / SAME_HUE
    tone = abs(first.max() - second.max()) / SAME_TONE
    return float(max(hue, tone if tone_is_sure else min(tone, 0.9)))


def _as_colour(absorbed: np.ndarray) -> Colour:
    if np.ptp(absorbed) < NEUTRAL * absorbed.max():
        absorbed = np.full(3, 1.0 if absorbed.mean() > NEARLY_BLACK else absorbed.mean())
    red, green, blue = (round(255 * (1 - share)) for share in absorbed.clip(0, 1).tolist())
    return red, green, blue
