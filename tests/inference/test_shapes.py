"""Simple figures come out as the strokes that a person would name."""

import numpy as np
import pytest
from PIL import Image, ImageDraw

from figures import assert_draws, dense, distances, picture, polylines, ring
from sketchpipe.pipeline import draw
from sketchpipe.strokes.geometry import length, rotation

WIDTHS = [1, 3, 8, 15]
ANGLES = [0, 0.2, np.pi / 4]


def turned(lines, angle):
    return [(np.array(line) - 150) @ rotation(angle) + 150.3 for line in lines]


@pytest.mark.parametrize("width", WIDTHS)
@pytest.mark.parametrize("angle", ANGLES)
@pytest.mark.parametrize("caps", ["round", "butt"])
class TestFigures:
    def test_a_straight_line_is_one_segment(self, width, angle, caps):
        lines = turned([[(30, 150), (270, 150)]], angle)
        drawing = draw(picture(polylines(lines), width=width, caps=caps))
        assert_draws(drawing, lines, mean=0.4, worst=1 + 0.6 * width)
        assert [letter for letter, _ in drawing.strokes[0].path()] == ["M", "L"]

    def test_a_square_is_one_closed_path_with_four_corners(self, width, angle, caps):
        (square,) = turned([[(70, 70), (230, 70), (230, 230), (70, 230)]], angle)
        (stroke,) = draw(picture(polylines([square]).replace("polyline", "polygon"), width=width, caps=caps)).strokes
        assert [letter for letter, _ in stroke.path()] == ["M", "L", "L", "L", "Z"]
        assert np.linalg.norm(stroke.curves[:, None, 0] - square, axis=2).min(0).max() < 0.6

    def test_an_x_is_two_strokes(self, width, angle, caps):
        lines = turned([[(60, 80), (240, 220)], [(60, 220), (240, 80)]], angle)
        drawing = draw(picture(polylines(lines), width=width, caps=caps))
        assert_draws(drawing, lines, mean=0.4, worst=1 + 0.6 * width)
        assert drawing.curve_count == 2
        assert min(length(stroke.run) for stroke in drawing.strokes) > 210

    def test_a_t_is_two_strokes_that_meet(self, width, angle, caps):
        lines = turned([[(60, 80), (240, 80)], [(150, 80), (150, 240)]], angle)
        drawing = draw(picture(polylines(lines), width=width, caps=caps))
        assert_draws(drawing, lines, mean=0.4, worst=1 + 0.6 * width)
        assert drawing.curve_count == 2
        stem, bar = sorted(drawing.strokes, key=lambda stroke: length(stroke.run))
        assert np.linalg.norm(dense([bar.points])[:, None] - stem.points[[0, -1]], axis=2).min() < 0.25


@pytest.mark.parametrize("width", WIDTHS)
def test_aliased_figures(width):
    image = Image.new("L", (400, 300), 255)
    pen = ImageDraw.Draw(image)
    pen.rectangle((30, 30, 170, 170), outline=0, width=width)
    pen.line((220, 40, 370, 135), fill=0, width=width)
    pen.line((220, 180, 370, 180), fill=0, width=width)
    pen.line((295, 180, 295, 280), fill=0, width=width)
    assert sorted(stroke.curve_count for stroke in draw(image).strokes) == [1, 1, 1, 4]


@pytest.mark.parametrize("width", WIDTHS)
def test_a_circle_is_one_smooth_loop(width):
    drawing = draw(picture('<circle cx="150" cy="150" r="100"/>', width=width))
    assert_draws(drawing, [ring(150, 150, 100)], mean=0.12, worst=0.5)
    (stroke,) = drawing.strokes
    assert stroke.closed
    assert stroke.curve_count <= 8
    arriving, leaving = (
        stroke.curves[:, 3] - stroke.curves[:, 2],
        np.roll(stroke.curves[:, 1] - stroke.curves[:, 0], -1, 0),
    )
    assert np.abs(np.angle((leaving @ [1, 1j]) / (arriving @ [1, 1j]))).max() < 0.03


@pytest.mark.parametrize("radius", [1, 2, 4])
@pytest.mark.parametrize("beside_a_line", [False, True])
def test_a_colon_is_two_dots(radius, beside_a_line):
    dots = "".join(f'<circle cx="50" cy="{y}" r="{radius}" fill="#000" stroke="none"/>' for y in (40, 60))
    line = [[(90, 20), (90, 200)]] if beside_a_line else []
    drawing = draw(picture(dots + polylines(line), width=1.5 * radius))
    assert_draws(drawing, [[(50, 40)], [(50, 60)], *line], mean=0.6, worst=1 + radius / 2)
    assert min(length(stroke.run) for stroke in drawing.strokes) > 0.05


@pytest.mark.parametrize("radius", [2.5, 4, 5.5, 8])
@pytest.mark.parametrize("aliased", [False, True])
def test_a_small_ring_stays_a_ring(radius, aliased):
    oval = (ring(0, 0, radius) * (1.3, 0.9)) @ rotation(0.5) + 30
    image = picture(polylines([oval]), (60, 60), 2)
    assert_draws(draw(np.asarray(image) > 127 if aliased else image), [oval], mean=0.35, worst=1)


