import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.ndimage import distance_transform_edt

from figures import SCENE, assert_draws, scene
from sketchpipe.pipeline import UserError, draw

ROWS = [[0, 0.25, 0.5, 0.5, -0.25, 0.1, 0.5], [1, 0.5, 0.5, 0, 1, 0.1, 1], [0, 0.5, 0.5, -1, 0, 0.2, 1]]
FILE = {"strokes_data": ROWS, "init_cursors": [0.5, 0.25], "round_length": 3, "image_size": 200, "init_width": 0.01}


def test_steps_worked_out_by_hand(tmp_path):
    np.savez(tmp_path / "a.npz", **FILE)
    first, _, last = draw(tmp_path / "a.npz").moves.steps()
    assert first.points.tolist() == [[100, 50], [92, 58], [84, 82]]
    assert last.points.tolist() == [[116, 82], [116, 66], [116, 50]]
    assert (last.window, *last.widths) == pytest.approx((64, 64 * (0.05 + 1 / 128), 64 * (0.1 + 1 / 128)))


def test_the_authors_output_lies_on_its_picture(real_data):
    drawing = draw(real_data / "original-output/output_vector.npz")
    paper = np.asarray(Image.open(real_data / "drawings/banana_tree.png").convert("L")) > 128
    x, y = np.concatenate([stroke.points for stroke in drawing.strokes]).astype(int).T
    assert drawing.curve_count == 359
    assert np.mean(distance_transform_edt(paper)[y, x] <= 2) > 0.97


def test_any_drawing_can_be_written_as_moves(tmp_path):
    file = draw(scene()).save(tmp_path / "a.npz")
    assert set(np.load(file)) == set(FILE)
    assert_draws(draw(file), SCENE)


@given(st.data())
def test_a_damaged_file_is_named(tmp_path_factory, data):
    file = tmp_path_factory.getbasetemp() / "moves.npz"
    np.savez(file, **FILE)
    content = bytearray(file.read_bytes())
    content[data.draw(st.integers(0, len(content) - 1))] = data.draw(st.integers(0, 255))
    file.write_bytes(content)
    try:
        assert draw(file).curve_count == 2
    except UserError as error:
        assert "moves.npz" in str(error)
