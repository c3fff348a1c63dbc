"""How a styled picture relates to its photo. There is no true sketch to compare it with."""

from collections.abc import Callable
from typing import Any

import cv2
import numpy as np

from sketchpipe.files.pictures import Picture, to_luma

EDGE_BLUR = 1.5  # px: enough to hide the paper's grain
WHITE = 230  # of 255


def style_scores(photo: Picture, sketch: np.ndarray, restyle: Callable[[Picture], Any]) -> dict[str, float]:
    mean = photo.pixels.mean()
    flatter = Picture(np.rint(mean + (photo.pixels - mean) / 2).astype(np.uint8))
    edges = [_edge_strength(pixels).ravel() for pixels in (photo.pixels, sketch)]
    return {
        "edge_agreement": float(np.corrcoef(edges)[0, 1]) if all(own.std() for own in edges) else 0.0,
        "white_share": float(np.mean(to_luma(sketch) >= WHITE)),
        "contrast_change": float(cv2.absdiff(restyle(flatter), sketch).mean() / 255),
    }


def _edge_strength(pixels: np.ndarray) -> np.ndarray:
    return np.hypot(*np.gradient(cv2.GaussianBlur(to_luma(pixels).astype(np.float32), (0, 0), EDGE_BLUR)))
