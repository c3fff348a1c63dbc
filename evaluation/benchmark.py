"""The Rough Sketch Cleanup benchmark of Yan et al. 2020, in its official layout and by its own protocol."""

import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from sketchpipe.evaluation.contenders import Contender, Result, read_svg
from sketchpipe.evaluation.leaderboard import Row, mean_row, summarise
from sketchpipe.evaluation.metrics import INKED, chamfer_of, harmonic_mean, pixel_distances
from sketchpipe.evaluation.suites import Case, Suite
from sketchpipe.files.errors import UserError
from sketchpipe.files.pictures import read_picture, to_luma
from sketchpipe.models.store import digest_of_files
from sketchpipe.strokes.drawing import Drawing
from sketchpipe.strokes.geometry import at_width, length
from sketchpipe.strokes.raster import rasterise, to_grey

TESTSET = "Benchmark_Testset"
LINE_SHARE = 0.001  # of the long edge
F_DISTANCE = 2  # in those lines' widths
DILATION = 3  # px: the kernel of Mo et al.
NAME = re.compile(r"(?P<sketch>(?:[^_]+_){3}[^_]+)_?(?P<rest>.*?)(?:_?(?P<size>500|1000))?")
CLEANED = "_norm_cleaned"


class Input(NamedTuple):
    file: Path
    sketch: str
    variant: str
    resolution: str
    truths: tuple[Path, ...]


def find_testset(folder: Path) -> Path | None:
    return next((place for place in (folder / TESTSET, folder) if (place / "rough/pixel").is_dir()), None)


def redraw(runs: Sequence[np.ndarray], size: tuple[int, int]) -> np.ndarray:
    """As the protocol has it, in grey."""
    return to_grey(rasterise([at_width(run, LINE_SHARE * max(size)) for run in runs], size))


def compare(ours: np.ndarray, theirs: np.ndarray, dilate: bool = False) -> dict[str, float]:
    """Two grey pictures of one size."""
    if dilate:
        theirs = cv2.erode(theirs, np.ones((DILATION, DILATION), np.uint8))  # ink is dark
    found, edge = pixel_distances(*(1 - grey / 255 > INKED for grey in (ours, theirs))), max(ours.shape)
    if not found:
        return {"chamfer": 1.0, "hausdorff": 1.0, "f_score": 0.0}
    precision, recall = (float(np.mean(own <= F_DISTANCE * LINE_SHARE * edge)) for own in found)
    return {
        "chamfer": chamfer_of(found, edge),
        "hausdorff": float(max(own.max() for own in found) / edge),
        "f_score": harmonic_mean(precision, recall),
    }


class BenchmarkSuite(Suite):
    kind, compulsory = "rough", ("untouched",)

    def __init__(self, testset: Path, resolutions: Sequence[str], variants: Sequence[str], dilate: bool) -> None:
        self.dilate, self.name = dilate, "rough-benchmark" + ("-dilated" if dilate else "")
        inputs = _list_inputs(testset.resolve())
        if not inputs:
            raise UserError(f"{testset} has no sketch with ground truth in gt/pixel. Unpack all of {TESTSET}.zip.")
        for asked, known in ((resolutions, {i.resolution for i in inputs}), (variants, {i.variant for i in inputs})):
            for name in set(asked) - known:
                raise UserError(f"The benchmark has no inputs that are {name!r}. It has: {', '.join(sorted(known))}.")
        inputs = [own for own in inputs if not resolutions or own.resolution in resolutions]
        self.inputs = [own for own in inputs if not variants or own.variant in variants]
        files = sorted({file for own in self.inputs for file in (own.file, *own.truths)})
        if not files:
            raise UserError("The benchmark has no input of that variant at that resolution.")
        self.fingerprint, self.witness = digest_of_files(files), files[0]

    def parts(self) -> list[tuple[Any, int]]:
        return [(own, 1) for own in self.inputs]

    def cases(self, part: Input) -> list[Case]:
        picture = read_picture(part.file)
        size = (picture.pixels.shape[1], picture.pixels.shape[0])
        truths = {  # reducing a picture can round its short edge either way
            file: cv2.resize(to_luma(read_picture(file).pixels), size, interpolation=cv2.INTER_NEAREST_EXACT)
            for file in part.truths
        }
        score = partial(self._score, part, truths, size)
        return [Case(part.file.stem, part.resolution, picture, truths[part.truths[0]], score)]

    def _score(
        self, part: Input, truths: dict[Path, np.ndarray], size: tuple[int, int], _: Contender, result: Result
    ) -> Row:
        grey = redraw(result.runs(), size) if isinstance(result, Drawing) else result
        scores = {file: compare(grey, truth, self.dilate) for file, truth in truths.items()}
        nearest = min(scores, key=lambda file: scores[file]["chamfer"])
        stem = nearest.stem.partition(CLEANED)[0]
        vector = nearest.parents[3] / "Benchmark_Dataset" / "GT" / f"{stem}{CLEANED}.svg"
        if isinstance(result, Drawing) and vector.is_file():
            ratio = sum(map(length, result.runs())) / sum(length(stroke.run) for stroke in read_svg(vector, size))
        else:  # lines of one width are as long as their ink is much
            ratio = float((255 - grey).sum() / max((255 - truths[nearest]).sum(), 1))
        about = {"sketch": part.sketch, "variant": part.variant, "artist": stem[len(part.sketch) + 1 :]}
        return _best([own | about | {"length_ratio": ratio} for own in scores.values()])

    def summarise(self, samples: Sequence[Row]) -> tuple[list[Row], list[Row]]:
        """A sketch counts with its best variant at each resolution and, in the row `best`, over the resolutions too."""
        groups: dict[tuple[str, str, str], list[Row]] = {}
        for sample in [*samples, *(sample | {"resolution": "best"} for sample in samples)]:
            groups.setdefault((sample["model"], sample["resolution"], sample["sketch"]), []).append(sample)
        sketches, board = [_best(group) for group in groups.values()], []
        for row in summarise([sketch for sketch in sketches if sketch["resolution"] != "best"]):
            board.append(row)
            if row["resolution"] == "mean":
                own = [s for s in sketches if s["resolution"] == "best" and s["model"] == row["model"]]
                board.append(mean_row([own], "best"))
        return board, sorted(sketches, key=lambda sketch: (sketch["resolution"], sketch["sketch"], sketch["chamfer"]))


def _best(rows: Sequence[Row]) -> Row:
    """Each measure takes its own best. The rest is from the best chamfer."""
    others = {"hausdorff": min(row["hausdorff"] for row in rows), "f_score": max(row["f_score"] for row in rows)}
    return min(rows, key=lambda row: row["chamfer"]) | others


def _list_inputs(testset: Path) -> list[Input]:
    def named(folder: str) -> list[tuple[Path, re.Match[str]]]:
        files = sorted(file for file in (testset / folder).glob("[!.]*") if file.suffix.lower() in (".png", ".jpg"))
        return [(file, match) for file in files if (match := NAME.fullmatch(file.stem))]

    truths: dict[tuple[str, str], list[Path]] = {}
    for file, name in named("gt/pixel"):
        if name["rest"].endswith(CLEANED):
            truths.setdefault((name["sketch"], name["size"]), []).append(file)
    return [
        Input(file, name["sketch"], name["rest"] or "original", name["size"] or "full", tuple(own))
        for file, name in named("rough/pixel")
        if (own := truths.get((name["sketch"], name["size"])))
    ]
