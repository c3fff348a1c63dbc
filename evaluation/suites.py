"""What a leaderboard is scored on. A suite comes in parts, each of which any node can score."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np
import torch

from sketchpipe.datasets.shards import MANIFEST, DataSet, Sample, Shard, decode
from sketchpipe.evaluation.contenders import Contender, Result
from sketchpipe.evaluation.leaderboard import Row, summarise
from sketchpipe.evaluation.metrics import centre_line_scores, chamfer
from sketchpipe.evaluation.style_scores import style_scores
from sketchpipe.files.errors import UserError
from sketchpipe.files.locations import Location
from sketchpipe.files.pictures import Picture
from sketchpipe.models.store import Weights
from sketchpipe.models.vgg import Vgg
from sketchpipe.strokes.drawing import Drawing
from sketchpipe.strokes.writers import render

PERCEPTUAL_LAYER = "3_3"
BASELINES_FOR = {
    "clean": ("skeleton", "skeleton-finished", "autotrace"),
    "rough": ("clean", "skeleton", "autotrace"),
    "face": ("canny",),
    "photos": ("opencv-pencil",),
}


class Case(NamedTuple):
    key: str
    resolution: str
    picture: Picture
    truth: np.ndarray | None  # in grey, for the report
    score: Callable[[Contender, Result], Row]


class Suite(ABC):
    name: str
    fingerprint: str
    kind: str  # of its pictures: clean, rough, face or photos
    witness: Location  # one of its files, which a node must see
    compulsory: Sequence[str] = ()  # baselines that it always has

    @abstractmethod
    def parts(self) -> list[tuple[Any, int]]:
        """Each with its number of cases."""

    @abstractmethod
    def cases(self, part: Any) -> list[Case]: ...

    def require_fit(self, contender: Contender) -> None:
        if contender.task == "style" and self.kind not in ("photos", "face"):
            raise UserError(f"{contender.name} is a style. Score it on data from `build-data photos` or `face`.")
        if contender.task != "style" and self.kind == "photos":
            raise UserError(f"{contender.name} draws strokes, and photos have no true ones. Give other --data.")
        if contender.name == "untouched" and "untouched" not in self.compulsory:
            raise UserError("`untouched` has no strokes, so only the rough benchmark can score it.")

    def summarise(self, samples: Sequence[Row]) -> tuple[list[Row], list[Row]]:
        """The leaderboard, and any table of single sketches."""
        return summarise(samples), []


@dataclass
class ShardSuite(Suite):
    data: DataSet
    shards: Sequence[Shard]
    vgg_weights: Weights | None = None

    def __post_init__(self) -> None:
        self.kind, self.fingerprint, split = self.data.settings["kind"], self.data.fingerprint, self.shards[0].split
        self._suffix = "" if split == "test" else f"-{split}"
        self.name, self.witness = self.kind + self._suffix, self.data.folder / MANIFEST

    def parts(self) -> list[tuple[Any, int]]:
        return [(shard, shard.samples) for shard in self.shards]

    def cases(self, part: Shard) -> list[Case]:
        samples = (decode(encoded) for encoded in self.data.read(part))
        usable = (sample for sample in samples if self.kind == "photos" or len(sample.truth.points))
        return [self._case(sample, str(part.resolution or "mixed")) for sample in usable]

    @cached_property
    def _vgg(self) -> Vgg | None:
        return Vgg.from_weights(self.vgg_weights) if self.vgg_weights else None

    def _features(self, grey: np.ndarray) -> torch.Tensor:
        assert self._vgg
        return self._vgg(torch.tensor(grey)[None] / 255, [PERCEPTUAL_LAYER])[0]

    def _case(self, sample: Sample, resolution: str) -> Case:
        picture, truth = Picture(sample.pixels), sample.truth.runs()
        target = cache(lambda: self._features(sample.clean))

        def score(contender: Contender, result: Result) -> Row:
            if not isinstance(result, Drawing):
                scores = style_scores(picture, result, lambda other: contender.run(other, sample.key))
                return {"suite": f"{self.kind}-styles{self._suffix}", **scores}
            runs = result.runs()
            row = {"chamfer": chamfer(runs, truth, result.size), **centre_line_scores(runs, truth, result.size)}
            if self.vgg_weights:
                drawn = self._features(np.array(render(result, taper=True).convert("L")))
                vgg = f"{self.vgg_weights.name}@{self.vgg_weights.digest}"
                return row | {"perceptual": float((drawn - target()).abs().mean()), "vgg": vgg}
            return row

        return Case(sample.key, resolution, picture, sample.clean if truth else None, score)
