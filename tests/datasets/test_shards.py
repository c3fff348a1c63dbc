import json
import shutil
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
import webdataset
from hypothesis import given
from hypothesis import strategies as st

from figures import picture, polylines
from sketchpipe.datasets import building
from sketchpipe.datasets.composition import choose_boxes, crop_to_picture
from sketchpipe.datasets.loader import stream_samples
from sketchpipe.datasets.shards import DataSet, decode, write_manifest
from sketchpipe.pipeline import UserError, build_data


def contents(folder):
    return {
        str(file.relative_to(folder)): file.read_bytes()
        for file in folder.rglob("*")
        if file.suffix in (".tar", ".parquet")
    }


def write_source(file, count):
    drawings = np.random.default_rng(0).integers(0, 256, (count, 2, 2, 4)).tolist()
    file.write_text("".join(json.dumps({"key_id": str(i), "drawing": d}) + "\n" for i, d in enumerate(drawings)))
    return file


def test_stock_webdataset_reads_every_size(doodles):
    shards = [str(file) for file in (doodles / "train").glob("*.tar")]
    samples = list(webdataset.WebDataset(shards, shardshuffle=False).decode("l8"))
    assert len(samples) == 160
    assert {sample["png"].shape for sample in samples} == {(side, side) for side in range(128, 279)}
    assert all(sample["strokes.npy"].shape[1] == 4 for sample in samples)


def test_the_stored_strokes_made_the_pixels(doodles):
    data = DataSet.open(doodles)
    assert [shard.resolution for shard in data.split("test")] == [128, 256, 384, 512]
    for sample in (decode(encoded) for shard in data.split("test") for encoded in data.read(shard)):
        body = polylines(run[:, :2] for run in sample.truth.runs())
        centre_lines = np.asarray(picture(body, sample.pixels.shape, width=1.01))[..., 0] < 100
        assert (sample.pixels[centre_lines] < 240).mean() > 0.99
        widest = np.asarray(picture(body, sample.pixels.shape, width=sample.truth.points[:, 2].max() + 2))[..., 0] < 200
        assert widest[sample.pixels < 128].mean() > 0.99


def test_the_papers_look_is_binary_and_three_pixels_wide(tmp_path):
    data = DataSet.open(build_data(out=tmp_path, count=8, look="paper"))
    for sample in map(decode, data.read(data.shards[0])):
        assert set(np.unique(sample.pixels)) == {0, 255}
        assert (sample.truth.points[:, 2] == 3).all()


@pytest.mark.parametrize("drawings", [1, 3, 200])
def test_no_drawing_is_in_two_splits(tmp_path, drawings):
    source, shown = write_source(tmp_path / "a.ndjson", drawings), {"train": set(), "val": set(), "test": set()}
    for seed in (0, 1):
        data = DataSet.open(build_data(source=source, out=tmp_path / str(seed), count=40, seed=seed))
        for shard in data.shards:
            shown[shard.split].update(*(json.loads(encoded["json"])["sources"] for encoded in data.read(shard)))
    assert all(shown.values())
    assert len(set.union(*shown.values())) == sum(map(len, shown.values()))


def test_the_seed_decides_the_bytes(doodles, tmp_path):
    assert contents(build_data(out=tmp_path / "same", count=160)) == contents(doodles)
    other = contents(build_data(out=tmp_path / "other", count=160, seed=1))
    assert all(other[name] != content for name, content in contents(doodles).items())


@pytest.mark.parametrize(
    "damage", [lambda content: content[:5120], lambda content: content[:700] + b"!" + content[701:]]
)
@pytest.mark.parametrize("with_manifest", [True, False])
def test_a_damaged_shard_is_named_and_then_mended(doodles, tmp_path, damage, with_manifest):
    folder = shutil.copytree(doodles, tmp_path / "data")
    shard = folder / "train/000000.tar"
    shard.write_bytes(damage(shard.read_bytes()))
    with pytest.raises(UserError, match=r"train/000000\.tar"):
        next(stream_samples(DataSet.open(folder), 0, 0, 1, 0))
    if not with_manifest:
        (folder / "manifest.parquet").unlink()
    assert contents(build_data(out=folder, count=160)) == contents(doodles)


@pytest.mark.parametrize("per_shard", [2, 25, 500])
def test_ranks_divide_an_epoch_and_resume_exactly(tmp_path, monkeypatch, per_shard):
    monkeypatch.setitem(building.KINDS, "clean", building.KINDS["clean"]._replace(shard_samples=per_shard))
    data = DataSet.open(build_data(out=tmp_path, count=60))

    def keys(rank, position, count):
        return [sample["__key__"] for sample in islice(stream_samples(data, 0, rank, 3, position), count)]

    assert sorted(key for rank in range(3) for key in keys(rank, 0, 20)) == [f"train-{i:09}" for i in range(60)]
    assert keys(1, 27, 30) == keys(1, 0, 57)[27:]
    assert keys(1, 20, 20) != keys(1, 0, 20)


@pytest.mark.parametrize("path", ["../other/000000.tar", "/etc/000000.tar", "pipe:touch ran"])
def test_a_manifest_names_only_its_own_shards(doodles, tmp_path, path):
    data = DataSet.open(doodles)
    write_manifest(tmp_path, [replace(data.shards[0], path=path)], data.settings)
    with pytest.raises(UserError, match="outside its folder"):
        DataSet.open(tmp_path)


@given(st.integers(128, 278), st.integers(0, 1000))
def test_boxes_follow_the_paper(size, seed):
    boxes = choose_boxes(np.random.default_rng(seed), size)
    assert len(boxes) in ({1} if size <= 172 else {1, 2} if size <= 225 else {2})
    for centre, side in boxes:
        assert side == size if len(boxes) == 1 else 128 <= side <= 0.75 * size
        assert side / 3 <= centre.min() <= centre.max() <= size - side / 3


def test_truth_is_cut_at_the_border():
    parts = crop_to_picture(np.array([[5.0, 5], [15, 7], [5, 9]]), 10)
    assert np.array(parts) == pytest.approx(np.array([[[5, 5], [10, 6]], [[10, 8], [5, 9]]]))


def test_files_that_number_their_own_drawings_lose_none(tmp_path):
    write_source(tmp_path / "cat.ndjson", 20)
    (tmp_path / "dog.ndjson").write_text(
        (tmp_path / "cat.ndjson").read_text().replace("[[[", "[[[1").replace("]]]", "1]]]")
    )
    assert DataSet.open(build_data(source=tmp_path, out=tmp_path / "data", count=40)).settings["categories"] == [
        "cat",
        "dog",
    ]
