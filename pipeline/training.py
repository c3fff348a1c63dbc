"""`train`: shards to a model."""

import signal
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import torch

from sketchpipe.cluster.launch import Placement, run_on_workers
from sketchpipe.datasets.building import describe_source
from sketchpipe.datasets.loader import require_samples_for
from sketchpipe.datasets.shards import MANIFEST, DataSet
from sketchpipe.files.atomic import write_atomically
from sketchpipe.files.errors import UserError
from sketchpipe.files.folders import claim_folder, read_record
from sketchpipe.files.locations import Location, locate
from sketchpipe.files.messages import progress, say
from sketchpipe.models.store import Weights, load_weights, name_of
from sketchpipe.models.vgg import load_vgg
from sketchpipe.pipeline.places import DATA, RUNS
from sketchpipe.trainers.checkpoints import saved_step
from sketchpipe.trainers.loop import TrainingJob, train_worker
from sketchpipe.trainers.recipes import resolve_recipe
from sketchpipe.trainers.run_folder import RunFolder
from sketchpipe.trainers.settings import Recipe
from sketchpipe.trainers.task import Supplies

USES = {
    "style": "stylize PHOTO --style ",
    "vgg": "train paper-clean --set vgg=",
    "renderer": "train paper-clean --set renderer=",
}
REMEDIES = {
    "vgg": "Make the VGG with `sketchpipe train vgg`, or use the shipped one with --set vgg=vgg-small.",
    "renderer": "Make the renderer with `sketchpipe train renderer`, or do without with --set renderer=analytic.",
}


def train(
    recipe: str | Path = "quick",
    *,
    data: str | Location | None = None,
    out: str | Location | None = None,
    steps: int | None = None,
    seed: int | None = None,
    settings: Mapping[str, object] | None = None,
    nodes: int | None = None,
    address: str | None = None,
) -> Location:
    """Train a recipe, or resume it, and return the run's folder. `settings` changes the recipe, as `--set` does.

    Ctrl-C saves a checkpoint and then raises KeyboardInterrupt.
    """
    options = {key: value for key, value in (("steps", steps), ("seed", seed)) if value is not None}
    resolved, name = resolve_recipe(str(recipe), {**options, **(settings or {})}), Path(recipe).stem
    placement, folder = Placement.from_options(nodes, address), locate(out or RUNS / name)
    parts = {setting: _load_part(resolved, setting, model) for setting, model in resolved.parts.items()}
    dataset = _open_data(resolved, data, nodes or 1)
    run = RunFolder(folder.resolve())
    job = TrainingJob(resolved, Supplies(dataset, parts), run)
    inputs = {"data": dataset and dataset.fingerprint} | {f"{key}_weights": part.digest for key, part in parts.items()}

    stored = {"recipe": name, **resolved.model_dump(), **inputs}
    with claim_folder(folder / run.record.name, stored, fruits=(run.checkpoint, run.weights)):
        if read_record(run.record).get("step") == resolved.steps and run.weights.exists():
            say(f"{folder} has already finished its {resolved.steps} steps.")
            return folder
        start, source = saved_step(run.checkpoint), describe_source(dataset.settings) if dataset else "random strokes"
        say(
            f"Resuming {folder} at step {start}."
            if start
            else f"Training the {name} recipe on {source}, into {folder}."
        )
        run.update_record(data=dataset and dataset.settings, step=start)
        run.log.forget_after(start)
        with _stop_on_signal(run, start), _follow_log(run, start, resolved.steps):
            if placement.uses_ray:
                shared = [run.record, *([dataset.folder / MANIFEST] if dataset else [])]
                run_on_workers(placement.sharing(*shared), partial(train_worker, job), torch.cuda.device_count())
            else:
                train_worker(job)
        if (reached := saved_step(run.checkpoint)) < resolved.steps:
            say(f"Stopped with a checkpoint at step {reached}. Run the same command to go on.")
            raise KeyboardInterrupt
    scores = ", ".join(f"{key[4:]} {value:.3g}" for key, value in run.log.rows()[-1].items() if key.startswith("val_"))
    use = USES.get(resolved.kind, "draw PICTURE --model ")
    say(f"Finished. On held-out samples: {scores}.\nUse it: sketchpipe {use}{name_of(folder)}")
    return folder


def _load_part(recipe: Recipe, setting: str, model: str) -> Weights:
    try:
        return load_vgg(model) if "vgg" in (setting, recipe.kind) else load_weights(model)
    except UserError as error:
        raise UserError(f"{error} {REMEDIES.get(setting, '')}".strip()) from None


def _open_data(recipe: Recipe, data: str | Location | None, workers: int) -> DataSet | None:
    if not recipe.data_kinds:
        return None
    usual = recipe.data_kinds[0]
    dataset = DataSet.open(locate(data or DATA / usual), usual)
    if dataset.settings["kind"] not in recipe.data_kinds:
        raise UserError(f"{data} holds {dataset.settings['kind']} data. This recipe needs `build-data {usual}`.")
    dataset.require_present(dataset.split("train") + dataset.split("val"))
    require_samples_for(dataset, workers)
    if recipe.kind == "paper" and usual != "face" and dataset.settings["look"] != "paper":
        say(f"These are not the paper's pictures. For those, run `sketchpipe build-data {usual} --look paper`.")
    return dataset


@contextmanager
def _stop_on_signal(run: RunFolder, start: int) -> Iterator[None]:
    """The first signal asks the loop to save and stop. A second, or one before there is any progress, ends it now."""

    def request_stop(*_: object) -> None:
        if run.stop_request.exists() or not any(row["step"] > start for row in run.log.rows(last=1)):
            raise KeyboardInterrupt
        write_atomically(run.stop_request, b"")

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
                last = finished.wait(run.log.seconds_between_writes)
                with suppress(OSError):  # storage that is briefly away must not end the display
                    for row in run.log.rows(last=1):
                        show(row["step"], f"loss {row['loss']:.3g}, {row['samples_per_second']:.0f} samples/s")
                if last:
                    return

    follower = threading.Thread(target=follow, daemon=True)
    follower.start()
    try:
        yield
    finally:
        finished.set()
        follower.join()
