"""A picture to a drawing with a published pen, which reads the picture itself."""

from dataclasses import replace

import cv2
import numpy as np

from sketchpipe.files.errors import UserError
from sketchpipe.files.pictures import Picture, to_rgb
from sketchpipe.inference.colours import colour_strokes
from sketchpipe.inference.finishing import finish
from sketchpipe.inference.ink import find_ink
from sketchpipe.inference.rounds import draw_in_rounds
from sketchpipe.inference.vectorise import in_plotting_order, on_page
from sketchpipe.models.paper_pen import PaperPen
from sketchpipe.models.store import Weights
from sketchpipe.strokes.drawing import Drawing
from sketchpipe.strokes.geometry import resample
from sketchpipe.strokes.moves import SMALLEST_WINDOW
from sketchpipe.strokes.raster import rasterise, to_grey

LARGEST_SIDE = 2048  # px: each of its steps looks at the whole canvas
FACE_SIDE = 256
PAPER_SAMPLE_INSET = 10  # px from the bottom right corner
RUN_SPACING = 2.0  # px: finishing expects the fast pen's


class PublishedPen:
    def __init__(self, weights: Weights) -> None:
        self.pen = PaperPen.from_weights(weights)
        with weights.building():
            self.task, self.memory_steps = weights.notes["task"], int(weights.notes["strokes"])

    def __call__(self, picture: Picture, detail: float, finishing: bool) -> Drawing:
        height, width = picture.pixels.shape[:2]
        if max(height, width) > LARGEST_SIDE and self.task != "face":
            raise UserError(f"{picture.name} is over {LARGEST_SIDE} px, too large for a published pen. Scale it down.")
        ink = find_ink(picture.pixels) if self.task == "clean" else None
        square = self._square(255 - ink.amount[..., None] if ink else to_rgb(picture.pixels))
        moves = draw_in_rounds(self.pen, self.task, self.memory_steps, 1 - square.transpose(2, 0, 1) / 255)
        moves = replace(moves, zoom=max(height, width) / FACE_SIDE) if self.task == "face" else moves
        strokes = moves.strokes()
        if finishing and strokes:
            runs = [resample(stroke.run, RUN_SPACING * moves.zoom) for stroke in strokes]
            ink = ink or find_ink(to_grey(rasterise(runs, (width, height))))  # a photo has no ink but the pen's own
            # No tracer adds what it missed: the strokes are this pen's alone.
            strokes = in_plotting_order(colour_strokes(finish(runs, lambda *_: [], ink, detail), ink))
        return on_page(strokes, picture, moves)

    def _square(self, pixels: np.ndarray) -> np.ndarray:
        """Padded to the right and below."""
        height, width, colours = pixels.shape
        side = max(height, width, 0 if self.task == "face" else int(SMALLEST_WINDOW))
        paper = pixels[-min(PAPER_SAMPLE_INSET, height), -min(PAPER_SAMPLE_INSET, width)]
        square = np.full((side, side, colours), {"clean": 255, "rough": paper, "face": 0}[self.task], np.uint8)
        square[:height, :width] = pixels
        return cv2.resize(square, (FACE_SIDE,) * 2, interpolation=cv2.INTER_AREA) if self.task == "face" else square
