import csv
import shutil
from dataclasses import asdict

import numpy as np
import pyarrow.parquet as pq
import pytest
import safetensors.torch
import torch
from huggingface_hub import hf_hub_download
from PIL import Image

from figures import polylines, scene
from sketchpipe.datasets.shards import DataSet, decode
from sketchpipe.evaluation.leaderboard import SCORES, summarise
from sketchpipe.evaluation.metrics import centre_line_scores, chamfer
from sketchpipe.models import vgg as vgg_module
from sketchpipe.models.pen import PenShape
from sketchpipe.models.store import Weights, find_weights
from sketchpipe.pipeline import UserError, evaluate, evaluating


def level(y, start=10.5, end=189.5, width=1):
    return np.array([[start, y, width], [end, y, width]])


@pytest.fixture(scope="module")
def vgg():
    try:
        return vgg_module.Vgg.from_weights(vgg_module.load_vgg("imagenet"))
    except UserError as error:
        pytest.skip(str(error))


def test_chamfer_is_over_the_long_edge_whatever_the_widths():
    assert chamfer([level(20.5, width=9)], [level(24.5)], (200, 50)) == pytest.approx(4 / 200)
    assert chamfer([level(20.5)], [level(20.5), level(30.5)], (200, 50)) == pytest.approx((0 + 5) / 2 / 200)
    assert chamfer([], [level(20.5)], (200, 50)) == 1


def test_centre_line_scores():
    near = centre_line_scores([level(20.3)], [level(20)], (200, 50))
    assert near == pytest.approx({"centre_line_px": 0.3, "f_1px": 1, "f_2px": 1, "stroke_match": 1}, abs=0.002)
    halves = centre_line_scores([level(20, end=100), level(20, start=100)], [level(20)], (200, 50))
    assert halves["stroke_match"] == pytest.approx(2 / 3, abs=0.01)


def test_means_and_standard_errors():
    base = dict.fromkeys(("model", "suite", "data", "weights", "vgg"), "") | dict.fromkeys(SCORES) | {"failed": False}
    values = [("128", 1), ("128", 3), ("256", 10), ("256", 14)]
    board = summarise([base | {"resolution": resolution, "chamfer": value} for resolution, value in values])
    assert [(row["resolution"], row["chamfer"]) for row in board] == [("128", 2), ("256", 12), ("mean", 7)]
    assert [row["chamfer_se"] for row in board] == pytest.approx([1, 2, 5**0.5 / 2])


def test_vgg_features_match_the_published_layout(vgg):
    layers, channels = [], 3
    for item in (64, 64, "pool", 128, 128, "pool", 256, 256, 256):
        layers += (
            [torch.nn.MaxPool2d(2)]
            if item == "pool"
            else [torch.nn.Conv2d(channels, item, 3, padding=1), torch.nn.ReLU()]
        )
        channels = channels if item == "pool" else item
    reference = torch.nn.ModuleDict({"features": torch.nn.Sequential(*layers)})
    stored = safetensors.torch.load_file(
        hf_hub_download(vgg_module.HUB_NAME, "model.safetensors", local_files_only=True)
    )
    assert not reference.load_state_dict(stored, strict=False).missing_keys
    grey = np.array(scene().convert("L").reduce(4))
    planes = np.stack([(grey / 255 - mean) / std for mean, std in ((0.485, 0.229), (0.456, 0.224), (0.406, 0.225))])
    assert torch.allclose(
        vgg(torch.tensor(grey)[None] / 255, ["3_3"])[0],
        reference["features"](torch.tensor(planes).float()[None]),
        atol=1e-2,
    )


def test_the_perceptual_score_prefers_the_pen(doodles, tmp_path, vgg):
    board = evaluate(["skeleton", "clean"], data=doodles, out=tmp_path, split="val", baselines=False)
    pen, skeleton = (row for row in board if row["resolution"] == "mean")
    assert 0 < pen["perceptual"] < skeleton["perceptual"] / 2
    assert pen["vgg"].startswith("timm/vgg16.tv_in1k@")


