"""Real processes, really killed."""

import json
import random
import resource
import shutil
import subprocess
import sys
import time

import pytest

from processes import SMALL, family, kill_all, named, started, wait_until
from sketchpipe.pipeline import UserError, build_data, evaluate, train

# The command, with a checkpoint before every step, so that a kill often falls inside one.
SAVING_ALWAYS = (
    "import sketchpipe.trainers.loop as l, sketchpipe.pipeline.cli as c; l.SECONDS_BETWEEN_CHECKPOINTS = 0; c.main()"
)


@pytest.fixture(autouse=True)
def on_the_cpu(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")


def record(run):
    return json.loads((run / "run.json").read_text()) if (run / "run.json").exists() else {}


def logged_steps(run):
    return [json.loads(line)["step"] for line in (run / "metrics.jsonl").read_text().splitlines()]


def same_weights(first, second):
    return (first / "checkpoint.safetensors").read_bytes() == (second / "checkpoint.safetensors").read_bytes()


@pytest.fixture(scope="module")
def on_two_nodes(executable, doodles):
    return [executable, "train", "--data", doodles, "--steps", "300", "--nodes", "2", *SMALL]


@pytest.fixture(scope="module")
def unbroken(on_two_nodes, tmp_path_factory):
    run = tmp_path_factory.mktemp("unbroken")
    subprocess.run([*on_two_nodes, "--out", run], check=True, timeout=400)
    return run


def train_through_a_kill(on_two_nodes, tmp_path, victim):
    with started(*on_two_nodes, "--out", tmp_path) as process:
        wait_until(lambda: record(tmp_path).get("step"), process)
        if victim == "node":
            raylet = named(family(process), "raylet")[-1]
            kill_all([raylet, *family(raylet)])
        else:
            named(family(process), "ray::RayTrainW")[0].kill()
        messages = process.communicate(timeout=300)[1]
    assert process.returncode == 0, messages
    assert "restarted from the last checkpoint" in messages


def test_training_outlives_a_node(on_two_nodes, tmp_path):
    train_through_a_kill(on_two_nodes, tmp_path, "node")
    assert [step for step in logged_steps(tmp_path) if step % 10 == 0] == list(range(10, 301, 10))
    assert len(record(tmp_path)["node_ids"]) == 3


@pytest.mark.slow
@pytest.mark.parametrize("victim", ["node", "worker"])
def test_a_restart_ends_in_the_same_weights(on_two_nodes, unbroken, tmp_path, victim):
    train_through_a_kill(on_two_nodes, tmp_path, victim)
    assert same_weights(tmp_path, unbroken)


@pytest.mark.slow
def test_a_killed_driver_takes_its_nodes_along_and_resumes(on_two_nodes, unbroken, tmp_path):
    with started(*on_two_nodes, "--out", tmp_path / "run") as process:
        step = wait_until(lambda: record(tmp_path / "run").get("step"), process)
    shutil.copytree(tmp_path / "run", tmp_path / "alone")
    resumed = subprocess.run([*on_two_nodes, "--out", tmp_path / "run"], capture_output=True, text=True, timeout=400)
    assert f"at step {step}." in resumed.stderr
    assert same_weights(tmp_path / "run", unbroken)

    subprocess.run([*on_two_nodes, "--out", tmp_path / "alone", "--nodes", "1"], check=True, timeout=400)
    assert record(tmp_path / "alone")["step"] == 300
    assert [len(worker["last_samples"]) for worker in record(tmp_path / "alone")["workers"]] == [8]


@pytest.mark.parametrize(
    "recipe",
    [
        ["quick", "--steps", "80", *SMALL],
        pytest.param(
            ["paper-small", "--steps", "40", "--set", "pictures=2", "--set", "strokes=3"], marks=pytest.mark.slow
        ),
    ],
)
def test_kills_at_random_moments_change_nothing(doodles, tmp_path, recipe):
    command, run = (
        [sys.executable, "-c", SAVING_ALWAYS, "train", *recipe, "--data", doodles, "--out"],
        tmp_path / "broken",
    )
    subprocess.run([*command, tmp_path / "whole"], check=True, cwd=tmp_path)
    for pause in (random.Random(seed).uniform(0, 0.2) for seed in range(3)):
        before = record(run).get("step", 0)
        with started(*command, run, cwd=tmp_path) as process:
            wait_until(lambda before=before: record(run).get("step", 0) > before + 1, process)
            time.sleep(pause)
            wait_until(lambda: list(run.glob(".*.partial")), process, pause=0)
    subprocess.run([*command, run], check=True, cwd=tmp_path)
    assert same_weights(run, tmp_path / "whole")
    assert not list(run.glob(".*.partial"))


def test_a_killed_build_keeps_its_shards(executable, tmp_path):
    with started(executable, "build-data", "photos", "--count", 1500, "--out", tmp_path / "broken") as process:
        wait_until(lambda: list(tmp_path.glob("broken/train/*.tar")), process)
    kept = {file: file.stat().st_mtime_ns for file in tmp_path.glob("broken/*/*.tar")}
    assert not (tmp_path / "broken/manifest.parquet").exists()
    folders = [build_data("photos", count=1500, out=tmp_path / name) for name in ("broken", "whole")]
    assert len({(folder / "manifest.parquet").read_bytes() for folder in folders}) == 1
    assert {file: file.stat().st_mtime_ns for file in kept} == kept


@pytest.mark.slow
def test_a_killed_evaluation_keeps_its_scores(executable, doodles, tmp_path, capsys):
    with started(executable, "evaluate", "--data", doodles, "--vgg", "none", "--out", tmp_path / "broken") as process:
        wait_until(lambda: list(tmp_path.glob("broken/.parts/[!.]*")), process)
    boards = [evaluate("clean", data=doodles, vgg="none", out=tmp_path / name) for name in ("broken", "whole")]
    assert "scored 1 of 4 parts" in capsys.readouterr().err
    assert [row | {"seconds": 0} for row in boards[0]] == [row | {"seconds": 0} for row in boards[1]]


def test_a_write_that_fails_leaves_the_last_checkpoint_whole(doodles, tmp_path):
    """A limit on the size of files stands for a full disk."""
    command = [
        sys.executable,
        "-c",
        SAVING_ALWAYS,
        "train",
        "--steps",
        "9999",
        *SMALL,
        "--data",
        doodles,
        "--out",
        "run",
    ]
    with started(*command, cwd=tmp_path) as process:
        wait_until(lambda: record(tmp_path / "run").get("step"), process)
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (300_000, 300_000))
        message = process.communicate(timeout=60)[1].splitlines()[-1]
    assert message.startswith("Error:") and "safetensors" in message
    with started(*command, cwd=tmp_path) as process:
        assert process.stderr.readline().startswith("Resuming run at step")


@pytest.mark.slow
def test_an_altered_shard_ends_a_run_on_nodes_at_once(doodles, tmp_path):
    shard = shutil.copytree(doodles, tmp_path / "data") / "train/000000.tar"
    shard.write_bytes(shard.read_bytes()[::-1])
    with pytest.raises(UserError, match=r"train/000000\.tar has been altered"):
        train(data=tmp_path / "data", out=tmp_path / "run", nodes=2)
