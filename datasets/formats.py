"""Readers for each file format that holds strokes. Each yields records, or the reason that one is unusable."""

import csv
import gzip
import hashlib
import json
import pickle
import struct
import zipfile
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np

from sketchpipe.datasets.pools import BadRecord
from sketchpipe.datasets.shapes import Lines
from sketchpipe.strokes.svg_reader import read_strokes

KEY_DIGITS = 16
MOST_POINTS = 200_000
LINES_ABOVE_HEADING = 20
BIN_HEADER = struct.Struct("<Q2sbIH")
MALFORMED = (ValueError, TypeError, LookupError, OverflowError, RecursionError)


class Record(NamedTuple):
    identity: str  # the same for one drawing in any of QuickDraw's formats
    lines: Lines
    category: str = ""


Records = Iterator[Record | BadRecord]
Parsed = tuple[object, Lines, object]  # the key, the strokes and the category, as far as the file gives them


def _record(place: str, parse: Callable[[Any], Parsed], raw: object) -> Record | BadRecord:
    try:
        key, lines, word = parse(raw)
    except json.JSONDecodeError as error:
        return BadRecord(place, f"not JSON: {error.msg}")
    except KeyError as error:
        return BadRecord(place, f"no {error} field")
    except MALFORMED as error:
        return BadRecord(place, f"not a list of [xs, ys] strokes: {error}")
    lines = [line for line in lines if len(line)]
    if not lines:
        return BadRecord(place, "no strokes")
    points = np.concatenate(lines)
    if len(points) > MOST_POINTS:
        return BadRecord(place, f"more than {MOST_POINTS:,} points")
    if not np.abs(points).max() < 1e9:
        return BadRecord(place, "a coordinate is missing or absurd")
    if (points == points[0]).all():
        return BadRecord(place, "only a single point")
    # Only QuickDraw's own keys tell drawings apart: not one that a spreadsheet has rounded, nor a row's number.
    identity = (
        str(key)
        if str(key).isdecimal() and len(str(key)) >= KEY_DIGITS
        else hashlib.sha256(points.tobytes()).hexdigest()[:20]
    )
    return Record(identity, lines, str(word or "").strip())


def _open(file: Path, mode: str, **options: str) -> IO[Any]:
    opener: Callable[..., IO[Any]] = gzip.open if file.suffix.lower() == ".gz" else open
    return opener(file, mode, **options)


def _open_text(file: Path) -> IO[str]:
    # Only digits and punctuation matter here, so a word in another code page does no harm.
    return _open(file, "rt", encoding="utf-8-sig", errors="replace", newline="")


def _from_columns(strokes: Any) -> Lines:
    return [np.column_stack([stroke[0], stroke[1]]).astype(float).reshape(len(stroke[0]), 2) for stroke in strokes]


def _parse_json(text: str) -> Parsed:
    fields = json.loads(text)
    return _parse_fields(fields["drawing"], fields.get("key_id"), fields.get("word"))


def _parse_fields(strokes: Any, key: object, word: object = None) -> Parsed:
    return key, _from_columns(json.loads(strokes) if isinstance(strokes, str) else strokes), word


def read_ndjson(file: Path) -> Records:
    with _open_text(file) as text:
        for number, line in enumerate(text, 1):
            if "\0" in line:
                raise ValueError("it is not UTF-8 text; save it as UTF-8")
            if line.strip():
                yield _record(f"{file}:{number}", _parse_json, line)


def _find_heading(text: IO[str]) -> tuple[int, str, list[str]]:
    """Its line number, delimiter and names. Spreadsheets may put a title or a `sep=` line above it."""
    for number, line in enumerate(islice(text, LINES_ABOVE_HEADING), 1):
        for delimiter in ",;\t":
            names = [name.strip().lower() for name in next(csv.reader([line], delimiter=delimiter), [])]
            if "drawing" in names:
                return number, delimiter, names
    raise ValueError("no row near its top names a 'drawing' column, in UTF-8")


