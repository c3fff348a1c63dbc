"""`inspect`: what a data set, a run or a weights file holds."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sketchpipe.datasets.shards import MANIFEST, DataSet, decode
from sketchpipe.files.atomic import write_result
from sketchpipe.files.errors import UserError
from sketchpipe.files.folders import read_record
from sketchpipe.files.locations import Location, locate
from sketchpipe.files.sheets import contact_sheet
from sketchpipe.models.store import ARCHITECTURES, load_weights, shipped_names
from sketchpipe.pipeline.outputs import Outputs
from sketchpipe.trainers.run_folder import RunFolder

SIGNATURE = "Drawn by sketchpipe inspect"
SHEET_COLUMNS, SHEET_SAMPLES = 6, 18
CHART_COLUMNS = 4


@dataclass(frozen=True)
class Inspection:
    facts: dict[str, Any]
    picture: bytes | None = None  # a PNG
    picture_name: str = ""

    def __str__(self) -> str:
        width = max(map(len, self.facts)) + 2
        return "\n".join(f"{key + ':':{width}}{_as_text(value)}" for key, value in self.facts.items())

    def save(self, path: str | Path | None = None) -> Path:
        """With no path, it takes a name in the current folder that no other file has."""
        if not self.picture:
            raise UserError("There is nothing to draw: only a data set, or a run that has taken steps, has a picture.")
        if path and Path(path).suffix.lower() != ".png":
            raise UserError(f"The picture is a PNG, so {path} must end in .png.")
        named = Path(f"{self.picture_name}.picture")
        file = Path(path) if path else Outputs([named], None, None, [".png"]).choose(named, SIGNATURE)
        write_result(file, self.picture, None)
        return file

    def _repr_png_(self) -> bytes | None:
        return self.picture


def _as_text(value: object) -> str:
    if isinstance(value, Mapping):
        return ", ".join(f"{key}={_as_text(own)}" for key, own in value.items())
    if isinstance(value, list | tuple):
        return " ".join(map(_as_text, value))
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def inspect(path: str | Location) -> Inspection:
    """`path` is a data set, a run, a weights file or a shipped name."""
    place = locate(path)
    if path in shipped_names() or place.is_file():
        return Inspection(_weights_facts(path))
    if RunFolder(place).record.is_file():
        return _inspect_run(RunFolder(place))
    if (place / "build.json").is_file() or (place / MANIFEST).is_file():
        return _inspect_data(place)
    raise UserError(f"{path} is no data set, run or weights file. Shipped models are: {', '.join(shipped_names())}.")


def _weights_facts(model: str | Location) -> dict[str, Any]:
    weights = load_weights(model)
    parameters = f"{sum(tensor.size for tensor in weights.tensors.values()):,}"
    facts = {"model": ARCHITECTURES[weights.architecture], "parameters": parameters, "shape": weights.shape}
    return facts | weights.notes | {"digest": weights.digest}


def _inspect_data(folder: Location) -> Inspection:
    data = DataSet.open(folder)
    data.require_present(data.shards)
    facts = data.settings | {"categories": len(data.settings["categories"]), "fingerprint": data.fingerprint}
    for split in dict.fromkeys(shard.split for shard in data.shards):
        shards = data.split(split)
        sizes = " ".join(dict.fromkeys(str(shard.resolution) for shard in shards if shard.resolution))
        facts[split] = (
            f"{sum(shard.samples for shard in shards):,} samples in {len(shards):,} shard(s), "
            f"{sum(shard.bytes for shard in shards) / 1e6:,.1f} MB{f', at {sizes} px' if sizes else ''}"
        )
    samples = [decode(encoded) for encoded in data.read(data.split("train")[0])[:SHEET_SAMPLES]]
    pictures = [own for sample in samples for own in (sample.pixels, sample.target) if own is not None]
    rows = [pictures[first : first + SHEET_COLUMNS] for first in range(0, len(pictures), SHEET_COLUMNS)]
    return Inspection(facts, contact_sheet(rows, SIGNATURE), f"{folder.resolve().name}-samples")


def _inspect_run(run: RunFolder) -> Inspection:
    record, rows = read_record(run.record), run.log.rows()
    settings = record.get("settings", {})
    facts = {"recipe": settings.get("recipe"), "step": f"{record.get('step', 0)} of {settings.get('steps')}"}
    facts |= {"settings": settings, "nodes": len(record.get("node_ids", ())) or "none recorded"}
    facts |= _weights_facts(run.weights) if run.weights.is_file() else {}
    latest = {name: value for row in rows for name, value in row.items() if name not in ("step", "time")}
    facts |= {"latest": latest} if rows else {}
    return Inspection(facts, _curves(rows, list(latest)) if rows else None, f"{run.path.resolve().name}-curves")


def _curves(rows: Sequence[Mapping[str, float]], logged: Sequence[str]) -> bytes:
    from sketchpipe.files.charts import chart, chart_bytes

    names = sorted(dict.fromkeys(name.removeprefix("val_") for name in logged), key=lambda name: name != "loss")
    lines = math.ceil(len(names) / CHART_COLUMNS)
    with chart(3.2 * CHART_COLUMNS, 2.3 * lines) as figure:
        for number, name in enumerate(names, 1):
            axes = figure.add_subplot(lines, CHART_COLUMNS, number, title=name, xlabel="step")
            for key, label, look in ((name, "training", "-"), (f"val_{name}", "validation", "o")):
                points = [(row["step"], row[key]) for row in rows if key in row]
                axes.plot(*zip(*points), look, label=label, linewidth=1, markersize=4) if points else None
        figure.axes[0].legend(frameon=False)
        return chart_bytes(figure, signature=SIGNATURE)
