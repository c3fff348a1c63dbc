"""The settings of each kind of training. They check themselves, and a run stores them."""

from typing import Annotated, ClassVar, Literal, Self, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator
from pydantic import NonNegativeFloat as Weight
from pydantic import PositiveFloat as Positive
from pydantic import PositiveInt as Count

from sketchpipe.models.vgg import LAYERS


def _as_list(value: object) -> object:
    return value if isinstance(value, list | tuple) else str(value).replace(",", " ").split()


Item = TypeVar("Item")
Share = Annotated[float, Field(ge=0, le=1)]
Crop = Annotated[int, Field(ge=64, le=256, multiple_of=32)]  # px
Several = Annotated[
    tuple[Item, ...],
    BeforeValidator(_as_list),
    Field(min_length=1),
]


class Recipe(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)
    kind: ClassVar[str]

    steps: Count
    pictures: Count  # in each step, over all workers
    learning_rate: Positive
    weight_decay: Weight = 0.03
    warmup: Share = 0.02  # the share of the steps over which the rate rises
    cooldown: Share = 0.7  # the share, at the end, over which it falls to 0
    optimiser: Literal["muon", "adam"] = "muon"
    precision: Literal["auto", "bfloat16", "float32"] = "auto"
    start: str = ""  # a model to fine-tune
    seed: Annotated[int, Field(ge=0, lt=2**63)] = 0

    @property
    def data_kinds(self) -> tuple[str, ...]:
        """The kinds of data set that it can train on, the usual one first."""
        return ("clean",)

    @property
    def parts(self) -> dict[str, str]:
        """The other models that it needs, by setting."""
        return {"start": self.start} if self.start else {}

    def rate_at(self, step: int) -> float:
        return self.learning_rate * min(self._risen(step), (1 - step / self.steps) / max(self.cooldown, 1e-9))

    def _risen(self, step: int) -> float:
        return min((step + 1) / max(self.warmup * self.steps, 1), 1)


class PenRecipe(Recipe):
    kind = "pen"

    windows: Count = 64  # lessons from each picture
    width: Count = 256  # of the hidden layers
    blocks: Count = 4


class VggRecipe(Recipe):
    kind = "vgg"

    width: Positive = 1.0  # times VGG-16's channels
    size: Annotated[int, Field(ge=32)] = 128  # px, to which pictures are resized

    @property
    def parts(self) -> dict[str, str]:
        """ImageNet's weights fit only the full width."""
        return {} if self.start == "imagenet" and self.width != 1 else super().parts


class RendererRecipe(Recipe):
    kind = "renderer"

    drops: Several[Share] = (0.4, 0.8)  # the shares of the steps at which the rate falls to a tenth

    @property
    def data_kinds(self) -> tuple[str, ...]:
        return ()

    def rate_at(self, step: int) -> float:
        return super().rate_at(step) / 10 ** sum(step >= share * self.steps for share in self.drops)


