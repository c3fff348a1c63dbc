"""Any model that draws, behind one call. Only those that need PyTorch import it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path

from sketchpipe.files.errors import UserError
from sketchpipe.files.pictures import Picture
from sketchpipe.inference.tracing import trace
from sketchpipe.inference.vectorise import vectorise
from sketchpipe.models.pen import Pen
from sketchpipe.models.store import Weights, load_weights
from sketchpipe.strokes.drawing import Drawing

TASKS = ("clean", "rough", "face")


@dataclass(frozen=True)
class Artist:
    model: Weights
    pen: Weights | None = None  # the one that follows a U-Net
    finishing: bool = True

    @classmethod
    def load(cls, model: str | Path, pen: str | Path | None = None, finishing: bool = True) -> "Artist":
        weights = load_weights(model).require("fast-pen", "paper-pen", "ink-unet")
        follower = load_weights(pen or "clean").require("fast-pen") if weights.architecture == "ink-unet" else None
        artist = cls(weights, follower, finishing)
        if artist.task not in TASKS:
            raise UserError(f"{model} is for the task {artist.task!r}, which this version lacks. Upgrade to use it.")
        _prepare(artist)
        return artist

    @property
    def task(self) -> str:
        return str(self.model.notes.get("task", "clean"))

    def __call__(self, picture: Picture, detail: float = 1.0) -> Drawing:
        return _prepare(self)(picture, detail=detail, finishing=self.finishing)


@lru_cache(maxsize=64)
def _prepare(artist: Artist) -> Callable[..., Drawing]:
    if artist.model.architecture == "paper-pen":
        from sketchpipe.inference.published import PublishedPen

        return PublishedPen(artist.model)
    tracer = partial(trace, Pen(artist.pen or artist.model))
    if not artist.pen:
        return partial(vectorise, tracer=tracer)

    from sketchpipe.inference.portraits import draw_faces
    from sketchpipe.inference.sketches import draw_rough
    from sketchpipe.models.unet import InkUNet

    draw = draw_faces if artist.task == "face" else draw_rough
    return partial(draw, network=InkUNet.from_weights(artist.model), tracer=tracer)
