"""Time every feature through Python and through the command line, on a small and a large input, beside its peer.

python benchmarks/features.py [NAME...] [--pictures FILE...]
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from PIL import Image
from skimage import data as photographs

from sketchpipe import pipeline
from sketchpipe.datasets import papers, pencil
from sketchpipe.datasets.composition import fit_in_box
from sketchpipe.datasets.doodles import doodle
from sketchpipe.evaluation.baselines import BASELINES, run_autotrace
from sketchpipe.files.pictures import read_picture, to_luma
from sketchpipe.strokes.geometry import at_width
from sketchpipe.strokes.raster import rasterise, to_grey

REPEATS, SECONDS_TO_REPEAT = 3, 1.0
LARGE = (4000, 3000)
SKETCH_SIDE = 700
# A child's peak memory starts from its parent's, so a small process stands between.
MEASURE = (
    "import resource as r, subprocess as s, sys, time; t = time.perf_counter(); "
    "s.run(sys.argv[1:], check=True, capture_output=True); "
    "print(time.perf_counter() - t, r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
)


class Trial(NamedTuple):
    name: str
    size: str
    python: Callable[[], object]
    command: Sequence[object]
    peer_name: str = ""
    peer: Callable[[], object] | None = None


def median_seconds(function: Callable[[], object]) -> float:
    """A quick call is repeated."""
    seconds: list[float] = []
    while not seconds or (len(seconds) <= REPEATS and seconds[-1] < SECONDS_TO_REPEAT):
        began = time.perf_counter()
        function()
        seconds.append(time.perf_counter() - began)
    return statistics.median(seconds[1:] or seconds)


def run_command(arguments: Sequence[object]) -> tuple[float, float]:
    """Its seconds, and its largest process's megabytes."""
    command = [sys.executable, "-c", MEASURE, str(Path(sys.executable).with_name("sketchpipe")), *map(str, arguments)]
    seconds, peak = map(float, subprocess.run(command, check=True, capture_output=True).stdout.split())
    return seconds, peak / (1e6 if sys.platform == "darwin" else 1e3)


def make_pictures(rng: np.random.Generator) -> dict[str, list[Path]]:
    """Fresh doodles, inked and in pencil, and the astronaut."""

    def lines(size: tuple[int, int], across: int) -> list[np.ndarray]:
        centres = (np.mgrid[:across, :across].reshape(2, -1).T + 0.5) * size / across
        return [line for centre in centres for line in fit_in_box(doodle(rng), centre, min(size) / across)]

    def inked(size: tuple[int, int], across: int, width: float) -> np.ndarray:
        return to_grey(rasterise([at_width(line, width) for line in lines(size, across)], size))

    def pencilled(size: tuple[int, int]) -> np.ndarray:
        hand = pencil.Hand(1.5, 3, 90, 4, 1.5, 0.6, 0.3, 0.1)
        density = pencil.go_over(rng, lines((SKETCH_SIDE,) * 2, 3), hand, SKETCH_SIDE)
        return cv2.resize(papers.photographed(rng, density, textured=True), size, interpolation=cv2.INTER_CUBIC)

    astronaut = photographs.astronaut()
    large_photo = cv2.resize(astronaut[:384], LARGE, interpolation=cv2.INTER_CUBIC)
    made = {
        "clean": [inked((800, 800), 2, 3), inked(LARGE, 5, 7)],
        "rough": [pencilled((1000, 1000)), pencilled(LARGE)],
        "face": [cv2.resize(astronaut[30:210, 135:315], (256, 256)), large_photo],
        "photo": [cv2.resize(astronaut, (1000, 1000)), large_photo],
    }
    files = {
        kind: [Path(f"{kind}-{number}.{'png' if kind == 'clean' else 'jpg'}") for number in (0, 1)] for kind in made
    }
    for kind, pictures in made.items():
        for file, pixels in zip(files[kind], pictures):
            Image.fromarray(pixels).save(file, quality=92)
    return files


def picture_trials(files: dict[str, list[Path]]) -> Iterator[Trial]:
    """In Python, both sides start from pixels in memory."""
    for kind, own in files.items():
        for file in own:
            picture = read_picture(file)
            size = f"{picture.pixels.shape[1]}x{picture.pixels.shape[0]}"
            if kind == "photo":
                ours, theirs = partial(pipeline.stylize, picture), partial(BASELINES["opencv-pencil"], picture)
                yield Trial("stylize", size, ours, ["stylize", file, "-o", "out.png"], "pencilSketch", theirs)
                continue
            peer: tuple[str, Any] = ("AutoTrace", partial(run_autotrace, to_luma(picture.pixels)))
            peer = {
                "rough": ("AutoTrace", partial(BASELINES["autotrace"], picture)),
                "face": ("Canny", partial(BASELINES["canny"], picture)),
            }.get(kind, peer)
            command = ["draw", file, "--task", kind, "-o", "out.svg"]
            yield Trial(f"draw-{kind}", size, partial(pipeline.draw, picture, task=kind), command, *peer)


def pipeline_trials() -> Iterator[Trial]:
    numbers = count()

    def afresh(function: Callable[..., object], *arguments: object, **options: object) -> Callable[[], object]:
        return lambda: function(*arguments, out=f"out-{next(numbers)}", **options)

    for kind, usual in {"clean": 500, "rough": 300, "face": 100, "photos": 200}.items():
        for samples in (usual, 10 * usual):
            command = ["build-data", kind, "--count", samples, "--out", f"{kind}-{samples}"]
            yield Trial(
                f"build-{kind}", f"{samples} samples", afresh(pipeline.build_data, kind, count=samples), command
            )
    data = pipeline.build_data(out="data", count=5000)
    for steps in (30, 300):
        command = ["train", "--data", data, "--steps", steps, "--out", f"run-{steps}"]
        yield Trial("train", f"{steps} steps", afresh(pipeline.train, data=data, steps=steps), command)
    for split, size in (("test", "20 samples"), ("val", "100 samples")):
        score = partial(afresh, pipeline.evaluate, data=data, split=split, vgg="vgg-small", baselines=False)
        command = [
            "evaluate",
            "--model",
            "clean",
            "--data",
            data,
            "--split",
            split,
            "--vgg",
            "vgg-small",
            "--no-baselines",
        ]
        yield Trial("evaluate", size, score("clean"), command, "AutoTrace", score("autotrace"))
    yield Trial("inspect", "5000 samples", partial(pipeline.inspect, data), ["inspect", data])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="only features whose names start so, such as draw or build-clean")
    parser.add_argument("--pictures", nargs="+", type=lambda name: Path(name).resolve(), help="line drawings to use")
    options = parser.parse_args()
    print(f"{'feature':14}{'input':14}{'Python s':>10}{'command s':>11}{'peak MB':>9}  {'peer':14}  peer s  ratio")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        files = make_pictures(np.random.default_rng()) | ({"clean": options.pictures} if options.pictures else {})
        for task in ("clean", "rough", "face"):  # loading code and weights is no part of a picture's time
            pipeline.draw(files[task][0], task=task)
        for trials in (picture_trials(files), pipeline_trials()):
            for trial in trials:
                if trial.name.startswith(tuple(options.names) or ""):
                    ours, (command, peak) = median_seconds(trial.python), run_command(trial.command)
                    theirs = median_seconds(trial.peer) if trial.peer else 0
                    beside = f"  {trial.peer_name:14}{theirs:8.3f}{ours / theirs:7.2f}" if theirs else ""
                    print(f"{trial.name:14}{trial.size:14}{ours:10.3f}{command:11.2f}{peak:9.0f}{beside}", flush=True)


if __name__ == "__main__":
    main()
