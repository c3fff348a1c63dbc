"""Per-sample scores, summed up as a leaderboard."""

import csv
import io
import math
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from sketchpipe.files.atomic import write_atomically
from sketchpipe.files.errors import UserError

Row = dict[str, Any]

LEADERBOARD, SAMPLES = "leaderboard.csv", "samples.parquet"
SCORES = ("chamfer", "perceptual", "centre_line_px", "f_1px", "stroke_match", "strokes", "curves", "seconds")
WITH_ERRORS = ("chamfer", "perceptual", "centre_line_px", "stroke_match")
COLUMNS = (
    *("model", "suite", "resolution", *SCORES, *(f"{score}_se" for score in WITH_ERRORS)),
    *("samples", "failures", "data", "weights", "vgg", "version"),
)
SHOWN = ("model", "resolution", *SCORES, "failures")


def summarise(samples: Sequence[Row]) -> list[Row]:
    """For each model, best first: a row for each resolution, then their mean."""
    groups: dict[str, dict[str, list[Row]]] = {}
    for sample in samples:
        groups.setdefault(sample["model"], {}).setdefault(sample["resolution"], []).append(sample)
    boards = [
        [*(_row([group], resolution) for resolution, group in own.items()), _row(list(own.values()), "mean")]
        for own in groups.values()
    ]
    return [row for board in sorted(boards, key=lambda board: board[-1]["chamfer"]) for row in board]


def _row(groups: Sequence[Sequence[Row]], resolution: str) -> Row:
    """The mean of the groups' means. Groups are independent, so their variances add."""
    first = groups[0][0]
    row: Row = dict.fromkeys(COLUMNS) | {key: first[key] for key in ("model", "suite", "data", "weights", "vgg")}
    for score in SCORES:
        if first[score] is not None:
            values = [np.array([sample[score] for sample in group], float) for group in groups]
            row[score] = float(np.mean([own.mean() for own in values]))
            if score in WITH_ERRORS and min(map(len, values)) > 1:
                row[f"{score}_se"] = math.sqrt(sum(own.var(ddof=1) / len(own) for own in values)) / len(values)
    failures = sum(sample["failed"] for group in groups for sample in group)
    counts = {"samples": sum(map(len, groups)), "failures": failures}
    return row | counts | {"resolution": resolution, "version": version("sketchpipe")}


def _cell(value: object, digits: int) -> str:
    return f"{value:.{digits}g}" if isinstance(value, float) else "" if value is None else str(value)


def _inert(text: str) -> str:
    """A spreadsheet would run a cell that begins like a formula."""
    return f"'{text}" if text.startswith(("=", "+", "-", "@", "\t", "\r")) else text


def require_replaceable(folder: Path) -> None:
    """Earlier results may be replaced; a user's own files of the same names may not."""
    board = folder / LEADERBOARD
    ours = board.is_file() and board.read_bytes().startswith(",".join(COLUMNS[:6]).encode())
    if folder.is_file() or (not ours and (board.exists() or (folder / SAMPLES).exists())):
        raise UserError(f"{folder} holds files that `evaluate` did not write. Give --out another folder.")


def write_results(folder: Path, board: Sequence[Row], samples: Sequence[Row]) -> None:
    text, table = io.StringIO(), io.BytesIO()
    lines = ([_inert(_cell(row[column], 6)) for column in COLUMNS] for row in board)
    csv.writer(text, lineterminator="\n").writerows([COLUMNS, *lines])
    pq.write_table(pa.Table.from_pylist(list(samples)), table)
    write_atomically(folder / LEADERBOARD, text.getvalue().encode())
    write_atomically(folder / SAMPLES, table.getvalue())


def format_table(board: Sequence[Row]) -> str:
    lines = [list(SHOWN), *([_cell(row[column], 4) for column in SHOWN] for row in board)]
    widths = [max(map(len, column)) for column in zip(*lines)]
    return "\n".join("  ".join(cell.ljust(width) for cell, width in zip(line, widths)).rstrip() for line in lines)
