"""In a real browser."""

import shutil

from figures import scene
from sketchpipe.models.store import find_weights
from sketchpipe.pipeline import evaluate

NAME = "=1+1 <img src=x onerror=\"document.title='ran'\"> $_^$"


def test_the_report_sorts_shows_its_pictures_and_keeps_names_as_text(browser, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sketch = '=A1<b onmouseover="alert(1)">_b_c_01'
    for name in (f"rough/pixel/{sketch}", f"gt/pixel/{sketch}_<i>An Artist_norm_cleaned"):
        (tmp_path / name).parent.mkdir(parents=True)
        scene(width=1).save(f"{name}.png")
    shutil.copy(find_weights("clean"), NAME)
    evaluate([NAME, "skeleton"], data=".", baselines=False)
    assert f"'{sketch}".replace('"', '""') in (tmp_path / "results/sketches.csv").read_text()

    page, asked = browser.new_page(), []
    page.on("request", lambda request: asked.append(request.url))
    page.goto(shutil.move(tmp_path / "results/report.html", tmp_path / "alone.html").as_uri())
    assert [url for url in asked if not url.startswith("data:")] == [page.url]
    assert page.title() == "sketchpipe: rough-benchmark"
    assert page.locator("b, i, img[src=x]").count() == 0
    assert NAME in page.locator("h3").all_inner_texts()
    assert sketch in page.locator("figcaption").first.inner_text()
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * (3 + 3 * 3)

    column = page.locator("#leaderboard th").all_inner_texts().index("curves") + 1
    for descending in (False, True):
        page.click("#leaderboard th >> text=curves")
        texts = page.locator(f"#leaderboard tbody tr:visible td:nth-child({column})").all_inner_texts()
        assert list(map(float, texts[:4])) == sorted(map(float, texts[:4]), reverse=descending)
        assert len(set(texts[:4])) == 2 and texts[4:] == ["", ""]
