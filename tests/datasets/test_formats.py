import gzip
import json
import os
import struct
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sketchpipe.datasets.formats import BadRecord, Record, read_records
from sketchpipe.datasets.sources import read_drawings
from sketchpipe.files.errors import UserError

STROKES = [[[0, 10, 10], [0, 0, 20]], [[5, 255], [7, 9]]]
LINES = [[[0, 0], [10, 0], [10, 20]], [[5, 7], [255, 9]]]
NDJSON = json.dumps({"key_id": "5152802093400064", "drawing": STROKES}) + "\n"
BIN = struct.pack("<Q2sbIH", 5152802093400064, b"GB", 1, 0, 2) + bytes([3, 0, 0, 10, 10, 0, 0, 20, 2, 0, 5, 255, 7, 9])
CSV = f'countrycode,drawing,key_id,recognized,timestamp,word\nGB,"{STROKES}",5152802093400064,True,2017,cat\n'
WANTED = {"train": 100, "val": 100, "test": 100}


def read(file):
    return [[line.tolist() for line in record.lines] for record in read_records(file)]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("simple.ndjson", NDJSON.encode()),
        (
            "raw.ndjson",
            json.dumps({"key_id": "5152802093400064", "drawing": [[*s, [1] * len(s[0])] for s in STROKES]}).encode(),
        ),
        ("windows.NDJSON", ("\r\n" + NDJSON.replace("\n", "\r\n")).encode("utf-8-sig")),
        ("packed.ndjson.gz", gzip.compress(NDJSON.encode())),
        ("packed.bin", BIN),
        ("kaggle.csv", CSV.encode()),
        ("excel.csv", f"sep=;\r\nDrawing;Key_ID;word\r\n{STROKES};5152802093400064;café\r\n;;\r\n".encode("cp1252")),
        ("marked.csv", f'drawing,key_id\n"{STROKES}",5152802093400064'.encode("utf-8-sig")),
    ],
)
def test_every_format_gives_the_same_drawing(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    assert read(tmp_path / name) == [LINES]
    assert next(read_records(tmp_path / name)).identity == "5152802093400064"


def test_sketch_rnn(tmp_path):
    drawings = np.empty(1, object)
    drawings[0] = np.array([[0, 0, 0], [10, 0, 0], [0, 20, 1], [-5, -13, 0], [250, 2, 1]], np.int16)
    np.savez_compressed(tmp_path / "cat.npz", train=drawings, test=drawings[0][None])
    assert read(tmp_path / "cat.npz") == [LINES, LINES]


def test_a_pickle_that_wants_more_than_arrays_is_refused(tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    np.savez(tmp_path / "cat.npz", train=np.array([MakesAFolder()]))
    (record,) = read_records(tmp_path / "cat.npz")
    assert "only NumPy arrays" in record.reason
    assert not (tmp_path / "made").exists()


def test_svg_transforms_apply_and_fills_are_ignored(tmp_path):
    (tmp_path / "a.svg").write_text(
        '<svg xmlns="http://www.w3.org/2000/svg"><rect width="9" height="9"/>'
        '<g stroke="red" transform="translate(5 7)"><path d="M-5-7h10v20M0 0l250 2"/></g></svg>'
    )
    assert read(tmp_path / "a.svg") == [LINES]


def test_bad_records_are_counted_with_file_and_line(tmp_path, capsys):
    bad = [
        "{oops",
        '{"word": "cat"}',
        '{"drawing": []}',
        '{"drawing": [[[1, 2], [3]]]}',
        '{"drawing": [[[1, null], [3, 4]]]}',
        "7",
    ]
    (tmp_path / "cat.ndjson").write_text(NDJSON + "\n".join(bad))
    (tmp_path / "dog.bin").write_bytes(BIN + BIN[:-1])
    pools = read_drawings(str(tmp_path), (), WANTED, 0)
    places = [f"{tmp_path}/cat.ndjson:{line}" for line in range(2, 8)] + [f"{tmp_path}/dog.bin: record 2"]
    assert (pools.records, [bad.place for bad in pools.bad]) == (2, places)
    assert "7 bad record(s)" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("cat.npy", b"", "28x28 .npy bitmaps have no strokes"),
        ("cat.ndjson", b"", "no usable drawing"),
        ("cat.ndjson", NDJSON.encode("utf-16"), "save it as UTF-8"),
        ("cat.csv", b"a,b\n1,2", "'drawing' column"),
        ("cat.svg", b'<svg xmlns="http://www.w3.org/2000/svg" style="display:none"/>', "no stroked shape"),
        ("cat.txt", b"", "no strokes to read"),
    ],
)
def test_no_usable_record_is_an_error(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(UserError, match=message):
        read_drawings(str(tmp_path), (), WANTED, 0)


@given(st.sampled_from([("a.bin", BIN), ("a.ndjson", NDJSON.encode()), ("a.csv", CSV.encode())]), st.data())
def test_damage_never_crashes_a_reader(tmp_path_factory, sample, data):
    name, content = sample
    at = data.draw(st.integers(0, len(content)))
    file = tmp_path_factory.getbasetemp() / name
    file.write_bytes(content[:at] + data.draw(st.binary(max_size=4)) + content[at + data.draw(st.integers(0, 4)) :])
    for record in read_records(file):
        assert isinstance(record, BadRecord) or np.isfinite(np.concatenate(record.lines)).all()


@pytest.mark.parametrize(("name", "count"), [("raw_cat.ndjson", 25), ("stroke3_omniglot.npz", 32_000)])
def test_real_files(real_data, name, count):
    kinds = Counter(map(type, read_records(real_data / "quickdraw/formats" / name)))
    assert kinds.total() == count
    assert kinds[Record] > 0.99 * count


@given(st.data())
def test_damage_never_crashes_the_npz_reader(tmp_path_factory, data):
    file, rows = tmp_path_factory.getbasetemp() / "a.npz", np.array([[0, 0, 0], [10, 0, 0], [0, 20, 1]], np.int16)
    np.savez(file, train=np.array([rows, rows[1:]], object))
    content = bytearray(file.read_bytes())
    for _ in range(data.draw(st.integers(1, 4))):
        content[data.draw(st.integers(0, len(content) - 1))] = data.draw(st.integers(0, 255))
    file.write_bytes(content)
    for record in read_records(file):
        assert isinstance(record, BadRecord) or np.isfinite(np.concatenate(record.lines)).all()
