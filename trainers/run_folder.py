"""The files of a training run."""

from dataclasses import dataclass

from sketchpipe.files.errors import UserError
from sketchpipe.files.folders import read_record, write_record
from sketchpipe.files.locations import Location
from sketchpipe.models.store import RUN_WEIGHTS
from sketchpipe.trainers.metrics_log import MetricsLog

FORMAT_VERSION = 1


@dataclass(frozen=True)
class RunFolder:
    path: Location

    @property
    def record(self) -> Location:
        return self.path / "run.json"

    @property
    def weights(self) -> Location:
        return self.path / RUN_WEIGHTS

    @property
    def checkpoint(self) -> Location:
        return self.path / "checkpoint.safetensors"

    @property
    def log(self) -> MetricsLog:
        return MetricsLog(self.path)

    @property
    def stop_request(self) -> Location:
        """While this file exists, the loop saves and ends. It reaches workers that a signal cannot."""
        return self.path / ".stop"

    def preview(self, step: int) -> Location:
        return self.path / "previews" / f"{step:07}.png"

    def update_record(self, **facts: object) -> None:
        record = read_record(self.record)
        if record.get("format_version", FORMAT_VERSION) > FORMAT_VERSION:
            raise UserError(f"{self.path} was trained by a newer sketchpipe. Upgrade to resume it.")
        write_record(self.record, {**record, "format_version": FORMAT_VERSION, **facts})
