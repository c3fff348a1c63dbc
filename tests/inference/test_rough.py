"""The shipped rough model, on pictures that owe nothing to its synthesiser."""

import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import gaussian_filter

from figures import SCENE, assert_draws, distances, picture, polylines, ring, scene
from sketchpipe.inference import unet_runs
from sketchpipe.models.store import load_weights
from sketchpipe.models.unet import InkUNet
from sketchpipe.pipeline import UserError, draw


def circle_drawn_over(seed, stray=4):
    rng, angles = np.random.default_rng(seed), np.linspace(0, 2 * np.pi + 0.3, 300)
    passes = []
    for _ in range(5):
        own = angles + rng.uniform(0, 2 * np.pi)
        radii = 180 + stray * rng.uniform(0.5, 1) * np.sin(rng.uniform(2, 6) * own + rng.uniform(0, 6))
        passes.append(250 + radii[:, None] * np.column_stack([np.cos(own), np.sin(own)]))
    return passes


def on_paper(image, seed=0, grain=5):
    pixels, rng = np.asarray(image.convert("L")) / 255, np.random.default_rng(seed)
    light = np.linspace(170, 240, pixels.shape[1]) * np.linspace(1, 0.9, len(pixels))[:, None]
    return (
        (pixels * light + 2 * grain * gaussian_filter(rng.standard_normal(pixels.shape), 0.6))
        .clip(0, 255)
        .astype(np.uint8)
    )


@pytest.mark.parametrize("seed", range(6))
def test_a_circle_drawn_over_five_times_is_one_closed_path(seed):
    image = picture(
        polylines(circle_drawn_over(seed)), (500, 500), (1, 1.5, 2)[seed % 3], "#555" if seed % 2 else "#000"
    )
    drawing = draw(on_paper(image) if seed % 2 else image, task="rough")
    assert_draws(drawing, [ring(250, 250, 180)], mean=1.6, worst=4.5)
    assert drawing.strokes[0].closed


@pytest.mark.parametrize(("width", "angle"), [(1, 0), (2, 0.5), (3, 1.2)])
def test_steady_lines_eight_pixels_apart_stay_two(width, angle):
    along, aside = np.array([np.cos(angle), np.sin(angle)]), np.array([-np.sin(angle), np.cos(angle)])
    lines = [[250 - 200 * along + side * aside, 250 + 200 * along + side * aside] for side in (-4, 4)]
    assert_draws(draw(on_paper(picture(polylines(lines), (500, 500), width, "#444")), task="rough"), lines, 0.5, 4)


@pytest.mark.parametrize(("size", "grain"), [(400, 2), (500, 5), (600, 2), (1500, 10)])
def test_blank_paper_gives_no_stroke(size, grain):
    with pytest.raises(UserError, match="is blank"):
        draw(on_paper(Image.new("L", (size, size), 255), size, grain), task="rough")


@pytest.mark.parametrize("width", [1, 3, 7])
def test_a_clean_drawing_passes_through(width):
    drawing = draw(scene(width=width), task="rough")
    assert_draws(drawing, SCENE)
    assert drawing.strokes[0].width == draw(scene(width=width)).strokes[0].width
    assert_draws(draw(on_paper(scene(width=width)), task="rough"), SCENE, mean=0.35, worst=4)


def test_a_large_faint_sketch_is_drawn_completely():
    lines = [line * 4 for line in SCENE]
    drawing = draw(on_paper(picture(polylines(lines), (2000, 1500), 2, "#e4e4e4"), grain=2), task="rough")
    assert np.quantile(distances(drawing, lines), 0.995) < 3


def test_less_detail_merges_more_boldly():
    image = picture(polylines(circle_drawn_over(0, stray=11)), (500, 500), 1.5)
    lengths = [
        sum(np.hypot(*np.diff(s.points, axis=0).T).sum() for s in draw(image, task="rough", detail=detail).strokes)
        for detail in (0.1, 4)
    ]
    assert lengths[0] == pytest.approx(2 * np.pi * 180, rel=0.1)
    assert lengths[1] > 2 * lengths[0]


def test_tiles_leave_no_seams(monkeypatch):
    network = InkUNet.from_weights(load_weights("rough"))
    planes = 1 - np.asarray(scene().convert("L"), np.float32)[None] / 255
    monkeypatch.setattr(unet_runs, "TILE", 160)
    assert np.abs(unet_runs.run_in_tiles(network, planes) - unet_runs.run_whole(network, planes)[0]).max() < 0.03