def test_the_leaderboard(doodles, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shape = PenShape(4, 1)  # all zeros: a pen that never draws
    tensors = {
        f"{name}.{part}": np.zeros(size)
        for name, (i, o) in shape.layers().items()
        for part, size in (("weight", (o, i)), ("bias", o))
    }
    Weights("fast-pen", asdict(shape), tensors).save(tmp_path / "=idle()")
    evaluate(["=idle()", "clean"], data=doodles, vgg="none")
    with (tmp_path / "results/leaderboard.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert list(rows[0])[:5] == ["model", "suite", "resolution", "chamfer", "perceptual"]
    assert [row["resolution"] for row in rows] == ["128", "256", "384", "512", "mean"] * 5
    means = {row["model"]: row for row in rows if row["resolution"] == "mean"}
    assert list(means) == ["clean", "skeleton-finished", "skeleton", "autotrace", "'=idle()"]
    assert float(means["autotrace"]["centre_line_px"]) < 0.8
    assert (means["'=idle()"]["chamfer"], means["'=idle()"]["failures"], means["clean"]["failures"]) == ("1", "16", "0")
    assert pq.read_table(tmp_path / "results/samples.parquet").num_rows == 5 * 16


def test_without_vgg_it_says_so_and_leaves_the_column_empty(doodles, tmp_path, monkeypatch, capsys):
    def unreachable(_):
        raise UserError("VGG-16 could not be fetched")

    monkeypatch.setattr(evaluating, "load_vgg", unreachable)
    assert {row["perceptual"] for row in evaluate("clean", data=doodles, out=tmp_path, baselines=False)} == {None}
    assert "perceptual column stays empty" in capsys.readouterr().err
    monkeypatch.undo()
    with pytest.raises(UserError, match="must be a VGG"):
        evaluate("clean", data=doodles, out=tmp_path, vgg=shutil.copy(find_weights("clean"), tmp_path))


def test_other_results_move_aside(doodles, tmp_path):
    for model in ("skeleton", "skeleton", "clean"):
        evaluate(model, data=doodles, out=tmp_path, vgg="none", baselines=False, resolutions=[128])
    boards = {str(file.parent.relative_to(tmp_path)): file.read_text() for file in tmp_path.rglob("leaderboard.csv")}
    assert {name: text.split("\n")[1].split(",")[0] for name, text in boards.items()} == {
        ".": "clean",
        "earlier/1": "skeleton",
    }


def test_a_users_own_leaderboard_is_not_replaced(doodles, tmp_path):
    (tmp_path / "leaderboard.csv").write_text("team,points")
    with pytest.raises(UserError, match="did not write"):
        evaluate("clean", data=doodles, out=tmp_path, vgg="none")


def test_another_methods_svgs_are_scored(doodles, tmp_path):
    """A perfect method, writing in millimetres on a page of its own, but for one missing file."""
    evaluate(data=doodles, resolutions=[256], export=tmp_path / "theirs")
    data = DataSet.open(doodles)
    samples = [decode(encoded) for encoded in data.read(data.split("test")[1])]
    assert np.array_equal(Image.open(tmp_path / f"theirs/{samples[0].key}.png"), samples[0].pixels)
    for sample in samples[1:]:
        (tmp_path / f"theirs/{sample.key}.svg").write_text(
            '<svg xmlns="http://www.w3.org/2000/svg" width="90mm" height="90mm" viewBox="0 0 512 512">'
            f'<g stroke="#000" fill="none">{polylines(2 * run[:, :2] for run in sample.truth.runs())}</g></svg>'
        )
    options = {"data": doodles, "out": tmp_path / "out", "vgg": "none", "baselines": False}
    row, _ = evaluate(tmp_path / "theirs", resolutions=[256], **options)
    assert (row["chamfer"], row["f_1px"], row["failures"]) == pytest.approx((0.25, 0.75, 1), abs=1e-4)
    with pytest.raises(UserError, match="named as a sample"):
        evaluate(tmp_path / "theirs", resolutions=[128], **options)


def test_a_rerun_scores_only_what_is_missing_and_never_mixes_vggs(doodles, tmp_path, monkeypatch):
    score_part, scored = evaluating.score_part, []

    def run(out, most=99, vgg="none"):
        def counted(*arguments):
            if len(scored) == most:
                raise KeyboardInterrupt
            scored.append(arguments[-1].resolution)
            return score_part(*arguments)

        scored.clear()
        monkeypatch.setattr(evaluating, "score_part", counted)
        return evaluate("clean", data=doodles, out=tmp_path / out, vgg=vgg, baselines=False)

    whole = run("whole")
    for out in ("broken", "changed"):
        with pytest.raises(KeyboardInterrupt):
            run(out, most=3)
    assert [row["chamfer"] for row in run("broken")] == [row["chamfer"] for row in whole]
    assert scored == [512]
    assert {row["vgg"].partition("@")[0] for row in run("changed", vgg="vgg-small")} == {"vgg-small"}
    assert scored == [128, 256, 384, 512]
