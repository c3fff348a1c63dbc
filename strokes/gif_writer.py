"""Drawings as animated GIFs."""

import io
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image, ImageDraw

from sketchpipe.strokes.geometry import resample
from sketchpipe.strokes.moves import Moves, as_stroke
from sketchpipe.strokes.raster import rasterise, to_grey

if TYPE_CHECKING:
    from sketchpipe.strokes.drawing import Drawing

SIDE, FRAMES, MOST_STEP_FRAMES, FRAME_MS, HOLD_MS = 720, 80, 300, 60, 1500
PEN_RED, LIFTED_BLUE = (220, 30, 30), (90, 160, 255)


def gif_bytes(drawing: "Drawing", taper: bool) -> bytes:
    scale = min(SIDE / max(drawing.size), 1)
    size = (max(round(drawing.size[0] * scale), 1), max(round(drawing.size[1] * scale), 1))
    runs = [resample(run * scale, 1).clip([-np.inf, -np.inf, 0.7]) for run in drawing.runs(taper)]
    tones, content = drawing.absorbances, io.BytesIO()
    frames = _steps(drawing.moves, scale, size) if drawing.moves else _at_steady_speed(runs, tones, size)
    first, *rest = *frames, Image.fromarray(to_grey(rasterise(runs, size, tones)))
    durations = [FRAME_MS] * len(rest) + [HOLD_MS]
    first.save(content, "GIF", save_all=True, append_images=rest, duration=durations, loop=0, comment=drawing.signature)
    return content.getvalue()


def _at_steady_speed(runs: list[np.ndarray], tones: np.ndarray, size: tuple[int, int]) -> Iterator[Image.Image]:
    """With a red ring at the nib."""
    starts = np.cumsum([0, *map(len, runs)])
    for drawn in np.unique(np.linspace(1, starts[-1], FRAMES).astype(int))[:-1] if runs else ():
        parts = [run[: drawn - start] for run, start in zip(runs, starts) if start < drawn]
        frame = Image.fromarray(to_grey(rasterise(parts, size, tones[: len(parts)])))
        ImageDraw.Draw(frame).circle(parts[-1][-1, :2].tolist(), 5, outline=PEN_RED, width=2)
        yield frame


def _steps(moves: Moves, scale: float, size: tuple[int, int]) -> Iterator[Image.Image]:
    """A published pen's own steps, with its window in red and its pen-up moves in blue."""
    steps, page = list(moves.steps()), Image.new("RGB", size, "white")
    for number, step in enumerate(steps):
        run = as_stroke([step]).run * scale
        colour, width = (LIFTED_BLUE, 1) if step.lifted else ("black", max(round(run[:, 2].mean()), 1))
        ImageDraw.Draw(page).line(run[:, :2].ravel().tolist(), colour, width, "curve")
        if number % (len(steps) // MOST_STEP_FRAMES + 1) == 0:
            frame, reach = page.copy(), scale * step.window / 2
            ImageDraw.Draw(frame).rectangle([*(run[0, :2] - reach), *(run[0, :2] + reach)], outline=PEN_RED)
            ImageDraw.Draw(frame).circle(run[-1, :2].tolist(), 3, fill=PEN_RED)
            yield frame
