"""Against SeaweedFS on loopback."""

import os

import pytest

from buckets import KEY, SECRET, seaweedfs
from figures import scene
from processes import SMALL
from sketchpipe.files import locks
from sketchpipe.files.locations import locate
from sketchpipe.pipeline import UserError, build_data, draw, evaluate, inspect


@pytest.fixture(scope="module")
def endpoint(program, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        with seaweedfs(program("weed"), tmp_path_factory.mktemp("s3")) as environment:
            for name, value in environment.items():
                patch.setenv(name, value)
            yield


def objects(folder):
    return [file for entry in folder.iterdir() for file in ([entry] if entry.is_file() else objects(entry))]


def test_the_pipeline_lives_in_a_bucket(endpoint, doodles, cli, tmp_path):
    data = build_data(out="s3://work/data", count=160)
    assert (data / "manifest.parquet").read_bytes() == (doodles / "manifest.parquet").read_bytes()
    command = ["train", "--data", data, "--out", "s3://work/run", "--steps", 20, *SMALL]
    messages = cli(*command, "--nodes", 2).stderr
    assert "already finished" in cli(*command).stderr
    assert inspect("s3://work/run").facts["nodes"] == 2
    assert draw(scene(), model="s3://work/run").strokes
    evaluate("s3://work/run", data=data, out="s3://work/results", vgg="none", baselines=False, resolutions=[128])
    assert b"\ns3://work/run,clean,mean," in locate("s3://work/results/leaderboard.csv").read_bytes()
    assert not list(tmp_path.iterdir())

    files = [str(file.key) for file in objects(locate("s3://work"))]
    assert "work/run/previews/0000020.png" in files and not [
        file for file in files if ".lock" in file or ".parts" in file
    ]
    for content in (messages.encode(), *(locate(f"s3://{file}").read_bytes() for file in files)):
        assert KEY.encode() not in content and SECRET.encode() not in content


def test_a_prefix_serves_one_command_and_outlives_a_killed_one(endpoint, monkeypatch):
    monkeypatch.setattr(locks, "RENEWAL_SECONDS", 0.2)
    monkeypatch.setattr(locks, "LEASE_SECONDS", 3)
    folder = locate("s3://work/shared")
    with locks.lock_folder(folder), pytest.raises(UserError, match="Another command"):
        build_data(out=folder, count=4)
    (folder / ".lock-abandoned").write_bytes(b"1")
    assert (build_data(out=folder, count=4) / "manifest.parquet").is_file()


def test_other_peoples_objects_and_wrong_keys(endpoint, cli, monkeypatch):
    locate("s3://work/mine/thesis.txt").write_bytes(b"mine")
    assert "other files" in cli("build-data", "--count", 4, "--out", "s3://work/mine", fails=True).stderr
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "not-the-secret")
    message = cli("train", "--data", "s3://work/data", fails=True).stderr
    assert "AWS_" in message and "not-the-secret" not in message
