"""Files that are complete or absent."""

import os
import secrets
from pathlib import Path

from sketchpipe.files.errors import UserError
from sketchpipe.files.locations import BucketPath, Location, local_path

PARTIAL_SUFFIX = ".partial"


def write_atomically(path: Location, content: bytes) -> None:
    if isinstance(path, BucketPath):
        return path.write_bytes(content)
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{secrets.token_hex(8)}{PARTIAL_SUFFIX}")
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        partial.unlink(missing_ok=True)


def append(path: Location, content: bytes) -> None:
    if isinstance(path, BucketPath):
        return path.write_bytes((path.read_bytes() if path.is_file() else b"") + content)
    with path.open("ab") as file:
        file.write(content)


def write_result(path: Path, content: bytes, source: Path | None) -> None:
    """What was made from the picture `source`."""
    if local_path(path).is_dir():
        raise UserError(f"{path} is a folder. Give a file name.")
    if source and source.exists() and path.exists() and path.samefile(source):
        raise UserError(f"{path} is the input picture, and is never overwritten. Give another name.")
    write_atomically(path, content)
