"""`stylize`: a photo to a sketch."""

from pathlib import Path

from sketchpipe.files.errors import UserError
from sketchpipe.files.locations import locate
from sketchpipe.files.pictures import PictureLike, read_picture
from sketchpipe.inference.styling import Medium, Sketch, apply_style, prepare_style
from sketchpipe.models.store import STYLES, load_weights
from sketchpipe.models.unet import StyleUNet


def stylize(image: PictureLike, *, style: str | Path = "pencil") -> Sketch:
    """Redraw a file, an array or a Pillow image. `style` is a shipped name, a run folder or a weights file."""
    network, medium = choose_style(style)
    return apply_style(read_picture(image), network, medium)


def choose_style(style: str | Path) -> tuple[StyleUNet, Medium]:
    if style not in STYLES and not locate(style).exists():
        raise UserError(f"There is no style {style}. Give a run folder, or choose from: {', '.join(STYLES)}.")
    return prepare_style(load_weights(style))
