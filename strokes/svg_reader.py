"""The stroked shapes of an SVG, as strokes."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import svgelements

from sketchpipe.strokes.geometry import at_width, flatten_cubics
from sketchpipe.strokes.stroke import QUADRATIC_AS_CUBIC, Stroke

PIECES_PER_CURVE = 16
DAMAGED = (SyntaxError, ValueError, TypeError, LookupError, AttributeError, RecursionError, ArithmeticError)


def read_strokes(file: Path, size: tuple[int, int] | None = None, pieces: int = PIECES_PER_CURVE) -> list[Stroke]:
    """One for each pen-down run, with transforms applied, and the page stretched to `size` if it states its own.

    Shapes with no stroke are left out. A damaged file raises one of `DAMAGED`.
    """
    with file.open("rb") as stream:
        document = svgelements.SVG.parse(stream)
    if not isinstance(document, svgelements.SVG):  # hidden, it is None
        return []
    sized = size and (document.viewbox or str(document.values.get("width", "%"))[-1] != "%")
    scale = np.divide(size, (document.width, document.height)) if size and sized else np.ones(2)
    strokes = []
    for shape in document.elements():
        if not isinstance(shape, svgelements.Shape) or shape.stroke is None or shape.stroke.value is None:
            continue
        path = abs(svgelements.Path(shape))
        for subpath in path.as_subpaths():
            if found := [cubic for segment in subpath for cubic in _cubics(segment)]:
                curves = np.array([points for points, _ in found], float) * scale
                line = flatten_cubics(curves, np.array([pieces if bent else 1 for _, bent in found]))
                strokes.append(Stroke(at_width(line, path.stroke_width * scale.mean()), curves))
    return strokes


def _cubics(segment: svgelements.PathSegment) -> Iterator[tuple[np.ndarray, bool]]:
    """Each with whether it may bend."""
    if isinstance(segment, svgelements.Move) or segment.start is None:
        return
    if isinstance(segment, svgelements.Arc):
        for cubic in segment.as_cubic_curves():
            yield from _cubics(cubic)
        return
    points = np.array([tuple(point) for point in segment])
    if len(points) == 2:
        yield np.linspace(points[0], points[1], 4), False
    else:
        yield (QUADRATIC_AS_CUBIC @ points if len(points) == 3 else points), True
