"""Takes optimiser steps on batches of queries."""

import torch
from torch import Tensor

from mmkgc_dgl.config import TrainingConfig
from mmkgc_dgl.data.queries import Queries
from mmkgc_dgl.errors import InputError
from mmkgc_dgl.models import LinkModel
from mmkgc_dgl.notices import progress
from mmkgc_dgl.storage import under_prefix, with_prefix
from mmkgc_dgl.training.objectives import batch_loss


class Trainer:
    """A model, its optimiser, and its training queries, all on the model's device."""

    def __init__(self, model: LinkModel, queries: Queries, config: TrainingConfig) -> None:
        self.model, self.config = model, config
        self._queries = queries.to(model.device)
        self._batch_size = min(config.batch_size, len(queries))
        self.steps_per_epoch = -(-len(queries) // self._batch_size)
        self._rate = torch.tensor(config.learning_rate, device=model.device)
        self._optimiser = torch.optim.Adam(model.parameters(), lr=self._rate, fused=True)

    def run(self, steps: int, learning_rate: float, label: str) -> float:
        """Train on shuffled batches, starting a fresh pass, and return the mean loss."""
        self.model.train()
        self._rate.fill_(learning_rate)
        total = torch.zeros((), device=self.model.device)
        for batch in progress(self._shuffled_batches(steps), label):
            total += self.step(batch)
        if not total.isfinite():
            raise InputError(f"{label}: the loss is not finite; lower the learning rate")
        return total.item() / steps

    def step(self, batch: Tensor) -> Tensor:
        """One step on the queries with these numbers. Returns the loss."""
        self._optimiser.zero_grad()
        loss = batch_loss(self.model.scorer(), self._queries[batch], self.config)
        loss.backward()
        self._optimiser.step()
        return loss.detach()

    def state(self) -> dict[str, Tensor]:
        """The weights and the optimiser's moments."""
        tensors = with_prefix("model", self.model.state_dict())
        for index, moments in self._optimiser.state_dict()["state"].items():
            tensors |= with_prefix(f"adam/{index}", moments)
        return tensors

    def restore(self, tensors: dict[str, Tensor]) -> None:
        """Go back to a `state`."""
        self.model.load_state_dict(under_prefix("model", tensors))
        for index, parameter in enumerate(self.model.parameters()):
            moments = under_prefix(f"adam/{index}", tensors).items()
            self._optimiser.state[parameter] = {
                name: moment.to(parameter.device, copy=True) for name, moment in moments
            }

    def _shuffled_batches(self, steps: int) -> Tensor:
        """[steps, batch]. A pass's last batch is filled from the next, so all have one shape."""
        count, wanted = len(self._queries), steps * self._batch_size
        order = torch.cat([torch.randperm(count) for _ in range(-(-wanted // count))])
        return order[:wanted].view(steps, -1).to(self.model.device)
