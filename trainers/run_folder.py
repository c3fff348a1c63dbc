"""The files of a training run."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sketchpipe.files.atomic import write_atomically
from sketchpipe.files.errors import UserError
from sketchpipe.files.folders import read_record, write_record
from sketchpipe.models.store import RUN_WEIGHTS

FORMAT_VERSION = 1


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def record(self) -> Path:
        return self.path / "run.json"

    @property
    def weights(self) -> Path:
        return self.path / RUN_WEIGHTS

    @property
    def checkpoint(self) -> Path:
        return self.path / "checkpoint.safetensors"

    @property
    def metrics(self) -> Path:
        return self.path / "metrics.jsonl"

    @property
    def stop_request(self) -> Path:
        """While this file exists, the loop saves and ends. It reaches workers that a signal cannot."""
        return self.path / ".stop"

    def preview(self, step: int) -> Path:
        return self.path / "previews" / f"{step:07}.png"

    def update_record(self, **facts: object) -> None:
        record = read_record(self.record)
        if record.get("format_version", FORMAT_VERSION) > FORMAT_VERSION:
            raise UserError(f"{self.path} was trained by a newer sketchpipe. Upgrade to resume it.")
        write_record(self.record, {**record, "format_version": FORMAT_VERSION, **facts})

    def log(self, row: dict[str, float]) -> None:
        with self.metrics.open("a") as file:
            file.write(json.dumps(row) + "\n")

    def logged(self, last: int = 0) -> list[dict[str, Any]]:
        """All rows, or the last few. Whole lines only: one may still be being written, or have been cut by a kill."""
        text = self.metrics.read_text() if self.metrics.exists() else ""
        return [json.loads(line) for line in text.split("\n")[:-1][-last:]]

    def forget_after(self, step: int) -> None:
        """Drop rows for steps that a resumed run will take again."""
        write_atomically(
            self.metrics, "".join(json.dumps(row) + "\n" for row in self.logged() if row["step"] <= step).encode()
        )
