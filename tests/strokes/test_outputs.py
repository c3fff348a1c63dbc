"""What we write, as other programs read it."""

import json
import os
import re
import subprocess
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

from figures import SCENE, SCENE_SIZE, picture, polylines, render_svg, scene
from sketchpipe.pipeline import UserError, draw
from sketchpipe.strokes.drawing import Drawing
from sketchpipe.strokes.stroke import Stroke

SVG = "{http://www.w3.org/2000/svg}"


@pytest.fixture(scope="module")
def original():
    return picture(f'<g stroke="#c02020" stroke-width="6">{polylines(SCENE[:2])}</g>{polylines(SCENE[2:])}', SCENE_SIZE)


@pytest.fixture(scope="module")
def drawing(original):
    return draw(original)


def darkness(image):
    return 255.0 - np.asarray(image.convert("RGB"))


def mismatch(image, original):
    """The difference, as a share of the ink."""
    return np.abs(darkness(image.crop((0, 0, *original.size))) - darkness(original)).sum() / darkness(original).sum()


@pytest.fixture
def chromium(program, tmp_path):
    def screenshot(file):
        quiet = [
            "--disable-gpu",
            "--disable-quic",
            "--no-first-run",
            "--disable-background-networking",
            "--disable-component-update",
        ]
        quiet += ["--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND", f"--user-data-dir={tmp_path}/profile"]
        quiet += ["--no-sandbox"] if os.geteuid() == 0 else []
        command = [
            program("chromium"),
            "--headless",
            *quiet,
            "--window-size=700,700",
            f"--screenshot={tmp_path}/shot.png",
        ]
        subprocess.run([*command, file.as_uri()], check=True, capture_output=True, timeout=90)
        return Image.open(tmp_path / "shot.png").copy()

    return screenshot


def test_svg_has_a_layer_for_each_ink_and_a_path_for_each_stroke(drawing):
    root = ElementTree.fromstring(drawing._repr_svg_())
    assert root.get("viewBox") == "0 0 480 360"
    layers = {layer[0].get("stroke") == "#000000": layer for layer in root.iter(f"{SVG}g")}
    assert [float(path.get("stroke-width")) for path in layers[True]] == pytest.approx([3] * 3, rel=0.05)
    assert [float(path.get("stroke-width")) for path in layers[False]] == pytest.approx([6] * 2, rel=0.05)
    assert all(path.get("fill") == "none" and path.get("d").count("M") == 1 for path in root.iter(f"{SVG}path"))


@pytest.mark.parametrize("taper", [False, True])
class TestLooksLikeTheOriginal:
    def test_in_resvg(self, drawing, original, tmp_path, taper):
        assert mismatch(render_svg(drawing.save(tmp_path / "a.svg", taper=taper).read_text()), original) < 0.06

    def test_in_chromium(self, drawing, original, tmp_path, chromium, taper):
        assert mismatch(chromium(drawing.save(tmp_path / "a.svg", taper=taper)), original) < 0.08

    def test_as_png(self, drawing, original, tmp_path, taper):
        assert mismatch(Image.open(drawing.save(tmp_path / "a.png", taper=taper)), original) < 0.06

    def test_as_pdf(self, drawing, original, tmp_path, program, taper):
        pdf = drawing.save(tmp_path / "a.pdf", taper=taper)
        subprocess.run([program("pdftoppm"), "-r", "384", "-png", "-singlefile", pdf, tmp_path / "page"], check=True)
        assert mismatch(Image.open(tmp_path / "page.png").reduce(4), original) < 0.08


@pytest.mark.parametrize("seed", range(8))
def test_an_outline_has_no_holes_at_sharp_turns(seed, tmp_path):
    line = np.random.default_rng(seed).uniform(20, 100, (6, 2))
    file = Drawing((Stroke(np.insert(line, 2, 14, axis=1)),), (120, 120)).save(tmp_path / "a.svg", taper=True)
    assert mismatch(render_svg(file.read_text()), picture(polylines([line]), (120, 120), 14)) < 0.04