def read_csv(file: Path) -> Records:
    csv.field_size_limit(max(csv.field_size_limit(), 50 * MOST_POINTS))
    with _open_text(file) as text:
        above, delimiter, names = _find_heading(text)
        rows = csv.DictReader(text, names, delimiter=delimiter, skipinitialspace=True)
        for row in rows:
            drawing = (row["drawing"] or "").strip()
            if drawing.lower() != "drawing" and any(isinstance(cell, str) and cell.strip() for cell in row.values()):
                fields = (drawing, (row.get("key_id") or "").strip(), row.get("word"))
                yield _record(f"{file}:{above + rows.line_num}", lambda cells: _parse_fields(*cells), fields)


def read_bin(file: Path) -> Records:
    with _open(file, "rb") as stream:
        number = 0
        while header := stream.read(BIN_HEADER.size):
            number += 1
            place = f"{file}: record {number}"
            try:
                key, *_, stroke_count = BIN_HEADER.unpack(header)
                strokes = []
                for _ in range(stroke_count):
                    (count,) = struct.unpack("<H", stream.read(2))
                    strokes.append(np.frombuffer(stream.read(2 * count), np.uint8).reshape(2, count))
            except (struct.error, ValueError):
                yield BadRecord(place, "the file ends in the middle of it")
                return
            yield _record(place, lambda pair: _parse_fields(*pair), (strokes, key))


class _ArrayUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) in (("numpy.core.multiarray", "_reconstruct"), ("numpy._core.multiarray", "_reconstruct")):
            return lambda *_: np.empty(0)  # the pickle goes on to set the array's shape, type and contents
        if (module, name) == ("numpy", "ndarray"):
            return None  # only ever an argument of the above; called, it could make objects from raw bytes
        if (module, name) == ("numpy", "dtype"):
            return np.dtype
        raise pickle.UnpicklingError(f"it asks for {module}.{name}, and only NumPy arrays are admitted")


def _parse_offsets(rows: Any) -> Parsed:
    offsets = np.asarray(rows, float)
    if offsets.ndim != 2 or offsets.shape[1] != 3:
        raise ValueError("sketch-rnn rows are dx, dy, pen lifted")
    return None, np.split(np.cumsum(offsets[:, :2], axis=0), np.flatnonzero(offsets[:, 2]) + 1), None


def read_npz(file: Path) -> Records:
    with zipfile.ZipFile(file) as archive:
        for name in sorted(archive.namelist()):
            with archive.open(name) as member:
                old = np.lib.format.read_magic(member) == (1, 0)
                dtype = (np.lib.format.read_array_header_1_0 if old else np.lib.format.read_array_header_2_0)(member)[2]
                if dtype.hasobject:
                    drawings = _ArrayUnpickler(member, encoding="latin1").load()
                else:
                    member.seek(0)
                    drawings = np.lib.format.read_array(member, allow_pickle=False)
            for number, rows in enumerate(drawings, 1):
                yield _record(f"{file}: {name} record {number}", _parse_offsets, rows)


def read_svg(file: Path) -> Records:
    lines = [stroke.points for stroke in read_strokes(file)]
    if lines:
        yield _record(str(file), lambda raw: (None, raw, file.resolve().parent.name), lines)
    else:
        yield BadRecord(str(file), "no stroked shape")


def read_npy(file: Path) -> Records:
    yield BadRecord(str(file), "QuickDraw's 28x28 .npy bitmaps have no strokes; use its .ndjson or .bin files")


READERS: dict[str, Callable[[Path], Records]] = {
    ".ndjson": read_ndjson,
    ".jsonl": read_ndjson,
    ".csv": read_csv,
    ".bin": read_bin,
    ".npz": read_npz,
    ".svg": read_svg,
    ".npy": read_npy,
}


def extension(file: Path) -> str:
    return Path(file.name.lower().removesuffix(".gz")).suffix


def read_records(file: Path) -> Records:
    try:
        for record in READERS[extension(file)](file):
            unnamed = isinstance(record, Record) and not record.category
            yield record._replace(category=file.name.split(".")[0]) if unnamed else record  # type: ignore[call-arg]
    except Exception as error:  # a damaged zip, pickle, header or SVG raises errors of a dozen kinds
        yield BadRecord(str(file), f"cannot be read: {error}")
