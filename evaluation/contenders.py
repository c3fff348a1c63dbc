"""Whatever can stand on a leaderboard: a model, a baseline, or a folder of another method's SVGs."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from sketchpipe.evaluation.baselines import BASELINES, has_autotrace
from sketchpipe.files.errors import UserError
from sketchpipe.files.locations import locate
from sketchpipe.files.pictures import Picture
from sketchpipe.inference.artists import Artist
from sketchpipe.inference.styling import apply_style, prepare_style
from sketchpipe.models.store import RUN_WEIGHTS, Weights, digest_of_files, load_weights, shipped_names
from sketchpipe.strokes.drawing import Drawing
from sketchpipe.strokes.stroke import Stroke
from sketchpipe.strokes.svg_reader import DAMAGED, read_strokes

PIECES_PER_CURVE = 48
Result = Drawing | np.ndarray  # strokes, or pixels


@dataclass(frozen=True)
class Contender:
    name: str
    run: Callable[[Picture, str], Result]  # from a sample's picture and key
    task: str = ""  # a model's own: clean, rough, face or style
    weights: str = ""
    pen: str = ""
    finishing: bool | None = None
    timed: bool = True
    witness: Path | None = None  # one of the files that it reads as it runs

    @property
    def identity(self) -> tuple[Any, ...]:
        return self.name, self.weights, self.pen, self.finishing


def find_contender(name: str, pen: str | Path | None = None, finishing: bool = True) -> Contender:
    if name == "autotrace" and not has_autotrace():
        raise UserError("AutoTrace is not installed. In the project's folder, run: pip install '.[autotrace]'")
    if name in BASELINES:
        return Contender(name, partial(_from_picture, BASELINES[name]), "style" if name == "opencv-pencil" else "")
    folder = None if name in shipped_names() else locate(name)
    if isinstance(folder, Path) and not (folder / RUN_WEIGHTS).exists() and (files := sorted(folder.glob("*.svg"))):
        return Contender(
            name, SvgFolder(folder.resolve()), weights=digest_of_files(files), timed=False, witness=files[0]
        )
    weights = load_weights(name)
    if weights.architecture == "style-unet":
        prepare_style(weights)
        return Contender(name, partial(_styled, weights), "style", weights.digest)
    artist = Artist.load(name, pen, finishing)
    follower = f"{artist.pen.name}@{artist.pen.digest}" if artist.pen else ""
    return Contender(name, partial(_from_picture, artist), artist.task, weights.digest, follower, finishing)


def _from_picture(method: Callable[[Picture], Result], picture: Picture, _key: str) -> Result:
    return method(picture)


def _styled(weights: Weights, picture: Picture, _key: str) -> np.ndarray:
    return apply_style(picture, *prepare_style(weights)).pixels


@dataclass(frozen=True)
class SvgFolder:
    """`KEY.svg` for each exported `KEY.png`. A missing file is an empty result."""

    folder: Path

    def __call__(self, picture: Picture, key: str) -> Drawing:
        file, size = self.folder / f"{key}.svg", (picture.pixels.shape[1], picture.pixels.shape[0])
        return Drawing(tuple(read_svg(file, size)) if file.is_file() else (), size)


def read_svg(file: Path, size: tuple[int, int]) -> list[Stroke]:
    try:
        strokes = read_strokes(file, size, PIECES_PER_CURVE)
        if not all(np.abs(stroke.run).max() < 100 * max(size) for stroke in strokes):
            raise ValueError("a line lies far off the page")
        return strokes
    except DAMAGED as error:
        raise UserError(f"{file} cannot be read as SVG ({error}). Write it again.") from error
