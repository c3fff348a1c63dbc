import json
import struct

import pytest
from PIL import Image
from tensorboardX.proto.event_pb2 import Event

from sketchpipe.pipeline import inspect, train


def test_a_data_set(cli, built, tmp_path):
    folder = built("rough")
    mine = tmp_path / f"{folder.name}-samples.png"
    mine.write_text("my own")
    assert "40 samples in 1 shard(s)" in cli("inspect", folder).stdout
    assert mine.read_text() == "my own"
    assert Image.open(tmp_path / f"{folder.name}-samples-2.png").width > 6 * 200


def test_a_run_and_its_tensorboard_events(doodles, tmp_path):
    run = train(data=doodles, out=tmp_path / "run", steps=20, settings={"pictures": 2, "width": 16, "blocks": 1})
    found = inspect(run)
    assert (found.facts["step"], found.facts["shape"]) == ("20 of 20", {"width": 16, "blocks": 1})
    assert Image.open(found.save(tmp_path / "curves.png")).width > 1000

    content, losses = next(run.glob("events.out.tfevents.*")).read_bytes(), {}
    while content:
        (length,) = struct.unpack("<Q", content[:8])
        event, content = Event.FromString(content[12 : 12 + length]), content[16 + length :]
        losses[event.step] = next(value.simple_value for value in event.summary.value if value.tag == "loss")
    rows = map(json.loads, (run / "metrics.jsonl").read_text().splitlines())
    assert losses == pytest.approx({row["step"]: row["loss"] for row in rows})


def test_a_shipped_model():
    assert str(inspect("face")).splitlines()[0].split(":")[1].strip() == "a U-Net that makes ink"
