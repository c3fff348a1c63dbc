import numpy as np
import pytest
import safetensors.numpy
import torch
from hypothesis import given
from hypothesis import strategies as st

from sketchpipe.files.errors import UserError
from sketchpipe.models import window
from sketchpipe.models.pen import Pen, PenShape
from sketchpipe.models.pen_network import PenNetwork
from sketchpipe.models.store import load_weights


@given(st.floats(0, 6.3), st.floats(0.5, 12))
def test_the_window_samples_where_it_says(angle, width):
    ramp = np.tile(np.arange(200, dtype=np.uint8), (200, 1))  # its value at x is x - 0.5
    view = np.empty(window.VIEW_SIZE, np.float32)
    window.look(ramp, np.array([100, 100, np.cos(angle), np.sin(angle), width]), False, view)
    x = 100 + (0.55 + width / 4) * (window.INK_AHEAD[:, None] * np.cos(angle) - window.INK_ASIDE * np.sin(angle))
    assert view[: window.INK_VALUES] * 255 == pytest.approx(x.ravel() - 0.5, abs=0.01)


def test_beyond_the_picture_is_paper():
    view = np.empty(window.VIEW_SIZE, np.float32)
    window.look(np.full((9, 9), 255, np.uint8), np.array([-30.0, 4, 1, 0, 2]), False, view)
    assert not view[: window.INK_VALUES].any()


def test_saved_weights_give_numpy_what_pytorch_computes(tmp_path):
    network, views = PenNetwork(PenShape(32, 2)), torch.rand(5, window.VIEW_SIZE)
    network.weights().save(tmp_path / "pen")
    for ours, theirs in zip(Pen(load_weights(tmp_path / "pen"))(views.numpy()), network(views), strict=True):
        assert ours == pytest.approx(theirs.detach().numpy(), abs=0.01)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"not weights", "not a sketchpipe weights file"),
        (safetensors.numpy.save({"a": np.zeros(1)}), "not a sketchpipe weights file"),
        (safetensors.numpy.save({"a": np.zeros(1)}, {"sketchpipe": '{"format_version": 99}'}), "newer sketchpipe"),
    ],
)
def test_other_files_are_refused(tmp_path, content, message):
    (tmp_path / "pen").write_bytes(content)
    with pytest.raises(UserError, match=message):
        Pen(load_weights(tmp_path / "pen"))
