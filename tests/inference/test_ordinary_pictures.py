"""However a drawing was saved, lit or coloured, the same strokes come out."""

import cv2
import numpy as np
import pytest
from PIL import Image, ImageOps

from figures import SCENE, SCENE_SIZE, assert_draws, distances, picture, polylines, scene
from sketchpipe.pipeline import UserError, draw


def sixteen_bit(image):
    return Image.fromarray(np.asarray(image.convert("L")).astype(np.uint16) * 257)


def in_alpha(colour):
    def convert(image):
        result = Image.new("RGBA", image.size, colour)
        result.putalpha(ImageOps.invert(image.convert("L")))
        return result

    return convert


def photographed(image, seed=0, shadow=0.45, grain=4.0):
    """Tinted paper, a gradient, a soft-edged shadow, blur and sensor noise."""
    rng = np.random.default_rng(seed)
    y, x = np.mgrid[: image.height, : image.width] / max(image.size)
    light = (1 - 0.3 * x) * (1 - shadow / (1 + np.exp((0.7 - x * 0.6 - y) * 25)))
    paper = cv2.GaussianBlur(0.15 + 0.85 * np.asarray(image) / 255, (0, 0), 0.8) * light[..., None] * (228, 218, 196)
    noise = rng.normal(0, grain, (*light.shape, 1)) + rng.normal(0, grain / 3, paper.shape)
    return Image.fromarray((paper + noise).clip(0, 255).astype(np.uint8))


@pytest.mark.parametrize(
    ("name", "convert", "options"),
    [
        ("plain.png", Image.Image.copy, {}),
        ("plain.bmp", Image.Image.copy, {}),
        ("plain.tif", Image.Image.copy, {"compression": "tiff_lzw"}),
        ("lossy.webp", Image.Image.copy, {"quality": 70}),
        ("noisy.jpg", Image.Image.copy, {"quality": 25}),
        ("cmyk.jpg", lambda image: image.convert("CMYK"), {}),
        ("cmyk.tif", lambda image: image.convert("CMYK"), {}),
        ("one-bit.png", lambda image: image.convert("1", dither=Image.Dither.NONE), {}),
        ("dithered.png", lambda image: image.convert("1"), {}),
        ("fax.tif", lambda image: image.convert("1", dither=Image.Dither.NONE), {"compression": "group4"}),
        ("palette.png", lambda image: image.quantize(16), {}),
        ("deep.png", sixteen_bit, {}),
        ("deep.tif", sixteen_bit, {}),
        ("alpha-black.png", in_alpha("black"), {}),
        ("alpha-white.png", in_alpha("white"), {}),
        ("alpha-grey.png", lambda image: in_alpha("black")(image).convert("LA"), {}),
        ("inverted.png", ImageOps.invert, {}),
        ("photo.jpg", photographed, {"quality": 80}),
        ("blackboard.jpg", lambda image: photographed(ImageOps.invert(image)), {"quality": 80}),
    ],
)
def test_saved_any_way(tmp_path, name, convert, options):
    convert(scene()).save(tmp_path / name, **options)
    drawing = draw(tmp_path / name)
    assert_draws(drawing, SCENE, mean=0.25)
    assert [stroke.width for stroke in drawing.strokes] == pytest.approx([3] * len(SCENE), rel=0.25)
    assert len({stroke.colour for stroke in drawing.strokes}) == 1
    assert drawing.curve_count < 30


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
def test_exif_rotation(tmp_path, suffix):
    exif = Image.Exif()
    exif[0x0112] = 6  # a viewer turns it clockwise
    scene().transpose(Image.Transpose.ROTATE_90).save(tmp_path / f"turned.{suffix}", exif=exif)
    drawing = draw(tmp_path / f"turned.{suffix}")
    assert drawing.size == SCENE_SIZE
    assert_draws(drawing, SCENE)


@pytest.mark.parametrize(
    ("colour", "background"),
    [
        ("#e0e0e0", "#fff"),
        ("#ffe000", "#fff"),
        ("#2040c0", "#fff"),
        ("#000", "#808080"),
        ("#fff", "#1c3f8f"),
        ("#402010", "#e8d0a0"),
    ],
)
@pytest.mark.parametrize("width", [1.2, 4])
def test_any_ink_on_any_paper(colour, background, width):
    assert_draws(draw(scene(colour=colour, background=background, width=width)), SCENE)


@pytest.mark.parametrize("width", [0.4, 0.7, 1.1, 2, 7, 15, 24])
def test_any_width(width):
    drawing = draw(scene(width=width))
    assert_draws(drawing, SCENE, mean=0.3, worst=2 + width / 5)
    assert np.median([stroke.width for stroke in drawing.strokes]) == pytest.approx(width, rel=0.12, abs=0.15)


def test_hairlines_and_marker_together():
    body = f'<g stroke-width="15">{polylines([SCENE[1], SCENE[3]])}</g>{polylines([SCENE[0], SCENE[2], SCENE[4]])}'
    drawing = draw(picture(body, SCENE_SIZE, width=0.8))
    assert np.quantile(distances(drawing, SCENE), 0.99) < 1.5
    widths = sorted(stroke.width for stroke in drawing.strokes)
    assert widths[-2:] == pytest.approx([15, 15], rel=0.05)
    assert max(widths[:-2]) < 1.1


