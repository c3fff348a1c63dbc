"""Training on nodes of one core each, at the same batch for each worker. For Linux.

python benchmarks/scaling.py [RECIPE [STEPS]]
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from sketchpipe.pipeline import build_data
from sketchpipe.trainers.recipes import RECIPES
from sketchpipe.trainers.run_folder import RunFolder


def main(name: str = "rough", steps: str = "40") -> None:
    recipe, cores = RECIPES[name], sorted(os.sched_getaffinity(0))
    with tempfile.TemporaryDirectory() as folder:
        data = build_data(recipe.data_kinds[0], out=Path(folder) / "data", count=500)
        for nodes in (0, 1, 2, 4):
            run, workers = Path(folder) / f"run-{nodes}", max(nodes, 1)
            command = [Path(sys.executable).with_name("sketchpipe"), "train", name, "--data", data, "--out", run]
            command += ["--steps", steps if nodes < 4 else 10, "--set", f"pictures={recipe.pictures * workers}"]
            pinned, began = ["taskset", "-c", ",".join(map(str, cores[:workers]))], time.time()
            subprocess.run(
                [*pinned, *map(str, command + (["--nodes", nodes] if nodes else []))], check=True, capture_output=True
            )
            rows = RunFolder(run).log.rows()
            rates = sorted(row["samples_per_second"] for row in rows[1:] or rows)
            print(
                f"{f'{nodes} node(s)' if nodes else 'without Ray':12} {rates[len(rates) // 2]:8.1f} samples/s, "
                f"data wait {rows[-1]['data_wait_share']:.1%}, first logged step at {rows[0]['time'] - began:.0f} s"
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
