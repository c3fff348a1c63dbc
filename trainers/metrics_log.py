"""A run's figures, step by step: as JSON lines, and again as TensorBoard events."""

import json
import struct
import time
from pathlib import Path
from typing import Any

from sketchpipe.files.atomic import append, write_atomically
from sketchpipe.files.locations import Location

Row = dict[str, Any]


class MetricsLog:
    def __init__(self, folder: Location) -> None:
        self._lines, self._events = folder / "metrics.jsonl", folder / "events.out.tfevents.0.sketchpipe"
        self.seconds_between_writes = 1 if isinstance(folder, Path) else 5  # an object is uploaded whole each time
        self._pending: list[Row] = []
        self._written_at = time.monotonic()

    def add(self, row: Row) -> None:
        self._pending.append(row | {"time": round(time.time(), 3)})

    def flush(self) -> None:
        if self._pending:
            append(self._lines, _as_lines(self._pending))
            append(self._events, _as_events(self._pending))
        self._pending, self._written_at = [], time.monotonic()

    def flush_if_due(self) -> bool:
        if due := time.monotonic() - self._written_at > self.seconds_between_writes:
            self.flush()
        return due

    def rows(self, last: int = 0) -> list[Row]:
        """All rows, or the last few. Whole lines only: one may still be being written, or have been cut by a kill."""
        content = self._lines.read_bytes() if self._lines.is_file() else b""
        return [json.loads(line) for line in content.split(b"\n")[:-1][-last:]]

    def forget_after(self, step: int) -> None:
        """Drop rows for steps that a resumed run will take again."""
        kept = [row for row in self.rows() if row["step"] <= step]
        write_atomically(self._lines, _as_lines(kept))
        write_atomically(self._events, _as_events(kept))


def _as_lines(rows: list[Row]) -> bytes:
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


def _as_events(rows: list[Row]) -> bytes:
    """tensorboardX's own writer can neither drop rows nor reach our storage."""
    from tensorboardX.proto.event_pb2 import Event
    from tensorboardX.record_writer import masked_crc32c

    parts = []
    for row in rows:
        scalars = [{"tag": name, "simple_value": value} for name, value in row.items() if name not in ("step", "time")]
        event = Event(wall_time=row.get("time"), step=row["step"], summary={"value": scalars}).SerializeToString()
        parts += [struct.pack("<Q", len(event)), event]
    return b"".join(part + struct.pack("<I", masked_crc32c(part)) for part in parts)
