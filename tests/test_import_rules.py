import ast
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
BELOW_PIPELINE = {"inference", "datasets", "models", "strokes"}
MAY_IMPORT = {
    "pipeline": {"evaluation", "trainers", "cluster", *BELOW_PIPELINE},
    "evaluation": BELOW_PIPELINE,
    "trainers": BELOW_PIPELINE,
    "inference": {"models", "strokes"},
    "datasets": {"strokes"},
    "models": {"strokes"},
    "strokes": set(),
    "files": set(),
    "cluster": {"ray"},
}


def imported(file):
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            assert not getattr(node, "level", 0), f"{file} has a relative import"
            for alias in node.names:
                parts = (f"{node.module}.{alias.name}" if isinstance(node, ast.ImportFrom) else alias.name).split(".")
                if parts[0] in ("sketchpipe", "ray"):
                    yield parts[1] if parts[0] == "sketchpipe" else "ray"


def test_every_package_has_a_rule():
    assert {file.parent.name for file in ROOT.glob("*/__init__.py")} == set(MAY_IMPORT)


@pytest.mark.parametrize("folder", MAY_IMPORT)
def test_folders_import_only_downwards(folder):
    for file in (ROOT / folder).rglob("*.py"):
        assert set(imported(file)) <= {folder, "files", *MAY_IMPORT[folder]}, file
