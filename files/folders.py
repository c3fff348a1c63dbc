"""Output folders that belong to one job."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from sketchpipe.files.atomic import PARTIAL_SUFFIX, write_atomically
from sketchpipe.files.errors import UserError

LOCK = ".lock"


def read_record(file: Path) -> dict[str, Any]:
    try:
        record = json.loads(file.read_bytes())
    except ValueError as error:
        raise UserError(f"{file} is damaged ({error}). Restore it, or use another folder.") from error
    if not isinstance(record, dict):
        raise UserError(f"{file} was not written by sketchpipe. Use another folder.")
    return record


def write_record(file: Path, record: Mapping[str, Any]) -> None:
    write_atomically(file, (json.dumps(record, indent=2) + "\n").encode())


@contextmanager
def claim_folder(record_file: Path, settings: Mapping[str, Any]) -> Iterator[None]:
    """Lock the record's folder for one job. It must be empty, or hold an earlier job with the same settings."""
    folder = record_file.parent
    if folder.is_file():
        raise UserError(f"{folder} is a file. Give --out a folder.")
    folder.mkdir(parents=True, exist_ok=True)
    if not record_file.exists() and any(not entry.name.startswith(".") for entry in folder.iterdir()):
        raise UserError(f"{folder} already holds other files. Give --out a new or empty folder.")
    lock = FileLock(folder / LOCK)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise UserError(f"Another command is using {folder}. Wait for it, or give --out another folder.") from None
    try:
        if record_file.exists():
            _require_same(folder, read_record(record_file).get("settings", {}), json.loads(json.dumps(settings)))
        else:
            write_record(record_file, {"settings": settings})
        for leftover in folder.rglob(f".*{PARTIAL_SUFFIX}"):
            leftover.unlink()
        yield
    finally:
        lock.release()


def _require_same(folder: Path, old: Mapping[str, Any], new: Mapping[str, Any]) -> None:
    changes = [f"{key} was {old.get(key)}, now {value}" for key, value in new.items() if old.get(key) != value]
    if changes:
        raise UserError(
            f"{folder} was made with other settings ({'; '.join(changes)}). Give --out another folder, or delete it."
        )
