"""Time a full-size `paper-clean` iteration against fp32 eager PyTorch, on the GPU if there is one.

python benchmarks/rollout.py RENDERER [VGG]

RENDERER is a run of `train renderer`. VGG is a run of `train vgg`; the default, ImageNet's, costs the same.
"""

import statistics
import sys
import tempfile
import time
from contextlib import closing

import torch

from sketchpipe.datasets.shards import DataSet
from sketchpipe.models.store import load_weights
from sketchpipe.models.vgg import load_vgg
from sketchpipe.pipeline import build_data
from sketchpipe.trainers.feed import feed
from sketchpipe.trainers.loop import take_step
from sketchpipe.trainers.paper_task import PaperTask
from sketchpipe.trainers.recipes import RECIPES, resolve_recipe
from sketchpipe.trainers.task import Supplies
from sketchpipe.trainers.team import Team

# The first step's raster loss is 1 by its normalisation, so the distance behind it is what must agree.
TOLERANCE = 0.05
WAYS: dict[str, dict[str, object]] = {
    "fp32, eager": {"precision": "float32", "compile": "off"},
    "default": {},
    "default, analytic renderer": {"renderer": "analytic"},
}


def measure(changes: dict[str, object], supplies: Supplies) -> tuple[float, float]:
    """The seconds of a step after the first, which may compile, and the first step's distance."""
    recipe, team = resolve_recipe("paper-clean", changes), Team(together=False)
    task = PaperTask(recipe, team, Supplies(supplies.data, {name: supplies.parts[name] for name in recipe.parts}))  # type: ignore[arg-type]
    seconds, distances = [], []
    with closing(feed(task, 0)) as batches:
        for step in range(20 if team.device.type == "cuda" else 3):
            began = time.perf_counter()
            distances.append(take_step(task, task.network, next(batches)[0], step)["distance"].item())
            seconds.append(time.perf_counter() - began)
    return statistics.median(seconds[1:]), distances[0]


def main(renderer: str, vgg: str = "imagenet") -> None:
    print(torch.cuda.get_device_name() if torch.cuda.is_available() else f"CPU, {torch.get_num_threads()} threads")
    with tempfile.TemporaryDirectory() as folder:
        data = DataSet.open(build_data(out=folder, count=400, look="paper"))
        supplies, plain = Supplies(data, {"renderer": load_weights(renderer), "vgg": load_vgg(vgg)}), None
        for name, changes in WAYS.items():
            seconds, distance = measure(changes, supplies)
            plain = plain or (seconds, distance)
            hours, change = seconds * RECIPES["paper-clean"].steps / 3600, abs(distance / plain[1] - 1)
            print(
                f"{name:28}{seconds:7.2f} s  {plain[0] / seconds:5.2f}x  {hours:6.1f} h in all  loss off {change:.2%}"
            )
            if name == "default" and change > TOLERANCE:
                sys.exit(f"The loss differs by more than {TOLERANCE:.0%}.")


if __name__ == "__main__":
    main(*sys.argv[1:] or sys.exit(__doc__))
