"""What must hold for any drawing."""

from functools import partial
from itertools import pairwise

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from figures import distances, picture, polylines, scene
from sketchpipe.datasets.composition import fit_in_box
from sketchpipe.evaluation.metrics import centre_line_scores
from sketchpipe.files.pictures import Picture
from sketchpipe.inference.fitting import fit_to_ink
from sketchpipe.inference.ordering import short_tour
from sketchpipe.inference.overlaps import remove_overlaps
from sketchpipe.inference.tracing import trace
from sketchpipe.inference.vectorise import vectorise
from sketchpipe.models.pen import Pen, PenShape
from sketchpipe.models.pen_network import PenNetwork
from sketchpipe.models.store import load_weights
from sketchpipe.pipeline import draw
from sketchpipe.strokes.geometry import flatten_cubics, length, resample
from sketchpipe.strokes.svg_reader import read_strokes
from sketchpipe.strokes.writers import render

seeds = st.integers(0, 10_000)


@given(seeds, st.floats(1.1, 6))
def test_random_curves_are_traced_once_and_closely(seed, width):
    lines = [
        flatten_cubics(curve[None], np.array([80])) for curve in np.random.default_rng(seed).uniform(15, 385, (3, 4, 2))
    ]
    drawing = draw(picture(polylines(lines), (400, 400), width))
    assert np.median(distances(drawing, lines)) < 0.1
    assert distances(drawing, lines).max() < 2 + width
    assert sum(length(stroke.run) for stroke in drawing.strokes) < 1.03 * sum(map(length, lines))


@given(seeds, st.integers(1, 70), st.integers(1, 70), st.floats(0, 1), st.sampled_from([(), (3,)]))
def test_noise_of_any_size_gives_finite_strokes_near_the_page(seed, height, width, share, channels):
    rng = np.random.default_rng(seed)
    pixels = np.where(rng.random((height, width, *channels)) < share, rng.integers(0, 128), 255).astype(np.uint8)
    for stroke in vectorise(Picture(pixels), partial(trace, Pen(load_weights("clean")))).strokes:
        assert np.abs(stroke.curves - 35).max() < 200
        assert (stroke.widths > 0).all()


def test_an_untrained_pen_still_stops():
    torch.manual_seed(0)
    network = PenNetwork(PenShape(16, 1))
    weights = network.weights()
    weights.tensors["head.bias"].reshape(3, -1)[:, 27:36] = 5  # it always believes that its stroke goes on
    runs = trace(Pen(weights), 255 - np.asarray(scene())[..., 0])
    assert 0 < sum(map(length, runs)) < 100_000


@given(st.floats(-0.7, 0.7), st.floats(0.8, 1.25))
def test_fitting_finds_the_line_and_its_width(offset, error):
    ink = 255 - np.asarray(picture('<path d="M20 30L180 70"/>', (200, 100), 4))[..., 0]
    guess = resample(np.array([[20, 30 + offset, 4 * error], [180, 70 + offset, 4 * error]]), 2.3)
    ((run,), *_) = fit_to_ink([guess], ink, 5)
    assert run[2:-2, 1] == pytest.approx(25 + run[2:-2, 0] / 4, abs=0.08)
    assert run[:, 2] == pytest.approx(4, abs=0.1)


def test_of_two_runs_on_one_line_one_stays():
    ink = 255 - np.asarray(picture('<path d="M20 50H180"/>', (200, 100), 4))[..., 0]
    run = resample(np.array([[20, 50, 4], [180, 50, 4]]), 2.3)
    assert len(fit_to_ink([run, run[::-1]], ink, 1).runs) == 1
    assert sum(map(length, remove_overlaps([run[:50], run[30:]]))) == pytest.approx(160, abs=3)


@given(st.permutations(range(12)), seeds)
def test_dashes_along_a_line_are_plotted_end_to_end(order, seed):
    dashes = [
        np.array([[10.0 * i, 0], [10 * i + 6, 0]])[::way]
        for i, way in zip(order, np.random.default_rng(seed).choice([-1, 1], 12))
    ]
    tour = short_tour(dashes)
    assert sorted(index for index, _ in tour) == list(range(12))
    plotted = [dashes[index][:: -1 if backwards else 1] for index, backwards in tour]
    assert sum(np.linalg.norm(a[-1] - b[0]) for a, b in pairwise(plotted)) == pytest.approx(44)


def test_real_drawings_are_traced_completely(real_data):
    files = sorted((real_data / "drawings").glob("*.png"))
    assert len(files) == 6
    for file in files:
        inked, drawing = np.asarray(Image.open(file).convert("L")) < 128, draw(file)
        assert (np.asarray(render(drawing.with_width(6)).convert("L"))[inked] < 250).mean() > 0.998, file
        assert inked[np.asarray(render(drawing).convert("L")) < 64].mean() > 0.9, file


def test_real_sketches_are_traced_to_a_tenth_of_a_pixel(real_data):
    scores = []
    for file in sorted((real_data / "vector/tuberlin").glob("*.svg")):
        lines = fit_in_box([stroke.points for stroke in read_strokes(file)], np.full(2, 300), 600)
        drawing = draw(picture(polylines(lines), (600, 600), 2.5))
        scores.append(centre_line_scores([stroke.run for stroke in drawing.strokes], lines, drawing.size))
    assert np.mean([score["centre_line_px"] for score in scores]) < 0.11
    assert np.mean([score["stroke_match"] for score in scores]) > 0.81
