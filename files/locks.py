"""One command at a time in an output folder."""

import os
import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from sketchpipe.files.atomic import PARTIAL_SUFFIX
from sketchpipe.files.errors import UserError
from sketchpipe.files.locations import BucketPath, Location
from sketchpipe.files.messages import say

LOCK = ".lock"
RENEWAL_SECONDS, LEASE_SECONDS = 3.0, 15.0


def lock_folder(folder: Location) -> AbstractContextManager[None]:
    if folder.is_file():
        raise UserError(f"{folder} is a file. Give --out a folder.")
    return _lock(folder) if isinstance(folder, Path) else _lease(folder)


def _in_use(folder: Location) -> UserError:
    return UserError(f"Another command is using {folder}. Wait for it, or give --out another folder.")


@contextmanager
def _lock(folder: Path) -> Iterator[None]:
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / LOCK)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise _in_use(folder) from None
    try:
        for leftover in folder.rglob(f".{'?' * 16}{PARTIAL_SUFFIX}"):
            leftover.unlink()
        yield
    finally:
        lock.release()


@contextmanager
def _lease(folder: BucketPath) -> Iterator[None]:
    """Buckets have no locks. Each command keeps rewriting an object of its own, and yields to any that changes."""
    own, released = folder / f"{LOCK}-{secrets.token_hex(8)}", threading.Event()

    def renew() -> None:
        while not released.wait(RENEWAL_SECONDS):
            with suppress(OSError):  # the next renewal may get through
                if not own.is_file():
                    say(f"Error: Another command has taken over {folder}.")
                    os._exit(1)  # any gentler end would write a last checkpoint over the other's
                own.write_bytes(secrets.token_bytes(8))

    own.write_bytes(secrets.token_bytes(8))
    renewer = threading.Thread(target=renew, daemon=True)
    renewer.start()
    try:
        others = {
            entry: entry.read_bytes() for entry in folder.iterdir() if entry.name.startswith(LOCK) and entry != own
        }
        deadline = time.monotonic() + LEASE_SECONDS
        while others and time.monotonic() < deadline:
            time.sleep(RENEWAL_SECONDS / 3)
            others = {entry: seen for entry, seen in others.items() if entry.is_file()}
            if any(entry.read_bytes() != seen for entry, seen in others.items()):
                raise _in_use(folder)
        for abandoned in others:
            abandoned.unlink(missing_ok=True)
        yield
    finally:
        released.set()
        renewer.join()
        own.unlink(missing_ok=True)
