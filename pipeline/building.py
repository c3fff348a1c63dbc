"""`build-data`: strokes to shards."""

import time
from collections.abc import Sequence
from pathlib import Path

from sketchpipe.cluster.launch import Placement, map_jobs
from sketchpipe.datasets.building import build_shard, drawings_wanted, plan
from sketchpipe.datasets.clean import LOOKS
from sketchpipe.datasets.shards import MANIFEST, DataSet, write_manifest
from sketchpipe.datasets.sources import read_source
from sketchpipe.files.atomic import write_atomically
from sketchpipe.files.errors import UserError
from sketchpipe.files.folders import claim_folder
from sketchpipe.files.messages import progress, say
from sketchpipe.pipeline.places import DATA


def build_data(
    kind: str = "clean",
    *,
    source: str | Path = "doodles",
    out: str | Path | None = None,
    count: int = 8000,
    seed: int = 0,
    categories: Sequence[str] = (),
    look: str = "varied",
    nodes: int | None = None,
    address: str | None = None,
) -> Path:
    """Write `count` training samples, a validation split and four test sets, and return their folder.

    Run again, it writes only the shards that are missing or damaged.
    """
    if kind != "clean":
        raise UserError(f"There is no kind of data {kind!r}. This version builds: clean.")
    if look not in LOOKS:
        raise UserError(f"There is no look {look!r}. Choose from: {', '.join(LOOKS)}.")
    if count < 1 or seed < 0:
        raise UserError("--count must be at least 1, and --seed at least 0.")
    placement, folder = Placement.from_options(nodes, address), Path(out or DATA / kind)
    pools = read_source(str(source), categories, drawings_wanted(count), seed)
    settings = {"kind": kind, "count": count, "seed": seed, "look": look, "drawings": pools.fingerprint()}

    with claim_folder(folder / "build.json", settings):
        if pools.bad:
            report = "".join(f"{bad.place}: {bad.reason}\n" for bad in pools.bad)
            write_atomically(folder / "bad-records.txt", report.encode(errors="replace"))
        earlier = DataSet.open(folder).shards if (folder / MANIFEST).exists() else ()
        jobs = plan(folder.resolve(), pools, count, look, seed, {shard.path: shard.sha256 for shard in earlier})
        total, shards, done, began = sum(len(job.indices) for job in jobs), [], 0, time.monotonic()
        with progress("Rendering", total) as show:
            for shard in map_jobs(placement, build_shard, jobs):
                shards.append(shard)
                done += shard.samples
                show(done, "samples")
        about = {"source": Path(source).resolve().name, "records": pools.records, "bad_records": len(pools.bad)}
        DataSet(folder, settings, tuple(shards)).require_present(shards)  # a node may have had a disk of its own
        write_manifest(folder, shards, settings | about)
    rate = total / (time.monotonic() - began)
    say(f"{folder} holds {total:,} samples in {len(shards)} shards ({rate:,.0f} a second).")
    return folder
