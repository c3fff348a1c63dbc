"""Notices and progress, on standard error so that results can be piped."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

SECONDS_BETWEEN_PLAIN_LINES = 10


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


@contextmanager
def progress(label: str, total: int, start: int = 0) -> Iterator[Callable[[int, str], None]]:
    """Yield `show(done, note)`: a bar on a terminal, and a plain line now and then anywhere else."""
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import MofNCompleteColumn, Progress, TextColumn

        columns = (*Progress.get_default_columns(), MofNCompleteColumn(), TextColumn("{task.fields[note]}"))
        with Progress(*columns, console=Console(stderr=True)) as bar:
            task = bar.add_task(label, total=total, completed=start, note="")
            yield lambda done, note: bar.update(task, completed=done, note=note)
        return

    began = last_line = time.monotonic()

    def show(done: int, note: str) -> None:
        nonlocal last_line
        now = time.monotonic()
        if done > start and now - last_line >= SECONDS_BETWEEN_PLAIN_LINES:
            last_line = now
            left = timedelta(seconds=round((now - began) * (total - done) / (done - start)))
            say(f"{label}: {done}/{total}, {left} left  {note}".rstrip())

    yield show
