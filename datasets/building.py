"""The plan of a data set, shard by shard. A shard depends only on its job, so any node may write it."""

import hashlib
import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sketchpipe.datasets.clean import DRAWINGS_PER_SAMPLE, render_sample
from sketchpipe.datasets.composition import TEST_SIZES, TRAINING_SIZES
from sketchpipe.datasets.shards import Encoded, Sample, Shard, encode, write_shard
from sketchpipe.datasets.sources import SPLITS, Pools, SourceDrawing
from sketchpipe.strokes.geometry import pack

TRAINING_SHARD_SAMPLES = 500
HELD_OUT_SHARD_SAMPLES = 25  # small, so that evaluation spreads over nodes


@dataclass(frozen=True)
class ShardJob:
    folder: Path
    path: str
    split: str
    resolution: int
    indices: range
    drawings: list[SourceDrawing]
    look: str
    seed: int
    sha256: str | None  # what an earlier manifest says that it should be


def samples_per_set(count: int) -> dict[str, int]:
    """How many samples go into training, into validation, and into the test set of each resolution."""
    return {"train": count, "val": min(max(count // 50, 8), 2000), "test": min(max(count // 1000, 4), 100)}


def drawings_wanted(count: int) -> dict[str, int]:
    samples = samples_per_set(count)
    samples["test"] *= len(TEST_SIZES)
    return {split: DRAWINGS_PER_SAMPLE * number for split, number in samples.items()}


def plan(folder: Path, pools: Pools, count: int, look: str, seed: int, known: dict[str, str]) -> list[ShardJob]:
    jobs = []
    for split, samples in samples_per_set(count).items():
        pool = pools.drawings[split]
        per_shard = TRAINING_SHARD_SAMPLES if split == "train" else HELD_OUT_SHARD_SAMPLES
        for set_number, resolution in enumerate(TEST_SIZES if split == "test" else (0,)):
            indices = range(set_number * samples, (set_number + 1) * samples)
            for number in range(math.ceil(samples / per_shard)):
                own = indices[number * per_shard : (number + 1) * per_shard]
                path = f"{split}/{resolution}/{number:06}.tar" if resolution else f"{split}/{number:06}.tar"
                drawings = [_drawing_for(pool, index, slot) for index in own for slot in range(DRAWINGS_PER_SAMPLE)]
                jobs.append(ShardJob(folder, path, split, resolution, own, drawings, look, seed, known.get(path)))
    return jobs


def _drawing_for(pool: list[SourceDrawing], index: int, slot: int) -> SourceDrawing:
    """The first slot, which every picture uses, goes through the whole pool before it repeats."""
    return pool[(index + slot * (len(pool) // 2 + index // len(pool))) % len(pool)]


def build_shard(job: ShardJob) -> Shard:
    """Write the shard, unless it is already there and sound."""
    file = job.folder / job.path
    if not file.exists() or job.sha256 not in (None, _sha256(file)):
        write_shard(file, _samples(job))
    return Shard(job.path, job.split, job.resolution, len(job.indices), file.stat().st_size, _sha256(file))


def _sha256(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()


def _samples(job: ShardJob) -> Iterator[Encoded]:
    for position, index in enumerate(job.indices):
        rng = np.random.default_rng([job.seed, SPLITS.index(job.split), index])
        size = job.resolution or TRAINING_SIZES[index * 37 % len(TRAINING_SIZES)]  # a stride that visits every size
        offered = job.drawings[position * DRAWINGS_PER_SAMPLE : (position + 1) * DRAWINGS_PER_SAMPLE]
        pixels, runs, used = render_sample(rng, offered, size, job.look, training=job.split == "train")
        details = {"size": size, "sources": [drawing.identity for drawing in used]}
        yield encode(Sample(f"{job.split}-{index:09}", pixels, pack(runs)), details)
