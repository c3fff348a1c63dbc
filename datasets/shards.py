"""The stored form of a data set: WebDataset tars, and a Parquet manifest that vouches for them."""

import hashlib
import io
import json
import re
import tarfile
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image

from sketchpipe.files.atomic import write_atomically
from sketchpipe.files.errors import UserError
from sketchpipe.files.locations import Location
from sketchpipe.strokes.geometry import Packed

FORMAT_VERSION = 1
MANIFEST = "manifest.parquet"

Encoded = dict[str, Any]  # a sample as WebDataset has it: `__key__`, and the bytes of each member


@dataclass(frozen=True)
class Sample:
    key: str
    pixels: np.ndarray  # what a model is shown: grey or RGB
    truth: Packed  # the strokes that it should draw; none for a photo
    target: np.ndarray | None = None  # those strokes in grey, where they differ from the pixels
    labels: np.ndarray | None = None  # the part of a face at each pixel
    categories: tuple[str, ...] = ()

    @property
    def clean(self) -> np.ndarray:
        return self.pixels if self.target is None else self.target


class Order(NamedTuple):
    """What to make one sample from."""

    key: str
    items: Sequence[Any]
    size: int
    look: str
    training: bool
    rng: np.random.Generator


@dataclass(frozen=True)
class Shard:
    path: str  # inside the data set's folder
    split: str
    resolution: int  # 0 where the sizes are mixed
    samples: int
    bytes: int
    sha256: str


def _compress(pixels: np.ndarray, jpeg_quality: int | None = None) -> bytes:
    content = io.BytesIO()
    if jpeg_quality:
        Image.fromarray(pixels).save(content, "JPEG", quality=jpeg_quality)
    else:
        Image.fromarray(pixels).save(content, "PNG", compress_level=1)
    return content.getvalue()


def _expand(content: bytes) -> np.ndarray:
    return np.array(Image.open(io.BytesIO(content), formats=["PNG", "JPEG"]))


def encode(sample: Sample, size: int, sources: Sequence[Any], jpeg_quality: int | None = None) -> Encoded:
    strokes, maps = io.BytesIO(), {"target.png": sample.target, "labels.png": sample.labels}
    details = {"size": size, "sources": [item.identity for item in sources], "categories": sample.categories}
    points, starts = sample.truth
    owner = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
    np.save(strokes, np.column_stack([points, owner]).astype(np.float32))
    return {
        "__key__": sample.key,
        "jpg" if jpeg_quality else "png": _compress(sample.pixels, jpeg_quality),
        **{name: _compress(pixels) for name, pixels in maps.items() if pixels is not None},
        "strokes.npy": strokes.getvalue(),
        "json": json.dumps(details).encode(),
    }


def decode(encoded: Encoded) -> Sample:
    """Only named members are decoded: WebDataset's own decoder would unpickle whatever a shard holds."""
    pixels = _expand(encoded.get("png") or encoded["jpg"])
    target, labels = (_expand(encoded[name]) if name in encoded else None for name in ("target.png", "labels.png"))
    rows = np.load(io.BytesIO(encoded["strokes.npy"]), allow_pickle=False)
    starts = np.flatnonzero(np.diff(rows[:, 3], prepend=-1, append=-1))
    categories = tuple(json.loads(encoded["json"])["categories"])
    return Sample(encoded["__key__"], pixels, Packed(rows[:, :3].astype(float), starts), target, labels, categories)


def shard_bytes(samples: Iterable[Encoded]) -> bytes:
    """With `tarfile` itself: importing `webdataset` loads PyTorch, which building has no use for."""
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w", format=tarfile.USTAR_FORMAT) as tar:
        for sample in samples:
            for name in sorted(sample.keys() - {"__key__"}):
                member = tarfile.TarInfo(f"{sample['__key__']}.{name}")
                member.size = len(sample[name])
                tar.addfile(member, io.BytesIO(sample[name]))
    return content.getvalue()


def write_manifest(folder: Location, shards: Sequence[Shard], settings: dict[str, Any]) -> None:
    table = pa.Table.from_pylist([asdict(shard) for shard in shards])
    about = json.dumps({"format_version": FORMAT_VERSION, "settings": settings})
    content = io.BytesIO()
    pq.write_table(table.replace_schema_metadata({"sketchpipe": about}), content)
    write_atomically(folder / MANIFEST, content.getvalue())


@dataclass(frozen=True)
class DataSet:
    folder: Location
    settings: dict[str, Any]
    shards: tuple[Shard, ...]

    @classmethod
    def open(cls, folder: Location, kind: str = "clean") -> "DataSet":
        if not (folder / MANIFEST).is_file():
            raise UserError(
                f"{folder} holds no finished data set. Run `sketchpipe build-data {kind}`, or name one with --data."
            )
        try:
            table = pq.ParquetFile(io.BytesIO((folder / MANIFEST).read_bytes())).read()
            about = json.loads(table.schema.metadata[b"sketchpipe"])
            if about["format_version"] > FORMAT_VERSION:
                raise UserError(f"{folder} was built by a newer sketchpipe. Upgrade to read it.")
            shards = tuple(Shard(**row) for row in table.to_pylist())
            if any(not re.fullmatch(r"(\w+/)+\w+\.tar", shard.path) for shard in shards):
                raise ValueError("it names a shard outside its folder")
            return cls(folder.resolve(), about["settings"], shards)
        except (pa.ArrowException, KeyError, TypeError, ValueError) as error:
            raise UserError(f"{folder / MANIFEST} is damaged ({error}). Delete it and run build-data again.") from error

    @property
    def fingerprint(self) -> str:
        return hashlib.sha256("".join(shard.sha256 for shard in self.shards).encode()).hexdigest()[:12]

    def split(self, name: str) -> list[Shard]:
        return [shard for shard in self.shards if shard.split == name]

    def require_present(self, shards: Iterable[Shard]) -> None:
        """A quick check before long work. Contents are checked as each shard is read."""
        for shard in shards:
            file = self.folder / shard.path
            if not file.is_file() or file.stat().st_size != shard.bytes:
                raise UserError(f"The shard {file} is missing or cut short. Run the same build-data again to mend it.")

    def read(self, shard: Shard) -> list[Encoded]:
        from webdataset.tariterators import group_by_keys, tar_file_expander

        self.require_present([shard])
        file = self.folder / shard.path
        content = file.read_bytes()
        if hashlib.sha256(content).hexdigest() != shard.sha256:
            raise UserError(f"The shard {file} has been altered. Run the same build-data again to mend it.")
        return list(group_by_keys(tar_file_expander([{"url": shard.path, "stream": io.BytesIO(content)}])))
