"""Watching and killing real `sketchpipe` processes."""

import contextlib
import subprocess
import time

import psutil

SMALL = ["--set", "pictures=10", "--set", "width=64", "--set", "blocks=1"]


def running(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def wait_until(condition, process=None, seconds=240, pause=0.02):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        assert process is None or process.poll() is None, process.communicate()[1]
        time.sleep(pause)
    return value


def kill_all(processes):
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()


def family(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return psutil.Process(process.pid).children(recursive=True)
    return []


def named(processes, start):
    """Ray gives its processes titles."""
    found = []
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            found += [process] if process.name().startswith(start) else []
    return sorted(found, key=lambda process: process.create_time())


@contextlib.contextmanager
def started(*command, **options):
    """Only the command itself is killed at the end: all that it started must then go by itself."""
    process = subprocess.Popen(list(map(str, command)), stderr=subprocess.PIPE, text=True, **options)
    try:
        yield process
    finally:
        children = family(process)
        process.kill()
        try:
            wait_until(lambda: not any(map(running, children)), seconds=20)
        finally:
            kill_all(children)
            process.communicate()
