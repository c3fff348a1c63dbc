import os
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest
from hypothesis import settings

from sketchpipe.pipeline import build_data

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def no_ambient_cluster(monkeypatch):
    monkeypatch.delenv("RAY_ADDRESS", raising=False)


@pytest.fixture(scope="session")
def real_data():
    if "SKETCHPIPE_TEST_DATA" not in os.environ:
        pytest.skip("SKETCHPIPE_TEST_DATA does not name a folder of real data")
    return Path(os.environ["SKETCHPIPE_TEST_DATA"])


@pytest.fixture(scope="session")
def doodles(tmp_path_factory):
    return build_data(out=tmp_path_factory.mktemp("doodles"), count=160)


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    """A small data set of any kind, from its built-in source."""
    return cache(lambda kind, look="varied": build_data(kind, out=tmp_path_factory.mktemp(kind), count=40, look=look))


@pytest.fixture(scope="session")
def browser(program):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=program("chromium"), args=["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        )


@pytest.fixture(scope="session")
def program():
    """The path of an outside program that a test needs."""
    return lambda name: shutil.which(name) or pytest.skip(f"{name} is not installed")


@pytest.fixture(scope="session")
def executable():
    return str(Path(sys.executable).with_name("sketchpipe"))


@pytest.fixture
def cli(executable, tmp_path):
    def run(*arguments, fails=False):
        result = subprocess.run(
            [executable, *map(str, arguments)], cwd=tmp_path, capture_output=True, text=True, timeout=400
        )
        assert "Traceback" not in result.stderr
        assert (result.returncode != 0) == fails, result.stderr
        return result

    return run
