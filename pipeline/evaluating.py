"""`evaluate`: models to a leaderboard."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from sketchpipe.cluster.launch import Placement, map_jobs
from sketchpipe.datasets.shards import DataSet
from sketchpipe.evaluation.contenders import BASELINES, find_contender, has_autotrace
from sketchpipe.evaluation.leaderboard import LEADERBOARD, Row, require_replaceable, summarise, write_results
from sketchpipe.evaluation.scoring import score_shard
from sketchpipe.files.errors import UserError
from sketchpipe.files.messages import progress, say
from sketchpipe.models.store import RUN_WEIGHTS
from sketchpipe.models.vgg import Vgg, download_vgg
from sketchpipe.pipeline.places import DEFAULT_DATA, RUNS


def evaluate(
    models: str | Path | Sequence[str | Path] = (),
    *,
    data: str | Path | None = None,
    out: str | Path = "results",
    split: str = "test",
    vgg: str | Path | None = None,
    baselines: bool = True,
    nodes: int | None = None,
    address: str | None = None,
) -> list[Row]:
    """Score the models, write `leaderboard.csv` and `samples.parquet`, and return the leaderboard's rows.

    With no models, it scores the latest run in `runs/` and the shipped pen.
    """
    if split not in ("test", "val"):
        raise UserError(f"--split must be test or val, not {split!r}.")
    placement, folder = Placement.from_options(nodes, address), Path(out)
    dataset = DataSet.open(Path(data or DEFAULT_DATA))
    shards = dataset.split(split)
    dataset.require_present(shards)
    require_replaceable(folder)
    names = [str(models)] if isinstance(models, str | Path) else list(map(str, models)) or _default_models()
    contenders = [find_contender(name) for name in dict.fromkeys(names + (_baselines() if baselines else []))]

    samples: list[Row] = []
    score = partial(score_shard, dataset, contenders, _find_vgg(vgg))
    with progress("Scoring", len(contenders) * sum(shard.samples for shard in shards)) as show:
        for rows in map_jobs(placement, score, shards):
            samples += rows
            show(len(samples), "drawings")
    board = summarise(samples)
    write_results(folder, board, samples)
    say(f"Wrote {folder / LEADERBOARD}, from the {split} split of {dataset.settings['source']}.")
    return board


def _default_models() -> list[str]:
    trained = sorted(RUNS.glob(f"*/{RUN_WEIGHTS}"), key=lambda file: file.stat().st_mtime)
    return [*(str(file.parent) for file in trained[-1:]), "clean"]


def _baselines() -> list[str]:
    if not has_autotrace():
        say("AutoTrace is not installed, so it has no row. In the project's folder: pip install '.[autotrace]'")
    return [name for name in BASELINES if name != "autotrace" or has_autotrace()]


def _find_vgg(choice: str | Path | None) -> Vgg | None:
    if choice == "none":
        return None
    if choice:
        return Vgg(Path(choice), Path(choice).name)
    try:
        return download_vgg()
    except UserError as error:
        say(f"{error}\nThe perceptual column stays empty. To fill it, give --vgg a VGG-16 weights file.")
        return None
