"""The answers of a batch of queries, as sparse lists."""

from typing import NamedTuple

import torch
from torch import Tensor

from mmkgc_dgl.ops.checks import check_dtype, check_shapes


class AnswerLists(NamedTuple):
    """Query `i` has the sorted, distinct answers `entities[starts[i] : starts[i] + counts[i]]`.

    A batch shares `entities` with the whole dataset, so cutting one copies no list.

    Attributes:
        starts: [queries]
        counts: [queries]
        entities: [answers]
    """

    starts: Tensor
    counts: Tensor
    entities: Tensor

    def select(self, index: Tensor | slice) -> "AnswerLists":
        """The lists of some of the queries."""
        return AnswerLists(self.starts[index], self.counts[index], self.entities)

    def pairs(self) -> tuple[Tensor, Tensor]:
        """The query and the entity of every answer, query by query."""
        owners = torch.repeat_interleave(self.counts)
        shifts = self.starts - (self.counts.cumsum(0) - self.counts)
        positions = torch.arange(len(owners), device=owners.device) + shifts[owners]
        return owners, self.entities[positions]

    def mask(self, num_entities: int) -> Tensor:
        """[queries, num_entities], true at the answers."""
        mask = self.counts.new_zeros(len(self.counts), num_entities, dtype=torch.bool)
        mask[self.pairs()] = True
        return mask

    def contain(self, entities: Tensor) -> Tensor:
        """Whether each list has each of some [queries, n] or [n] entities, by bisection."""
        if not len(self.entities):
            return self.counts.new_zeros(len(self.counts), entities.shape[-1], dtype=torch.bool)
        last = (self.starts + self.counts - 1).clamp(min=0).unsqueeze(1)
        position = self.starts.unsqueeze(1).minimum(last).expand(-1, entities.shape[-1])
        # A GPU is not asked for the longest list, which would make the host wait.
        longest = int(self.counts.max()) if entities.is_cpu else len(self.entities)
        for bit in reversed(range(longest.bit_length())):
            probe = (position + (1 << bit)).minimum(last)
            position = probe.where(self.entities[probe] <= entities, position)
        return (self.entities[position] == entities) & (self.counts > 0).unsqueeze(1)

    def check(self, batch: Tensor) -> None:
        """Raise unless these are int64 lists, one for each row of the 2-d `batch`."""
        check_shapes(
            batch=(batch, "queries n"),
            starts=(self.starts, "queries"),
            counts=(self.counts, "queries"),
            entities=(self.entities, "answers"),
        )
        check_dtype(torch.int64, *self)
