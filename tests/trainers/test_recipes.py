import json

import numpy as np
import pytest
import torch
from PIL import Image
from skimage.data import astronaut

from figures import polylines, ring, scene
from sketchpipe.datasets.shards import DataSet, decode
from sketchpipe.models.store import load_weights
from sketchpipe.pipeline import UserError, build_data, draw, evaluate, stylize, train
from sketchpipe.trainers.recipes import RECIPES, resolve_recipe
from sketchpipe.trainers.style_task import style_terms

RECIPE = '# Für mich\nbase = "pencil"\nedges = 2\nchannels = [8, 8]\nblocks = [1, 1]\n'
SMALL = {"channels": "8,8", "blocks": "1,1", "pictures": 2, "learning_rate": 0.01}


@pytest.mark.parametrize("content", [RECIPE.encode(), RECIPE.replace("\n", "\r\n").encode("utf-8-sig")])
def test_a_recipe_file(tmp_path, content):
    (tmp_path / "mine.toml").write_bytes(content)
    recipe = resolve_recipe(str(tmp_path / "mine.toml"), {"grain": "0.25"})
    assert (recipe.edges, recipe.channels, recipe.grain, recipe.steps) == (2, (8, 8), 0.25, RECIPES["pencil"].steps)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (RECIPE.encode("utf-16"), "UTF-8"),
        (RECIPE.encode("cp1252"), "UTF-8"),
        (b"edges = 2", "must name the recipe"),
        (b'base = "pencil"\nedge = 2', "no setting 'edge'"),
        (b'base = "pencil"\nedges = "__import__(1)"', "valid number"),
    ],
)
def test_a_bad_recipe_file(tmp_path, content, message):
    (tmp_path / "mine.toml").write_bytes(content)
    with pytest.raises(UserError, match=message):
        resolve_recipe(str(tmp_path / "mine.toml"), {})


def test_style_terms_on_a_ramp():
    """The output rises by 0.1 for each pixel across, and the photo is flat."""
    output, photo = (torch.arange(8) / 10).expand(1, 3, 8, 8), torch.full((1, 3, 8, 8), 0.35)
    slopes, values = np.array([0.05, *[0.1] * 6, 0.05]), np.arange(8) / 10
    expected = {
        "brightness": values.var(),
        "edges": np.mean(slopes**2),
        "local_brightness": 0.2**2,
        "overall_brightness": 0.35,
        "whiteness": np.mean(1 - values**2),
        "binarisation": np.mean(1 - 4 * (values - 0.5) ** 2),
        "contrast": 0.3,
        "variation": slopes.mean(),
    }
    recipe = resolve_recipe("pencil", dict.fromkeys(expected, 1) | {"edge_gain": 1, "pooling": 4})
    terms = style_terms(output, photo, recipe)
    assert {name: terms[name].item() for name in expected} == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("kind", ["rough", "face"])
def test_a_u_net_learns_and_is_scored_with_its_pen(built, tmp_path, kind):
    run = train(kind, data=built(kind), out=tmp_path / "run", steps=30, settings=SMALL)
    rows = [json.loads(line) for line in (run / "metrics.jsonl").read_text().splitlines()]
    assert rows[-1]["val_loss"] < 0.85 * rows[0]["val_loss"]
    board = evaluate(run, data=built(kind), out=tmp_path / "out", vgg="none", resolutions=[256])
    pens = {row["model"]: row["pen"] for row in board}
    assert pens.pop(str(run)) == f"clean@{load_weights('clean').digest}"
    assert set(pens) == ({"canny"} if kind == "face" else {"clean", "skeleton", "autotrace"})


@pytest.mark.parametrize("kind", ["photos", "face"])
def test_a_style_of_ones_own(built, tmp_path, kind):
    settings = SMALL | {"edges": 0, "brightness": 1, "grain": 0, "crop": 64}
    run = train("pencil", data=built(kind), out=tmp_path / "run", steps=60, settings=settings)
    grey = np.asarray(Image.fromarray(astronaut()).convert("L"))
    assert np.corrcoef(stylize(astronaut(), style=run).pixels.ravel(), grey.ravel())[0, 1] > 0.8
    board = evaluate(run, data=built(kind), out=tmp_path / "out")
    assert {(row["model"], row["suite"]) for row in board} == {
        (m, f"{kind}-styles") for m in (str(run), "opencv-pencil")
    }


def test_fine_tuning_on_ones_own_svgs(tmp_path):
    for number in range(12):
        body = polylines([ring(9, 9, 9), ring(number, 5, 3)])
        (tmp_path / f"{number}.svg").write_text(f'<svg xmlns="http://www.w3.org/2000/svg" stroke="red">{body}</svg>')
    data = build_data(source=tmp_path, out=tmp_path / "data", count=16)
    shards = DataSet.open(data)
    assert len(decode(shards.read(shards.split("test")[0])[0]).truth.runs()) == 2
    run = train("fine-tune", data=data, out=tmp_path / "run", steps=3, settings={"pictures": 4})
    assert len(draw(scene(), model=run).strokes) == 5
    assert load_weights(run).digest != load_weights("clean").digest
