"""A drawing's bytes in each output format."""

import io
import json
from collections.abc import Callable
from typing import TYPE_CHECKING

from PIL import Image

from sketchpipe.files.errors import UserError
from sketchpipe.files.sheets import png_bytes
from sketchpipe.strokes.gif_writer import gif_bytes
from sketchpipe.strokes.moves import Moves
from sketchpipe.strokes.raster import rasterise, to_grey
from sketchpipe.strokes.svg_writer import hex_colour, svg_text

if TYPE_CHECKING:
    from sketchpipe.strokes.drawing import Drawing

JSON_VERSION = 1
MM_PER_INCH = 25.4
POINTS_PER_MM = 72 / MM_PER_INCH


def render(drawing: "Drawing", taper: bool = False) -> Image.Image:
    """The drawing on white, at the picture's own size."""
    runs, tones = drawing.runs(taper), drawing.absorbances
    channels = [Image.fromarray(to_grey(rasterise(runs, drawing.size, tones[:, 0])))]
    if (tones == tones[:, :1]).all():
        return channels[0]
    channels += [Image.fromarray(to_grey(rasterise(runs, drawing.size, tones[:, channel]))) for channel in (1, 2)]
    return Image.merge("RGB", channels)


def _png(drawing: "Drawing", taper: bool) -> bytes:
    dpi = [pixels / mm * MM_PER_INCH for pixels, mm in zip(drawing.size, drawing.size_mm or ())]
    return png_bytes(render(drawing, taper), drawing.signature, dpi=dpi or None)


def _pdf(drawing: "Drawing", taper: bool) -> bytes:
    from reportlab.pdfgen.canvas import FILL_NON_ZERO, Canvas

    width, height = (mm * POINTS_PER_MM for mm in drawing.page_mm)
    page = Canvas(io.BytesIO(), pagesize=(width, height), invariant=True)
    page.setCreator(drawing.signature)
    page.transform(width / drawing.size[0], 0, 0, -height / drawing.size[1], 0, height)
    page.setLineCap(1)  # round
    page.setLineJoin(1)
    for stroke in drawing.strokes:
        path = page.beginPath()
        commands = {"M": path.moveTo, "L": path.lineTo, "C": path.curveTo, "Z": path.close}
        for letter, points in (stroke.outline() if taper else stroke).path():
            commands[letter](*points.ravel().tolist())
        (page.setFillColor if taper else page.setStrokeColor)(hex_colour(stroke))
        page.setLineWidth(stroke.width)
        page.drawPath(path, stroke=not taper, fill=taper, fillMode=FILL_NON_ZERO)
    return bytes(page.getpdfdata())


def _json(drawing: "Drawing", _taper: bool) -> bytes:
    strokes = [
        {
            "colour": hex_colour(stroke),
            "closed": bool(stroke.closed),
            "points": stroke.points.round(3).tolist(),
            "widths": stroke.widths.round(3).tolist(),
            "curves": None if stroke.curves is None else stroke.curves.round(3).tolist(),
        }
        for stroke in drawing.strokes
    ]
    about = {"about": drawing.signature, "version": JSON_VERSION, "size": drawing.size, "size_mm": drawing.size_mm}
    return json.dumps({**about, "strokes": strokes}, separators=(",", ":")).encode()


def _npz(drawing: "Drawing", _taper: bool) -> bytes:
    moves = drawing.moves or Moves.along([stroke.run for stroke in drawing.strokes], max(drawing.size))
    return moves.to_npz(drawing.signature)


WRITERS: dict[str, Callable[["Drawing", bool], bytes]] = {
    ".svg": lambda drawing, taper: svg_text(drawing, taper).encode(),
    ".png": _png,
    ".pdf": _pdf,
    ".json": _json,
    ".gif": gif_bytes,
    ".npz": _npz,
}


def check_format(suffix: str, taper: bool, animate: bool) -> None:
    if suffix.lower() not in WRITERS:
        raise UserError(f"Cannot write {suffix or 'a file with no extension'}. Use one of {', '.join(WRITERS)}.")
    if animate and (taper or suffix.lower() != ".svg"):
        raise UserError("A drawing that draws itself is an .svg without taper. For any other animation, write a .gif.")
