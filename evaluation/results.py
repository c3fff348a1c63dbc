"""The folder that `evaluate` writes."""

import io
import json
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count

import pyarrow as pa
import pyarrow.parquet as pq

from sketchpipe.evaluation.leaderboard import COLUMNS, SKETCH_COLUMNS, Row, csv_bytes
from sketchpipe.files.atomic import write_atomically
from sketchpipe.files.errors import UserError
from sketchpipe.files.locations import Location, remove_folder

LEADERBOARD, SAMPLES, SKETCHES, REPORT = "leaderboard.csv", "samples.parquet", "sketches.csv", "report.html"
MARK, PARTS, EARLIER = ".sketchpipe-results", ".parts", "earlier"


@dataclass(frozen=True)
class ResultsFolder:
    path: Location

    def require_ours(self) -> None:
        """Results are never mixed with other files."""
        entries = self.path.iterdir() if self.path.is_dir() and not (self.path / MARK).is_file() else ()
        if any(entry.name[0] != "." for entry in entries):
            raise UserError(f"{self.path} holds files that `evaluate` did not write. Give --out another folder.")

    def begin(self) -> None:
        if not (self.path / MARK).is_file():
            write_atomically(self.path / MARK, b"")

    def saved_part(self, name: str) -> list[Row] | None:
        file = self.path / PARTS / name
        return json.loads(file.read_bytes()) if file.is_file() else None

    def save_part(self, name: str, rows: Sequence[Row]) -> None:
        write_atomically(self.path / PARTS / name, json.dumps(rows).encode())

    def make_way_for(self, job: str) -> Location | None:
        """Another job's results move to a folder of their own, which it returns."""
        mark, aside = self.path / MARK, None
        files = [self.path / name for name in (SAMPLES, REPORT, SKETCHES, LEADERBOARD) if (self.path / name).is_file()]
        if files and mark.read_bytes() != job.encode():
            aside = next(place for n in count(1) if not (place := self.path / EARLIER / str(n)).exists())
            for file in files:
                write_atomically(aside / file.name, file.read_bytes())
                file.unlink()
        write_atomically(mark, job.encode())
        return aside

    def write(self, board: Sequence[Row], sketches: Sequence[Row], samples: Sequence[Row], report: bytes) -> None:
        table, keys = io.BytesIO(), dict.fromkeys(key for sample in samples for key in sample)
        pq.write_table(pa.Table.from_pylist([keys | sample for sample in samples]), table)
        write_atomically(self.path / SAMPLES, table.getvalue())
        write_atomically(self.path / REPORT, report)
        if sketches:
            write_atomically(self.path / SKETCHES, csv_bytes(sketches, SKETCH_COLUMNS))
        write_atomically(self.path / LEADERBOARD, csv_bytes(board, COLUMNS))
        remove_folder(self.path / PARTS)
