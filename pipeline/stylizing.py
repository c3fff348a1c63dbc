"""`stylize`: a photo to a sketch."""

from pathlib import Path

from sketchpipe.files.pictures import PictureLike, read_picture
from sketchpipe.inference.styling import Sketch, apply_style, prepare_style
from sketchpipe.models.store import load_weights


def stylize(image: PictureLike, *, style: str | Path = "pencil") -> Sketch:
    """Redraw a file, an array or a Pillow image. `style` is a shipped name, a run folder or a weights file."""
    network, medium = prepare_style(load_weights(style))
    return apply_style(read_picture(image), network, medium)
