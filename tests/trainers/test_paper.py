import csv
import json

import numpy as np
import pytest
import torch
from PIL import Image

from figures import distances, picture, polylines, ring
from sketchpipe.datasets.shards import DataSet, decode
from sketchpipe.inference import rounds
from sketchpipe.models.renderers import NeuralRenderer, RendererShape
from sketchpipe.models.store import load_weights
from sketchpipe.pipeline import ablate, build_data, draw, evaluate, train
from sketchpipe.trainers.loop import take_step
from sketchpipe.trainers.paper_loss import penalties
from sketchpipe.trainers.paper_task import PaperTask
from sketchpipe.trainers.recipes import RECIPES, resolve_recipe
from sketchpipe.trainers.rollout import Trace
from sketchpipe.trainers.task import Supplies
from sketchpipe.trainers.team import Team

TINY = {"pictures": 2, "strokes": 3, "largest": 48}


def task_and_batch(name, folder, **changes):
    recipe, data = resolve_recipe(name, changes), DataSet.open(folder)
    parts = {"vgg": load_weights("vgg-small"), "renderer": NeuralRenderer(RendererShape()).weights()}
    task = PaperTask(recipe, Team(False), Supplies(data, {name: parts[name] for name in recipe.parts}))
    samples = [decode(encoded) for encoded in data.read(data.shards[0])[: recipe.pictures]]
    return task, task.on_device(task.batch(samples, np.random.default_rng(0)))


@pytest.mark.parametrize(("kind", "planes"), [("clean", 8), ("rough", 12), ("face", 12)])
def test_full_size_recipes_reach_every_parameter(built, kind, planes):
    task, batch = task_and_batch(f"paper-{kind}", built(kind, "paper"), pictures=2, strokes=4)
    convolutions = [layer for layer in task.model.modules() if isinstance(layer, torch.nn.Conv2d)]
    assert (len(convolutions), convolutions[0].in_channels, task.model.embed.in_features) == (13, planes, 8192)
    for step in range(3):  # some weights start at 0, and hold back the gradient of those before them
        take_step(task, task.network, batch, step)
    assert [name for name, value in task.model.named_parameters() if not value.grad.abs().sum() > 0] == []


def test_the_published_schedules_and_penalties():
    recipe, lifts = RECIPES["paper-clean"], torch.linspace(0, 1, 48)[None]
    assert [recipe.rate_at(step) for step in (0, 37_500, 75_000)] == pytest.approx(
        [1e-4, 1e-6 + 99e-6 * 0.5**0.9, 1e-6]
    )
    trace = Trace(None, lifts, torch.full((1, 48), 0.3), torch.full((1, 48), 0.2), None)
    terms = [{k: float(v) for k, v in penalties(trace, recipe, step).items()} for step in (0, 25_000, 50_000, 75_000)]
    assert [own["regulariser"] for own in terms] == pytest.approx([0, 0, 0.01 * 0.5, 0.02 * 0.5])
    assert [terms[0]["early_stop"], terms[3]["early_stop"]] == pytest.approx([0.1 * 24 / 47, 0.1 * 1 / 47])
    assert [terms[0]["outside"], terms[0]["window_outside"]] == pytest.approx([3, 2])


def test_each_layer_is_divided_by_its_mean_so_far(doodles):
    task, batch = task_and_batch("paper-small", doodles, layers="2_2", **TINY)
    figures = [take_step(task, task.network, batch, step) for step in range(3)]
    distances = [own["distance"].item() for own in figures]
    assert [own["raster"].item() for own in figures] == pytest.approx(distances / (np.cumsum(distances) / [1, 2, 3]))


@pytest.mark.parametrize("differentiable", [True, False])
def test_only_differentiable_pasting_teaches_the_window_its_size(doodles, differentiable):
    """The next stroke's width also follows the window, so here it is drawn with none of its own."""
    task, batch = task_and_batch("paper-small", doodles, differentiable_pasting=differentiable, bounds=0, **TINY)
    render = task.network.render
    task.network.render = lambda stroke: render(torch.cat([stroke[:, :6], stroke[:, 6:].detach()], 1))
    task.loss(task.network, batch, 5)["loss"].backward()
    assert bool(task.model.head.weight.grad[7].any()) == differentiable


