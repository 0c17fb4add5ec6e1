"""What is added to the scores of a few candidates of each query."""

from typing import NamedTuple

import torch
from torch import Tensor

from mmkgc_dgl.ops.answer_lists import AnswerLists
from mmkgc_dgl.ops.checks import check_dtype, check_shapes

_NOBODY = 1 << 62


class Bonus(NamedTuple):
    """Query `i` scores the candidate `entities[i, j]` higher by `values[i, j]`.

    Attributes:
        entities: [queries, k], each row rising. A number past the last candidate fills a row.
        values: [queries, k]
    """

    entities: Tensor
    values: Tensor

    @classmethod
    def none(cls, queries: Tensor) -> "Bonus":
        """No bonus for any of the [q, d] queries."""
        values = queries.new_empty(len(queries), 0, dtype=torch.float32)
        return cls(values.long(), values)

    def select(self, index: Tensor | slice) -> "Bonus":
        """That of some of the queries."""
        return Bonus(self.entities[index], self.values[index])

    def extended(self, lists: AnswerLists, values: Tensor) -> "Bonus":
        """With each query's list given one of the [queries] values, in place of any bonus."""
        places = torch.arange(int(lists.counts.max()), device=values.device)
        is_listed = places < lists.counts.unsqueeze(1)
        listed = torch.full(is_listed.shape, _NOBODY, device=values.device)
        listed[is_listed] = lists.pairs()[1]
        others = self.entities.masked_fill(lists.contain(self.entities), _NOBODY)
        entities, order = torch.cat([others, listed], dim=1).sort()
        joined = torch.cat([self.values, is_listed * values.unsqueeze(1)], dim=1)
        return Bonus(entities, joined.gather(1, order))

    def add_to(self, scores: Tensor, first: int = 0) -> Tensor:
        """Add it, in place, to the [queries, n] scores of the candidates from `first` on."""
        columns = self.entities - first
        inside = (columns >= 0) & (columns < scores.shape[1])
        values = self.values.where(inside, 0).to(scores.dtype)
        return scores.scatter_add_(1, columns.where(inside, 0), values)

    def of(self, entities: Tensor) -> Tensor:
        """The bonus of some [queries, n] candidates."""
        if not self.entities.shape[1]:
            return self.values.new_zeros(entities.shape)
        places = torch.searchsorted(self.entities, entities).clamp(max=self.entities.shape[1] - 1)
        return self.values.gather(1, places).where(self.entities.gather(1, places) == entities, 0)

    def check(self, batch: Tensor) -> None:
        """Raise unless this is int64 and float32, with a row for each of the 2-d `batch`."""
        check_shapes(
            batch=(batch, "queries d"),
            entities=(self.entities, "queries k"),
            values=(self.values, "queries k"),
        )
        check_dtype(torch.int64, self.entities)
        check_dtype(torch.float32, self.values)
