"""Per-sample scores, summed up as a leaderboard."""

import csv
import io
import math
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

import numpy as np

Row = dict[str, Any]

FIRST = ("model", "suite", "resolution", "chamfer", "perceptual")
WINDOWS = ("window_p10", "window_p50", "window_p90")
SCORES = (
    *("chamfer", "perceptual", "centre_line_px", "f_1px", "f_2px", "stroke_match"),
    *("hausdorff", "f_score", "length_ratio", "edge_agreement", "white_share", "contrast_change"),
    *("strokes", "curves", "seconds", *WINDOWS),
)
WITH_ERRORS = ("chamfer", "perceptual", "centre_line_px", "f_2px", "stroke_match", "edge_agreement")
MADE_BY = ("data", "weights", "pen", "finishing", "vgg")
COLUMNS = (*FIRST[:3], *SCORES, *(f"{score}_se" for score in WITH_ERRORS), "samples", "failures", *MADE_BY, "version")
SHOWN = ("model", "resolution", *SCORES, "failures")
SKETCH_COLUMNS = (
    "sketch",
    "resolution",
    "model",
    "chamfer",
    "hausdorff",
    "f_score",
    "length_ratio",
    "variant",
    "artist",
)


def badness(row: Row) -> float:
    """What a suite ranks by."""
    return float(-row["edge_agreement"] if row.get("chamfer") is None else row["chamfer"])


def summarise(samples: Sequence[Row]) -> list[Row]:
    """For each suite and model, best first: a row for each resolution, then their mean."""
    groups: dict[str, dict[str, list[Row]]] = {}
    for sample in samples:
        groups.setdefault(sample["model"], {}).setdefault(sample["resolution"], []).append(sample)
    boards = [
        [*(mean_row([own[size]], size) for size in sorted(own, key=_by_size)), mean_row(list(own.values()), "mean")]
        for own in groups.values()
    ]
    return [
        row for board in sorted(boards, key=lambda board: (board[-1]["suite"], badness(board[-1]))) for row in board
    ]


def _by_size(resolution: str) -> float:
    return int(resolution) if resolution.isdigit() else math.inf


def mean_row(groups: Sequence[Sequence[Row]], resolution: str) -> Row:
    """The mean of the groups' means. Groups are independent, so their variances add."""
    row: Row = dict.fromkeys(COLUMNS) | {key: groups[0][0].get(key) for key in ("model", "suite", *MADE_BY)}
    for score in SCORES:
        known = ([sample[score] for sample in group if sample.get(score) is not None] for group in groups)
        if values := [np.array(own, float) for own in known if own]:
            row[score] = float(np.mean([own.mean() for own in values]))
            if score in WITH_ERRORS and min(map(len, values)) > 1:
                row[f"{score}_se"] = math.sqrt(sum(own.var(ddof=1) / len(own) for own in values)) / len(values)
    failures = sum(sample["failed"] for group in groups for sample in group)
    counts = {"samples": sum(map(len, groups)), "failures": failures}
    return row | counts | {"resolution": resolution, "version": version("sketchpipe")}


def filled(rows: Sequence[Row], columns: Sequence[str]) -> list[str]:
    return [column for column in columns if any(row.get(column) not in (None, "") for row in rows)]


def cell(value: object, digits: int = 4) -> str:
    return f"{value:.{digits}g}" if isinstance(value, float) else "" if value is None else str(value)


def _inert(value: object) -> object:
    """A spreadsheet would run text that begins like a formula."""
    return f"'{value}" if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")) else value


def csv_bytes(rows: Sequence[Row], columns: Sequence[str]) -> bytes:
    """Without the columns that this suite leaves empty."""
    kept = [column for column in columns if column in FIRST or filled(rows, [column])]
    text = io.StringIO()
    lines = ([cell(_inert(row.get(column)), 6) for column in kept] for row in rows)
    csv.writer(text, lineterminator="\n").writerows([kept, *lines])
    return text.getvalue().encode(errors="replace")


def format_table(rows: Sequence[Row], columns: Sequence[str] = SHOWN) -> str:
    kept = filled(rows, columns)
    lines = [kept, *([cell(row.get(column)) for column in kept] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines)]
    return "\n".join("  ".join(text.ljust(width) for text, width in zip(line, widths)).rstrip() for line in lines)
