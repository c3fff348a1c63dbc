"""The shipped face model and styles, on scikit-image's photographs."""

from itertools import combinations

import numpy as np
import pytest
from PIL import Image, ImageOps
from skimage import data

from sketchpipe.models.store import STYLES
from sketchpipe.pipeline import UserError, draw, stylize

ASTRONAUT = Image.fromarray(data.astronaut())
EYES = np.array([(203, 101), (246, 104)])


def eyes_drawn(drawing, eyes, reach):
    """Each eye has a stroke of its own that stays around it."""
    return [any(np.hypot(*(stroke.points - eye).T).max() < reach for stroke in drawing.strokes) for eye in eyes]


@pytest.mark.parametrize(
    ("photo", "eyes", "scale"),
    [
        (ASTRONAUT, EYES, 1),
        (ASTRONAUT.convert("L"), EYES, 1),
        (ASTRONAUT.resize((2560, 2560)), EYES * 5, 5),
        (ASTRONAUT.crop((135, 20, 315, 200)), EYES - (135, 20), 1),
        (ASTRONAUT.crop((150, 10, 300, 220)), EYES - (150, 10), 1),
    ],
)
def test_the_eyes_are_drawn_where_the_photo_has_them(photo, eyes, scale):
    drawing = draw(photo, task="face")
    assert drawing.size == photo.size
    assert eyes_drawn(drawing, eyes, 14 * scale) == [True, True]
    assert 8 <= len(drawing.strokes) <= 60


def test_several_faces():
    pair = np.hstack([ASTRONAUT, ImageOps.mirror(ASTRONAUT)])
    assert all(eyes_drawn(draw(pair, task="face"), [*EYES, *(EYES * (-1, 1) + (1024, 0))], 14))


@pytest.mark.parametrize("photo", [data.coffee, data.rocket, data.immunohistochemistry, data.page])
def test_no_face_is_said(photo):
    with pytest.raises(UserError, match="shows no face"):
        draw(photo(), task="face")


@pytest.fixture(scope="module")
def sketches():
    return {style: stylize(ASTRONAUT, style=style).pixels for style in STYLES}


@pytest.mark.parametrize("style", STYLES[:4])
def test_grey_styles_ignore_contrast(sketches, style):
    flatter = stylize(ASTRONAUT.point(lambda value: 64 + value / 2), style=style).pixels
    assert sketches[style].shape == (512, 512) and sketches[style].std() > 25
    assert np.abs(flatter / 255 - sketches[style] / 255).mean() < 0.02


def test_the_styles_differ(sketches):
    assert np.ptp(sketches["color"], axis=2).mean() > 10
    for first, second in combinations(map(np.atleast_3d, sketches.values()), 2):
        assert np.abs(first / 255 - second / 255).mean() > 0.06


@pytest.mark.parametrize("size", [(1, 1), (3, 200), (1301, 77)])
def test_a_photo_of_any_shape(size):
    assert stylize(ASTRONAUT.resize(size)).pixels.shape == size[::-1]


def test_the_command_reads_as_draw_does_and_spares_the_photo(cli, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    ASTRONAUT.resize((200, 100)).save(tmp_path / "turned.jpg", exif=exif)
    ASTRONAUT.save(tmp_path / "photo.png")
    assert cli("stylize", "turned.jpg", "photo.png").stdout.split() == ["turned.png", "photo-2.png"]
    assert Image.open(tmp_path / "turned.png").size == (100, 200)
    assert np.array_equal(Image.open(tmp_path / "photo.png"), ASTRONAUT)
