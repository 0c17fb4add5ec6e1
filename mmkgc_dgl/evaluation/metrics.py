"""MRR, MR and Hits@k."""

from typing import Any

import torch
from torch import Tensor

from mmkgc_dgl.evaluation.ranks import Ranks

Metrics = dict[str, Any]


def summarise(ranks: Ranks, relations: list[str]) -> Metrics:
    """The metrics of all ranks, and under `by_relation` those of each relation that has any."""
    groups = _means_by(ranks.triples[:, 1], ranks.ranks)
    by_relation = {relations[number]: metrics for number, metrics in groups.items()}
    return {**_means(ranks.ranks), "by_relation": by_relation}


def summarise_types(ranks: Ranks, type_rows: dict[str, range]) -> dict[tuple[str, str], Metrics]:
    """The metrics of each pair of entity types that has any ranks, whichever is the head."""
    types = list(type_rows)
    sizes = torch.tensor([len(rows) for rows in type_rows.values()])
    first, second = torch.repeat_interleave(sizes)[ranks.triples[:, [0, 2]]].aminmax(dim=1)
    groups = _means_by(first * len(types) + second, ranks.ranks)
    return {(types[key // len(types)], types[key % len(types)]): groups[key] for key in groups}


def _means_by(keys: Tensor, ranks: Tensor) -> dict[int, Metrics]:
    distinct, sizes = keys.unique(return_counts=True)
    groups = ranks[keys.argsort(stable=True)].split(sizes.tolist())
    return dict(zip(distinct.tolist(), map(_means, groups), strict=True))


def _means(ranks: Tensor) -> Metrics:
    hits = {f"hits@{k}": (ranks <= k).double().mean().item() for k in (1, 3, 10)}
    mrr = ranks.reciprocal().mean().item()
    return {"mrr": mrr, "mr": ranks.mean().item(), **hits, "count": len(ranks)}
