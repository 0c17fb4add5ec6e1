"""Splits triples into train, valid and test, and counts what leaks between given parts."""

import numpy as np
import torch
from torch import Tensor

from mmkgc_dgl.config import SplitConfig
from mmkgc_dgl.errors import InputError

PARTS = ("train", "valid", "test")


def distinct(triples: Tensor) -> Tensor:
    """Sorted and without repeats, so that nothing depends on the order of a file's rows."""
    heads, relations, tails = triples.numpy().T
    shape = (relations.max() + 1, heads.max() + 1, tails.max() + 1)
    keys = np.sort(np.ravel_multi_index((relations, heads, tails), shape))
    relations, heads, tails = np.unravel_index(keys[np.diff(keys, prepend=-1) > 0], shape)
    return torch.from_numpy(np.stack([heads, relations, tails], axis=1))


def split(triples: Tensor, config: SplitConfig) -> dict[str, Tensor]:
    """Hold triples out at random, leaving every entity and relation at least one in train."""
    generator = torch.Generator().manual_seed(config.seed)
    groups = torch.arange(len(triples))
    if config.by == "pairs":
        groups = torch.from_numpy(np.unique(_pair_keys(triples), return_inverse=True)[1])
    count = int(groups.max()) + 1
    turn = torch.randperm(count, generator=generator)[groups]

    # Groups are held out in turn, except for the last one of each entity and of each relation.
    sizes = turn.bincount()
    for labels in (triples[:, [0, 2]], triples[:, [1]]):
        last = torch.zeros(int(labels.max()) + 1, dtype=torch.long)
        for column in labels.T:
            last.scatter_reduce_(0, column, turn, "amax")
        sizes[last] = 0
    free = sizes.nonzero().flatten()
    if len(free) < 2:
        raise InputError(
            "the triples cannot be split: nearly every one is the only link of some entity or "
            "relation, which train would then lack. Add triples, or give a folder with your own "
            "train, valid and test tables"
        )

    running = sizes[free].cumsum(0)
    quota = min(config.held_out * len(triples), int(running[-1]) / 2)
    valid_end = min(max(int((running <= quota).sum()), 1), len(free) - 1)
    test_end = max(int((running <= running[valid_end - 1] + quota).sum()), valid_end + 1)
    part_of_turn = torch.zeros(count, dtype=torch.int8)
    part_of_turn[free[:valid_end]], part_of_turn[free[valid_end:test_end]] = 1, 2
    part_of_triple = part_of_turn[turn]
    return {part: triples[part_of_triple == index] for index, part in enumerate(PARTS)}


def count_linked_in_train(train: Tensor, held_out: Tensor) -> int:
    """How many held-out triples join two entities that some train triple joins, either way."""
    linked, pairs = np.sort(_pair_keys(train)), np.sort(_pair_keys(held_out))
    return int((linked[np.searchsorted(linked, pairs).clip(max=len(linked) - 1)] == pairs).sum())


def _pair_keys(triples: Tensor) -> np.ndarray:
    heads, _, tails = triples.numpy().T
    return (np.minimum(heads, tails) << 32) | np.maximum(heads, tails)
