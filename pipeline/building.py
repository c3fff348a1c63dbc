"""`build-data`: a source to shards."""

import time
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from sketchpipe.cluster.cores import map_on_cores
from sketchpipe.cluster.launch import Placement, map_jobs
from sketchpipe.datasets.building import HASHES, KINDS, build_shard, count_samples, items_wanted, plan
from sketchpipe.datasets.clean import LOOKS
from sketchpipe.datasets.face_sources import read_faces
from sketchpipe.datasets.photos import read_photos
from sketchpipe.datasets.pools import Pools
from sketchpipe.datasets.shards import MANIFEST, DataSet, write_manifest
from sketchpipe.datasets.sources import read_drawings
from sketchpipe.files.atomic import write_atomically
from sketchpipe.files.errors import UserError
from sketchpipe.files.folders import claim_folder
from sketchpipe.files.locations import Location, local_path, locate, remove_folder
from sketchpipe.files.messages import progress, say
from sketchpipe.pipeline.places import DATA

USUAL_COUNTS = {"clean": 8000, "rough": 8000, "face": 400, "photos": 2000}


def build_data(
    kind: str = "clean",
    *,
    source: str | Path | None = None,
    out: str | Location | None = None,
    count: int | None = None,
    seed: int = 0,
    categories: Sequence[str] = (),
    look: str = "varied",
    nodes: int | None = None,
    address: str | None = None,
) -> Location:
    """Write `count` training samples, a validation split and the test sets, and return their folder.

    Run again, it writes only the shards that are missing or damaged.
    """
    if kind not in KINDS:
        raise UserError(f"There is no kind of data {kind!r}. Choose from: {', '.join(KINDS)}.")
    if look not in LOOKS:
        raise UserError(f"There is no look {look!r}. Choose from: {', '.join(LOOKS)}.")
    if (count is not None and count < 1) or seed < 0:
        raise UserError("--count must be at least 1, and --seed at least 0.")
    if categories and source != "quickdraw":
        raise UserError("--category chooses what --source quickdraw downloads. For files, name them with --source.")
    placement, folder = Placement.from_options(nodes, address), locate(out or DATA / kind)
    source = str(source or KINDS[kind].built_in)
    local_path(source)

    with ExitStack() as held:
        pools, count = _read_source(kind, source, categories, count, seed, held)
        settings = {"kind": kind, "count": count, "seed": seed, "look": look, "contents": pools.fingerprint}
        held.enter_context(claim_folder(folder / "build.json", settings))
        if pools.bad:
            report = "".join(f"{bad.place}: {bad.reason}\n" for bad in pools.bad)
            write_atomically(folder / "bad-records.txt", report.encode(errors="replace"))
        earlier = DataSet.open(folder).shards if (folder / MANIFEST).exists() else ()
        jobs = plan(folder.resolve(), pools, settings, {shard.path: shard.sha256 for shard in earlier})
        total, shards, done, began = count_samples(pools, settings), [], 0, time.monotonic()
        if placement.uses_ray:
            written = map_jobs(placement.sharing(folder / "build.json"), build_shard, jobs)
        else:
            written = map_on_cores(build_shard, jobs, count // KINDS[kind].shard_samples)
        with progress("Rendering", total) as show:
            for shard in written:
                shards.append(shard)
                done += shard.samples
                show(done, "samples")
        about = {"source": Path(source).resolve().name, "records": pools.records, "bad_records": pools.bad_records}
        write_manifest(folder, shards, settings | about | {"categories": pools.categories})
        remove_folder(folder / HASHES)
    rate = total / (time.monotonic() - began)
    say(f"{folder} holds {total:,} samples in {len(shards)} shards ({rate:,.0f} a second).")
    return folder


def _read_source(
    kind: str, source: str, categories: Sequence[str], count: int | None, seed: int, archives: ExitStack
) -> tuple[Pools, int]:
    """With no count, every face or photograph is used."""
    wanted = count or USUAL_COUNTS[kind]
    if kind == "face":
        pools = read_faces(source, wanted, seed, archives)
        return pools, count or len(pools.items["train"])
    if kind == "photos":
        pools = read_photos(source, seed, archives)
        return pools, count or max(wanted, len(pools.items["train"]))
    return read_drawings(source, categories, items_wanted(kind, wanted), seed), wanted
