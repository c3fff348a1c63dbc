"""Named recipes, recipe files, and changes to either."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from sketchpipe.files.errors import UserError
from sketchpipe.trainers.settings import (
    FaceRecipe,
    PaperRecipe,
    PenRecipe,
    Recipe,
    RendererRecipe,
    RoughRecipe,
    StyleRecipe,
    VggRecipe,
)

LARGEST_FILE = 2**20

_PLAIN_ADAM: dict[str, Any] = {"optimiser": "adam", "weight_decay": 0, "warmup": 0, "cooldown": 0}
_PUBLISHED: dict[str, Any] = {**_PLAIN_ADAM, "pictures": 20, "learning_rate": 1e-4}
_HARDER: dict[str, Any] = {**_PUBLISHED, "steps": 90_000, "early_stop": 0.2, "regulariser_from": 25 / 90}
_STYLE: dict[str, Any] = {
    "steps": 600,
    "pictures": 6,
    "learning_rate": 3e-3,
    "channels": (16, 24, 32, 40),
    "blocks": (1, 1, 1, 1),
}

RECIPES: dict[str, Recipe] = {
    "quick": PenRecipe(steps=2000, pictures=32, learning_rate=2e-3),
    "clean": PenRecipe(steps=7000, pictures=128, learning_rate=1.6e-3, blocks=8),
    "fine-tune": PenRecipe(steps=400, pictures=32, learning_rate=1e-4, blocks=8, start="clean"),
    "rough": RoughRecipe(steps=8000, pictures=8, learning_rate=2e-3, channels=(32, 48, 64, 96), blocks=(1, 1, 2, 2)),
    "face": FaceRecipe(
        steps=7500,
        pictures=8,
        learning_rate=2e-3,
        weight_decay=0.1,
        channels=(16, 32, 64, 96, 128),
        blocks=(1, 1, 2, 2, 2),
    ),
    "pencil": StyleRecipe(
        edges=1,
        fine_edges=0.1,
        edge_gain=1.2,
        whiteness=0.0055,
        binarisation=0.0003,
        local_brightness=0.014,
        outline=16,
        grain=1.0,
        hatching=7,
        darkest=0.15,
        **_STYLE,
    ),
    "traced": StyleRecipe(
        traced=1, variation=0.02, overall_brightness=0.06, output="traced", grain=0.35, darkest=0.08, **_STYLE
    ),
    "charcoal": StyleRecipe(
        edges=1,
        fine_edges=0.1,
        edge_gain=1.8,
        whiteness=0.008,
        contrast=0.005,
        binarisation=0.005,
        local_brightness=0.06,
        outline=14,
        grain=1.3,
        grain_size=0.7,
        hatching=2.5,
        darkest=0.04,
        **_STYLE,
    ),
    "quilt": StyleRecipe(quilt=1, local_brightness=1, **_STYLE),
    "color": StyleRecipe(
        edges=1,
        fine_edges=0.1,
        edge_gain=1.3,
        whiteness=0.02,
        binarisation=0.001,
        colour=0.04,
        instance_norm=False,
        output="colour",
        outline=8,
        darkest=0.2,
        grain=0.8,
        hatching=7,
        **_STYLE,
    ),
    "vgg": VggRecipe(steps=20_000, pictures=128, learning_rate=1e-4, optimiser="adam", start="imagenet"),
    "vgg-small": VggRecipe(steps=1500, pictures=96, learning_rate=2e-3, width=0.25, size=96),
    "renderer": RendererRecipe(steps=500_000, pictures=64, learning_rate=1e-4, **_PLAIN_ADAM),
    "paper-clean": PaperRecipe(steps=75_000, **_PUBLISHED),
    "paper-rough": PaperRecipe(task="rough", layers=("2_2", "3_3", "5_1"), regulariser=0.1, **_HARDER),
    "paper-face": PaperRecipe(
        task="face", layers=("2_2", "3_3", "4_2", "5_1"), regulariser=0, photo_from=1 / 3, photo_until=2 / 3, **_HARDER
    ),
    "paper-small": PaperRecipe(
        steps=9000,
        pictures=16,
        learning_rate=3e-3,
        weight_decay=0.01,
        strokes=12,
        largest=(64, 64, 80, 128),
        crop=32,
        channels=(32, 48, 64),
        convolutions=(2, 1, 1),
        units=96,
        hyper_units=32,
        bottleneck=8,
        first_window=36,
        near_starts=0.5,
        gentle_start=True,
        squared_until=0.4,
        bounds=0.05,
        early_stop=0.02,
        layers=("1_2", "2_2", "3_3"),
        renderer="analytic",
        vgg="vgg-small",
    ),
}

# The rows of the paper's Table 1, and other weights for the stroke regulariser.
ABLATIONS: dict[str, dict[str, object]] = {
    "full": {},
    "pixel-loss": {"raster_loss": "pixel"},
    "no-pasting-gradient": {"differentiable_pasting": False},
    "fixed-window": {"fixed_window": True},
    "no-normalisation": {"normalise": False},
    "deep-layers": {"layers": ("3_3", "5_1")},
    "shallow-layers": {"layers": ("1_2", "2_2")},
    "regulariser-0": {"regulariser": 0},
    "regulariser-0.1": {"regulariser": 0.1},
    "regulariser-0.5": {"regulariser": 0.5},
}


def resolve_recipe(name: str, changes: Mapping[str, object]) -> Recipe:
    """`name` is a recipe's name, or a TOML file of settings with one of those names as its `base`."""
    if name.lower().endswith(".toml"):
        stored = _read_file(Path(name))
        name, changes = str(stored.pop("base")), {**stored, **changes}
    if name not in RECIPES:
        raise UserError(f"There is no recipe {name!r}. Give a .toml file, or choose from: {', '.join(RECIPES)}.")
    recipe = RECIPES[name]
    settings = recipe.model_dump()
    for key in changes.keys() - settings.keys():
        raise UserError(f"{name} has no setting {key!r}. Give --set KEY=VALUE with one of: {', '.join(settings)}.")
    try:
        return recipe.model_validate(settings | {k: str(v) if isinstance(v, Path) else v for k, v in changes.items()})
    except ValidationError as error:
        fault = error.errors()[0]
        place = f"{fault['loc'][0]}={fault['input']}" if fault["loc"] else "The settings"
        raise UserError(f"{place} will not do: {fault['msg'].removeprefix('Value error, ')}.") from None


def _read_file(file: Path) -> dict[str, object]:
    if not file.is_file() or file.stat().st_size > LARGEST_FILE:
        raise UserError(f"{file} does not exist, or is too large to be a recipe.")
    try:
        stored = tomllib.loads(file.read_text("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise UserError(f"{file} is not TOML in UTF-8 ({error}).") from error
    if "base" not in stored:
        raise UserError(f'{file} must name the recipe that it changes, such as: base = "pencil"')
    return stored
