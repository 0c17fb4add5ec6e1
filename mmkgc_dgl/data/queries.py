"""Groups triples by query. A head query is a tail query on the inverse relation."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from mmkgc_dgl.ops import AnswerLists


@dataclass
class Queries:
    """The distinct (entity, relation) of some triples, in that order, with their sorted answers.

    Attributes:
        entities: [queries]
        relations: [queries], inverses included.
        answers: A list per query.
    """

    entities: Tensor
    relations: Tensor
    answers: AnswerLists

    @classmethod
    def of(cls, triples: Tensor, num_entities: int, num_relations: int) -> "Queries":
        """Both queries of each of the [n, 3] triples. With no relations, both take the number 0."""
        shape = (num_entities, max(2 * num_relations, 1), num_entities)
        keys = np.ravel_multi_index(tuple(with_inverses(triples, num_relations).numpy().T), shape)
        keys = torch.from_numpy(np.sort(keys)).unique_consecutive()
        queries, counts = (keys // num_entities).unique_consecutive(return_counts=True)
        answers = AnswerLists(counts.cumsum(0) - counts, counts, keys % num_entities)
        return cls(queries // shape[1], queries % shape[1], answers)

    def __len__(self) -> int:
        return len(self.entities)

    def __getitem__(self, index: Tensor | slice) -> "Queries":
        return Queries(self.entities[index], self.relations[index], self.answers.select(index))

    def to(self, device: torch.device) -> "Queries":
        """The same queries on `device`."""
        answers = AnswerLists(*(tensor.to(device) for tensor in self.answers))
        return Queries(self.entities.to(device), self.relations.to(device), answers)

    def answers_to(self, entities: Tensor, relations: Tensor) -> AnswerLists:
        """The list of each given query, which is empty if the query is not among these."""
        keys, wanted = (self.entities << 32) | self.relations, (entities << 32) | relations
        index = torch.searchsorted(keys, wanted).clamp(max=len(self) - 1)
        starts, counts, answers = self.answers.select(index)
        return AnswerLists(starts, counts * (keys[index] == wanted), answers)


def with_inverses(triples: Tensor, num_relations: int) -> Tensor:
    """[n, 3] triples, and then each as (tail, inverse relation, head)."""
    return torch.cat([triples, triples.flip(1) + torch.tensor([0, num_relations, 0])])
