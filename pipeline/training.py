"""`train`: shards to a pen."""

import shutil
import signal
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from functools import partial
from pathlib import Path

import torch

from sketchpipe.cluster.launch import Placement, run_on_workers
from sketchpipe.datasets.loader import require_samples_for
from sketchpipe.datasets.shards import DataSet
from sketchpipe.files.folders import claim_folder, read_record
from sketchpipe.files.messages import progress, say
from sketchpipe.pipeline.places import DEFAULT_DATA, RUNS
from sketchpipe.trainers.checkpoints import saved_step
from sketchpipe.trainers.loop import TrainingJob, train_worker
from sketchpipe.trainers.recipes import resolve_recipe
from sketchpipe.trainers.run_folder import RunFolder


def train(
    recipe: str = "quick",
    *,
    data: str | Path | None = None,
    out: str | Path | None = None,
    steps: int | None = None,
    seed: int = 0,
    settings: Mapping[str, object] | None = None,
    nodes: int | None = None,
    address: str | None = None,
) -> Path:
    """Train a recipe, or resume it, and return the run's folder. `settings` changes the recipe, as `--set` does.

    Ctrl-C saves a checkpoint and then raises KeyboardInterrupt.
    """
    resolved = resolve_recipe(recipe, {"seed": seed, **({} if steps is None else {"steps": steps}), **(settings or {})})
    placement, folder = Placement.from_options(nodes, address), Path(out or RUNS / recipe)
    dataset = DataSet.open(Path(data or DEFAULT_DATA))
    dataset.require_present(dataset.split("train") + dataset.split("val"))
    require_samples_for(dataset, nodes or 1)
    run = RunFolder(folder.resolve())
    job = TrainingJob(resolved, dataset, run)

    with claim_folder(folder / run.record.name, {"recipe": recipe, **asdict(resolved), "data": dataset.fingerprint}):
        if read_record(run.record).get("step") == resolved.steps and run.weights.exists():
            say(f"{folder} has already finished its {resolved.steps} steps.")
            return folder
        start, source = saved_step(run.checkpoint), dataset.settings["source"]
        say(
            f"Resuming {folder} at step {start}."
            if start
            else f"Training the {recipe} recipe on {source}, into {folder}."
        )
        run.update_record(data=dataset.settings, step=start)
        run.forget_after(start)
        with _stop_on_signal(run, start), _follow_log(run, start, resolved.steps):
            if placement.uses_ray:
                run_on_workers(placement, partial(train_worker, job), run.path / ".ray", torch.cuda.device_count())
                shutil.rmtree(run.path / ".ray", ignore_errors=True)
            else:
                train_worker(job)
        if (reached := saved_step(run.checkpoint)) < resolved.steps:
            say(f"Stopped with a checkpoint at step {reached}. Run the same command to go on.")
            raise KeyboardInterrupt
    say(f"Finished. Draw with it: sketchpipe draw PICTURE --model {folder}")
    return folder


@contextmanager
def _stop_on_signal(run: RunFolder, start: int) -> Iterator[None]:
    """The first signal asks the loop to save and stop. A second, or one before there is any progress, ends it now."""

    def request_stop(*_: object) -> None:
        if run.stop_request.exists() or not any(row["step"] > start for row in run.logged()):
            raise KeyboardInterrupt
        run.stop_request.touch()

    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    run.stop_request.unlink(missing_ok=True)
    earlier = {number: signal.signal(number, request_stop) for number in numbers}
    try:
        yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
        run.stop_request.unlink(missing_ok=True)


@contextmanager
def _follow_log(run: RunFolder, start: int, steps: int) -> Iterator[None]:
    """Show progress from the metrics log, which is the same wherever the loop runs."""
    finished = threading.Event()

    def follow() -> None:
        with progress("Training", steps, start) as show:
            while True:
                last = finished.wait(1)
                for row in run.logged(last=1):
                    show(row["step"], f"loss {row['loss']:.3f}, {row['samples_per_second']:.0f} samples/s")
                if last:
                    return

    follower = threading.Thread(target=follow, daemon=True)
    follower.start()
    try:
        yield
    finally:
        finished.set()
        follower.join()
