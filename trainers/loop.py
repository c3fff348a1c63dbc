"""The one training loop. It runs alone, or on every worker of a process group that its caller has set up."""

import time
from dataclasses import dataclass
from itertools import islice

import numpy as np
import torch

from sketchpipe.datasets.loader import stream_samples
from sketchpipe.datasets.shards import DataSet, decode
from sketchpipe.files.errors import UserError
from sketchpipe.trainers.checkpoints import restore_checkpoint, save_checkpoint, weights_digest
from sketchpipe.trainers.pen_task import PenTask
from sketchpipe.trainers.recipes import Recipe
from sketchpipe.trainers.run_folder import RunFolder
from sketchpipe.trainers.team import Team

STEPS_BETWEEN_LOGS = 10
SECONDS_BETWEEN_CHECKPOINTS = 20
PREVIEWS = 10
VALIDATION_SHARDS = 8
LARGEST_GRADIENT = 1.0


@dataclass(frozen=True)
class TrainingJob:
    recipe: Recipe
    data: DataSet
    run: RunFolder


def train_worker(job: TrainingJob, node_id: str | None = None) -> None:
    """Take the run from its checkpoint to its last step, or to a stop request. `node_id` is None without Ray."""
    recipe, run, team = job.recipe, job.run, Team(together=node_id is not None)
    if not run.record.exists():
        raise UserError(f"Node {node_id} cannot see {run.path}. Put --out and --data on storage that all nodes share.")
    if recipe.pictures < team.size:
        raise UserError(f"{team.size} workers cannot share {recipe.pictures} pictures. Raise it with --set pictures=N.")
    task = PenTask(recipe, team.device, team.precision)
    step = restore_checkpoint(run.checkpoint, task.network, task.optimisers)
    network = team.in_step(task.network)
    share = team.share_of(recipe.pictures)
    stream = stream_samples(job.data, recipe.seed, team.rank, team.size, position=step * share)

    meter, saved_at, last_keys, stopping = Meter(), time.monotonic(), [], False
    while step < recipe.steps and not stopping:
        if team.leads and time.monotonic() - saved_at > SECONDS_BETWEEN_CHECKPOINTS:
            _save(run, task, step)
            saved_at = time.monotonic()
        asked_at = time.monotonic()
        samples = list(islice(stream, share))
        batch = task.batch(samples, np.random.default_rng([recipe.seed, team.rank, step]))
        waited, last_keys = time.monotonic() - asked_at, [sample.key for sample in samples[:8]]

        figures = task.loss(network, batch)
        network.zero_grad()
        (figures["loss"] * (share * team.size / recipe.pictures)).backward()  # shares may be uneven
        if not torch.nn.utils.clip_grad_norm_(network.parameters(), LARGEST_GRADIENT).isfinite():
            raise UserError(f"Training diverged at step {step + 1}. Start a new run with a lower learning_rate.")
        for optimiser in task.optimisers:
            for group in optimiser.param_groups:
                group["lr"] = recipe.rate_at(step)
            optimiser.step()
        step += 1
        meter.add(figures, recipe.pictures, waited)

        if step % STEPS_BETWEEN_LOGS and step < recipe.steps:
            continue
        stopping = team.anyone(team.leads and run.stop_request.exists())
        if team.leads:
            row = {"step": step, "learning_rate": recipe.rate_at(step - 1), **meter.read()}
            if step * PREVIEWS // recipe.steps > max(step - STEPS_BETWEEN_LOGS, 0) * PREVIEWS // recipe.steps:
                row |= _validate(job, task, step)
            run.log(row)
        meter = Meter()

    worker = {"node_id": node_id, "device": str(team.device), "weights": weights_digest(task.network)}
    workers = team.gather({**worker, "last_samples": last_keys})
    if len({worker["weights"] for worker in workers}) > 1:
        raise RuntimeError(f"The workers' weights have drifted apart: {workers}")
    if team.leads:
        run.update_record(workers=workers, node_ids=list(dict.fromkeys(w["node_id"] for w in workers if w["node_id"])))
        _save(run, task, step)


def _save(run: RunFolder, task: PenTask, step: int) -> None:
    task.save_weights(run.weights)
    save_checkpoint(run.checkpoint, step, task.network, task.optimisers)
    run.update_record(step=step)


@torch.no_grad()
def _validate(job: TrainingJob, task: PenTask, step: int) -> dict[str, float]:
    samples = [
        decode(encoded) for shard in job.data.split("val")[:VALIDATION_SHARDS] for encoded in job.data.read(shard)
    ]
    task.save_preview(job.run.preview(step), samples)
    figures = task.loss(task.network, task.batch(samples, np.random.default_rng(0)))
    return {f"val_{name}": float(value) for name, value in figures.items()}


class Meter:
    """Means over the steps since it was made."""

    def __init__(self) -> None:
        self.began, self.waited, self.samples = time.monotonic(), 0.0, 0
        self.figures: dict[str, list[torch.Tensor]] = {}

    def add(self, figures: dict[str, torch.Tensor], samples: int, waited: float) -> None:
        self.samples, self.waited = self.samples + samples, self.waited + waited
        for name, value in figures.items():
            self.figures.setdefault(name, []).append(value.detach())

    def read(self) -> dict[str, float]:
        means = {name: float(torch.stack(values).mean()) for name, values in self.figures.items()}
        seconds = time.monotonic() - self.began
        return {**means, "samples_per_second": self.samples / seconds, "data_wait_share": self.waited / seconds}
