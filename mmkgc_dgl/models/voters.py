"""Finds each entity's voters: the few others that are most like it, in each of several ways."""

from collections.abc import Iterable
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from mmkgc_dgl.models.modality import Modality
from mmkgc_dgl.ops import AnswerLists
from mmkgc_dgl.ops.linear import linear

# A vote weighs the likeness to this power, so that one close voter outweighs many distant ones.
SHARPNESS = 4
_SCORES_AT_ONCE = 1 << 24
# A neighbour of few entities says little about how often its neighbours have anything else.
_DOUBT = 2


class Voters(NamedTuple):
    """Both [n, kinds, k]: int32 entities, and their weights, which are zero in unfilled places."""

    entities: Tensor
    weights: Tensor

    @classmethod
    def joined(cls, kinds: Iterable["Voters"]) -> "Voters":
        """The kinds of several, side by side."""
        return cls(*(torch.cat(parts, dim=1) for parts in zip(*kinds, strict=True)))


def by_features(askers: Modality, pool: Modality, is_linked: Tensor, count: int) -> list[Voters]:
    """For each block of a modality, the `askers`' nearest linked entities in `pool`, by cosine."""
    found, linked = [], is_linked[pool.entities]
    for asking, pooled in zip(askers.blocks(), pool.blocks(), strict=True):
        voters = _nobody(len(askers.row_of_entity), count, is_linked.device)
        units, choice = functional.normalize(pooled[linked].float(), dim=1), pool.entities[linked]
        for rows in row_blocks(len(asking), len(units)):
            entities = askers.entities[rows]
            likeness = linear(functional.normalize(asking[rows].float(), dim=1), units)
            if askers is pool:
                likeness.masked_fill_(entities.unsqueeze(1) == choice, 0)
            _keep_best(voters, entities, likeness, choice)
        found.append(voters)
    return found


def by_neighbours(neighbours: AnswerLists, count: int) -> list[Voters]:
    """Two kinds from each entity's list of neighbours, of which the rare ones count for more.

    The first share the most neighbours with it, by cosine. The second are those whose neighbours
    most often have it for a neighbour too.
    """
    size, (owners, entities) = len(neighbours.counts), neighbours.pairs()
    everyone = torch.arange(size, device=owners.device)
    rarity = (size / neighbours.counts.clamp(min=1)).log()[entities]
    rarity /= rarity.mean().clamp(min=1e-6)
    totals = rarity.new_zeros(size).index_add_(0, owners, rarity)
    lengths = totals.sqrt().clamp(min=1e-6)
    alike, implying = (_nobody(size, count, owners.device) for _ in range(2))
    for rows in row_blocks(size, size, 64):
        columns = neighbours.select(rows).mask(size).T.float().contiguous()
        shared = functional.embedding_bag(
            entities,
            columns,
            neighbours.counts.cumsum(0) - neighbours.counts,
            mode="sum",
            per_sample_weights=rarity,
        ).T.contiguous()
        shared.diagonal(rows.start).zero_()
        _keep_best(alike, everyone[rows], shared / lengths / lengths[rows, None], everyone)
        _keep_best(implying, everyone[rows], shared / (totals + _DOUBT), everyone)
    return [alike, implying]


def row_blocks(rows: int, columns: int, most: int = 1024) -> list[slice]:
    """Cuts a [rows, columns] array into blocks of a bounded size."""
    size = min(max(_SCORES_AT_ONCE // max(columns, 1), 1), most)
    return [slice(start, start + size) for start in range(0, rows, size)]


def _nobody(size: int, count: int, device: torch.device) -> Voters:
    weights = torch.zeros(size, 1, count, device=device)
    return Voters(weights.int(), weights)


def _keep_best(voters: Voters, entities: Tensor, likeness: Tensor, choice: Tensor) -> None:
    best, columns = likeness.topk(min(voters.weights.shape[2], len(choice)))
    voters.entities[entities, 0, : best.shape[1]] = choice[columns].int()
    voters.weights[entities, 0, : best.shape[1]] = best.clamp(min=0) ** SHARPNESS
