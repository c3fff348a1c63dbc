"""The plan of a data set, shard by shard. A shard depends only on its job, so any node may write it."""

import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from sketchpipe.datasets import clean, faces, photos, rough
from sketchpipe.datasets.composition import TEST_SIZES, TRAINING_SIZES
from sketchpipe.datasets.pools import SPLITS, Pools
from sketchpipe.datasets.shards import Encoded, Order, Shard, shard_bytes
from sketchpipe.files.atomic import write_atomically
from sketchpipe.files.locations import Location

HASHES = ".hashes"  # they vouch for the shards until the manifest does
HELD_OUT_SHARD_SAMPLES = 25  # small, so that evaluation spreads over nodes


class Kind(NamedTuple):
    make_sample: Callable[[Order], Encoded]
    items_each: int  # of the source, offered to a sample
    shard_samples: int
    training_sizes: Sequence[int]
    test_sizes: Sequence[int]
    built_in: str  # the source that needs no files


KINDS = {
    "clean": Kind(clean.make_sample, 2, 500, TRAINING_SIZES, TEST_SIZES, "doodles"),
    "rough": Kind(rough.make_sample, 2, 500, TRAINING_SIZES, TEST_SIZES, "doodles"),
    "face": Kind(faces.make_sample, 1, 100, (faces.SIZE,), (faces.SIZE,), "procedural"),
    "photos": Kind(photos.make_sample, 1, 100, (photos.SIZE,), (photos.SIZE,), "bundled"),
}


@dataclass(frozen=True)
class ShardJob:
    folder: Location
    path: str
    split: str
    resolution: int
    indices: range
    items: list[Any]
    settings: Mapping[str, Any]
    sha256: str | None  # what an earlier manifest says that it should be


def describe_source(settings: Mapping[str, Any]) -> str:
    names = {"doodles": "procedural doodles", "procedural": "procedural faces", "bundled": "photographs"}
    return f"the built-in {names[source]}" if (source := settings["source"]) in names else str(source)


def samples_per_set(kind: str, count: int, pools: Pools | None = None) -> dict[str, int]:
    """How many samples go into training, into validation, and into the test set of each resolution."""
    if kind == "face" and pools:  # a face is one sample, and none is held out twice
        return {"train": count} | {split: min(max(count // 8, 4), len(pools.items[split])) for split in SPLITS[1:]}
    return {"train": count, "val": min(max(count // 50, 8), 2000), "test": min(max(count // 1000, 4), 100)}


def items_wanted(kind: str, count: int) -> dict[str, int]:
    samples = samples_per_set(kind, count)
    samples["test"] *= len(KINDS[kind].test_sizes)
    return {split: KINDS[kind].items_each * number for split, number in samples.items()}


def count_samples(pools: Pools, settings: Mapping[str, Any]) -> int:
    samples = samples_per_set(settings["kind"], settings["count"], pools)
    return samples["train"] + samples["val"] + samples["test"] * len(KINDS[settings["kind"]].test_sizes)


def plan(folder: Location, pools: Pools, settings: Mapping[str, Any], known: Mapping[str, str]) -> Iterator[ShardJob]:
    kind = KINDS[settings["kind"]]
    for split, samples in samples_per_set(settings["kind"], settings["count"], pools).items():
        pool, per_shard = pools.items[split], kind.shard_samples if split == "train" else HELD_OUT_SHARD_SAMPLES
        for set_number, resolution in enumerate(kind.test_sizes if split == "test" else (0,)):
            indices = range(set_number * samples, (set_number + 1) * samples)
            for number, first in enumerate(range(0, samples, per_shard)):
                own = indices[first : first + per_shard]
                path = f"{split}/{resolution}/{number:06}.tar" if resolution else f"{split}/{number:06}.tar"
                places = [_place(len(pool), index, slot) for index in own for slot in range(kind.items_each)]
                loaded = {place: _loaded(pool[place]) for place in dict.fromkeys(places)}
                items = [loaded[place] for place in places]
                yield ShardJob(folder, path, split, resolution, own, items, settings, known.get(path))


def _place(pool_size: int, index: int, slot: int) -> int:
    """The first slot, which every picture uses, goes through the whole pool before it repeats."""
    return (index + slot * (pool_size // 2 + index // pool_size)) % pool_size


def _loaded(item: Any) -> Any:
    """A job carries its files' bytes, so that no node needs to see the source."""
    return item.load() if hasattr(item, "load") else item


def build_shard(job: ShardJob) -> Shard:
    """Write the shard, unless it is already there and sound."""
    file, noted = job.folder / job.path, job.folder / HASHES / job.path.replace("/", "-").removesuffix(".tar")
    content = file.read_bytes() if file.exists() else b""
    digest = hashlib.sha256(content).hexdigest()
    if digest != job.sha256 and not (noted.is_file() and noted.read_bytes() == digest.encode()):
        content = shard_bytes(_samples(job))
        digest = hashlib.sha256(content).hexdigest()
        write_atomically(noted, digest.encode())
        write_atomically(file, content)
    return Shard(job.path, job.split, job.resolution, len(job.indices), len(content), digest)


def _samples(job: ShardJob) -> Iterator[Encoded]:
    kind = KINDS[job.settings["kind"]]
    for position, index in enumerate(job.indices):
        rng = np.random.default_rng([job.settings["seed"], SPLITS.index(job.split), index])
        size = job.resolution or kind.training_sizes[index * 37 % len(kind.training_sizes)]  # visits every size
        items = job.items[position * kind.items_each : (position + 1) * kind.items_each]
        yield kind.make_sample(
            Order(f"{job.split}-{index:09}", items, size, job.settings["look"], job.split == "train", rng)
        )
