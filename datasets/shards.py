"""The stored form of a data set: WebDataset tars, and a Parquet manifest that vouches for them."""

import hashlib
import io
import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image
from webdataset.tariterators import group_by_keys, tar_file_expander
from webdataset.writer import TarWriter

from sketchpipe.files.atomic import write_atomically
from sketchpipe.files.errors import UserError
from sketchpipe.strokes.geometry import Packed

FORMAT_VERSION = 1
MANIFEST = "manifest.parquet"

Encoded = dict[str, Any]  # a sample as WebDataset has it: `__key__`, and the bytes of each member


@dataclass(frozen=True)
class Sample:
    key: str
    pixels: np.ndarray  # grey, dark on white
    truth: Packed


@dataclass(frozen=True)
class Shard:
    path: str  # inside the data set's folder
    split: str
    resolution: int  # 0 where the sizes are mixed
    samples: int
    bytes: int
    sha256: str


def encode(sample: Sample, details: dict[str, Any]) -> Encoded:
    picture, strokes = io.BytesIO(), io.BytesIO()
    Image.fromarray(sample.pixels).save(picture, "PNG", compress_level=1)
    points, starts = sample.truth
    owner = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
    np.save(strokes, np.column_stack([points, owner]).astype(np.float32))
    members = {"png": picture.getvalue(), "strokes.npy": strokes.getvalue(), "json": json.dumps(details).encode()}
    return {"__key__": sample.key, **members}


def decode(encoded: Encoded) -> Sample:
    """Only named members are decoded: WebDataset's own decoder would unpickle whatever a shard holds."""
    pixels = np.array(Image.open(io.BytesIO(encoded["png"]), formats=["PNG"]))
    rows = np.load(io.BytesIO(encoded["strokes.npy"]), allow_pickle=False)
    starts = np.flatnonzero(np.diff(rows[:, 3], prepend=-1, append=-1))
    return Sample(encoded["__key__"], pixels, Packed(rows[:, :3].astype(float), starts))


def write_shard(file: Path, samples: Iterable[Encoded]) -> None:
    content = io.BytesIO()
    with TarWriter(content, encoder=False, mtime=0, format="USTAR") as writer:
        for sample in samples:
            writer.write(sample)
    write_atomically(file, content.getvalue())


def write_manifest(folder: Path, shards: Sequence[Shard], settings: dict[str, Any]) -> None:
    table = pa.Table.from_pylist([asdict(shard) for shard in shards])
    about = json.dumps({"format_version": FORMAT_VERSION, "settings": settings})
    content = io.BytesIO()
    pq.write_table(table.replace_schema_metadata({"sketchpipe": about}), content)
    write_atomically(folder / MANIFEST, content.getvalue())


@dataclass(frozen=True)
class DataSet:
    folder: Path
    settings: dict[str, Any]
    shards: tuple[Shard, ...]

    @classmethod
    def open(cls, folder: Path) -> "DataSet":
        if not (folder / MANIFEST).is_file():
            raise UserError(
                f"{folder} holds no finished data set. Run `sketchpipe build-data`, or name one with --data."
            )
        try:
            table = pq.ParquetFile(io.BytesIO((folder / MANIFEST).read_bytes())).read()
            about = json.loads(table.schema.metadata[b"sketchpipe"])
            if about["format_version"] > FORMAT_VERSION:
                raise UserError(f"{folder} was built by a newer sketchpipe. Upgrade to read it.")
            return cls(folder.resolve(), about["settings"], tuple(Shard(**row) for row in table.to_pylist()))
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
        self.require_present([shard])
        file = self.folder / shard.path
        content = file.read_bytes()
        if hashlib.sha256(content).hexdigest() != shard.sha256:
            raise UserError(f"The shard {file} has been altered. Run the same build-data again to mend it.")
        return list(group_by_keys(tar_file_expander([{"url": shard.path, "stream": io.BytesIO(content)}])))
