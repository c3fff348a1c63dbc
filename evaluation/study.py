"""The plot of an ablation study."""

from collections.abc import Sequence

import numpy as np

from sketchpipe.evaluation.leaderboard import Row, filled
from sketchpipe.files.charts import chart, chart_bytes, plain_log_scale


def plot_study(board: Sequence[Row]) -> bytes:
    """Models are named `variant/seed`. Each seed is a dot, and their mean a bar."""
    variants: dict[str, list[Row]] = {}
    for row in board:
        if row["resolution"] == "mean":
            variants.setdefault(row["model"].partition("/")[0], []).append(row)
    names = sorted(variants, key=lambda name: -float(np.mean([row["chamfer"] for row in variants[name]])))
    scores = filled(board, ("chamfer", "perceptual", "f_2px", "curves"))
    with chart(2 + 2.4 * len(scores), 1 + 0.3 * len(names)) as figure:
        for axes, score in zip(figure.subplots(1, len(scores), sharey=True), scores):
            for name in names:
                values = [row[score] for row in variants[name]]
                axes.barh(name, np.mean(values), color="C1" if name == "full" else "C0", alpha=0.55)
                axes.plot(values, [name] * len(values), "k.")
            axes.set_xlabel(score)
            if score == "chamfer":
                plain_log_scale(axes.xaxis)
        return chart_bytes(figure)
