"""Every contender on every sample of a shard."""

import time
from collections.abc import Sequence

import numpy as np

from sketchpipe.datasets.shards import DataSet, Shard, decode
from sketchpipe.evaluation.contenders import Contender
from sketchpipe.evaluation.leaderboard import Row
from sketchpipe.evaluation.metrics import centre_line_scores, chamfer
from sketchpipe.models.vgg import Vgg
from sketchpipe.strokes.writers import render


def score_shard(data: DataSet, contenders: Sequence[Contender], vgg: Vgg | None, shard: Shard) -> list[Row]:
    samples = [decode(encoded) for encoded in data.read(shard)]
    for contender in contenders:  # loading compiled code is no part of a picture's time
        contender.draw(samples[0].pixels)
    rows = []
    for sample in samples:
        truth, target = sample.truth.runs(), vgg.relu3_3(sample.pixels) if vgg else None
        for contender in contenders:
            began = time.perf_counter()
            drawing = contender.draw(sample.pixels)
            seconds = time.perf_counter() - began
            runs, perceptual = [stroke.run for stroke in drawing.strokes], None
            if vgg and target is not None:
                perceptual = float(
                    (vgg.relu3_3(np.array(render(drawing, taper=True).convert("L"))) - target).abs().mean()
                )
            rows.append(
                {
                    "model": contender.name,
                    "suite": data.settings["kind"] + ("" if shard.split == "test" else f"-{shard.split}"),
                    "resolution": str(shard.resolution or "mixed"),
                    "sample": sample.key,
                    "chamfer": chamfer(runs, truth, drawing.size),
                    "perceptual": perceptual,
                    **centre_line_scores(runs, truth, drawing.size),
                    "strokes": len(runs),
                    "curves": drawing.curve_count,
                    "seconds": seconds,
                    "failed": not runs,
                    "data": data.fingerprint,
                    "weights": contender.weights,
                    "vgg": vgg.name if vgg else "",
                }
            )
    return rows
