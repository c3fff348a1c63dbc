"""Against the paper's formulas, written out again pixel by pixel."""

import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import map_coordinates

from sketchpipe.models.paper_window import Place, advance, cropping, pasting, resample, shrinking
from sketchpipe.models.renderers import render_analytically, render_exactly

SIDE, EXTENT = 90, 100
SIZES = torch.tensor([[float(SIDE)]], dtype=torch.float64)
PLACES = st.integers(0, 10**6).map(lambda seed: np.random.default_rng(seed).uniform([0, 0, 32], [89, 89, 90]))
PATCH = np.random.default_rng(1).random((128, 128))


def place_at(values):
    values = torch.as_tensor(values, dtype=torch.float64)[None]
    return Place(values[:, :2], values[:, 2:], torch.full((1, 1), 0.01))


def sampled(pixels, rows, columns):
    return map_coordinates(pixels, np.meshgrid(rows, columns, indexing="ij"), order=1, mode="constant")


def pasted(values, differentiable=True):
    return resample(torch.tensor(PATCH)[None, None], pasting(place_at(values), SIZES, EXTENT, 128, differentiable))[
        0, 0
    ]


@given(PLACES)
def test_cropping(values):
    image, (row, column, window) = np.random.default_rng(0).random((EXTENT, EXTENT)), values
    steps = -(window - 1) / 2 + np.arange(128) * (window - 1) / 127
    ours = resample(torch.tensor(image)[None, None], cropping(place_at(values), SIZES, EXTENT, 128))[0, 0]
    assert np.allclose(ours, sampled(image[:SIDE, :SIDE], row + steps, column + steps))


@given(PLACES)
def test_pasting(values):
    window, reads = values[2], np.full((2, EXTENT), -9.0)
    for axis, cursor in enumerate(values[:2]):
        a = cursor - window / 2
        m = math.floor(a)
        n = math.ceil(cursor + window / 2) - m
        for j in range(n):
            if 0 <= m + j < SIDE:
                reads[axis, m + j] = 128 * (m - a) / window + 0.5 + j * (128 * n / window - 1) / (n - 1)
    assert np.allclose(pasted(values), sampled(PATCH, *reads))


def test_pasting_has_the_right_gradient_for_position_and_size():
    weights, values = torch.rand(EXTENT, EXTENT), torch.tensor([40.3, 51.7, 47.9], dtype=torch.float64)
    values.requires_grad_()
    assert torch.autograd.gradcheck(lambda own: (pasted(own) * weights).sum(), values, eps=1e-7, atol=1e-3)
    assert torch.autograd.grad((pasted(values) * weights).sum(), values)[0].abs().min() > 0.01
    assert not pasted(values, differentiable=False).requires_grad


def test_the_global_view_is_an_area_mean():
    image = torch.rand(1, 1, EXTENT, EXTENT, dtype=torch.float64)
    assert torch.allclose(
        resample(image, shrinking(SIZES, EXTENT, 30)), torch.nn.AvgPool2d(3)(image[..., :SIDE, :SIDE])
    )


def test_the_window_moves_and_scales_within_bounds():
    offset, width, scale = torch.tensor([[0.5, -0.5]]), torch.tensor([[0.2]]), torch.tensor([[0.25]])
    place, stray, excess = advance(place_at([80, 30, 64]), offset, width, scale, SIZES)
    assert torch.cat(place, 1)[0].tolist() == pytest.approx([89, 14, 32, 0.4])
    assert (stray.tolist(), excess.item()) == ([[7, 0]], 0.5)


def test_the_exact_rasteriser_has_the_published_thickness():
    ink = render_exactly(np.array([0.5, 0.1, 0.5, 0.5, 0.5, 0.9, 0.25, 0.25, 1, 1]))
    assert ink[:, 64].sum() == pytest.approx(128 * (0.25 / 2 + 1 / 128), abs=0.6)


def test_the_analytic_renderer_agrees_with_it_and_has_the_right_gradient():
    strokes = torch.tensor(np.random.default_rng(0).random((20, 10)))
    strokes[:, 8:] = 1
    exact = np.stack([render_exactly(stroke.numpy()) for stroke in strokes])
    assert np.abs(render_analytically(strokes, 128).numpy() - exact).sum() < 0.05 * exact.sum()
    stroke = torch.tensor([[0.5, 0.5, 0.3, 0.6, 0.8, 0.2, 0.1, 0.15, 1, 1]], dtype=torch.float64, requires_grad=True)
    ramp = torch.linspace(0, 1, 64 * 64).view(64, 64)
    (ours,) = torch.autograd.grad((render_analytically(stroke, 64) * ramp).sum(), stroke)
    above, below = (
        (render_analytically(stroke + step * torch.eye(10), 64) * ramp).sum((1, 2)) for step in (1e-3, -1e-3)
    )
    assert (ours - (above - below) / 2e-3).norm() < 0.05 * ours.norm()  # it finds the nearest point only roughly
