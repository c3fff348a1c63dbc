"""Time `draw` against AutoTrace, picture in memory to finished drawing, and one whole process.

python benchmarks/tracers.py PICTURE...
"""

import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from sketchpipe.evaluation.contenders import run_autotrace
from sketchpipe.pipeline import draw

REPEATS = 5
MOST_PIXELS_TO_REPEAT = 4_000_000


def median_seconds(function: Callable[[Any], object], argument: object, repeats: int) -> float:
    seconds = []
    for _ in range(repeats):
        began = time.perf_counter()
        function(argument)
        seconds.append(time.perf_counter() - began)
    return statistics.median(seconds)


def run_command(file: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        command = [str(Path(sys.executable).with_name("sketchpipe")), "draw", str(file), "-o", folder]
        subprocess.run(command, check=True, capture_output=True)


def main(files: list[Path]) -> None:
    # The commands go first: a child's peak memory starts from its parent's.
    commands = [median_seconds(run_command, file, 1) for file in files]
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    draw(files[0])  # loads the weights and the compiled code
    print(f"{'picture':28}" + "".join(f"{heading:>13}" for heading in ("draw s", "AutoTrace s", "ratio", "command s")))
    rows = []
    for file, command in zip(files, commands):
        image = Image.open(file)
        repeats = REPEATS if image.width * image.height < MOST_PIXELS_TO_REPEAT else 1
        image.load()
        ours = median_seconds(draw, image, repeats)
        theirs = median_seconds(run_autotrace, np.asarray(image.convert("L")), repeats)
        rows.append((file.name, ours, theirs, ours / theirs, command))
    _, *columns = zip(*rows)
    for name, *figures in [*rows, ("median", *map(statistics.median, columns))]:
        print(f"{name:28}" + "".join(f"{figure:13.3f}" for figure in figures))
    print(f"The largest command took {peak:.0f} MB.")


if __name__ == "__main__":
    main([Path(argument) for argument in sys.argv[1:]] or sys.exit(__doc__))
