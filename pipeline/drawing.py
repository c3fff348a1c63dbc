"""`draw`: a picture to strokes."""

from pathlib import Path

from sketchpipe.files.errors import UserError
from sketchpipe.files.pictures import PictureLike, read_picture
from sketchpipe.inference.artists import TASKS, Artist
from sketchpipe.models.store import digest_of
from sketchpipe.strokes.drawing import Drawing
from sketchpipe.strokes.moves import Moves

DETAIL_RANGE = (0.02, 5.0)


def draw(
    image: PictureLike,
    *,
    task: str | None = None,
    model: str | Path | None = None,
    pen: str | Path | None = None,
    detail: float = 1.0,
    finishing: bool = True,
) -> Drawing:
    """Trace a file, an array or a Pillow image, or replay an `.npz` file of Mo et al.

    `task` is clean, rough or face; by default it is the model's own, or clean. Less `detail` gives fewer curves that
    follow the ink less closely, and in a rough sketch merges lines more boldly.

    Raises UserError if the picture cannot be read or has nothing to draw.
    """
    artist = choose_artist(task, model, pen, detail, finishing)
    if isinstance(image, str | Path) and Path(image).suffix.lower() == ".npz":
        return _replay(Path(image))
    picture = read_picture(image)
    drawing = artist(picture, detail)
    if drawing.strokes:
        return drawing
    if drawing.moves:
        raise UserError(
            f"{model} drew nothing on {picture.name}: the picture is blank, or the pen needs more training."
        )
    if artist.task == "face":
        raise UserError(f"{picture.name} shows no face that could be found. Crop it to one upright face.")
    raise UserError(f"{picture.name} is blank: it has no lines to draw.")


def choose_artist(
    task: str | None, model: str | Path | None, pen: str | Path | None, detail: float, finishing: bool
) -> Artist:
    if task not in (None, *TASKS):
        raise UserError(f"There is no task {task!r}. Choose from: {', '.join(TASKS)}.")
    if not DETAIL_RANGE[0] <= detail <= DETAIL_RANGE[1]:
        raise UserError(f"Detail must be from {DETAIL_RANGE[0]} to {DETAIL_RANGE[1]}, not {detail}.")
    artist = Artist.load(model or task or "clean", pen, finishing)
    if task and task != artist.task:
        advice = "Name a pen with --pen." if artist.task == "clean" else "Leave out --task."
        raise UserError(f"{model} is a model for the {artist.task} task, not {task}. {advice}")
    if pen and not artist.pen:
        raise UserError("--pen names the pen that follows a rough or face U-Net. Here, name the pen with --model.")
    return artist


def _replay(file: Path) -> Drawing:
    moves = Moves.read(file)
    signature = f"{Drawing.signature} from {digest_of(file.read_bytes())}"
    return Drawing(tuple(moves.strokes()), (moves.side,) * 2, None, file.resolve(), signature, moves=moves)
