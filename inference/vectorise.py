"""A picture in, a finished drawing out, with any tracer."""

from collections.abc import Sequence

from sketchpipe.files.pictures import Picture
from sketchpipe.inference.colours import colour_strokes
from sketchpipe.inference.finishing import Tracer, finish
from sketchpipe.inference.ink import find_ink
from sketchpipe.inference.ordering import short_tour
from sketchpipe.strokes.drawing import Drawing
from sketchpipe.strokes.geometry import pack
from sketchpipe.strokes.moves import Moves
from sketchpipe.strokes.stroke import Colour, Stroke
from sketchpipe.strokes.writers import MM_PER_INCH


def vectorise(picture: Picture, tracer: Tracer, detail: float = 1.0, finishing: bool = True) -> Drawing:
    ink = find_ink(picture.pixels)
    runs = tracer(ink.amount, (), None)
    if finishing:
        strokes = in_plotting_order(colour_strokes(finish(runs, tracer, ink, detail), ink))
    else:
        strokes = [Stroke(run) for run in pack(runs).runs()]
    return on_page(strokes, picture)


def on_page(strokes: Sequence[Stroke], picture: Picture, moves: Moves | None = None) -> Drawing:
    (height, width), dpi = picture.pixels.shape[:2], picture.dpi
    size_mm = (width / dpi[0] * MM_PER_INCH, height / dpi[1] * MM_PER_INCH) if dpi else None
    source = picture.file and picture.file.resolve()
    return Drawing(tuple(strokes), (width, height), size_mm, source, picture.signature, moves=moves)


def in_plotting_order(strokes: list[Stroke]) -> list[Stroke]:
    """One ink after another, as each needs a change of pen."""
    inks: dict[Colour, list[Stroke]] = {}
    for stroke in strokes:
        inks.setdefault(stroke.colour, []).append(stroke)
    return [
        layer[index].reversed() if backwards else layer[index]
        for layer in inks.values()
        for index, backwards in short_tour([stroke.run for stroke in layer])
    ]
