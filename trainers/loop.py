"""The one training loop. It runs alone, or on every worker of a process group that its caller has set up."""

import time
from contextlib import closing
from dataclasses import dataclass
from itertools import islice

import numpy as np
import torch

from sketchpipe.datasets.shards import decode
from sketchpipe.files.atomic import write_atomically
from sketchpipe.files.errors import UserError
from sketchpipe.files.folders import read_record
from sketchpipe.files.sheets import contact_sheet
from sketchpipe.trainers.checkpoints import restore_checkpoint, save_checkpoint, weights_digest
from sketchpipe.trainers.feed import feed
from sketchpipe.trainers.ink_tasks import FaceTask, RoughTask
from sketchpipe.trainers.metrics_log import MetricsLog
from sketchpipe.trainers.paper_task import PaperTask
from sketchpipe.trainers.pen_task import PenTask
from sketchpipe.trainers.renderer_task import RendererTask
from sketchpipe.trainers.run_folder import RunFolder
from sketchpipe.trainers.settings import Recipe
from sketchpipe.trainers.style_task import StyleTask
from sketchpipe.trainers.task import Batch, Figures, Supplies, Task
from sketchpipe.trainers.team import Team
from sketchpipe.trainers.vgg_task import VggTask

TASKS: dict[str, type[Task]] = {
    "pen": PenTask,
    "paper": PaperTask,
    "vgg": VggTask,
    "renderer": RendererTask,
    "rough": RoughTask,
    "face": FaceTask,
    "style": StyleTask,
}
STEPS_BETWEEN_LOGS, SECONDS_BETWEEN_LOGS, MOST_ROWS = 10, 15, 2000
SECONDS_BETWEEN_CHECKPOINTS = 20
PREVIEWS, PREVIEW_PICTURES = 10, 5


@dataclass(frozen=True)
class TrainingJob:
    recipe: Recipe
    supplies: Supplies
    run: RunFolder


def train_worker(job: TrainingJob, node_id: str | None = None) -> None:
    """Take the run from its checkpoint to its last step, or to a stop request. `node_id` is None without Ray."""
    recipe, run, team = job.recipe, job.run, Team(together=node_id is not None)
    if recipe.pictures < team.size:
        raise UserError(f"{team.size} workers cannot share {recipe.pictures} pictures. Raise it with --set pictures=N.")
    task = TASKS[recipe.kind](recipe, team, job.supplies)
    step = restore_checkpoint(run.checkpoint, task.network, task.optimisers)
    network, log = team.in_step(task.network), run.log
    node_ids = [own for own in team.gather(node_id) if own]
    if team.leads:
        log.forget_after(step)  # Ray may have restarted this worker
        run.update_record(node_ids=list(dict.fromkeys([*read_record(run.record).get("node_ids", ()), *node_ids])))

    keys: list[str] = []
    previews = min(PREVIEWS, max(recipe.steps // STEPS_BETWEEN_LOGS, 1))
    meter, saved_at, stopping, previewing = Meter(), time.monotonic(), False, False
    with closing(feed(task, step)) as batches:
        while step < recipe.steps and not stopping:
            if team.leads and (previewing or time.monotonic() - saved_at > SECONDS_BETWEEN_CHECKPOINTS):
                _save(run, log, task, step)
                saved_at = time.monotonic()
            asked_at = time.monotonic()
            batch, keys = next(batches)
            waited = time.monotonic() - asked_at
            meter.add(take_step(task, network, batch, step), recipe.pictures, waited)
            step += 1

            asking = team.leads and log.flush_if_due()  # a bucket is too slow to ask at every step
            stopping = team.anyone(asking and run.stop_request.is_file())
            previewing = step * previews // recipe.steps > (step - 1) * previews // recipe.steps
            due = step % max(STEPS_BETWEEN_LOGS, recipe.steps // MOST_ROWS) == 0 or meter.seconds > SECONDS_BETWEEN_LOGS
            if team.leads and (due or previewing or stopping):
                row = {"step": step, "learning_rate": recipe.rate_at(step - 1), **meter.read()}
                log.add(row | (_validate(run, task, step) if previewing else {}))
            if due or previewing:
                meter = Meter()

    worker = {"node_id": node_id, "device": str(team.device), "weights": weights_digest(task.network)}
    workers = team.gather({**worker, "last_samples": keys[:8]})
    if len({worker["weights"] for worker in workers}) > 1:
        raise RuntimeError(f"The workers' weights have drifted apart: {workers}")
    if team.leads:
        run.update_record(workers=workers)
        _save(run, log, task, step)


def take_step(task: Task, network: torch.nn.Module, batch: Batch, step: int) -> Figures:
    recipe, team = task.recipe, task.team
    network.zero_grad()
    try:
        figures = task.loss(network, batch, step)
        (figures["loss"] * (team.share_of(recipe.pictures) * team.size / recipe.pictures)).backward()  # shares differ
    except torch.OutOfMemoryError:
        raise UserError(f"{team.device} ran out of memory. Use more nodes, or lower --set pictures=N.") from None
    if not task.limit_gradient().isfinite():
        raise _diverged(step + 1)
    for optimiser in task.optimisers:
        for group in optimiser.param_groups:
            group["lr"] = recipe.rate_at(step)
        optimiser.step()
    return figures


def _diverged(step: int) -> UserError:
    return UserError(f"Training diverged at step {step}. Start a new run with a lower learning_rate.")


def _save(run: RunFolder, log: MetricsLog, task: Task, step: int) -> None:
    if not all(value.isfinite().all() for value in task.network.state_dict().values()):
        raise _diverged(step)
    log.flush()
    task.weights().save(run.weights)
    save_checkpoint(run.checkpoint, step, task.network, task.optimisers)
    run.update_record(step=step)


@torch.no_grad()
def _validate(run: RunFolder, task: Task, step: int) -> dict[str, float]:
    data = task.supplies.data
    encoded = (sample for shard in data.split("val") for sample in data.read(shard)) if data else ()
    samples = [decode(sample) for sample in islice(encoded, task.validation_samples)]
    task.network.eval()
    write_atomically(run.preview(step), contact_sheet(task.preview(samples[:PREVIEW_PICTURES])))
    figures = task.loss(task.network, task.on_device(task.batch(samples, np.random.default_rng(0))), step)
    task.network.train()
    return {f"val_{name}": float(value) for name, value in figures.items()}


class Meter:
    """Means over the steps since it was made."""

    def __init__(self) -> None:
        self.began, self.waited, self.samples = time.monotonic(), 0.0, 0
        self.figures: dict[str, list[torch.Tensor]] = {}

    @property
    def seconds(self) -> float:
        return time.monotonic() - self.began

    def add(self, figures: Figures, samples: int, waited: float) -> None:
        self.samples, self.waited = self.samples + samples, self.waited + waited
        for name, value in figures.items():
            self.figures.setdefault(name, []).append(value.detach())

    def read(self) -> dict[str, float]:
        means = {name: float(torch.stack(values).mean()) for name, values in self.figures.items()}
        return {
            **means,
            "samples_per_second": self.samples / self.seconds,
            "data_wait_share": self.waited / self.seconds,
        }
