"""The command line. Each command imports its function only when it runs, which keeps start-up quick."""

import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from sketchpipe.files.errors import UserError
from sketchpipe.files.messages import say

app = typer.Typer(
    help="Turn line drawings into vector strokes, and train and score the pen that does it.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Nodes = Annotated[int | None, Option(help="Run on this many Ray nodes, started here unless there is an address.")]
Address = Annotated[str | None, Option(help="The Ray cluster to use. With --nodes, the default is RAY_ADDRESS.")]
Data = Annotated[Path | None, Option(help="A data set from build-data.  [default: data/clean]")]


@app.command("build-data", epilog="Example: sketchpipe build-data clean --source quickdraw --count 100000")
def build_data(
    kind: Annotated[str, Argument(help="clean, rough, face or photos.")] = "clean",
    source: Annotated[str | None, Option(help="A file, a folder, or 'quickdraw'.  [default: built-in samples]")] = None,
    out: Annotated[Path | None, Option(help="The data set's folder.  [default: data/KIND]")] = None,
    count: Annotated[int | None, Option(help="Training samples. The test sets grow with it.")] = None,
    seed: int = 0,
    category: Annotated[list[str] | None, Option(help="A QuickDraw category to download; repeat for more.")] = None,
    look: Annotated[str, Option(help="'varied', or 'paper' for the pictures of Mo et al.")] = "varied",
    nodes: Nodes = None,
    address: Address = None,
) -> None:
    """Write training data as WebDataset shards."""
    from sketchpipe.pipeline import building

    building.build_data(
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
    recipe: Annotated[str, Argument(help="'quick', or 'clean', which made the shipped pen.")] = "quick",
    data: Data = None,
    out: Annotated[Path | None, Option(help="The run's folder.  [default: runs/RECIPE]")] = None,
    steps: Annotated[int | None, Option(help="Optimiser steps.  [default: the recipe's]")] = None,
    seed: Annotated[int | None, Option(help="[default: the recipe's, 0]")] = None,
    settings: Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change the recipe.")] = None,
    nodes: Nodes = None,
    address: Address = None,
) -> None:
    """Train a pen. The same command resumes an unfinished run."""
    from sketchpipe.pipeline import training

    changes = {key.strip(): value for key, _, value in (setting.partition("=") for setting in settings or ())}
    training.train(recipe, data=data, out=out, steps=steps, seed=seed, settings=changes, nodes=nodes, address=address)


@app.command(epilog="Example: sketchpipe evaluate --model runs/quick --model clean")
def evaluate(
    model: Annotated[
        list[str] | None,
        Option(help="A shipped name, baseline, run or weights file; repeatable.  [default: the latest run, and clean]"),
    ] = None,
    data: Data = None,
    out: Annotated[Path, Option(help="The folder for the results.")] = Path("results"),
    split: Annotated[str, Option(help="'test', or 'val' for choosing settings.")] = "test",
    vgg: Annotated[str | None, Option(help="A VGG-16 weights file, or 'none'.  [default: download it]")] = None,
    baselines: Annotated[bool, Option(help="Put the baselines on the board too.")] = True,
    nodes: Nodes = None,
    address: Address = None,
) -> None:
    """Score models and baselines, and write a leaderboard."""
    from sketchpipe.evaluation.leaderboard import format_table
    from sketchpipe.pipeline import evaluating

    rows = evaluating.evaluate(
        model or (), data=data, out=out, split=split, vgg=vgg, baselines=baselines, nodes=nodes, address=address
    )
    typer.echo(format_table(rows))


@app.command(epilog="Example: sketchpipe draw cat.png -o cat.svg")
def draw(
    images: Annotated[list[Path], Argument(help="PNG, JPEG, WebP, TIFF or BMP pictures.", readable=False)],
    out: Annotated[str | None, Option("--out", "-o", help="A file for one image, a folder for several.")] = None,
    task: Annotated[str, Option(help="The kind of picture.")] = "clean",
    model: Annotated[str | None, Option(help="A shipped name, a run folder or a weights file.")] = None,
    detail: Annotated[float, Option(help="From 0.02 to 5. Less gives fewer curves, and a looser fit.")] = 1.0,
    width: Annotated[str | None, Option(help="One width for all strokes, such as 0.5mm or 2px.")] = None,
    size: Annotated[str | None, Option(help="The page's longer side, such as 297mm.")] = None,
    taper: Annotated[bool, Option("--taper", help="Write filled outlines that keep the varying width.")] = False,
    animate: Annotated[bool, Option("--animate", help="Write an SVG that draws itself.")] = False,
    order: Annotated[bool, Option("--order", help="Colour the strokes by their order, from blue to red.")] = False,
    extension: Annotated[str | None, Option("--format", help="For a folder: svg, png, pdf, json or gif.")] = None,
) -> None:
    """Trace pictures into strokes."""
    from sketchpipe.pipeline import drawing
    from sketchpipe.pipeline.outputs import Outputs
    from sketchpipe.strokes.drawing import Drawing
    from sketchpipe.strokes.writers import check_format

    def restyle(result: Drawing) -> Drawing:
        result = result.with_size(size) if size else result
        result = result.with_width(width) if width else result
        return result.coloured_by_order() if order else result

    # A wrong option is said once, before any work.
    outputs = Outputs(images, out, extension)
    check_format(outputs.suffix, taper, animate)
    drawing.check_options(task, model, detail)
    restyle(Drawing((), (1, 1)))

    failures = 0
    for image in images:
        try:
            result = restyle(drawing.draw(image, task=task, model=model, detail=detail))
            output = result.save(outputs.choose(image, result), taper=taper, animate=animate)
            typer.echo(f"{output}: {len(result.strokes)} strokes, {result.curve_count} curves")
        except (UserError, OSError, MemoryError) as error:
            say(f"Error: {error}" if isinstance(error, UserError) else f"Error: {image} was not drawn: {error}")
            failures += 1
    if failures:
        raise typer.Exit(1)


def main() -> None:
    try:
        app()
    except (UserError, OSError) as error:
        say(f"Error: {error}")
        sys.exit(1)
