"""Jobs on all the cores of this machine, without Ray."""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

import loky

from sketchpipe.files.ahead import ahead

Job = TypeVar("Job")
Result = TypeVar("Result")

ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1")
FEWEST_JOBS = 3  # fewer are done before a process has started


def map_on_cores(function: Callable[[Job], Result], jobs: Iterable[Job], count: int) -> Iterator[Result]:
    """Results in the order of the jobs. Unlike multiprocessing, loky does not run the caller's script again."""
    cores = loky.cpu_count()
    if cores == 1 or count < FEWEST_JOBS:
        yield from map(function, jobs)
        return
    pool = loky.ProcessPoolExecutor(cores, initializer=_end_with, initargs=(os.getpid(),), env=ONE_THREAD)
    try:
        for future in ahead((pool.submit(function, job) for job in jobs), 2 * cores):
            yield future.result()
    finally:
        pool.shutdown(kill_workers=True)


def _end_with(parent: int) -> None:
    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to answer
    threading.Thread(target=watch, daemon=True).start()
