"""The centre lines of an SVG's stroked shapes."""

from pathlib import Path

import numpy as np
import svgelements

POINTS_PER_CURVE = 17


def read_centre_lines(file: Path) -> list[np.ndarray]:
    """One (n, 2) polyline for each pen-down run, with transforms applied. Shapes with no stroke are left out."""
    lines = []
    with file.open("rb") as stream:
        document = svgelements.SVG.parse(stream)
    for shape in document.elements() if isinstance(document, svgelements.Group) else ():  # hidden, it is None
        if not isinstance(shape, svgelements.Shape) or shape.stroke is None or shape.stroke.value is None:
            continue
        for subpath in abs(svgelements.Path(shape)).as_subpaths():
            drawn = [part for part in subpath if not isinstance(part, svgelements.Move) and part.start is not None]
            if drawn:
                lines.append(np.concatenate([[tuple(drawn[0].start)], *map(_points_after_start, drawn)]))
    return lines


def _points_after_start(segment: svgelements.PathSegment) -> np.ndarray:
    count = 2 if isinstance(segment, svgelements.Linear) else POINTS_PER_CURVE
    return np.array(segment.npoint(np.linspace(0, 1, count)), float)[1:]
