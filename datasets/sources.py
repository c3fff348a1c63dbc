"""A source of drawings, read once. Those chosen wait in a temporary database, so memory stays flat."""

import hashlib
import os
import sqlite3
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np

from sketchpipe.datasets.archives import visible_files
from sketchpipe.datasets.composition import MARGIN, fit_in_box
from sketchpipe.datasets.doodles import doodle
from sketchpipe.datasets.formats import READERS, Record, extension, read_records
from sketchpipe.datasets.pools import SPLITS, BadRecord, Numbered, Pools, share_out, split_of, stable_hash
from sketchpipe.datasets.shapes import BOX, Lines
from sketchpipe.files.download import download
from sketchpipe.files.errors import UserError
from sketchpipe.files.messages import progress, say

PAPER_CATEGORIES = ("airplane", "bus", "car", "sailboat", "bird", "cat", "dog", "tree", "flower", "zigzag")
QUICKDRAW_URL = "https://storage.googleapis.com/quickdraw_dataset/full/binary"


@dataclass(frozen=True)
class SourceDrawing:
    """One drawing, packed small enough to send many. A built-in doodle is only its identity."""

    identity: str
    category: str = ""
    points: bytes = b""  # float32 pairs
    ends: bytes = b""  # int32

    def lines(self) -> Lines:
        if not self.points:
            return doodle(np.random.default_rng(stable_hash(self.identity)))
        points = np.frombuffer(self.points, np.float32).reshape(-1, 2).astype(float)
        (points,) = fit_in_box([points], np.full(2, BOX / 2), BOX + 2 * MARGIN)
        return np.split(points, np.frombuffer(self.ends, np.int32)[:-1])


class _Chosen(Sequence[Any]):
    """The `wanted` highest seeded hashes: a shuffled sample that does not depend on the order of the files."""

    def __init__(self, wanted: int) -> None:
        self._wanted, self._offered, self._lowest = wanted, 0, 0
        self._database = sqlite3.connect("")  # with no name it is a temporary file
        self._database.execute("CREATE TABLE offered (rank INTEGER PRIMARY KEY, identity, category, points, ends)")

    def offer(self, record: Record, rank: int) -> None:
        if rank < self._lowest:
            return
        points = np.concatenate(record.lines)
        ends = np.cumsum([len(line) for line in record.lines], dtype=np.int32)
        row = (
            rank,
            record.identity,
            record.category,
            (points - points[0]).astype(np.float32).tobytes(),
            ends.tobytes(),
        )
        self._database.execute("INSERT OR IGNORE INTO offered VALUES (?, ?, ?, ?, ?)", row)
        self._offered += 1
        if self._offered % self._wanted == 0:
            self._drop_surplus()

    def _drop_surplus(self) -> None:
        last = "SELECT rank FROM offered ORDER BY rank DESC LIMIT 1 OFFSET ?"
        (self._lowest,) = self._database.execute(last, [self._wanted - 1]).fetchone() or (0,)
        self._database.execute("DELETE FROM offered WHERE rank < ?", [self._lowest])

    def close_offers(self) -> "_Chosen":
        self._drop_surplus()
        self._database.execute(
            "CREATE TABLE kept AS SELECT identity, category, points, ends FROM offered ORDER BY rank"
        )
        (self._size,) = self._database.execute("SELECT count(*) FROM kept").fetchone()
        return self

    def __len__(self) -> int:
        return self._size

    def __getitem__(self, index: Any) -> Any:
        row = self._database.execute("SELECT * FROM kept WHERE rowid = ?", [range(self._size)[index] + 1])
        return SourceDrawing(*row.fetchone())

    def __del__(self) -> None:
        self._database.close()


def read_drawings(source: str, categories: Sequence[str], wanted: dict[str, int], seed: int) -> Pools:
    """Up to `wanted[split]` distinct drawings for each split, chosen evenly from the whole source."""
    if source == "doodles":
        say("Using the built-in procedural doodles. For real drawings, give --source a file, a folder or 'quickdraw'.")
        return Pools({split: _doodles(split, wanted[split], seed) for split in SPLITS}, "doodles")
    files = _download(categories or PAPER_CATEGORIES) if source == "quickdraw" else _find_files(Path(source))
    pools, chosen = Pools(), {split: _Chosen(wanted[split]) for split in SPLITS}
    for record in _usable_records(files, pools):
        chosen[split_of(record.identity)].offer(record, stable_hash(f"{seed} {record.identity}") >> 1)
    if not pools.records:
        raise UserError(f"{source} has no usable drawing.{pools.first_bad()}")
    say(f"Read {pools.records:,} drawings from {len(files):,} file(s); {pools.bad_summary()}")
    pools.items = {split: own.close_offers() for split, own in chosen.items()}
    for split in share_out(pools.items):
        say(f"The source has too few drawings to hold any out, so the {split} split uses built-in doodles.")
        pools.items[split] = _doodles(split, wanted[split], seed)
    digest, names = hashlib.sha256(), set()
    for drawing in (drawing for pool in pools.items.values() for drawing in pool):
        digest.update(drawing.identity.encode() + drawing.points)
        names.add(drawing.category)
    pools.fingerprint, pools.categories = digest.hexdigest()[:16], sorted(names - {""})
    return pools


def _doodles(split: str, count: int, seed: int) -> Numbered:
    return Numbered(SourceDrawing, f"doodle-{split}-{seed}", count)


def _download(categories: Sequence[str]) -> list[Path]:
    cache = Path(os.environ.get("SKETCHPIPE_CACHE") or Path.home() / ".cache" / "sketchpipe") / "quickdraw"
    base = os.environ.get("SKETCHPIPE_QUICKDRAW_URL", QUICKDRAW_URL)
    for name in categories:
        if not name.replace(" ", "").replace("-", "").isalpha():
            raise UserError(f"{name!r} is not a QuickDraw category. Give each its own --category, such as 'hot dog'.")
    return [download(f"{base}/{quote(name)}.bin", cache / f"{name}.bin") for name in sorted(set(categories))]


def _find_files(path: Path) -> list[Path]:
    if not path.exists():
        raise UserError(f"{path} does not exist. Give --source a file, a folder, 'quickdraw' or 'doodles'.")
    files = [file for file in visible_files(path) if extension(file) in READERS]
    if not files:
        raise UserError(f"{path} has no strokes to read. Sources are .ndjson, .bin, .csv, .npz and .svg files.")
    return files


def _usable_records(files: Sequence[Path], tally: Pools) -> Iterator[Record]:
    with progress("Reading", len(files)) as show:
        for done, file in enumerate(files, 1):
            for record in read_records(file):
                if isinstance(record, BadRecord):
                    tally.reject(record)
                else:
                    tally.records += 1
                    yield record
            show(done, "files")
