"""Batches, made on threads ahead of the steps that need them."""

from collections.abc import Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import count, islice

import numpy as np
import torch

from sketchpipe.datasets.loader import stream_samples
from sketchpipe.datasets.shards import Encoded, decode
from sketchpipe.files.ahead import ahead
from sketchpipe.trainers.task import Batch, Task

BATCHES_AHEAD = 4
MOST_THREADS = 8


def feed(task: Task, first_step: int) -> Generator[tuple[Batch, list[str]], None, None]:
    """Each step's batch and its samples' keys. They follow from the seed, the rank and the step, and from no timing."""
    recipe, team, data = task.recipe, task.team, task.supplies.data
    share = team.share_of(recipe.pictures)
    stream: Iterator[Encoded] = iter(())
    if data:
        stream = stream_samples(data, recipe.seed, team.rank, team.size, position=first_step * share)

    def prepare(step: int, read: Future[list[Encoded]]) -> tuple[Batch, list[str]]:
        samples = [decode(encoded) for encoded in read.result()]
        batch = task.batch(samples, np.random.default_rng([recipe.seed, team.rank, step]))
        return task.on_device(batch), [sample.key for sample in samples]

    threads = min(torch.get_num_threads(), MOST_THREADS)
    reader, makers = ThreadPoolExecutor(1), ThreadPoolExecutor(threads)
    try:
        futures = (
            makers.submit(prepare, step, reader.submit(list, islice(stream, share))) for step in count(first_step)
        )
        for future in ahead(futures, BATCHES_AHEAD + threads):
            yield future.result()
    finally:
        makers.shutdown(cancel_futures=True)
        reader.shutdown(cancel_futures=True)
