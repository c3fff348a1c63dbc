"""Time `build-data clean` against a plain loop that draws the same samples with Pillow and writes with ShardWriter.

python benchmarks/building.py [SOURCE [COUNT]]
"""

import multiprocessing
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from unittest.mock import patch

import loky
import numpy as np
from PIL import Image, ImageDraw
from webdataset.writer import ShardWriter

from sketchpipe.datasets import clean, variation
from sketchpipe.datasets.building import items_wanted
from sketchpipe.datasets.composition import TRAINING_SIZES
from sketchpipe.datasets.sources import SourceDrawing, read_drawings
from sketchpipe.pipeline import build_data

FINENESS = 4  # Pillow's lines have no grey edges, so they are drawn large and reduced


def rasterise_with_pillow(
    runs: Sequence[np.ndarray], size: tuple[int, int], tones: np.ndarray | None = None
) -> np.ndarray:
    page = Image.new("L", (size[0] * FINENESS, size[1] * FINENESS))
    pen = ImageDraw.Draw(page)
    for number, run in enumerate(runs):
        points, tone = (run * FINENESS).tolist(), 255 if tones is None else round(255 * tones[number])
        for (x, y, width), following in zip(points, [*points[1:], points[-1]]):
            pen.line([x, y, *following[:2]], tone, round(width))
            pen.circle((x, y), width / 2, tone)
    return np.asarray(page.reduce(FINENESS), np.float32) / 255


def plain_loop(folder: str, indices: range, drawings: list[SourceDrawing]) -> None:
    with (
        patch.object(clean, "rasterise", rasterise_with_pillow),
        patch.object(variation, "rasterise", rasterise_with_pillow),
        ShardWriter(f"{folder}/{indices.start}-%06d.tar", maxcount=500, verbose=0) as writer,
    ):
        for index in indices:
            size, pair = (
                TRAINING_SIZES[index % len(TRAINING_SIZES)],
                [drawings[index % len(drawings)], drawings[-index % len(drawings)]],
            )
            pixels, runs, _ = clean.render_sample(np.random.default_rng(index), pair, size, "varied", True)
            sample = {"png": Image.fromarray(pixels), "strokes.npy": np.concatenate(runs), "json": {"size": size}}
            writer.write({"__key__": f"{index:09}", **sample})


def main(source: str = "doodles", samples: str = "20000") -> None:
    count, cores = int(samples), loky.cpu_count()
    with tempfile.TemporaryDirectory() as folder:
        build_data(out=Path(folder) / "warm", count=10)
        began = time.perf_counter()
        build_data(source=source, out=Path(folder) / "ours", count=count)
        ours, began = time.perf_counter() - began, time.perf_counter()
        drawings = list(read_drawings(source, (), items_wanted("clean", count), 0).items["train"])
        with multiprocessing.Pool(cores) as pool:
            pool.starmap(plain_loop, [(folder, range(core, count, cores), drawings) for core in range(cores)])
        plain = time.perf_counter() - began
    print(
        f"{count} samples on {cores} cores: build-data {ours:.1f} s, the plain loop {plain:.1f} s, {plain / ours:.2f}x"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
