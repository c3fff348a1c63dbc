"""Where the bare commands leave their work, so that each finds what the last one wrote."""

from pathlib import Path

DATA = Path("data")
RUNS = Path("runs")