def test_the_animated_svg_draws_itself(drawing, original, tmp_path, chromium):
    svg = drawing.save(tmp_path / "a.svg", animate=True).read_text()
    inks = []
    for milliseconds in (0, 3000, 6100):
        seek = f"for (const a of document.getAnimations()) {{ a.pause(); a.currentTime = {milliseconds}; }}"
        (tmp_path / "a.html").write_text(f'<body style="margin:0">{svg}<script>{seek}</script>')
        inks.append(darkness(chromium(tmp_path / "a.html")).sum() / darkness(original).sum())
    assert inks == [pytest.approx(0, abs=0.005), pytest.approx(0.5, abs=0.2), pytest.approx(1, abs=0.05)]


def test_the_gif_adds_ink_until_it_is_done(drawing, original, tmp_path):
    gif, inks = Image.open(drawing.save(tmp_path / "a.gif")), []
    for frame in (0, gif.n_frames // 2, gif.n_frames - 1):
        gif.seek(frame)
        inks.append(darkness(gif).sum())
    assert 5 * inks[0] < inks[1] < 0.8 * inks[2]
    assert mismatch(gif, original) < 0.08


def test_json(drawing, tmp_path):
    stored = json.loads(drawing.save(tmp_path / "a.json").read_text())
    assert stored["size"] == [480, 360]
    assert sum(stroke["closed"] for stroke in stored["strokes"]) == 2
    for ours, theirs in zip(drawing.strokes, stored["strokes"], strict=True):
        assert np.column_stack([theirs["points"], theirs["widths"]]) == pytest.approx(ours.run, abs=1e-3)
        assert np.array(theirs["curves"]) == pytest.approx(ours.curves, abs=1e-3)


@pytest.mark.parametrize("name", ["a.png", "a.jpg", "a.tif", "a.bmp"])
def test_stated_dpi_gives_the_physical_size(tmp_path, name):
    scene().save(tmp_path / name, dpi=(240, 240))
    assert draw(tmp_path / name).size_mm == pytest.approx((50.8, 38.1), rel=1e-3)


@pytest.mark.parametrize("name", ["a.png", "a.jpg", "a.tif"])
def test_no_dpi_is_made_up(tmp_path, name):
    exif = Image.Exif()
    exif[0x0112] = 1
    scene().save(tmp_path / name, exif=exif)
    assert draw(tmp_path / name).size_mm is None


def test_widths_on_the_page(drawing):
    assert {stroke.width for stroke in drawing.with_size("24cm").with_width("1mm").strokes} == {2}
    for wrong in ("wide", "0", "-1mm", "nan", "1,5mm"):
        with pytest.raises(UserError, match="not a length"):
            drawing.with_width(wrong)


def test_order_runs_from_blue_to_red(drawing):
    first, *_, last = drawing.coloured_by_order().strokes
    assert (first.colour, last.colour) == ((0, 0, 220), (220, 0, 0))


@pytest.fixture
def vpype(program, tmp_path):
    def totals(drawing, *commands):
        command = [program("vpype"), "read", drawing.save(tmp_path / "a.svg"), *commands, "stat"]
        text = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        return dict(re.findall(r"^\s*([\w -]+): (.*)$", text, re.MULTILINE))  # the totals come last

    return totals


def test_vpype_sees_the_layers_and_the_size(drawing, vpype):
    totals = vpype(drawing.with_size("10in"))
    assert (totals["Layer count"], totals["Path count"]) == ("2", "5")
    assert [float(side) for side in re.findall(r"[\d.]+", totals["Current page size"])] == pytest.approx([960, 720])


def test_a_colon_survives_vpype(vpype):
    colon = draw(picture('<path d="M50 40h.01M50 60h.01"/>', width=5))
    assert vpype(colon)["Path count"] == "2"


@pytest.mark.parametrize("seed", range(3))
def test_linesort_cannot_shorten_the_travel(vpype, seed):
    rng = np.random.default_rng(seed)
    ours = draw(picture(polylines(rng.uniform(30, 470, (60, 1, 2)) + rng.normal(0, 14, (60, 2, 2))), (500, 500), 2))
    travel = float(vpype(ours)["Pen-up length"])
    assert travel <= float(vpype(ours, "linesort")["Pen-up length"]) + 1e-6
    assert travel <= float(
        vpype(replace(ours, strokes=ours.strokes[1::2] + ours.strokes[::2]), "linesort")["Pen-up length"]
    )
