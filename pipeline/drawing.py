"""`draw`: a picture to strokes."""

from functools import partial
from pathlib import Path

from sketchpipe.files.errors import UserError
from sketchpipe.files.pictures import PictureLike, read_picture
from sketchpipe.inference.tracing import trace
from sketchpipe.inference.vectorise import vectorise
from sketchpipe.models.pen import Pen
from sketchpipe.models.store import find_weights, load_pen
from sketchpipe.strokes.drawing import Drawing

TASKS = ("clean",)
DETAIL_RANGE = (0.02, 5.0)


def draw(image: PictureLike, *, task: str = "clean", model: str | Path | None = None, detail: float = 1.0) -> Drawing:
    """Trace a file, an array or a Pillow image. Less `detail` gives fewer curves that follow the ink less closely.

    Raises UserError if the picture cannot be read or has no lines.
    """
    pen = check_options(task, model, detail)
    picture = read_picture(image)
    drawing = vectorise(picture, partial(trace, pen), detail)
    if not drawing.strokes:
        raise UserError(f"{picture.name} is blank: it has no lines to draw.")
    return drawing


def check_options(task: str, model: str | Path | None, detail: float) -> Pen:
    """Returns the pen that the options choose."""
    if task not in TASKS:
        raise UserError(f"There is no task {task!r}. This version has: {', '.join(TASKS)}.")
    if not DETAIL_RANGE[0] <= detail <= DETAIL_RANGE[1]:
        raise UserError(f"Detail must be from {DETAIL_RANGE[0]} to {DETAIL_RANGE[1]}, not {detail}.")
    return load_pen(find_weights(model or task))
