"""A rough sketch to clean strokes."""

from collections.abc import Sequence

import cv2
import numpy as np
from skimage.morphology import skeletonize

from sketchpipe.files.pictures import Picture, to_luma
from sketchpipe.inference.finishing import Tracer
from sketchpipe.inference.graphite import find_graphite
from sketchpipe.inference.inking import firm_ink, ink_strokes
from sketchpipe.inference.leftovers import drop_leftovers
from sketchpipe.inference.paper import as_dark_on_light
from sketchpipe.inference.unet_runs import run_in_tiles
from sketchpipe.inference.vectorise import in_plotting_order, on_page, vectorise
from sketchpipe.models.unet import UNet
from sketchpipe.strokes.drawing import Drawing
from sketchpipe.strokes.geometry import length
from sketchpipe.strokes.stroke import Stroke

NATURAL_SIDE = 520  # px: a sketch up to this size is read as it is
SHRINKING = 0.7  # a larger one has partly more detail and partly thicker lines, so it shrinks by this power
WIDEST_MARK = 5.0  # px at the working scale
MOST_WORKING_PIXELS = 12e6
CROWDED, ENLARGEMENT = 1.04, 1.45  # a small picture whose lines have this much company is read larger
CLEAN_EXCESS = 1.12  # a picture with no more line than this, over what the U-Net keeps, has no passes to merge


def draw_rough(picture: Picture, network: UNet, tracer: Tracer, detail: float, finishing: bool) -> Drawing:
    graphite = _at_working_scale(picture.pixels, detail**0.5)
    belief = run_in_tiles(network, graphite[None])[0]
    if max(picture.pixels.shape) <= NATURAL_SIDE and _crowding(belief) > CROWDED:
        graphite = _at_working_scale(picture.pixels, ENLARGEMENT * detail**0.5)
        belief = run_in_tiles(network, graphite[None])[0]
    strokes = ink_strokes(belief, tracer, 1.0, finishing)
    strokes = drop_leftovers(strokes) if finishing else strokes
    (height, width), (rows, columns) = picture.pixels.shape[:2], graphite.shape
    strokes = [stroke.mapped(np.array([[width / columns, 0, 0], [0, height / rows, 0]])) for stroke in strokes]
    if not (finishing and strokes):
        return on_page(strokes, picture)
    return _traced_if_clean(picture, tracer, strokes, detail) or on_page(in_plotting_order(strokes), picture)


def _total_length(strokes: Sequence[Stroke]) -> float:
    return sum(length(stroke.run) for stroke in strokes)


def _traced_if_clean(picture: Picture, tracer: Tracer, inked: list[Stroke], detail: float) -> Drawing | None:
    """Ink on a plain white page is traced exactly, if that adds next to nothing to what the U-Net keeps."""
    grey, most = to_luma(picture.pixels), CLEAN_EXCESS * _total_length(inked)
    if detail < 1 or np.median(grey[::7, ::7]) < 254 or grey.size > MOST_WORKING_PIXELS:
        return None
    if np.count_nonzero(skeletonize(grey < (255 + int(grey.min())) / 2)) > most:  # quicker than tracing it
        return None
    traced = vectorise(picture, tracer, detail)
    fits = most / CLEAN_EXCESS**2 < _total_length(traced.strokes) < most and len(traced.strokes) <= 1.6 * len(inked)
    return traced if fits else None


def _at_working_scale(pixels: np.ndarray, zoom: float) -> np.ndarray:
    height, width = pixels.shape[:2]

    def graphite_at(scale: float) -> np.ndarray:
        size = (max(round(width * scale), 1), max(round(height * scale), 1))
        way = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
        return find_graphite(as_dark_on_light(cv2.resize(pixels, size, interpolation=way)))

    usual = min((NATURAL_SIDE / max(height, width)) ** SHRINKING, 1)
    graphite = graphite_at(usual)
    scale = usual * min(WIDEST_MARK / _mark_width(graphite), 1) * zoom
    return graphite if scale == usual else graphite_at(min(scale, (MOST_WORKING_PIXELS / (height * width)) ** 0.5))


def _crowding(belief: np.ndarray, blur: float = 3.0) -> float:
    """How much line lies around the usual point of a line. It is 1 for a line on its own."""
    lines = skeletonize(firm_ink(belief) > 100)
    around = cv2.GaussianBlur(lines.astype(np.float32), (0, 0), blur)[lines]
    return float(np.median(around) * blur * np.sqrt(2 * np.pi)) if lines.any() else 0.0


def _mark_width(graphite: np.ndarray) -> float:
    depth = cv2.distanceTransform((graphite > 0.5).view(np.uint8), cv2.DIST_L2, 5)
    ridges = depth[(depth > 0) & (depth >= cv2.dilate(depth, np.ones((3, 3), np.uint8)))]
    return min(2 * float(np.median(ridges)) - 0.7, 4 * WIDEST_MARK) if len(ridges) > 100 else 1.0
