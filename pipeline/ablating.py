"""`ablate`: the paper's ablation study, from training to one leaderboard."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from sketchpipe.cluster.launch import Placement
from sketchpipe.evaluation.contenders import find_contender
from sketchpipe.evaluation.leaderboard import COLUMNS, Row, csv_bytes
from sketchpipe.evaluation.results import LEADERBOARD
from sketchpipe.evaluation.study import plot_study
from sketchpipe.files.atomic import write_atomically
from sketchpipe.files.errors import UserError
from sketchpipe.files.folders import claim_folder
from sketchpipe.files.locations import Location, locate
from sketchpipe.files.messages import say
from sketchpipe.pipeline.evaluating import find_vgg, open_suite, score
from sketchpipe.pipeline.training import train
from sketchpipe.trainers.recipes import ABLATIONS, resolve_recipe
from sketchpipe.trainers.settings import PaperRecipe

PLOT = "study.png"


def ablate(
    recipe: str | Path = "paper-small",
    *,
    data: str | Location | None = None,
    out: str | Location = "study",
    steps: int | None = None,
    seeds: int = 1,
    only: Sequence[str] = (),
    settings: Mapping[str, object] | None = None,
    resolutions: Sequence[int | str] = (),
    vgg: str | Path | None = None,
    nodes: int | None = None,
    address: str | None = None,
) -> list[Row]:
    """Train each variant with each seed, score them without finishing, and return the leaderboard's rows.

    Run again, also with more seeds or variants, it trains only what is missing.
    """
    changes = {**({} if steps is None else {"steps": steps}), **(settings or {})}
    base, folder = resolve_recipe(str(recipe), changes), locate(out)
    if not isinstance(base, PaperRecipe):
        raise UserError(f"{recipe} is not a recipe of the published pen. Give one of the paper-* recipes.")
    for name in set(only) - ABLATIONS.keys():
        raise UserError(f"There is no variant {name!r}. Choose from: {', '.join(ABLATIONS)}.")
    if seeds < 1:
        raise UserError("--seeds must be at least 1.")
    find_vgg(vgg or "none")  # a mistake in it must not wait for the training
    suite, contenders = open_suite(data, base.task, resolutions=resolutions), []

    with claim_folder(folder / "study.json", {**base.model_dump(), "data": suite.fingerprint}):
        for seed in range(base.seed, base.seed + seeds):
            for variant in dict.fromkeys(only or ABLATIONS):
                name, own = f"{variant}/seed-{seed}", {**changes, **ABLATIONS[variant], "seed": seed}
                run = train(recipe, data=data, out=folder / "runs" / name, settings=own, nodes=nodes, address=address)
                contenders.append(replace(find_contender(str(run), finishing=False), name=name))
        board = score(suite, contenders, folder / "results", vgg, Placement.from_options(nodes, address))
        write_atomically(folder / LEADERBOARD, csv_bytes(board, COLUMNS))
        write_atomically(folder / PLOT, plot_study(board))
    say(f"Wrote {folder / LEADERBOARD} and {folder / PLOT}.")
    return board
