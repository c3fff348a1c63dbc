"""From a U-Net's belief in a line at each pixel to confident strokes."""

import cv2
import numpy as np
from skimage.filters import apply_hysteresis_threshold

from sketchpipe.inference.finishing import Tracer, finish
from sketchpipe.inference.ink import Ink
from sketchpipe.strokes.geometry import length, pack
from sketchpipe.strokes.stroke import Stroke

SURE, PLAUSIBLE = 0.7, 0.3  # a line begins where the U-Net is sure, and goes on while it is plausible
SHORTEST_STROKE = 4.0  # px
LOOSENESS = 0.35  # of the usual detail: a U-Net places lines less exactly than a clean picture does
LINE_WIDTH = 2.0  # px


def firm_ink(belief: np.ndarray) -> np.ndarray:
    """8-bit ink of one tone and about one width, along the ridges of the belief."""
    belief = cv2.GaussianBlur(belief, (0, 0), 0.6)
    crest = cv2.dilate(belief, np.ones((5, 5), np.uint8))
    ridges = ((belief / np.maximum(cv2.blur(crest, (3, 3)), 1e-3) - 0.45) / 0.45).clip(0, 1)
    kept = apply_hysteresis_threshold(np.where(ridges > 0, crest, 0), PLAUSIBLE, SURE)
    return (255 * ridges * kept).astype(np.uint8)


def ink_strokes(belief: np.ndarray, tracer: Tracer, detail: float, finishing: bool) -> list[Stroke]:
    amount = firm_ink(belief)
    runs = tracer(amount, (), None)
    if not finishing:
        return [Stroke(run) for run in pack(runs).runs()]
    strokes = finish(runs, tracer, Ink(amount, 255 - amount, grain=0.01), LOOSENESS * detail)
    return [stroke.with_width(LINE_WIDTH) for stroke in strokes if length(stroke.run) > SHORTEST_STROKE]
