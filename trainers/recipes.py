"""Named training settings."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace

from sketchpipe.files.errors import UserError


@dataclass(frozen=True)
class Recipe:
    steps: int
    pictures: int  # in each step, over all workers
    windows: int = 64  # lessons from each picture
    learning_rate: float = 2e-3
    weight_decay: float = 0.03
    warmup: float = 0.02  # the share of the steps over which the rate rises
    cooldown: float = 0.7  # the share, at the end, over which it falls to 0
    width: int = 256  # of the pen's hidden layers
    blocks: int = 4  # residual blocks
    seed: int = 0

    def __post_init__(self) -> None:
        for setting in fields(self):
            value, may_be_zero = getattr(self, setting.name), setting.name in ("weight_decay", "seed")
            if not math.isfinite(value) or value < 0 or (value == 0 and not may_be_zero):
                raise UserError(f"{setting.name} must be {'0 or more' if may_be_zero else 'more than 0'}, not {value}.")

    def rate_at(self, step: int) -> float:
        rising, falling = (step + 1) / (self.warmup * self.steps), (1 - step / self.steps) / self.cooldown
        return self.learning_rate * min(rising, 1, falling)


RECIPES = {
    "quick": Recipe(steps=2000, pictures=32),
    "clean": Recipe(steps=7000, pictures=128, learning_rate=1.6e-3, blocks=8),
}


def resolve_recipe(name: str, changes: Mapping[str, object]) -> Recipe:
    if name not in RECIPES:
        raise UserError(f"There is no recipe {name!r}. Choose from: {', '.join(RECIPES)}.")
    recipe, known = RECIPES[name], [setting.name for setting in fields(Recipe)]
    for key, text in changes.items():
        if key not in known:
            raise UserError(f"There is no setting {key!r}. Give --set KEY=VALUE with one of: {', '.join(known)}.")
        kind = type(getattr(recipe, key))
        try:
            recipe = replace(recipe, **{key: kind(str(text))})
        except ValueError:
            raise UserError(f"{key} must be {'a whole' if kind is int else 'a'} number, not {text!r}.") from None
    return recipe