def test_dashes_stay_apart():
    dashes = [[(x, 100 + x / 5), (x + 10, 102 + x / 5)] for x in range(20, 280, 16)]
    assert_draws(draw(picture(polylines(dashes), width=2)), dashes)


@pytest.mark.parametrize("width", [1, 3])
def test_a_short_spur_is_kept(width):
    lines = [[(20, 150), (280, 150)], [(150, 150), (150, 146 - width)]]
    assert_draws(draw(picture(polylines(lines), width=width)), lines, worst=1.5)


def test_close_lines_stay_apart():
    lines = [[(30, y), (270, y + 20)] for y in np.arange(100, 140, 3.5)]
    assert_draws(draw(picture(polylines(lines), width=1.4)), lines)


@pytest.mark.parametrize("width", [1, 4])
def test_lines_on_the_border(width):
    near, far = width / 2, 120 - width / 2
    frame = [[(near, near), (far, near), (far, far), (near, far), (near, near)]]
    assert_draws(draw(picture(polylines(frame), (120, 120), width, caps="square")), frame, mean=0.3)


def test_a_small_icon():
    lines = [ring(22, 22, 15), [(32.6, 32.6), (43, 43)]]
    assert_draws(draw(picture(polylines(lines), (48, 48), width=4)), lines)


@pytest.mark.parametrize("inked", [slice(50, 120), slice(10, 190), slice(0, 200)])
@pytest.mark.parametrize("upright", [False, True])
def test_a_strip_one_pixel_wide(inked, upright):
    strip = np.full((1, 200), 255, np.uint8)
    strip[0, inked] = 0
    line = np.array([(inked.start + 0.5, 0.5), (inked.stop - 0.5, 0.5)])
    assert_draws(draw(strip.T if upright else strip), [line[:, ::-1] if upright else line], mean=0.3)


@pytest.mark.parametrize("radius", [14, 40, 125])
@pytest.mark.parametrize("fill", ["#000", "#d03030", "#909090"])
@pytest.mark.parametrize("beside_a_line", [False, True])
def test_a_filled_area_is_its_outline(radius, fill, beside_a_line):
    line = [[(10, 290), (290, 290)]] if beside_a_line else []
    drawing = draw(picture(f'<circle cx="150" cy="140" r="{radius}" fill="{fill}" stroke="none"/>' + polylines(line)))
    assert_draws(drawing, [ring(150, 140, radius - 1.2), *line], mean=0.7)
    assert any(stroke.closed for stroke in drawing.strokes)


def test_a_filled_rectangle_has_four_corners():
    (stroke,) = draw(picture('<rect x="60" y="90" width="180" height="100" fill="#000"/>', width=0)).strokes
    assert stroke.closed
    assert stroke.curve_count == 4


def test_a_filled_lens_is_no_thick_line():
    drawing = draw(picture('<path d="M100 150Q150 200 200 150Z" fill="#000"/><path d="M20 40H280"/>'))
    assert sorted(stroke.closed for stroke in drawing.strokes) == [False, True]


@pytest.mark.parametrize("width", [0.8, 2])
def test_a_thin_line_crosses_a_marker_line_in_one_stroke(width):
    lines = [[(30, 80), (270, 220)], [(30, 220), (270, 80)]]
    assert_draws(
        draw(picture(f'<g stroke-width="15">{polylines(lines[:1])}</g>{polylines(lines[1:])}', width=width)), lines
    )


@pytest.mark.parametrize("edge", ["#000", "none"])
def test_lines_on_a_coloured_fill_survive(edge):
    drawing = draw(
        picture(f'<circle cx="150" cy="150" r="100" fill="#f0b070" stroke="{edge}"/><path d="M110 130L190 170"/>')
    )
    assert_draws(
        drawing, [ring(150, 150, 100), [(110, 130), (190, 170)]], mean=0.5 if edge == "#000" else 1.5, worst=2.5
    )


def test_taper_is_measured():
    (stroke,) = draw(picture('<path d="M30 149L270 145V155L30 151Z" fill="#000"/>', width=0)).strokes
    x = stroke.points[:, 0]
    middle = (x > 60) & (x < 240)
    assert stroke.widths[middle] == pytest.approx(2 + 8 * (x[middle] - 30) / 240, abs=0.4)


def test_less_detail_gives_fewer_curves():
    x = np.arange(20, 280.0)
    wobble = [np.column_stack([x, 150 + 40 * np.sin(x / 30) + 0.8 * np.sin(x / 3)])]
    fine, coarse = (draw(picture(polylines(wobble), width=2), detail=detail) for detail in (1, 0.03))
    assert coarse.curve_count < fine.curve_count / 2
    assert distances(fine, wobble).mean() < distances(coarse, wobble).mean() < 1


def test_the_same_picture_gives_the_same_drawing():
    image = picture(polylines(np.random.default_rng(3).uniform(10, 290, (12, 4, 2))))
    assert draw(image)._repr_svg_() == draw(image)._repr_svg_()
