"""An endless stream of training samples, whose whole state is one integer."""

from collections.abc import Iterator
from itertools import count

import numpy as np

from sketchpipe.datasets.shards import DataSet, Encoded
from sketchpipe.files.errors import UserError

SHARDS_FOR_OWN_SET = 8  # with fewer for each rank, whole shards would divide the data too unevenly


def require_samples_for(data: DataSet, workers: int) -> None:
    if sum(shard.samples for shard in data.split("train")) < workers:
        raise UserError(f"{data.folder} has fewer samples than there are workers. Build it with a larger --count.")


def stream_samples(data: DataSet, seed: int, rank: int, workers: int, position: int) -> Iterator[Encoded]:
    """This rank's samples, from its `position`-th on. No two ranks share a sample, and each epoch has a new order."""
    require_samples_for(data, workers)
    shards = data.split("train")
    if len(shards) >= SHARDS_FOR_OWN_SET * workers:
        owned = [(shard, np.arange(shard.samples)) for shard in shards[rank::workers]]
    else:
        firsts = np.cumsum([0, *(shard.samples for shard in shards)])
        owned = [(s, np.arange((rank - first) % workers, s.samples, workers)) for s, first in zip(shards, firsts)]
    first_epoch, skip = divmod(position, sum(len(indices) for _, indices in owned))
    for epoch in count(first_epoch):
        for number in np.random.default_rng([seed, rank, epoch]).permutation(len(owned)):
            shard, indices = owned[number]
            if skip >= len(indices):
                skip -= len(indices)
                continue
            encoded = data.read(shard)
            for index in np.random.default_rng([seed, rank, epoch, number + 1]).permutation(indices)[skip:]:
                yield encoded[index]
            skip = 0
