"""`evaluate`: models to a leaderboard."""

from collections.abc import Sequence
from functools import lru_cache, partial
from importlib.metadata import version
from pathlib import Path

from PIL import Image

from sketchpipe.cluster.launch import Placement, map_jobs
from sketchpipe.datasets.building import describe_source
from sketchpipe.datasets.shards import MANIFEST, DataSet
from sketchpipe.evaluation.baselines import has_autotrace
from sketchpipe.evaluation.benchmark import BenchmarkSuite, find_testset
from sketchpipe.evaluation.contenders import Contender, SvgFolder, find_contender
from sketchpipe.evaluation.leaderboard import SKETCH_COLUMNS, Row, format_table
from sketchpipe.evaluation.report import build_report
from sketchpipe.evaluation.results import LEADERBOARD, REPORT, SKETCHES, ResultsFolder
from sketchpipe.evaluation.scoring import score_part
from sketchpipe.evaluation.suites import BASELINES_FOR, Case, ShardSuite, Suite
from sketchpipe.files.atomic import write_atomically
from sketchpipe.files.errors import UserError
from sketchpipe.files.folders import claim_folder
from sketchpipe.files.locations import Location, locate
from sketchpipe.files.locks import lock_folder
from sketchpipe.files.messages import progress, say
from sketchpipe.files.sheets import png_bytes
from sketchpipe.models.store import RUN_WEIGHTS, STYLES, Weights, digest_of, load_weights, name_of
from sketchpipe.models.vgg import load_vgg
from sketchpipe.pipeline.places import DATA, RUNS

SHIPPED_FOR = {"clean": ("clean",), "rough": ("rough",), "face": ("face",), "photos": STYLES}
MOST_SKETCH_ROWS_SAID = 60


def evaluate(
    models: str | Location | Sequence[str | Location] = (),
    *,
    data: str | Location | None = None,
    out: str | Location = "results",
    split: str = "test",
    resolutions: Sequence[int | str] = (),
    vgg: str | Path | None = None,
    baselines: bool = True,
    pen: str | Path | None = None,
    finishing: bool = True,
    variants: Sequence[str] = (),
    dilate: bool = False,
    export: str | Location | None = None,
    nodes: int | None = None,
    address: str | None = None,
) -> list[Row]:
    """Score the models, write the leaderboard and its report, and return the leaderboard's rows.

    With no models, it scores the latest run in `runs/` and the shipped model of its kind. With `export`, it only
    writes the suite's inputs there, for another method to trace. Run again after a kill, it scores what is missing.
    """
    placement = Placement.from_options(nodes, address)
    names = list(map(name_of, [models] if isinstance(models, str | Location) else models))
    contenders = {name: find_contender(name, pen, finishing) for name in names}
    suite = open_suite(data, _usual_kind(list(contenders.values())), split, resolutions, variants, dilate)
    if export:
        _export(suite, locate(export))
        return []
    for name in () if names else [*_latest_run(suite.kind)[:1], *SHIPPED_FOR[suite.kind]]:
        contenders[name] = find_contender(name, pen, finishing)
    for contender in contenders.values():
        suite.require_fit(contender)
    kinds = dict.fromkeys("photos" if own.task == "style" else suite.kind for own in contenders.values())
    for name in [*suite.compulsory, *(_baselines(list(kinds)) if baselines else ())]:
        contenders.setdefault(name, find_contender(name))
    return score(suite, list(contenders.values()), locate(out), vgg, placement)


def open_suite(
    data: str | Location | None,
    usual_kind: str,
    split: str = "test",
    resolutions: Sequence[int | str] = (),
    variants: Sequence[str] = (),
    dilate: bool = False,
) -> Suite:
    if split not in ("test", "val"):
        raise UserError(f"--split must be test or val, not {split!r}.")
    folder, sizes = locate(data or DATA / usual_kind), list(map(str, resolutions))
    if isinstance(folder, Path) and (testset := find_testset(folder)):
        return BenchmarkSuite(testset, sizes, variants, dilate)
    if (folder / "Benchmark_Dataset").is_dir() or folder.name == "Benchmark_Dataset":
        raise UserError("Unpack Benchmark_Testset.zip beside Benchmark_Dataset, and give --data the folder of both.")
    if variants or dilate:
        raise UserError("--variant and --dilate are for the rough benchmark. Name its folder with --data.")
    dataset = DataSet.open(folder, usual_kind)
    known = [str(shard.resolution or "mixed") for shard in dataset.split(split)]
    for size in set(sizes) - set(known):
        raise UserError(f"The {split} split has no resolution {size}. It has: {', '.join(dict.fromkeys(known))}.")
    shards = [shard for shard, size in zip(dataset.split(split), known) if size in (sizes or known)]
    dataset.require_present(shards)
    say(f"Using the {split} split of {describe_source(dataset.settings)}.")
    return ShardSuite(dataset, shards)


