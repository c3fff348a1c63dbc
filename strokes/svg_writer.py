"""Drawings as SVG: one path for each stroke, and one layer for each ink."""

from itertools import groupby
from typing import TYPE_CHECKING

from sketchpipe.strokes.geometry import length
from sketchpipe.strokes.stroke import Stroke

if TYPE_CHECKING:
    from sketchpipe.strokes.drawing import Drawing

ANIMATION_SECONDS = 6.0
# A dash as long as the path slides in. Its gap is longer, so no cap shows before the stroke's turn.
ANIMATION_STYLE = (
    "<style>@keyframes draw{from{stroke-dashoffset:1.01}to{stroke-dashoffset:0}}"
    ".drawn{stroke-dasharray:1 2;animation:draw linear both}</style>"
)


def hex_colour(stroke: Stroke) -> str:
    return "#" + bytes(stroke.colour).hex()


def _number(value: float) -> str:
    return f"{value:.3f}".rstrip("0").rstrip(".")


def _path_data(stroke: Stroke) -> str:
    return "".join(letter + " ".join(map(_number, points.ravel().tolist())) for letter, points in stroke.path())


def svg_text(drawing: "Drawing", taper: bool = False, animate: bool = False) -> str:
    width, height = drawing.size
    page = f'width="{width}" height="{height}"'
    if drawing.size_mm:  # a scanner's pixels need not be square
        page = f'width="{_number(drawing.size_mm[0])}mm" height="{_number(drawing.size_mm[1])}mm"'
        if abs(drawing.size_mm[0] * height / (drawing.size_mm[1] * width) - 1) > 1e-3:
            page += ' preserveAspectRatio="none"'
    lines = [
        '<svg xmlns="http://www.w3.org/2000/svg" xmlns:inkscape="http://www.inkscape.org/namespaces/inkscape" '
        f'{page} viewBox="0 0 {width} {height}">',
        f"<!-- {drawing.signature} -->",
        *([ANIMATION_STYLE] if animate else []),
    ]
    timings = iter(_timings(drawing) if animate else ())
    for number, (_, strokes) in enumerate(groupby(drawing.strokes, lambda s: drawing.layered and s.colour), 1):
        paint = 'stroke="none"' if taper else 'fill="none" stroke-linecap="round" stroke-linejoin="round"'
        lines.append(f'<g id="layer{number}" inkscape:groupmode="layer" inkscape:label="Ink {number}" {paint}>')
        for stroke in strokes:
            if taper:
                lines.append(f'<path fill="{hex_colour(stroke)}" d="{_path_data(stroke.outline())}"/>')
            else:
                pen = f'fill="none" stroke="{hex_colour(stroke)}" stroke-width="{_number(stroke.width)}"'
                lines.append(f'<path {pen}{next(timings, "")} d="{_path_data(stroke)}"/>')
        lines.append("</g>")
    return "\n".join([*lines, "</svg>\n"])


def _timings(drawing: "Drawing") -> list[str]:
    lengths = [length(stroke.run) + stroke.width for stroke in drawing.strokes]
    timings, start, total = [], 0.0, sum(lengths)
    for own in lengths:
        seconds = ANIMATION_SECONDS * own / total
        timings.append(
            f' class="drawn" pathLength="1" style="animation-delay:{start:.4f}s;animation-duration:{seconds:.4f}s"'
        )
        start += seconds
    return timings
