import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from figures import picture, polylines
from sketchpipe.strokes.raster import rasterise


@given(st.floats(0.3, 12), st.floats(0.1, 1.4))
def test_a_line_has_the_area_of_a_capsule(width, angle):
    run = np.array([[20, 20, width], [20 + 70 * np.cos(angle), 20 + 70 * np.sin(angle), width]])
    assert rasterise([run], (110, 110)).sum() == pytest.approx(70 * width + np.pi * width**2 / 4, rel=0.08)


def test_pixel_centres_are_at_halves():
    ink = rasterise([np.array([[-5, 2.5, 1], [9, 2.5, 1]])], (4, 5))
    assert ink == pytest.approx(np.outer([0, 0, 1, 0, 0], np.ones(4)), abs=1e-6)


@given(st.integers(0, 1000), st.floats(1.5, 9))
def test_agrees_with_resvg(seed, width):
    lines = np.random.default_rng(seed).uniform(-10, 70, (3, 4, 2))
    theirs = 1 - np.asarray(picture(polylines(lines), (64, 48), width))[..., 0] / 255
    assert np.abs(rasterise(list(np.insert(lines, 2, width, axis=2)), (64, 48)) - theirs).mean() < 0.012
