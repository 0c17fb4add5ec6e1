"""MRR, MR and Hits@k."""

from typing import Any

from torch import Tensor

from mmkgc_dgl.evaluation.ranks import Ranks

Metrics = dict[str, Any]


def summarise(ranks: Ranks, relations: list[str]) -> Metrics:
    """The metrics of all ranks, and under `by_relation` those of each relation that has any."""
    sizes = ranks.relations.bincount(minlength=len(relations)).tolist()
    groups = ranks.ranks[ranks.relations.argsort(stable=True)].split(sizes)
    named = zip(relations, groups, strict=True)
    by_relation = {name: _means(group) for name, group in named if len(group)}
    return {**_means(ranks.ranks), "by_relation": by_relation}


def _means(ranks: Tensor) -> Metrics:
    hits = {f"hits@{k}": (ranks <= k).double().mean().item() for k in (1, 3, 10)}
    mrr = ranks.reciprocal().mean().item()
    return {"mrr": mrr, "mr": ranks.mean().item(), **hits, "count": len(ranks)}
