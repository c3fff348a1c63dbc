"""A source of drawings, read once and divided into training, validation and test pools."""

import hashlib
import heapq
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote

import numpy as np

from sketchpipe.datasets.composition import MARGIN, fit_in_box
from sketchpipe.datasets.doodles import doodle
from sketchpipe.datasets.formats import READERS, BadRecord, Record, extension, read_records
from sketchpipe.datasets.shapes import BOX, Lines
from sketchpipe.files.download import download
from sketchpipe.files.errors import UserError
from sketchpipe.files.messages import progress, say

SPLITS = ("train", "val", "test")
PAPER_CATEGORIES = ("airplane", "bus", "car", "sailboat", "bird", "cat", "dog", "tree", "flower", "zigzag")
QUICKDRAW_URL = "https://storage.googleapis.com/quickdraw_dataset/full/binary"
BAD_RECORDS_SHOWN = 10


@dataclass(frozen=True)
class SourceDrawing:
    """One drawing, packed small enough to hold and send many. A built-in doodle is only its identity."""

    identity: str
    points: np.ndarray | None = None
    ends: np.ndarray | None = None

    def lines(self) -> Lines:
        if self.points is None or self.ends is None:
            return doodle(np.random.default_rng(_hash(self.identity)))
        return np.split(self.points.astype(float), self.ends[:-1])


@dataclass
class Pools:
    drawings: dict[str, list[SourceDrawing]]
    records: int = 0
    bad: list[BadRecord] = field(default_factory=list)

    def fingerprint(self) -> str:
        digest = hashlib.sha256()
        for split in SPLITS:
            for drawing in self.drawings[split]:
                digest.update(drawing.identity.encode() + (b"" if drawing.points is None else drawing.points.tobytes()))
        return digest.hexdigest()[:16]


def _hash(text: str) -> int:
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:8])


def split_of(identity: str) -> str:
    """One drawing in twenty is for validation and one for testing, whatever the seed and the count."""
    return {0: "val", 1: "test"}.get(_hash(identity) % 20, "train")


def read_source(source: str, categories: Sequence[str], wanted: dict[str, int], seed: int) -> Pools:
    """Up to `wanted[split]` distinct drawings for each split, chosen evenly from the whole source."""
    if categories and source != "quickdraw":
        raise UserError("--category chooses what --source quickdraw downloads. For files, name them with --source.")
    if source == "doodles":
        say("Using the built-in procedural doodles. For real drawings, give --source a file, a folder or 'quickdraw'.")
        return Pools({split: _doodles(split, wanted[split], seed) for split in SPLITS})
    files = _download(categories or PAPER_CATEGORIES) if source == "quickdraw" else _find_files(Path(source))
    pools = Pools({})
    pools.drawings = _choose(_usable_records(files, pools), wanted, seed)
    listed = "".join(f"\n  {bad.place}: {bad.reason}" for bad in pools.bad[:BAD_RECORDS_SHOWN])
    if not pools.records:
        raise UserError(f"{source} has no usable drawing.{listed}")
    say(f"Read {pools.records:,} drawings from {len(files):,} file(s); {len(pools.bad):,} bad record(s).{listed}")
    _fill_empty_splits(pools.drawings, wanted, seed)
    return pools


def _doodles(split: str, count: int, seed: int) -> list[SourceDrawing]:
    return [SourceDrawing(f"doodle-{split}-{seed}-{index}") for index in range(count)]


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
    if path.is_file():
        found = [path]
    else:
        visible = (file for file in path.rglob("*") if not any(p[0] == "." for p in file.relative_to(path).parts))
        found = sorted(file for file in visible if file.is_file())
    files = [file for file in found if extension(file) in READERS]
    if not files:
        raise UserError(f"{path} has no strokes to read. Sources are .ndjson, .bin, .csv, .npz and .svg files.")
    return files


def _usable_records(files: Sequence[Path], tally: Pools) -> Iterator[Record]:
    with progress("Reading", len(files)) as show:
        for done, file in enumerate(files, 1):
            for record in read_records(file):
                if isinstance(record, BadRecord):
                    tally.bad.append(record)
                else:
                    tally.records += 1
                    yield record
            show(done, "files")


def _choose(records: Iterator[Record], wanted: dict[str, int], seed: int) -> dict[str, list[SourceDrawing]]:
    """Keep the highest seeded hashes: a shuffled sample that does not depend on the order of the files."""
    ranks: dict[str, list[int]] = {split: [] for split in SPLITS}
    kept: dict[int, SourceDrawing] = {}
    for record in records:
        split, rank = split_of(record.identity), _hash(f"{seed} {record.identity}")
        heap = ranks[split]
        if rank in kept or (len(heap) == wanted[split] and rank < heap[0]):
            continue
        if len(heap) == wanted[split]:
            del kept[heapq.heappop(heap)]
        heapq.heappush(heap, rank)
        (points,) = fit_in_box([np.concatenate(record.lines)], np.full(2, BOX / 2), BOX + 2 * MARGIN)
        ends = np.cumsum([len(line) for line in record.lines])
        kept[rank] = SourceDrawing(record.identity, points.astype(np.float32), ends)
    return {split: [kept[rank] for rank in sorted(ranks[split])] for split in SPLITS}


def _fill_empty_splits(drawings: dict[str, list[SourceDrawing]], wanted: dict[str, int], seed: int) -> None:
    """In a tiny source, a split that drew nothing takes a drawing from the fullest one."""
    for split in ("train", "test", "val"):
        if drawings[split]:
            continue
        fullest = max(drawings.values(), key=len)
        if len(fullest) > 1 or split == "train":
            fullest.sort(key=lambda drawing: drawing.identity)
            drawings[split] = [fullest.pop()]
        else:
            say(f"The source has too few drawings to hold any out, so the {split} split uses built-in doodles.")
            drawings[split] = _doodles(split, wanted[split], seed)
