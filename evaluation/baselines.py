"""The classical methods that a model must beat."""

import importlib.util
from collections.abc import Callable

import cv2
import numpy as np

from sketchpipe.datasets.faces import LINE_WIDTH
from sketchpipe.evaluation.skeleton import INKED, trace_skeleton
from sketchpipe.files.pictures import Picture, to_luma, to_rgb
from sketchpipe.inference.ink import find_ink
from sketchpipe.inference.vectorise import on_page, vectorise
from sketchpipe.strokes.drawing import Drawing
from sketchpipe.strokes.geometry import at_width, flatten_cubics, length
from sketchpipe.strokes.stroke import Stroke

AUTOTRACE_SHIFT = (0.25, -0.75)  # px: its coordinates run upwards and sit off the pixels' centres
CANNY_BLUR, CANNY_THRESHOLDS = 1.0, (60, 150)  # the best of a grid on validation faces


def has_autotrace() -> bool:
    return importlib.util.find_spec("autotrace") is not None


def _at_measured_width(drawing: Drawing, ink: np.ndarray) -> Drawing:
    """The ink's area over the length of line drawn."""
    drawn = sum(length(stroke.run) for stroke in drawing.strokes)
    return drawing.with_width(f"{max(ink.sum() / 255 / max(drawn, 1), 0.01):f}") if drawing.strokes else drawing


def _ink_of(picture: Picture) -> np.ndarray:
    """A picture with paper in it gets the same removal of that paper as the pen's does."""
    grey = to_luma(picture.pixels)
    return 255 - grey if np.median(grey) == 255 else find_ink(picture.pixels).amount


def _skeleton(picture: Picture) -> Drawing:
    return _at_measured_width(vectorise(picture, trace_skeleton, finishing=False), _ink_of(picture))


def _skeleton_finished(picture: Picture) -> Drawing:
    return vectorise(picture, trace_skeleton)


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


def _autotrace(picture: Picture) -> Drawing:
    ink = _ink_of(picture)
    chains = run_autotrace(255 - ink)
    strokes = [Stroke(at_width(flatten_cubics(curves, np.full(len(curves), 16)), 1), curves) for curves in chains]
    return _at_measured_width(on_page(strokes, picture), ink)


def _canny(picture: Picture) -> Drawing:
    edges = cv2.Canny(cv2.GaussianBlur(to_luma(picture.pixels), (0, 0), CANNY_BLUR), *CANNY_THRESHOLDS)
    return on_page([Stroke(at_width(run, LINE_WIDTH)) for run in trace_skeleton(edges)], picture)


def _opencv_pencil(picture: Picture) -> np.ndarray:
    return cv2.pencilSketch(np.ascontiguousarray(to_rgb(picture.pixels)[..., ::-1]), shade_factor=0.05)[0]


def _untouched(picture: Picture) -> np.ndarray:
    return to_luma(picture.pixels)


BASELINES: dict[str, Callable[[Picture], Drawing | np.ndarray]] = {
    "skeleton": _skeleton,
    "skeleton-finished": _skeleton_finished,
    "autotrace": _autotrace,
    "canny": _canny,
    "opencv-pencil": _opencv_pencil,
    "untouched": _untouched,
}
