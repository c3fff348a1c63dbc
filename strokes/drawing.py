"""A page of strokes, in drawing order."""

import colorsys
import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from sketchpipe.files.atomic import write_result
from sketchpipe.files.errors import UserError
from sketchpipe.strokes.moves import Moves
from sketchpipe.strokes.stroke import Stroke
from sketchpipe.strokes.svg_writer import svg_text
from sketchpipe.strokes.writers import MM_PER_INCH, WRITERS, check_format

MM_PER_UNIT = {"mm": 1.0, "cm": 10.0, "in": MM_PER_INCH, "pt": MM_PER_INCH / 72}
CSS_DPI = 96  # what SVG readers take a pixel to be


def parse_length(length: str | float) -> tuple[float, bool]:
    """A positive length in millimetres (True) or, with no unit or `px`, in pixels (False)."""
    match = re.fullmatch(r"\s*(\d+\.?\d*|\.\d+)\s*(mm|cm|in|pt|px)?\s*", str(length).lower())
    if not match or not float(match[1]):
        raise UserError(f"{length!r} is not a length. Write it as 0.5mm, 21cm, 8.5in, 2pt or 3px.")
    return float(match[1]) * MM_PER_UNIT.get(match[2], 1), match[2] in MM_PER_UNIT


@dataclass(frozen=True, eq=False)
class Drawing:
    strokes: tuple[Stroke, ...]
    size: tuple[int, int]  # width and height in px; the first pixel's centre is (0.5, 0.5)
    size_mm: tuple[float, float] | None = None  # the physical size, where it is known
    source: Path | None = None  # the picture's file, which `save` will not overwrite
    signature: str = "Drawn by sketchpipe"  # stored in each output, to tell which picture it is of
    layered: bool = True  # whether each colour is an ink, with a layer of its own
    moves: Moves | None = None  # every step, where a published pen drew it

    @property
    def curve_count(self) -> int:
        return sum(stroke.curve_count for stroke in self.strokes)

    @property
    def summary(self) -> str:
        counts, spread = (
            f"{len(self.strokes)} strokes, {self.curve_count} curves",
            self.moves and self.moves.window_spread(),
        )
        return counts + (
            ", windows of {:.0f}, {:.0f} and {:.0f} px at 10, 50 and 90%".format(*spread) if spread else ""
        )

    @property
    def page_mm(self) -> tuple[float, float]:
        """The size at which it prints."""
        return self.size_mm or (self.size[0] * MM_PER_INCH / CSS_DPI, self.size[1] * MM_PER_INCH / CSS_DPI)

    @property
    def absorbances(self) -> np.ndarray:
        """How much of red, green and blue each stroke takes away."""
        return 1 - np.array([stroke.colour for stroke in self.strokes], np.float32).reshape(-1, 3) / 255

    def runs(self, taper: bool = True) -> list[np.ndarray]:
        """Each stroke's points and widths. Without `taper`, a stroke has its median width throughout."""
        return [(stroke if taper else stroke.with_width(stroke.width)).run for stroke in self.strokes]

    def with_size(self, long_side: str) -> "Drawing":
        """The same drawing on a page whose longer side is this long, such as "297mm"."""
        millimetres, physical = parse_length(long_side)
        if not physical:
            raise UserError(f"The size {long_side!r} needs a physical unit: mm, cm, in or pt.")
        width, height = self.page_mm
        return replace(
            self, size_mm=(width * millimetres / max(width, height), height * millimetres / max(width, height))
        )

    def with_width(self, width: str | float) -> "Drawing":
        """Every stroke at one width: in the picture's pixels, or on the page, such as "0.5mm"."""
        value, physical = parse_length(width)
        pixels = value * self.size[0] / self.page_mm[0] if physical else value
        return replace(self, strokes=tuple(stroke.with_width(pixels) for stroke in self.strokes))

    def coloured_by_order(self) -> "Drawing":
        """The first stroke blue, the last red, and the rainbow between."""
        strokes = []
        for stroke, hue in zip(self.strokes, np.linspace(2 / 3, 0, len(self.strokes))):
            red, green, blue = (round(share) for share in colorsys.hsv_to_rgb(hue, 1, 220))
            strokes.append(replace(stroke, colour=(red, green, blue)))
        return replace(self, strokes=tuple(strokes), layered=False)

    def save(self, path: str | Path, *, taper: bool = False, animate: bool = False) -> Path:
        """Write SVG, PNG, PDF, JSON, GIF or the `.npz` of Mo et al., by the extension.

        `taper` keeps the varying width along each stroke. `animate` makes an SVG that draws itself.
        """
        path = Path(path)
        check_format(path.suffix, taper, animate)
        content = svg_text(self, animate=True).encode() if animate else WRITERS[path.suffix.lower()](self, taper)
        write_result(path, content, self.source)
        return path

    def _repr_svg_(self) -> str:
        return svg_text(replace(self, size_mm=None))

    def __repr__(self) -> str:
        return f"<Drawing {self.size[0]}x{self.size[1]} px, {self.summary}>"
