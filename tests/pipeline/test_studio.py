"""The real server, in a real browser."""

import re
import subprocess

import numpy as np
import pytest
import requests
from PIL import Image
from playwright.sync_api import expect

from figures import scene
from sketchpipe.pipeline import draw, stylize


@pytest.fixture(scope="module")
def address(executable):
    with subprocess.Popen([executable, "studio", "--no-browser"], stderr=subprocess.PIPE, text=True) as server:
        yield re.search(r"http://127\.0\.0\.1:\d+/", server.stderr.readline())[0]
        server.terminate()


def test_a_dropped_picture_gives_what_the_functions_give(browser, address, tmp_path):
    file, page = tmp_path / "<b>cat.png", browser.new_page()
    scene().save(file)

    def downloaded(kind):
        expect(page.locator("#stage")).not_to_have_class("busy", timeout=120_000)
        with page.expect_download() as download:
            page.click(f"text=Download {kind}")
        return download.value.path()

    page.goto(address)
    dropped = page.evaluate_handle(
        "b => { const d = new DataTransfer(); d.items.add(new File([new Uint8Array(b)], '<b>cat.png')); return d }",
        list(file.read_bytes()),
    )
    page.dispatch_event("#stage", "drop", {"dataTransfer": dropped})
    assert downloaded("SVG").read_bytes() == draw(file).save(tmp_path / "a.svg").read_bytes()
    assert page.inner_text("#status").startswith("5 strokes")
    page.locator("#detail").fill("-1")
    assert downloaded("SVG").read_bytes() == draw(file, detail=0.1).save(tmp_path / "a.svg").read_bytes()
    early = page.locator("#stage").screenshot()
    page.wait_for_timeout(700)
    assert page.locator("#stage").screenshot() != early

    page.check("[value=charcoal]")
    assert np.abs(np.asarray(Image.open(downloaded("PNG")), int) - stylize(file, style="charcoal").pixels).mean() < 1
    page.check("[value=face]")
    expect(page.locator("#status")).to_contain_text("shows no face", timeout=60_000)
    page.set_input_files("#file", {"name": "a.png", "mimeType": "image/png", "buffer": b"text"})
    expect(page.locator("#status")).to_contain_text("is not a picture")


@pytest.mark.parametrize(
    ("query", "headers", "status"),
    [
        ("", {"Origin": "http://site.example"}, 403),
        ("", {"Origin": "null"}, 403),
        ("", {"Host": "site.example"}, 403),
        ("", {"Content-Length": str(2**30)}, 413),
        ("?choice=../weights", {}, 422),
    ],
)
def test_other_origins_and_oversized_uploads_are_refused(address, query, headers, status):
    request = requests.Request("POST", address + query).prepare()
    request.headers.update(headers)
    with requests.Session() as session:
        session.trust_env = False
        assert session.send(request, timeout=20).status_code == status
