import json
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

from figures import picture, scene
from sketchpipe.pipeline import UserError, draw
from sketchpipe.pipeline.cli import main
from sketchpipe.pipeline.outputs import Outputs


def test_each_bare_command_finds_what_the_last_one_wrote(cli, tmp_path):
    assert "built-in procedural doodles" in cli("build-data", "--count", 40).stderr
    cli("train", "--steps", 10, "--set", "pictures=4")
    assert "runs/quick" in cli("evaluate", "--vgg", "none", "--no-baselines").stdout
    assert json.loads((tmp_path / "runs/quick/run.json").read_text())["settings"]["pictures"] == 4
    assert "already finished" in cli("train", "--steps", 10, "--set", "pictures=4").stderr


def test_without_nodes_ray_need_not_exist(doodles, tmp_path):
    program = f"""
import sys
sys.modules["ray"] = None
from sketchpipe.pipeline import train
train(data={str(doodles)!r}, steps=2)
train(data={str(doodles)!r}, nodes=2)
"""
    result = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True)
    assert (tmp_path / "runs/quick/weights.safetensors").exists()
    assert "need Ray" in result.stderr


def test_draw_imports_neither_ray_nor_pytorch(tmp_path):
    scene().save(tmp_path / "a.png")
    program = "from sketchpipe.pipeline.cli import main; main()"
    command = [sys.executable, "-X", "importtime", "-c", program, "draw", "a.png"]
    log = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stderr
    packages = {line.split("|")[-1].strip().split(".")[0] for line in log.splitlines()}
    assert packages & {"numba", "ray", "torch"} == {"numba"}


def test_a_batch_goes_on_past_bad_files(cli, tmp_path):
    (tmp_path / "notes.png").write_text("not a picture")
    Image.new("L", (50, 50), 255).save(tmp_path / "empty.png")
    scene().save(tmp_path / "cat.png")
    (tmp_path / "cut.png").write_bytes((tmp_path / "cat.png").read_bytes()[:2000])
    picture('<path d="M20 20L200 90"/>').save(tmp_path / "cat.jpg")
    result = cli("draw", "notes.png", "empty.png", "cut.png", "gone.png", "cat.png", "cat.jpg", "-o", "out", fails=True)
    for message in (
        "notes.png is not a picture",
        "empty.png is blank",
        "cut.png cannot be read",
        "gone.png does not exist",
    ):
        assert message in result.stderr
    assert {file.name: file.read_text().count("<path") for file in (tmp_path / "out").iterdir()} == {
        "cat.svg": 5,
        "cat-2.svg": 1,
    }


def test_inputs_and_other_peoples_files_are_never_overwritten(tmp_path):
    image = tmp_path / "cat.png"
    scene().save(image)
    (tmp_path / "link.png").symlink_to(image)
    for name in ("cat.png", "link.png"):
        with pytest.raises(UserError, match="never overwritten"):
            draw(image).save(tmp_path / name)
    with pytest.raises(UserError, match="never overwritten"):
        draw(Image.open(image)).save(image)

    def names(drawing, images, extension=None):
        outputs = Outputs(images, str(tmp_path), extension, [".svg"])
        return [outputs.choose(image, drawing.signature).name for image in images]

    cat, other = draw(image), draw(scene(width=2))
    assert names(cat, [image], "png") == ["cat-2.png"]
    (tmp_path / "cat.svg").write_text("<svg/>")
    assert names(cat, [image]) == ["cat-2.svg"]
    for extension in ("svg", "pdf", "gif", "json"):
        cat.save(tmp_path / f"cat.{extension}")
        assert names(cat.with_width(1), [image], extension) == [f"cat.{extension}"]
        assert names(other, [Path("elsewhere/cat.png")], extension) == [f"cat-2.{extension}"]
    assert names(cat, [Path("a/x.png"), Path("b/X.png"), Path("x-2.png")]) == ["x.svg", "X-3.svg", "x-2.svg"]


def test_draw_options_reach_the_file(cli, tmp_path):
    scene().save(tmp_path / "a.png")
    cli("draw", "a.png", "-o", "b.svg", "--size", "24cm", "--width", "1mm", "--order", "--animate")
    text = (tmp_path / "b.svg").read_text()
    assert all(part in text for part in ('width="240mm" height="180mm"', 'stroke-width="2"', "#0000dc", "@keyframes"))


def test_too_many_pixels_are_refused_before_decoding(tmp_path):
    Image.new("1", (13_000, 12_000)).save(tmp_path / "huge.png")
    (tmp_path / "huge.png").write_bytes((tmp_path / "huge.png").read_bytes()[:200])
    with pytest.raises(UserError, match="150 million pixels"):
        draw(tmp_path / "huge.png")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train", "Run `sketchpipe build-data clean`"),
        ("train nonsense", "choose from: quick, clean"),
        ("train --set speed=3", "no setting 'speed'"),
        ("train --set pictures=many", "valid integer"),
        ("train --steps 0", "greater than 0"),
        ("train --nodes 0", "at least 1"),
        ("build-data --source nowhere", "nowhere does not exist"),
        ("build-data --count 0", "at least 1"),
        ("draw a.png --model nothing", "Give a shipped name"),
        ("draw a.png -o a.gcode", "Use one of .svg"),
        ("draw a.png b.png -o a.svg", "must be a folder"),
        ("draw a.png --size 20", "physical unit"),
        ("draw a.png --detail 0", "Detail must be"),
        ("draw a.png --task rough --model clean", "Name a pen with --pen"),
        ("draw a.png --model pencil", "pencil is a sketch style"),
        ("stylize a.png --style oil", "choose from: pencil"),
        ("stylize a.png -o a.svg", "Use one of .png"),
        ("train paper-clean", "`sketchpipe train renderer`"),
        ("train paper-clean --set renderer=analytic", "`sketchpipe train vgg`"),
        ("train --out s3://key:secret@bucket/run", "AWS_* variables"),
        ("train --set start", "has no value"),
        ("draw a.png -o s3://bucket/a.svg", "must be local files"),
        ("ablate quick", "paper-* recipes"),
        ("inspect nothing", "no data set, run or weights file"),
    ],
)
def test_mistakes_get_one_message(tmp_path, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["sketchpipe", *arguments.split()])
    with pytest.raises(SystemExit, match="1"):
        main()
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
