"""The command line. Each command imports its function only when it runs, which keeps start-up quick."""

import atexit
import gc
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from sketchpipe import pipeline
from sketchpipe.files.errors import UserError
from sketchpipe.files.messages import say

app = typer.Typer(
    help="Turn drawings, rough sketches and portraits into vector strokes, and photos into sketches. "
    "Train and score the models that do it.",
    epilog="Example: sketchpipe draw cat.png -o cat.svg",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Nodes = Annotated[int | None, Option(help="Run on this many Ray nodes, started here unless there is an address.")]
Address = Annotated[str | None, Option(help="The Ray cluster to use. With --nodes, the default is RAY_ADDRESS.")]
Data = Annotated[str | None, Option(help="A data set from build-data, local or s3://.  [default: data/KIND]")]
Images = Annotated[list[Path], Argument(help="PNG, JPEG, WebP, TIFF or BMP pictures.", readable=False)]
Out = Annotated[str | None, Option("--out", "-o", help="A file for one image, a folder for several.")]
Steps = Annotated[int | None, Option(help="Optimiser steps.  [default: the recipe's]")]
Settings = Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change the recipe; repeatable.")]
Pen = Annotated[str | None, Option(help="The pen that follows a rough or face U-Net.  [default: clean]")]
Finishing = Annotated[bool, Option(help="Join, fit and compress the pen's strokes.")]
Resolutions = Annotated[list[str] | None, Option(help="Score only pictures of this size; repeatable.")]
Vgg = Annotated[str | None, Option(help="A `train vgg` run, a weights file, vgg-small or none.  [default: imagenet]")]


@app.command(epilog="Example: sketchpipe draw sketch.jpg --task rough -o inked.svg")
def draw(
    images: Images,
    out: Out = None,
    task: Annotated[str | None, Option(help="clean, rough or face.  [default: the model's, or clean]")] = None,
    model: Annotated[str | None, Option(help="A shipped name, a run folder or a weights file.")] = None,
    pen: Pen = None,
    detail: Annotated[float, Option(help="From 0.02 to 5. Less gives fewer curves, and merges rough lines.")] = 1.0,
    finishing: Finishing = True,
    width: Annotated[str | None, Option(help="One width for all strokes, such as 0.5mm or 2px.")] = None,
    size: Annotated[str | None, Option(help="The page's longer side, such as 297mm.")] = None,
    taper: Annotated[bool, Option("--taper", help="Write filled outlines that keep the varying width.")] = False,
    animate: Annotated[bool, Option("--animate", help="Write an SVG that draws itself.")] = False,
    order: Annotated[bool, Option("--order", help="Colour the strokes by their order, from blue to red.")] = False,
    extension: Annotated[str | None, Option("--format", help="For a folder: svg, png, pdf, json, gif or npz.")] = None,
) -> None:
    """Trace line drawings, rough sketches or portraits into strokes."""
    from sketchpipe.pipeline.drawing import choose_artist
    from sketchpipe.pipeline.outputs import Outputs
    from sketchpipe.strokes.drawing import Drawing
    from sketchpipe.strokes.writers import WRITERS, check_format

    def restyle(result: Drawing) -> Drawing:
        result = result.with_size(size) if size else result
        result = result.with_width(width) if width else result
        return result.coloured_by_order() if order else result

    def draw_one(image: Path) -> str:
        result = restyle(pipeline.draw(image, task=task, model=model, pen=pen, detail=detail, finishing=finishing))
        return f"{result.save(outputs.choose(image, result.signature), taper=taper, animate=animate)}: {result.summary}"

    # A wrong option is said once, before any work.
    outputs = Outputs(images, out, extension, list(WRITERS))
    check_format(outputs.suffix, taper, animate)
    choose_artist(task, model, pen, detail, finishing)
    restyle(Drawing((), (1, 1)))
    _for_each(images, draw_one)


@app.command(epilog="Example: sketchpipe stylize photo.jpg --style charcoal -o sketch.png")
def stylize(
    images: Images,
    style: Annotated[str, Option(help="pencil, traced, charcoal, quilt, color, or a run of your own.")] = "pencil",
    out: Out = None,
) -> None:
    """Redraw photographs in pencil, charcoal or another style."""
    from sketchpipe.inference.styling import SAVED_AS, check_format
    from sketchpipe.pipeline.outputs import Outputs
    from sketchpipe.pipeline.stylizing import choose_style

    def stylize_one(image: Path) -> str:
        result = pipeline.stylize(image, style=style)
        return str(result.save(outputs.choose(image, result.signature)))

    outputs = Outputs(images, out, None, SAVED_AS)
    check_format(outputs.suffix)
    choose_style(style)
    _for_each(images, stylize_one)


@app.command(epilog="Example: sketchpipe studio --port 8765")
def studio(
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free port.")] = 0,
    browser: Annotated[bool, Option(help="Open the page in a browser.")] = True,
) -> None:
    """Draw and stylize in a local web page."""
    pipeline.studio(port=port, browser=browser)


@app.command("build-data", epilog="Example: sketchpipe build-data clean --source quickdraw --count 100000")
def build_data(
    kind: Annotated[str, Argument(help="clean, rough, face or photos.")] = "clean",
    source: Annotated[str | None, Option(help="A file, a folder, or 'quickdraw'.  [default: built-in samples]")] = None,
    out: Annotated[str | None, Option(help="The data set's folder, local or s3://.  [default: data/KIND]")] = None,
    count: Annotated[int | None, Option(help="Training samples. The test sets grow with it.")] = None,
    seed: int = 0,
    category: Annotated[list[str] | None, Option(help="A QuickDraw category to download; repeat for more.")] = None,
    look: Annotated[str, Option(help="'varied', or 'paper' for the pictures of Mo et al.")] = "varied",
    nodes: Nodes = None,
    address: Address = None,
) -> None:
    """Write training data as WebDataset shards."""
    pipeline.build_data(
        kind,
        source=source,
        out=out,
        count=count,
        seed=seed,
        categories=category or (),
        look=look,
        nodes=nodes,
        address=address,
    )


@app.command(epilog="Example: sketchpipe train clean --nodes 4")
def train(
    recipe: Annotated[
        str,
        Argument(
            help="quick, clean, fine-tune, rough, face, a style, paper-small, paper-clean, paper-rough, paper-face, "
            "renderer, vgg, vgg-small, or a .toml file."
        ),
    ] = "quick",
    data: Data = None,
    out: Annotated[str | None, Option(help="The run's folder, local or s3://.  [default: runs/RECIPE]")] = None,
    steps: Steps = None,
    seed: Annotated[int | None, Option(help="[default: the recipe's, 0]")] = None,
    settings: Settings = None,
    nodes: Nodes = None,
    address: Address = None,
) -> None:
    """Train a model. The same command resumes an unfinished run."""
    changes = _parse_settings(settings)
    pipeline.train(recipe, data=data, out=out, steps=steps, seed=seed, settings=changes, nodes=nodes, address=address)


@app.command(epilog="Example: sketchpipe evaluate --model runs/quick --model clean")
def evaluate(
    model: Annotated[
        list[str] | None,
        Option(
            help="A shipped name, baseline, run, weights file or folder of SVGs; repeatable.  "
            "[default: the latest run, and the shipped model]"
        ),
    ] = None,
    data: Annotated[str | None, Option(help="A data set, or the rough benchmark.  [default: data/KIND]")] = None,
    out: Annotated[str, Option(help="The folder for the results, local or s3://.")] = "results",
    split: Annotated[str, Option(help="'test', or 'val' for choosing settings.")] = "test",
    resolution: Resolutions = None,
    vgg: Vgg = None,
    baselines: Annotated[bool, Option(help="Put the baselines on the board too.")] = True,
    pen: Pen = None,
    finishing: Finishing = True,
    variant: Annotated[list[str] | None, Option(help="Only these benchmark inputs, such as norm_rough.")] = None,
    dilate: Annotated[bool, Option("--dilate", help="Dilate the benchmark's ground truth, as Mo et al. do.")] = False,
    export: Annotated[str | None, Option(help="Only write the suite's inputs here, for another method.")] = None,
    nodes: Nodes = None,
    address: Address = None,
) -> None:
    """Score models and baselines, and write a leaderboard and a report."""
    rows = pipeline.evaluate(
        model or (),
        data=data,
        out=out,
        split=split,
        resolutions=resolution or (),
        vgg=vgg,
        baselines=baselines,
        pen=pen,
        finishing=finishing,
        variants=variant or (),
        dilate=dilate,
        export=export,
        nodes=nodes,
        address=address,
    )
    _show_board(rows)


@app.command(epilog="Example: sketchpipe ablate paper-small --steps 500 --seeds 3 --resolution 128")
def ablate(
    recipe: Annotated[str, Argument(help="A paper-* recipe, or a .toml file.")] = "paper-small",
    data: Data = None,
    out: Annotated[str, Option(help="The study's folder, local or s3://.")] = "study",
    steps: Steps = None,
    seeds: Annotated[int, Option(help="How many times to train each variant.")] = 1,
    only: Annotated[list[str] | None, Option(help="A variant to include; repeatable.  [default: all]")] = None,
    settings: Settings = None,
    resolution: Resolutions = None,
    vgg: Vgg = None,
    nodes: Nodes = None,
    address: Address = None,
) -> None:
    """Train and score the ablations of Mo et al. The same command resumes."""
    rows = pipeline.ablate(
        recipe,
        data=data,
        out=out,
        steps=steps,
        seeds=seeds,
        only=only or (),
        settings=_parse_settings(settings),
        resolutions=resolution or (),
        vgg=vgg,
        nodes=nodes,
        address=address,
    )
    _show_board(rows)


@app.command(epilog="Example: sketchpipe inspect runs/quick -o curves.png")
def inspect(
    path: Annotated[str, Argument(help="A data set, a run, a weights file or a shipped name.")],
    out: Annotated[
        Path | None, Option("--out", "-o", help="The picture.  [default: NAME-samples.png or NAME-curves.png]")
    ] = None,
) -> None:
    """Say what a data set, run or model holds, and draw its samples or training curves."""
    found = pipeline.inspect(path)
    typer.echo(str(found))
    if found.picture or out:
        say(f"Wrote {found.save(out)}.")


def _parse_settings(settings: Sequence[str] | None) -> dict[str, str]:
    for setting in settings or ():
        if "=" not in setting:
            raise UserError(f"--set takes KEY=VALUE, and {setting!r} has no value.")
    return {key.strip(): value for key, _, value in (setting.partition("=") for setting in settings or ())}


def _show_board(rows: Sequence[dict]) -> None:
    from sketchpipe.evaluation.leaderboard import format_table

    if rows:
        typer.echo(format_table(rows))


def _for_each(images: Sequence[Path], work: Callable[[Path], str]) -> None:
    """A bad picture is named, and the rest still run."""
    failures = 0
    for image in images:
        try:
            typer.echo(work(image))
        except (UserError, OSError, MemoryError) as error:
            say(f"Error: {error}" if isinstance(error, UserError) else f"Error: {image} was not drawn: {error}")
            failures += 1
    if failures:
        raise typer.Exit(1)


def main() -> None:
    # Libraries make millions of lasting objects, which the collector would search again and again, and at exit.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    try:
        app()
    except (UserError, OSError, MemoryError) as error:
        say("Error: This machine ran out of memory." if isinstance(error, MemoryError) else f"Error: {error}")
        sys.exit(1)
