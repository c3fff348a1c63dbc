"""Output folders that belong to one job."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from sketchpipe.files.atomic import write_atomically
from sketchpipe.files.errors import UserError
from sketchpipe.files.locations import Location
from sketchpipe.files.locks import lock_folder


def read_record(file: Location) -> dict[str, Any]:
    try:
        record = json.loads(file.read_bytes())
    except ValueError as error:
        raise UserError(f"{file} is damaged ({error}). Restore it, or use another folder.") from error
    if not isinstance(record, dict):
        raise UserError(f"{file} was not written by sketchpipe. Use another folder.")
    return record


def write_record(file: Location, record: Mapping[str, Any]) -> None:
    write_atomically(file, (json.dumps(record, indent=2) + "\n").encode())


@contextmanager
def claim_folder(record_file: Location, settings: Mapping[str, Any], fruits: Sequence[Location] = ()) -> Iterator[None]:
    """Lock the record's folder for one job. It must be empty, or hold an earlier job with the same settings.

    If that job has made none of its `fruits`, there is nothing to lose, and its settings give way.
    """
    folder = record_file.parent
    if folder.is_dir() and not record_file.exists() and any(entry.name[0] != "." for entry in folder.iterdir()):
        raise UserError(f"{folder} already holds other files. Give --out a new or empty folder.")
    with lock_folder(folder):
        earlier = read_record(record_file).get("settings", {}) if record_file.exists() else None
        barren = earlier and fruits and not any(file.exists() for file in fruits)
        if earlier is not None and not barren:
            _require_same(folder, earlier, json.loads(json.dumps(settings)))
        else:
            write_record(record_file, {"settings": settings})
        yield


def require_visible(contents: Mapping[Location, bytes]) -> None:
    """For a node to run: it must see these files as the command's own machine does."""
    for file, content in contents.items():
        if not file.is_file() or file.read_bytes() != content:
            raise UserError(f"it cannot see {file.parent}. Use a shared mount, or s3://, for --data and --out.")


def _require_same(folder: Location, old: Mapping[str, Any], new: Mapping[str, Any]) -> None:
    changes = [f"{key} was {old.get(key)}, now {value}" for key, value in new.items() if old.get(key) != value]
    if changes:
        raise UserError(
            f"{folder} was made with other settings ({'; '.join(changes)}). Give --out another folder, or delete it."
        )