def score(
    suite: Suite, contenders: Sequence[Contender], out: Location, vgg: str | Path | None, placement: Placement
) -> list[Row]:
    folder, parts, judge = ResultsFolder(out), suite.parts(), None
    folder.require_ours()
    for contender in contenders:
        _require_some_svgs(contender, suite)
    if isinstance(suite, ShardSuite):
        suite.vgg_weights = judge = None if all(own.task == "style" for own in contenders) else find_vgg(vgg)
    placement = placement.sharing(suite.witness, *(own.witness for own in contenders if own.witness))
    job = (
        version("sketchpipe"),
        suite.name,
        suite.fingerprint,
        judge and judge.digest,
        [c.identity for c in contenders],
    )
    names = [digest_of(repr((job, part)).encode()) for part, _ in parts]

    with lock_folder(out):
        folder.begin()
        scored = {number: rows for number, name in enumerate(names) if (rows := folder.saved_part(name))}
        missing, done = [number for number in range(len(parts)) if number not in scored], sum(map(len, scored.values()))
        if scored:
            say(f"Going on from an earlier run, which scored {len(scored)} of {len(parts)} parts.")
        results = map_jobs(placement, partial(score_part, suite, contenders), [parts[number][0] for number in missing])
        with progress("Scoring", len(contenders) * sum(count for _, count in parts), done) as show:
            for rows, number in zip(results, missing):
                folder.save_part(names[number], rows)
                scored[number], done = rows, done + len(rows)
                show(done, "results")

        samples = [row for number in sorted(scored) for row in scored[number]]
        part_of = {row["sample"]: number for number, rows in scored.items() for row in rows}
        cases_of = lru_cache(4)(lambda number: {case.key: case for case in suite.cases(parts[number][0])})

        def find_case(key: str) -> Case:
            return cases_of(part_of[key])[key]

        board, sketches = suite.summarise(samples)
        report = build_report(board, sketches, samples, contenders, find_case)
        if aside := folder.make_way_for(digest_of("".join(names).encode())):
            say(f"The results that were here are now in {aside}.")
        folder.write(board, sketches, samples, report)
    if best := [sketch for sketch in sketches if sketch["resolution"] == "best"]:
        say(format_table(best, SKETCH_COLUMNS) if len(best) <= MOST_SKETCH_ROWS_SAID else f"Wrote {out / SKETCHES}.")
    say(f"Wrote {out / LEADERBOARD} and {out / REPORT}.")
    return board


def _kind_of(task: str) -> str:
    return "photos" if task == "style" else task


def _usual_kind(contenders: Sequence[Contender]) -> str:
    """Of the data that these models, or else the latest run, are for."""
    tasks = [own.task for own in contenders if own.task] or [find_contender(run).task for run in _latest_run()]
    built = [kind for kind in SHIPPED_FOR if (DATA / kind / MANIFEST).exists()]
    return next(iter([*(_kind_of(task) for task in tasks if task != "clean"), *tasks, *built, "clean"]))


def _latest_run(kind: str | None = None) -> list[str]:
    for file in sorted(RUNS.glob(f"*/{RUN_WEIGHTS}"), key=lambda file: -file.stat().st_mtime):
        draws = load_weights(file).architecture not in ("vgg", "renderer")
        if draws and kind in (None, _kind_of(find_contender(str(file)).task)):
            return [str(file.parent)]
    return []


def _baselines(kinds: Sequence[str]) -> list[str]:
    names = [name for kind in kinds for name in BASELINES_FOR[kind]]
    if "autotrace" in names and not has_autotrace():
        say("AutoTrace is not installed, so it has no row. In the project's folder: pip install '.[autotrace]'")
        names.remove("autotrace")
    return names


def find_vgg(choice: str | Path | None) -> Weights | None:
    if choice:
        return None if choice == "none" else load_vgg(choice)
    try:
        return load_vgg("imagenet")
    except UserError as error:
        say(f"{error}\nThe perceptual column stays empty. To fill it, give --vgg a weights file, or vgg-small.")
        return None


def _require_some_svgs(contender: Contender, suite: Suite) -> None:
    if isinstance(contender.run, SvgFolder):
        keys = (case.key for part, _ in suite.parts() for case in suite.cases(part))
        if not any((contender.run.folder / f"{key}.svg").is_file() for key in keys):
            raise UserError(f"No SVG in {contender.name} is named as a sample. Get the inputs with --export FOLDER.")


def _export(suite: Suite, folder: Location) -> None:
    count = 0
    with claim_folder(folder / ".export.json", {"suite": suite.name, "data": suite.fingerprint}):
        for case in (case for part, _ in suite.parts() for case in suite.cases(part)):
            write_atomically(folder / f"{case.key}.png", png_bytes(Image.fromarray(case.picture.pixels)))
            count += 1
    say(f"Wrote {count:,} inputs to {folder}. Trace each NAME.png into NAME.svg, and give their folder to --model.")