def test_a_step_of_the_rollout_compiles_whole(doodles):
    """A host synchronisation, or a shape that follows the data, would break the graph."""
    task, batch = task_and_batch("paper-small", doodles, **TINY | {"strokes": 2})
    eager = task.loss(task.network, batch, 0)["distance"].item()
    task.network.compile_steps("eager")
    assert task.loss(task.network, batch, 0)["distance"].item() == pytest.approx(eager, rel=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "least"), [("clean", 0.35), ("rough", 0.22), ("face", 0.16)])
def test_the_small_pen_starts_to_cover_a_few_pairs(built, kind, least):
    settings = {"task": kind, "pictures": 4, "largest": 64, "steps": 150, "squared_until": 1}
    task, batch = task_and_batch("paper-small", built(kind), **settings)
    overlaps = [take_step(task, task.network, batch, step)["overlap"].item() for step in range(150)]
    assert 2 * overlaps[0] < least < overlaps[-1]


def test_the_renderer_and_the_vgg_train_and_are_accepted(doodles, tmp_path):
    rng, source = np.random.default_rng(0), tmp_path / "source"
    source.mkdir()
    for word, line in {"level": [[0, 255], [0, 9]], "upright": [[0, 9], [0, 255]]}.items():
        drawings = [{"word": word, "drawing": [(line + rng.integers(0, 30, (2, 2))).tolist()]} for _ in range(99)]
        (source / f"{word}.ndjson").write_text("\n".join(map(json.dumps, drawings)))
    data = build_data(source=source, out=tmp_path / "data", count=150, look="paper")
    vgg = train("vgg-small", data=data, out=tmp_path / "vgg", steps=40, settings={"pictures": 12, "size": 32})
    renderer = train("renderer", out=tmp_path / "renderer", steps=10, settings={"pictures": 2})
    last = [json.loads((run / "metrics.jsonl").read_text().splitlines()[-1]) for run in (vgg, renderer)]
    assert last[0]["val_accuracy"] > 0.7
    assert last[1]["val_analytic_loss"] < last[1]["val_loss"]
    pen = train(
        "paper-clean", data=data, out=tmp_path / "pen", steps=1, settings={"vgg": vgg, "renderer": renderer, **TINY}
    )
    assert json.loads((pen / "run.json").read_text())["settings"]["vgg_weights"] == load_weights(vgg).digest
    row, _ = evaluate("clean", data=doodles, out=tmp_path / "out", vgg=vgg, baselines=False, resolutions=[128])
    assert row["vgg"] == f"{vgg}@{load_weights(vgg).digest}"


def test_a_study_resumes_and_grows(doodles, tmp_path, monkeypatch):
    monkeypatch.setitem(rounds.SCHEDULES, "clean", rounds.Schedule(2, 10, 12))
    options = {"data": doodles, "out": tmp_path, "steps": 1, "settings": TINY | {"first_window": 128}}
    options |= {"resolutions": [128], "vgg": "none", "only": ["fixed-window"]}
    ablate(**options)
    first = tmp_path / "runs/fixed-window/seed-0/weights.safetensors"
    written = first.stat().st_mtime_ns
    ablate(**options | {"seeds": 2})
    with (tmp_path / "leaderboard.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["resolution"] == "mean"]
    assert sorted(row["model"] for row in rows) == ["fixed-window/seed-0", "fixed-window/seed-1"]
    assert {(row["window_p10"], row["window_p90"], row["finishing"]) for row in rows} == {("128", "128", "False")}
    assert first.stat().st_mtime_ns == written
    assert Image.open(tmp_path / "study.png").width > 500


def test_the_shipped_published_pen_draws_and_replays(tmp_path):
    lines = [ring(60, 50, 34), np.array([(20, 100), (150, 95)])]
    image = picture(polylines(lines), (170, 128))
    raw, finished = (draw(image, model="paper-small", finishing=own) for own in (False, True))
    assert np.mean(distances(raw, lines) < 2) > 0.8
    assert np.median(distances(finished, lines)) < 0.3
    replayed = draw(raw.save(tmp_path / "a.npz"))
    assert np.allclose(np.concatenate(replayed.runs()), np.concatenate(raw.runs()), atol=1e-3)
    steps = len(list(raw.moves.steps()))
    assert raw.save(tmp_path / "a.svg", animate=True).read_text().count("<rect") == steps
    assert (np.asarray(Image.open(raw.save(tmp_path / "a.gif")).convert("RGB")) == (220, 30, 30)).all(2).sum() > 100
