"""A rough sketch to clean strokes."""

import cv2
import numpy as np

from sketchpipe.files.pictures import Picture
from sketchpipe.inference.finishing import Tracer
from sketchpipe.inference.graphite import find_graphite
from sketchpipe.inference.inking import ink_strokes
from sketchpipe.inference.paper import as_dark_on_light
from sketchpipe.inference.unet_runs import run_in_tiles
from sketchpipe.inference.vectorise import in_plotting_order, on_page
from sketchpipe.models.unet import UNet
from sketchpipe.strokes.drawing import Drawing

NATURAL_SIDE = 520  # px: a sketch up to this size is read as it is
WIDEST_MARK = 5.0  # px at the working scale
MOST_WORKING_PIXELS = 12e6


def draw_rough(picture: Picture, network: UNet, tracer: Tracer, detail: float, finishing: bool) -> Drawing:
    graphite = _at_working_scale(picture.pixels, detail)
    strokes = ink_strokes(run_in_tiles(network, graphite[None])[0], tracer, 1.0, finishing)
    (height, width), (rows, columns) = picture.pixels.shape[:2], graphite.shape
    strokes = [stroke.mapped(np.array([[width / columns, 0, 0], [0, height / rows, 0]])) for stroke in strokes]
    return on_page(in_plotting_order(strokes) if finishing else strokes, picture)


def _at_working_scale(pixels: np.ndarray, detail: float) -> np.ndarray:
    """A larger picture has partly more detail and partly thicker lines, so it shrinks by the square root."""
    height, width = pixels.shape[:2]

    def graphite_at(scale: float) -> np.ndarray:
        size = (max(round(width * scale), 1), max(round(height * scale), 1))
        way = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
        return find_graphite(as_dark_on_light(cv2.resize(pixels, size, interpolation=way)))

    usual = min((NATURAL_SIDE / max(height, width)) ** 0.5, 1)
    graphite = graphite_at(usual)
    scale = usual * min(WIDEST_MARK / _mark_width(graphite), 1) * detail**0.5
    return graphite if scale == usual else graphite_at(min(scale, (MOST_WORKING_PIXELS / (height * width)) ** 0.5))


def _mark_width(graphite: np.ndarray) -> float:
    depth = cv2.distanceTransform((graphite > 0.5).view(np.uint8), cv2.DIST_L2, 5)
    ridges = depth[(depth > 0) & (depth >= cv2.dilate(depth, np.ones((3, 3), np.uint8)))]
    return min(2 * float(np.median(ridges)) - 0.7, 4 * WIDEST_MARK) if len(ridges) > 100 else 1.0
