"""Drawings as SVG: one path for each stroke, and one layer for each ink."""

from itertools import groupby
from typing import TYPE_CHECKING

import numpy as np

from sketchpipe.strokes.geometry import length
from sketchpipe.strokes.moves import Moves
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
    overlay = _pen_at_work(drawing.moves) if animate and drawing.moves else []
    return "\n".join([*lines, *overlay, "</svg>\n"])


def _pen_at_work(moves: Moves) -> list[str]:
    """A published pen's window, and each pen-up move as it is made. Steps take the time of what they draw."""
    steps = list(moves.steps())
    ends = np.cumsum([1 if step.lifted else 1 + length(step.points) for step in steps])
    seconds = ANIMATION_SECONDS * np.concatenate([[0], ends]) / ends[-1]
    marks = ['<g id="pen" fill="none" stroke-width="1">']
    for step, start, end in zip(steps, seconds, seconds[1:]):
        (x, y), (x2, y2), side = step.points[0], step.points[2], step.window
        shown = f'visibility="hidden"><set attributeName="visibility" to="visible" begin="{start:.4f}s"'
        box = f'x="{x - side / 2:.1f}" y="{y - side / 2:.1f}" width="{side:.1f}" height="{side:.1f}"'
        marks.append(f'<rect stroke="#dc1e1e" {box} {shown} end="{end:.4f}s"/></rect>')
        if step.lifted:
            line = f'x1="{x:.1f}" y1="{y:.1f}" x2="{x2:.1f}" y2="{y2:.1f}"'
            marks.append(f'<line stroke="#5aa0ff" {line} {shown} end="{ANIMATION_SECONDS + 1}s"/></line>')
    return [*marks, "</g>"]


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
