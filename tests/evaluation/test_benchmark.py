import csv
from itertools import combinations

import numpy as np
import pytest

from figures import picture
from sketchpipe.evaluation.benchmark import compare, redraw
from sketchpipe.evaluation.contenders import read_svg
from sketchpipe.pipeline import UserError, evaluate


def line_at(y, edge=1000):
    return picture(f'<path d="M0 {y + 0.5}H{edge}"/>', (edge, edge // 5), width=1)


def test_a_sketch_counts_with_its_best_variant_and_artist(tmp_path):
    files = {
        "rough/pixel/A_b_c_01_norm_rough_1000": line_at(50),
        "rough/pixel/A_b_c_01_1000": line_at(57),
        "rough/pixel/A_b_c_01_500": line_at(20, 500),
        "rough/pixel/A_b_c_02_norm_rough_1000": line_at(50),
        "rough/pixel/A_b_c_03_1000": line_at(50),
        "gt/pixel/A_b_c_01_First One_norm_cleaned_1000": line_at(60),
        "gt/pixel/A_b_c_01_First One_norm_cleaned_500": line_at(24, 500),
        "gt/pixel/A_b_c_01_First One_norm_full_1000": line_at(57),
        "gt/pixel/A_b_c_01_Other One_norm_cleaned_1000": line_at(44),
        "gt/pixel/A_b_c_02_First One_norm_cleaned_1000": line_at(51),
    }
    for name, image in files.items():
        (tmp_path / "Benchmark_Testset" / name).parent.mkdir(parents=True, exist_ok=True)
        image.save(tmp_path / f"Benchmark_Testset/{name}.png")

    def scores(column, **options):
        board = evaluate("untouched", data=tmp_path, out=tmp_path / "out", baselines=False, **options)
        return {row["resolution"]: row[column] for row in board}

    assert scores("chamfer") == pytest.approx({"500": 0.008, "1000": 0.002, "mean": 0.005, "best": 0.002})
    with (tmp_path / "out/sketches.csv").open() as file:
        first = next(csv.DictReader(file))
    assert list(first.values()) == [
        "A_b_c_01",
        "1000",
        "untouched",
        "0.003",
        "0.003",
        "0",
        "1",
        "original",
        "First One",
    ]
    assert scores("hausdorff", variants=["norm_rough"])["best"] == pytest.approx((0.006 + 0.001) / 2)
    assert scores("chamfer", variants=["norm_rough"], dilate=True)["best"] == pytest.approx((0.0055 + 0.0005) / 2)
    with pytest.raises(UserError, match="It has: norm_rough, original"):
        scores("chamfer", variants=["rough"])


def test_the_published_check_value(real_data):
    files, size = (real_data / "rough-benchmark/Benchmark_Dataset/GT").glob("*AG_02*.svg"), (3000, 3000)
    truths = [redraw([stroke.run for stroke in read_svg(file, size)], size) for file in files]
    assert np.mean([compare(*pair)["chamfer"] for pair in combinations(truths, 2)]) == pytest.approx(0.003641, rel=0.02)


def test_the_rough_model_draws_about_as_much_line_as_the_artists(real_data, tmp_path):
    options = {"resolutions": [1000], "variants": ["norm_rough"], "baselines": False}
    rows = {row["model"]: row for row in evaluate("rough", data=real_data / "rough-benchmark", out=tmp_path, **options)}
    assert rows["untouched"]["chamfer"] == pytest.approx(0.00218, rel=0.01)
    assert rows["untouched"]["length_ratio"] > 1.5
    assert 0.8 < rows["rough"]["length_ratio"] < 1.2