@pytest.mark.parametrize(
    ("squared", "angle", "photo"), [(False, 0, False), (True, 0, False), (False, 3, True), (True, -2, True)]
)
def test_ruled_paper(squared, angle, photo):
    rules = [[(-50, y), (550, y)] for y in range(-40, 400, 24)]
    rules += [[(x, -50), (x, 450)] for x in range(-40, 520, 24)] if squared else []
    margin = "" if squared else '<path d="M30 -50V450" stroke="#f0a0a8"/>'
    paper = f'<g stroke="#a0c0e8" stroke-width="1.3" transform="rotate({angle})">{polylines(rules)}{margin}</g>'
    image = picture(paper + polylines(SCENE), SCENE_SIZE, colour="#202040")
    assert_draws(draw(photographed(image) if photo else image), SCENE, mean=0.25)


@pytest.mark.parametrize("ink", ["#000", "#909090"])
def test_paper_on_a_table(ink):
    table = Image.new("RGB", (640, 480), "#604830")
    table.paste(scene(colour=ink), (90, 50))
    assert_draws(draw(photographed(table, shadow=0.1)), [line + np.array([90, 50]) for line in SCENE], mean=0.25)


def test_one_small_line_on_squared_paper():
    rules = [[(0, y), (480, y)] for y in range(10, 360, 12)] + [[(x, 0), (x, 360)] for x in range(10, 480, 12)]
    body = f'<g stroke="#a0c0e8" stroke-width="1.3">{polylines(rules)}</g>{polylines(SCENE[3:4])}'
    assert_draws(draw(picture(body, SCENE_SIZE)), SCENE[3:4])


def test_a_black_mark_does_not_wash_out_a_faint_drawing():
    mark = [(20, 340), (34, 340)]
    image = picture(
        f'{polylines(SCENE)}<g stroke="#000" stroke-width="5">{polylines([mark])}</g>', SCENE_SIZE, colour="#d8d8d8"
    )
    assert_draws(draw(image), [*SCENE, mark])


def test_white_and_coloured_lines_on_nothing():
    body = f'<g stroke="#f00">{polylines(SCENE[:1])}</g>{polylines(SCENE[1:])}'
    assert_draws(draw(picture(body, SCENE_SIZE, colour="#fff", background=None)), SCENE)


def test_a_hard_shadow():
    y, x = np.mgrid[: SCENE_SIZE[1], : SCENE_SIZE[0]]
    shaded = np.asarray(scene()) * np.where(x + y / 2 > 400, 0.65, 1)[..., None]
    assert_draws(draw(photographed(Image.fromarray(shaded.astype(np.uint8)), shadow=0)), SCENE, mean=0.25)


@pytest.mark.parametrize("width", [0.6, 0.85, 1.15, 1.5])
def test_evenly_spaced_hairlines_are_no_rules(width):
    """Those that straddle two pixels look paler than the rest."""
    lines = [[(20, y), (280, y)] for y in np.arange(20, 290, 15.1)]
    assert_draws(draw(picture(polylines(lines), width=width)), lines)


def test_a_grid_drawn_in_ink_is_kept():
    grid = [[(20, y), (280, y)] for y in range(30, 280, 30)] + [[(x, 20), (x, 280)] for x in range(30, 280, 30)]
    assert_draws(draw(picture(polylines(grid), width=1.5)), grid)


def test_each_ink_has_its_colour():
    colours = ["#d02020", "#2040c0", "#d02020", "#000000", "#000000"]
    body = "".join(f'<g stroke="{colour}">{polylines([line])}</g>' for colour, line in zip(colours, SCENE))
    found = [stroke.colour for stroke in draw(picture(body, SCENE_SIZE)).strokes]
    assert len(set(found)) == 3
    assert np.array(sorted(found)) == pytest.approx(
        np.array(sorted(tuple(bytes.fromhex(c[1:])) for c in colours)), abs=12
    )


@pytest.mark.parametrize(
    "page",
    [
        Image.new("L", (200, 100), 255),
        Image.new("L", (200, 100), 0),
        Image.new("L", (1, 1), 255),
        Image.new("RGBA", (200, 100), (0, 0, 0, 0)),
        photographed(Image.new("RGB", (900, 700), "white")),
    ],
)
def test_blank_pages_say_so(page):
    with pytest.raises(UserError, match="blank"):
        draw(page)


@pytest.mark.parametrize(
    "convert", [np.asarray, lambda image: np.asarray(image) / 255, lambda image: np.asarray(image.convert("L")) > 127]
)
def test_arrays(convert):
    assert_draws(draw(convert(scene())), SCENE, mean=0.25)


def test_a_mask_of_noughts_and_ones():
    assert_draws(draw((np.asarray(scene().convert("L")) < 128).astype(np.uint8)), SCENE, mean=0.25)
