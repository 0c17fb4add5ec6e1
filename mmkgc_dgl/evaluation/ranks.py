"""Ranks held-out triples among all entities, leaving out every other known answer."""

from typing import Literal, NamedTuple

import torch
from torch import Tensor

from mmkgc_dgl.data.queries import Queries
from mmkgc_dgl.errors import InputError
from mmkgc_dgl.models import LinkModel
from mmkgc_dgl.notices import progress
from mmkgc_dgl.ops import filtered_ranks

Side = Literal["both", "head", "tail"]
_RANKED_AT_ONCE = 1024


class Ranks(NamedTuple):
    """For each side of each triple: that [n, 3] triple, never its inverse, and the [n] rank."""

    triples: Tensor
    ranks: Tensor


class Ranker:
    """Ranks any part of a graph, filtered by all of its parts.

    Args:
        triples: For each part, its [n, 3] triples.
        num_entities: Over all types.
        num_relations: Without inverses.
    """

    def __init__(self, triples: dict[str, Tensor], num_entities: int, num_relations: int) -> None:
        self._triples, self._num_entities, self._num_relations = (
            triples,
            num_entities,
            num_relations,
        )
        self.known = Queries.of(torch.cat(list(triples.values())), num_entities, num_relations)

    @torch.no_grad()
    def rank(self, model: LinkModel, part: str, side: Side = "both") -> Ranks:
        """Rank the heads, the tails or both of a part's triples. Leaves `model` in eval mode."""
        # Sorted by entity, so a batch shares most of the work that depends on the entity alone.
        queries = Queries.of(self._triples[part], self._num_entities, self._num_relations)
        if side != "both":
            queries = queries[(queries.relations >= self._num_relations) == (side == "head")]
        queries = queries.to(model.device)
        known = self.known.to(model.device).answers_to(queries.entities, queries.relations)

        scorer, found = model.eval().scorer(), []
        for start in progress(range(0, len(queries), _RANKED_AT_ONCE), f"ranking {part}"):
            rows = slice(start, start + _RANKED_AT_ONCE)
            batch = queries[rows]
            vectors = scorer.encode(batch.entities, batch.relations)
            bonus = scorer.bonus(batch.entities, batch.relations, vectors, part == "train")
            scoring, targets = (vectors, scorer.candidates, scorer.bias), batch.answers.pairs()
            found.append(
                filtered_ranks(*scoring, *targets, known.select(rows), scorer.similarity, bonus)
            )
        ranks = torch.cat(found).cpu()
        require_numbers(ranks)
        owners, answers = queries.answers.pairs()
        asked = torch.stack([queries.entities[owners], queries.relations[owners], answers], 1).cpu()
        triples = asked.where(asked[:, [1]] < self._num_relations, asked.flip(1))
        triples[:, 1] %= self._num_relations
        return Ranks(triples, ranks)


def require_numbers(values: Tensor) -> None:
    """Refuse scores or ranks that are NaN, which would otherwise pass for first places."""
    if values.isnan().any():
        raise InputError("the model gives NaN scores; train it again with a lower learning rate")
