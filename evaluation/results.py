"""The folder that `evaluate` writes."""

import io
import json
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from sketchpipe.evaluation.leaderboard import COLUMNS, SKETCH_COLUMNS, Row, csv_bytes
from sketchpipe.files.atomic import write_atomically
from sketchpipe.files.errors import UserError
from sketchpipe.files.locations import Location

LEADERBOARD, SAMPLES, SKETCHES, REPORT = "leaderboard.csv", "samples.parquet", "sketches.csv", "report.html"
MARK, PARTS = ".sketchpipe-results", ".parts"


@dataclass(frozen=True)
class ResultsFolder:
    path: Location

    def require_replaceable(self) -> None:
        """Earlier results may be replaced. Nothing else may, nor be mixed with them."""
        entries = self.path.iterdir() if self.path.is_dir() and not (self.path / MARK).is_file() else ()
        if any(entry.name[0] != "." for entry in entries):
            raise UserError(f"{self.path} holds files that `evaluate` did not write. Give --out another folder.")

    def begin(self) -> None:
        write_atomically(self.path / MARK, b"")

    def saved_part(self, name: str) -> list[Row] | None:
        file = self.path / PARTS / name
        return json.loads(file.read_bytes()) if file.is_file() else None

    def save_part(self, name: str, rows: Sequence[Row]) -> None:
        write_atomically(self.path / PARTS / name, json.dumps(rows).encode())

    def write(self, board: Sequence[Row], sketches: Sequence[Row], samples: Sequence[Row], report: bytes) -> None:
        table, keys = io.BytesIO(), dict.fromkeys(key for sample in samples for key in sample)
        pq.write_table(pa.Table.from_pylist([keys | sample for sample in samples]), table)
        write_atomically(self.path / SAMPLES, table.getvalue())
        write_atomically(self.path / REPORT, report)
        if sketches:
            write_atomically(self.path / SKETCHES, csv_bytes(sketches, SKETCH_COLUMNS))
        else:
            (self.path / SKETCHES).unlink(missing_ok=True)
        write_atomically(self.path / LEADERBOARD, csv_bytes(board, COLUMNS))
        parts = self.path / PARTS
        if isinstance(parts, Path):
            shutil.rmtree(parts, ignore_errors=True)
        else:
            for part in parts.iterdir():
                part.unlink()
