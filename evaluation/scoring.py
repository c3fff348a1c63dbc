"""Every contender on every case of one part of a suite."""

import time
from collections.abc import Sequence
from typing import Any

from sketchpipe.evaluation.contenders import Contender
from sketchpipe.evaluation.leaderboard import WINDOWS, Row
from sketchpipe.evaluation.suites import Suite
from sketchpipe.strokes.drawing import Drawing

_warmed: set[tuple[Any, ...]] = set()


def score_part(suite: Suite, contenders: Sequence[Contender], part: Any) -> list[Row]:
    rows, cases = [], suite.cases(part)[::-1]
    while cases:
        case = cases.pop()  # it may hold large features, which then go
        for contender in contenders:
            if contender.identity not in _warmed:  # loading compiled code is no part of a picture's time
                contender.run(case.picture, case.key)
                _warmed.add(contender.identity)
            began = time.perf_counter()
            result = contender.run(case.picture, case.key)
            row: Row = {"model": contender.name, "suite": suite.name, "resolution": case.resolution, "sample": case.key}
            row |= {"seconds": time.perf_counter() - began if contender.timed else None, "failed": False}
            if isinstance(result, Drawing):
                row |= {"strokes": len(result.strokes), "curves": result.curve_count, "failed": not result.strokes}
                row |= dict(zip(WINDOWS, result.moves.window_spread() if result.moves else ()))
            made_by = {"weights": contender.weights, "pen": contender.pen, "finishing": contender.finishing}
            rows.append(row | case.score(contender, result) | made_by | {"data": suite.fingerprint})
    return rows