class PaperRecipe(Recipe):
    """The defaults are the published ones for clean pictures."""

    kind = "paper"

    task: Literal["clean", "rough", "face"] = "clean"
    strokes: Annotated[int, Field(ge=2)] = 48  # steps of the pen in each picture
    largest: Several[Annotated[int, Field(ge=32)]] = (278,)  # px: each step crops its pictures to one of these
    crop: Annotated[int, Field(ge=8)] = 128
    channels: Several[Count] = (32, 64, 128, 256, 512)
    convolutions: Several[Count] = (2, 2, 3, 3, 3)
    embedding: Count = 128
    units: Count = 256
    hyper_units: Count = 256
    bottleneck: Count = 32
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.1
    first_window: Annotated[float, Field(ge=32, le=256)] = 128
    fixed_window: bool = False
    near_starts: Share = 0  # of rollouts, which begin right beside a line
    gentle_start: bool = False  # an untrained pen draws thin strokes, not ones a quarter of its window wide
    differentiable_pasting: bool = True
    renderer: str = "runs/renderer"  # or "analytic"
    vgg: str = "runs/vgg"
    raster_loss: Literal["perceptual", "pixel"] = "perceptual"
    layers: Several[str] = ("1_2", "2_2", "3_3", "5_1")
    normalise: bool = True
    squared_until: Share = 0  # for this share of the steps, differences are squared
    bounds: Weight = 10  # of both out-of-bounds penalties
    regulariser: Weight = 0.02  # its weight at the last step
    regulariser_from: Share = 1 / 3
    early_stop: Weight = 0.1  # of the penalty on lifting for good too soon
    photo_from: Share = 0  # between these shares of the steps, the input fades from the target to the picture
    photo_until: Share = 0
    final_rate: Weight = 1e-6
    compile: Literal["auto", "on", "off"] = "auto"  # auto: on a GPU

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not set(self.layers) <= set(LAYERS):
            raise ValueError(f"layers are VGG-16's: {', '.join(LAYERS)}")
        if len(self.channels) != len(self.convolutions):
            raise ValueError("channels and convolutions need one number each for each stage")
        if self.crop <= 2 ** len(self.channels):
            raise ValueError(f"{len(self.channels)} stages need a crop of over {2 ** len(self.channels)} px")
        if self.renderer != "analytic" and self.crop != 128:
            raise ValueError("the neural renderer needs crop=128; for another, set renderer=analytic")
        return self

    @property
    def data_kinds(self) -> tuple[str, ...]:
        return (self.task,)

    @property
    def parts(self) -> dict[str, str]:
        renderer = {} if self.renderer == "analytic" else {"renderer": self.renderer}
        return super().parts | renderer | ({"vgg": self.vgg} if self.raster_loss == "perceptual" else {})

    def rate_at(self, step: int) -> float:
        decayed = self.final_rate + (self.learning_rate - self.final_rate) * (1 - step / self.steps) ** 0.9
        return decayed * self._risen(step)


class UNetRecipe(Recipe):
    channels: Several[Count]  # at each level; the first works at half the picture's size
    blocks: Several[Annotated[int, Field(ge=0)]]  # residual blocks at each level, on the way down

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not len(self.channels) == len(self.blocks) <= 5:
            raise ValueError("channels and blocks need one number each for each of up to 5 levels")
        return self


class RoughRecipe(UNetRecipe):
    kind = "rough"

    @property
    def data_kinds(self) -> tuple[str, ...]:
        return ("rough",)

    crop: Crop = 192


class FaceRecipe(UNetRecipe):
    kind = "face"

    @property
    def data_kinds(self) -> tuple[str, ...]:
        return ("face",)


class StyleRecipe(UNetRecipe):
    kind = "style"

    crop: Crop = 128
    instance_norm: bool = True
    reconstruction: Share = 0.1  # of the steps, at the start, in which it only copies the grey photo

    # The weight of each term of the loss.
    brightness: Weight = 0
    edges: Weight = 0
    fine_edges: Weight = 0  # between neighbours: Sobel cannot see a chequerboard, which `whiteness` rewards
    local_brightness: Weight = 0
    overall_brightness: Weight = 0
    whiteness: Weight = 0
    binarisation: Weight = 0
    contrast: Weight = 0
    variation: Weight = 0
    traced: Weight = 0
    quilt: Weight = 0
    colour: Weight = 0
    edge_gain: Positive = 1  # times the photo's edges, for `edges` to match
    pooling: Annotated[int, Field(ge=1, le=64)] = 4  # px, for `local_brightness`

    output: Literal["grey", "traced", "colour"] = "grey"
    outline: Weight = 0
    grain: Weight = 0
    grain_size: Annotated[float, Field(ge=0.3, le=10)] = 0.5
    hatching: Annotated[float, Field(ge=0, le=50)] = 0
    darkest: Share = 0

    @model_validator(mode="after")
    def _check_loss(self) -> Self:
        terms = ("brightness", "edges", "local_brightness", "traced", "quilt", "colour")
        if not any(getattr(self, term) for term in terms):
            raise ValueError(f"a style must follow the photo, by a weight on one of: {', '.join(terms)}")
        return self

    @property
    def data_kinds(self) -> tuple[str, ...]:
        return ("photos", "face")
