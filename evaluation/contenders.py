"""Whatever can stand on a leaderboard: a pen's weights, or a baseline."""

import importlib.util
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from sketchpipe.evaluation.skeleton import INKED, trace_skeleton
from sketchpipe.files.errors import UserError
from sketchpipe.files.pictures import Picture
from sketchpipe.inference.finishing import Tracer
from sketchpipe.inference.tracing import trace
from sketchpipe.inference.vectorise import vectorise
from sketchpipe.models.store import file_digest, find_weights, load_pen
from sketchpipe.strokes.drawing import Drawing
from sketchpipe.strokes.geometry import at_width, flatten_cubics, length
from sketchpipe.strokes.stroke import Stroke

AUTOTRACE_SHIFT = (0.25, -0.75)  # px: its coordinates run upwards and sit off the pixels' centres


@dataclass(frozen=True)
class Contender:
    name: str
    draw: Callable[[np.ndarray], Drawing]  # from grey pixels
    weights: str = ""


def has_autotrace() -> bool:
    return importlib.util.find_spec("autotrace") is not None


def find_contender(name: str) -> Contender:
    if name == "autotrace" and not has_autotrace():
        raise UserError("AutoTrace is not installed. In the project's folder, run: pip install '.[autotrace]'")
    if name in BASELINES:
        return Contender(name, BASELINES[name])
    file = find_weights(name)
    return Contender(name, partial(_finished, partial(trace, load_pen(file))), file_digest(file))


def _finished(tracer: Tracer, pixels: np.ndarray) -> Drawing:
    return vectorise(Picture(pixels), tracer)


def _at_measured_width(drawing: Drawing, pixels: np.ndarray) -> Drawing:
    """The ink's area over the length of line drawn."""
    drawn = sum(length(stroke.run) for stroke in drawing.strokes)
    return drawing.with_width(f"{(255 - pixels).sum() / 255 / max(drawn, 1):f}") if drawing.strokes else drawing


def _skeleton(pixels: np.ndarray) -> Drawing:
    return _at_measured_width(vectorise(Picture(pixels), trace_skeleton, finishing=False), pixels)


def run_autotrace(pixels: np.ndarray) -> list[np.ndarray]:
    """AutoTrace's centre lines as chains of cubics. It needs a binary picture: it takes each grey as a colour."""
    import autotrace

    binary = np.dstack([np.where(255 - pixels > INKED, 0, 255).astype(np.uint8)] * 3)
    traced = autotrace.Bitmap(binary).trace(
        centerline=True, background_color=autotrace.Color(255, 255, 255), error_threshold=1.0
    )
    chains = []
    for path in traced.paths:
        curves = np.array([[(point.x, len(pixels) - point.y) for point in spline.points] for spline in path.splines])
        for curve, spline in zip(curves, path.splines):
            if spline.degree == 1:
                curve[:] = np.linspace(curve[0], curve[3], 4)
        chains += [curves + AUTOTRACE_SHIFT] if len(curves) else []
    return chains


def _autotrace(pixels: np.ndarray) -> Drawing:
    strokes = (
        Stroke(at_width(flatten_cubics(curves, np.full(len(curves), 16)), 1), curves)
        for curves in run_autotrace(pixels)
    )
    return _at_measured_width(Drawing(tuple(strokes), (pixels.shape[1], pixels.shape[0])), pixels)


BASELINES: dict[str, Callable[[np.ndarray], Drawing]] = {
    "skeleton": _skeleton,
    "skeleton-finished": partial(_finished, trace_skeleton),
    "autotrace": _autotrace,
}
