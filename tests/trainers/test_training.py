import json
import re

import numpy as np
import pytest
import torch
from PIL import Image

from figures import picture
from sketchpipe.datasets.shards import Sample
from sketchpipe.models import window
from sketchpipe.pipeline import UserError, train
from sketchpipe.strokes.geometry import pack, subdivide
from sketchpipe.trainers import loop
from sketchpipe.trainers.lessons import make_lessons
from sketchpipe.trainers.muon import Muon
from sketchpipe.trainers.pen_task import PenTask

SMALL = {"pictures": 6, "width": 64, "blocks": 1}


def logged(run):
    return [json.loads(line) for line in (run / "metrics.jsonl").read_text().splitlines()]


def test_answers_lie_on_the_ink_that_the_window_shows():
    pixels = np.asarray(picture('<path d="M30 40L170 60L90 170"/>', (200, 200), 5))[..., 0]
    truth = pack([subdivide(np.array([[30, 40, 5], [170, 60, 5], [90, 170, 5.0]]), 4)])
    views, answers = make_lessons([Sample("a", pixels, truth)] * 4, 100, np.random.default_rng(0))
    rows = np.abs(answers[..., 0, None] - window.INK_AHEAD).argmin(-1)
    columns = np.abs(answers[..., 1, None] - window.INK_ASIDE).argmin(-1)
    assert (np.take_along_axis(views, rows * len(window.INK_ASIDE) + columns, 1) > 0.5).mean() > 0.98
    assert 0.5 < answers[..., 3].mean() < 0.95


@pytest.mark.parametrize("shape", [(24, 40), (40, 24)])
def test_muon_agrees_with_pytorchs(shape):
    torch.manual_seed(0)
    ours, theirs = torch.zeros(shape, requires_grad=True), torch.zeros(shape, requires_grad=True)
    optimisers = [
        Muon([ours], 0.1, torch.float32),
        torch.optim.Muon([theirs], 0.01, 0.1, adjust_lr_fn="match_rms_adamw"),
    ]
    optimisers[0].param_groups[0]["lr"] = 0.01
    for _ in range(5):
        ours.grad = torch.randn(shape)
        theirs.grad = ours.grad.clone()
        for optimiser in optimisers:
            optimiser.step()
    assert (ours - theirs).norm() < 0.05 * theirs.norm()


def test_it_learns_and_a_crashed_run_resumes_to_the_same_weights(doodles, tmp_path, monkeypatch, capsys):
    whole = train(data=doodles, out=tmp_path / "whole", steps=120, settings=SMALL)
    rows = logged(whole)
    assert rows[-1]["val_loss"] < 0.85 * rows[1]["val_loss"]
    assert np.asarray(Image.open(whole / "previews/0000120.png"))[290:].min() < 128

    loss, calls = PenTask.loss, iter(range(80))
    with monkeypatch.context() as patch:
        patch.setattr(loop, "SECONDS_BETWEEN_CHECKPOINTS", 0)
        patch.setattr(PenTask, "loss", lambda *arguments: (next(calls), loss(*arguments))[1])
        with pytest.raises(StopIteration):
            train(data=doodles, out=tmp_path / "broken", steps=120, settings=SMALL)
    broken = train(data=doodles, out=tmp_path / "broken", steps=120, settings=SMALL)
    assert re.search(r"Resuming .* at step 7\d\.", capsys.readouterr().err)
    assert (broken / "checkpoint.safetensors").read_bytes() == (whole / "checkpoint.safetensors").read_bytes()
    assert [(r["step"], r.get("val_loss")) for r in logged(broken)] == [(r["step"], r.get("val_loss")) for r in rows]

    weights = (whole / "weights.safetensors").stat().st_mtime_ns
    (whole / "checkpoint.safetensors").unlink()
    train(data=doodles, out=whole, steps=120, settings=SMALL)
    assert (whole / "weights.safetensors").stat().st_mtime_ns == weights
    with pytest.raises(UserError, match="steps was 120, now 130"):
        train(data=doodles, out=whole, steps=130, settings=SMALL)


def test_a_run_that_never_started_takes_the_mended_command(doodles, tmp_path):
    with pytest.raises(UserError, match="Match it with --set"):
        train("fine-tune", data=doodles, out=tmp_path, steps=1, settings={"pictures": 2, "blocks": 1})
    assert (train("fine-tune", data=doodles, out=tmp_path, steps=1, settings={"pictures": 2}) / "run.json").exists()


def test_divergence_is_reported_and_never_saved(doodles, tmp_path):
    with pytest.raises(UserError, match="diverged"):
        train(data=doodles, out=tmp_path, steps=30, settings=SMALL | {"learning_rate": 1e9})
    assert not (tmp_path / "weights.safetensors").exists()
