"""One HTML page that needs no other file: the leaderboard, its charts, and each model's best and worst samples."""

import base64
import io
from collections.abc import Callable, Iterator, Sequence
from importlib.resources import files
from typing import Any

import jinja2
import numpy as np
from PIL import Image

from sketchpipe.evaluation.contenders import Contender
from sketchpipe.evaluation.leaderboard import MADE_BY, SHOWN, SKETCH_COLUMNS, Row, badness, cell, filled
from sketchpipe.evaluation.suites import Case
from sketchpipe.files.charts import chart, chart_bytes, plain_log_scale
from sketchpipe.files.pictures import to_luma, to_rgb
from sketchpipe.strokes.drawing import Drawing
from sketchpipe.strokes.writers import render

SHOWN_AT_EACH_END, MOST_MODELS_SHOWN = 2, 12
PICTURE_SIDE = 512  # px
OURS, TRUTH = np.array([0.1, 0.9, 0.9]), np.array([0.8, 0.4, 0.0])  # what each takes from red, green and blue
MARKERS = "osD^vP"


def build_report(
    board: Sequence[Row],
    sketches: Sequence[Row],
    samples: Sequence[Row],
    contenders: Sequence[Contender],
    find_case: Callable[[str], Case],
) -> bytes:
    by_name = {contender.name: contender for contender in contenders}
    means = [row for row in board if row["resolution"] == "mean"]
    suites = dict.fromkeys(row["suite"] for row in board)
    template = jinja2.Environment(autoescape=True).from_string(
        (files("sketchpipe.evaluation") / "report.html").read_text("utf-8")
    )
    page = template.render(
        cell=cell,
        title=", ".join(suites),
        board=(filled(board, ("model", "suite", *SHOWN[1:], "samples")), board),
        sketches=(filled(sketches, SKETCH_COLUMNS), sketches),
        made_by=(filled(means, ("model", *MADE_BY, "version")), means),
        charts=[own for suite in suites for own in _charts([row for row in board if row["suite"] == suite])],
        galleries={
            row["model"]: list(_extremes(by_name[row["model"]], samples, find_case))
            for row in means[:MOST_MODELS_SHOWN]
        },
    )
    return page.encode(errors="replace")


def _embedded(content: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def _charts(board: Sequence[Row]) -> Iterator[tuple[str, str]]:
    measure = "edge_agreement" if board[0]["chamfer"] is None else "chamfer"
    models = list(dict.fromkeys(row["model"] for row in board))
    for across in filled(board, ("resolution", "curves", "seconds")):
        with chart(5.4, 3.6) as figure:
            axes, lines = figure.subplots(), []
            for number, model in enumerate(models):
                rows = [row for row in board if row["model"] == model and row["resolution"] != "best"]
                rows = rows[:-1] if across == "resolution" else [row for row in rows[-1:] if row[across] is not None]
                look: dict[str, Any] = {"color": f"C{number % 10}", "marker": MARKERS[number % len(MARKERS)]}
                lines += axes.plot([row[across] for row in rows], [row[measure] for row in rows], **look)
            for axis, name in ((axes.xaxis, across), (axes.yaxis, measure)):
                axis.set_label_text(name.replace("_", " "))
                values = [row[name] for row in board if isinstance(row[name], float)]
                if values and max(values) > 4 * min(values) > 0:
                    plain_log_scale(axis)
            labels = [model if len(model) < 26 else f"…{model[-24:]}" for model in models]
            figure.legend(lines, labels, loc="outside right upper", frameon=False)
            yield f"{measure} against {across}", _embedded(chart_bytes(figure, "svg"), "svg+xml")


def _extremes(contender: Contender, samples: Sequence[Row], find_case: Callable[[str], Case]) -> Iterator[Any]:
    ranked = sorted((sample for sample in samples if sample["model"] == contender.name), key=badness)
    best, worst = ranked[:SHOWN_AT_EACH_END], ranked[SHOWN_AT_EACH_END:][-SHOWN_AT_EACH_END:]
    for label, sample in [*(("Best", sample) for sample in best), *(("Worst", sample) for sample in worst)]:
        case = find_case(sample["sample"])
        result = contender.run(case.picture, case.key)
        drawn = np.asarray(render(result, taper=True)) if isinstance(result, Drawing) else result
        if case.truth is None or sample.get("chamfer") is None:
            overlay = to_rgb(case.picture.pixels) // 2 + to_rgb(drawn) // 2
        else:
            ours, theirs = (1 - to_luma(pixels)[..., None] / 255 for pixels in (drawn, case.truth))
            overlay = (255 * (1 - ours * OURS) * (1 - theirs * TRUTH)).astype(np.uint8)
        pictures = {"input": case.picture.pixels, "result": drawn, "overlay": overlay}
        yield label, sample, {name: _thumbnail(pixels) for name, pixels in pictures.items()}


def _thumbnail(pixels: np.ndarray) -> str:
    image, content = Image.fromarray(pixels), io.BytesIO()
    image.thumbnail((PICTURE_SIDE, PICTURE_SIDE))
    image.save(content, "WEBP", quality=85, method=1)
    return _embedded(content.getvalue(), "webp")
