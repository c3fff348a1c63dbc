import io
import json
import shutil
import tarfile

import numpy as np
import pytest
from PIL import Image
from scipy.spatial import KDTree

from figures import dense
from sketchpipe.datasets.face_lines import face_lines
from sketchpipe.datasets.shards import DataSet, decode
from sketchpipe.pipeline import UserError, build_data

ORIGINALS = {0: 5, 1: 162_770, 2: 162_771, 2000: 182_637, 2001: 182_638}
BOXES = {"skin": (100, 100, 400, 512), "nose": (220, 220, 280, 320), "hair": (60, 0, 440, 140), "hat": (0, 0, 0, 0)}


@pytest.fixture
def official(tmp_path):
    root = tmp_path / "CelebAMask-HQ"
    (root / "CelebA-HQ-img").mkdir(parents=True)
    for index in ORIGINALS:
        Image.new("RGB", (1024, 1024), "tan").save(root / f"CelebA-HQ-img/{index}.jpg")
        (masks := root / f"CelebAMask-HQ-mask-anno/{index // 2000}").mkdir(parents=True, exist_ok=True)
        for part, box in BOXES.items():
            mask = Image.new("RGB", (512, 512))
            mask.paste("white", box)
            mask.save(masks / f"{index:05}_{part}.png")
    rows = "".join(f"{index:<8}{original:<10}{original + 1:06}.jpg\r\n" for index, original in ORIGINALS.items())
    (root / "CelebA-HQ-to-CelebA-mapping.txt").write_text("idx     orig_idx  orig_file\r\n" + rows)
    return root


def test_the_official_download_as_a_folder_or_a_zip(official, tmp_path):
    data = DataSet.open(build_data("face", source=official, out=tmp_path / "folder"))
    splits = {s.split: {json.loads(e["json"])["sources"][0] for e in data.read(s)} for s in data.shards}
    assert splits == {"train": {"0", "1"}, "val": {"2", "2000"}, "test": {"2001"}}
    sample = decode(data.read(data.shards[0])[0])
    assert (sample.pixels.shape, sample.target.shape) == ((256, 256, 3), (256, 256))
    assert sample.labels[[5, 60, 90, 130], [5, 125, 125, 125]].tolist() == [0, 13, 1, 2]
    zipped = shutil.make_archive(tmp_path / "download", "zip", tmp_path, official.name)
    assert DataSet.open(build_data("face", source=zipped, out=tmp_path / "zip")).fingerprint == data.fingerprint


def test_a_missing_mask_folder_is_named(official, tmp_path):
    shutil.rmtree(official / "CelebAMask-HQ-mask-anno/1")
    with pytest.raises(UserError, match="lacks the mask folder CelebAMask-HQ-mask-anno/1"):
        build_data("face", source=official, out=tmp_path / "out")


def test_boundaries_are_drawn_once_and_the_nose_is_open():
    labels = np.zeros((256, 256), np.uint8)
    labels[60:, 50:200], labels[120:170, 110:140], labels[:60, 50:200] = 1, 2, 13
    points = dense(face_lines(labels, 256))
    sides = [[(50, 3), (50, 253)], [(200, 3), (200, 253)], [(50, 60), (200, 60)]]
    expected = dense([*sides, [(110, 142), (110, 170), (140, 170), (140, 142)]])
    assert max(KDTree(a).query(b)[0].max() for a, b in ((points, expected), (expected, points))) < 3
    assert len(points) == pytest.approx(len(expected), rel=0.03)


def test_photos_in_an_archive_are_read_and_never_unpacked(tmp_path, capsys):
    photo = io.BytesIO()
    Image.effect_noise((300, 200), 40).save(photo, "PNG")
    (tmp_path / "in").mkdir()
    with tarfile.open(tmp_path / "in/photos.tar", "w") as tar:
        for name, content in [("a.png", photo.getvalue()), ("../../escaped.png", photo.getvalue()), ("bad.jpg", b"no")]:
            member = tarfile.TarInfo(name)
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
    data = DataSet.open(build_data("photos", source=tmp_path / "in", out=tmp_path / "in/deep/out", count=4))
    assert decode(data.read(data.shards[0])[0]).pixels.shape == (256, 256, 3)
    assert "bad.jpg: it is damaged" in capsys.readouterr().err
    assert not list(tmp_path.rglob("escaped.png"))
