"""Splits triples into train, valid and test, and counts what leaks between given parts."""

import numpy as np
import torch
from torch import Tensor

from mmkgc_dgl.config import SplitConfig
from mmkgc_dgl.errors import InputError
from mmkgc_dgl.notices import log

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
    groups = pair_groups(triples) if config.by == "pairs" else torch.arange(len(triples))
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


def split_by_entities(triples: Tensor, entities: range, config: SplitConfig) -> dict[str, Tensor]:
    """Hold some of `entities` out with all their triples. All else keeps a triple in train.

    A triple between a valid and a test entity is in no part: choosing a model on it would tell
    something about the test entity.
    """
    heads, _, tails = triples.numpy().T
    count = max(heads.max() + 1, tails.max() + 1, entities.stop)
    drawn = _draw_entities(triples.numpy(), count, entities, config)
    # One bit for each held-out part, so that a triple with an end in both gets neither's number.
    part_of_entity = np.zeros(count, np.int8)
    part_of_entity[drawn[0::2]], part_of_entity[drawn[1::2]] = 1, 2
    part_of_triple = torch.from_numpy(part_of_entity[heads] | part_of_entity[tails])
    parts = {part: triples[part_of_triple == index] for index, part in enumerate(PARTS)}
    if not all(map(len, parts.values())):
        raise InputError(
            f"the triples cannot be split by {config.type}: nearly every such entity has the only "
            "links of some other entity or relation, which train would then lack. Choose another "
            "split.type, or give a folder with your own train, valid and test tables"
        )
    return parts


def _draw_entities(
    triples: np.ndarray, count: int, entities: range, config: SplitConfig
) -> list[int]:
    """In random order, passing over any that would take the last triple of something else."""
    labels = triples + np.array([0, count, 0])  # relations are numbered after the entities
    in_train = np.bincount(labels.ravel())
    ends = triples[:, [0, 2]].ravel()
    order = ends.argsort()
    starts = np.searchsorted(ends[order], np.arange(count + 1))
    remains = np.ones(len(triples), bool)

    generator = torch.Generator().manual_seed(config.seed)
    quota = 2 * max(round(config.held_out * len(entities)), 1)
    drawn: list[int] = []
    for entity in (entities.start + torch.randperm(len(entities), generator=generator)).tolist():
        rows = np.unique(order[starts[entity] : starts[entity + 1]] // 2)
        rows = rows[remains[rows]]
        touched, lost = np.unique(labels[rows], return_counts=True)
        if len(rows) and ((in_train[touched] > lost) | (touched == entity)).all():
            in_train[touched] -= lost
            remains[rows] = False
            drawn.append(entity)
            if len(drawn) == quota:
                break
    if 2 <= len(drawn) < quota:
        log.warning(
            f"only {len(drawn):,} {config.type} entities can be held out, not {quota:,}: the "
            "others have the last train triple of some entity or relation"
        )
    return drawn


def count_linked_in_train(train: Tensor, held_out: Tensor) -> int:
    """How many held-out triples join two entities that some train triple joins, either way."""
    linked, pairs = np.sort(_pair_keys(train)), np.sort(_pair_keys(held_out))
    return int((linked[np.searchsorted(linked, pairs).clip(max=len(linked) - 1)] == pairs).sum())


def pair_groups(triples: Tensor) -> Tensor:
    """[n]: numbers from 0, equal for the triples between the same two entities, either way."""
    return torch.from_numpy(np.unique(_pair_keys(triples), return_inverse=True)[1])


def _pair_keys(triples: Tensor) -> np.ndarray:
    heads, _, tails = triples.numpy().T
    return (np.minimum(heads, tails) << 32) | np.maximum(heads, tails)
