"""Takes optimiser steps on batches of queries."""

import torch
from torch import Tensor

from mmkgc_dgl.config import TrainingConfig
from mmkgc_dgl.data.queries import Queries
from mmkgc_dgl.errors import InputError
from mmkgc_dgl.models import LinkModel
from mmkgc_dgl.notices import progress
from mmkgc_dgl.ops.steady import steady_cpu
from mmkgc_dgl.seeding import seeded
from mmkgc_dgl.storage import with_prefix
from mmkgc_dgl.training.cuda_graph import GraphedStep
from mmkgc_dgl.training.objectives import batch_loss
from mmkgc_dgl.training.optimiser import Optimiser


class Trainer:
    """A model, its optimiser, and its training queries, all on the model's device."""

    def __init__(self, model: LinkModel, queries: Queries, config: TrainingConfig) -> None:
        self.model, self.config = model, config
        self.optimiser = Optimiser(model, config.optimiser, model.rate_shares())
        self.optimiser.learning_rate.fill_(config.learning_rate)
        self._queries = queries.to(model.device)
        self._batch_size = config.batch_size_for(len(queries))
        self.steps_per_epoch = -(-len(queries) // self._batch_size)

        on_gpu = model.device.type == "cuda"
        has_bfloat16 = on_gpu and torch.cuda.get_device_capability(model.device)[0] >= 8
        self._in_bfloat16 = {"auto": has_bfloat16, "bfloat16": True}.get(config.precision, False)
        # Adagrad counts its steps on the host, which a replay would skip.
        is_static = model.has_static_step and config.optimiser == "adam"
        is_graphed = on_gpu and config.cuda_graph and is_static
        self._graphed = GraphedStep(self._eager_step) if is_graphed else None

    def run(self, steps: int, learning_rate: float, label: str) -> float:
        """Train on shuffled batches, starting a fresh pass, and return the mean loss."""
        self.model.train()
        self.optimiser.learning_rate.fill_(learning_rate)
        total = torch.zeros((), device=self.model.device)
        with steady_cpu(self.model.device):
            for batch in progress(self.shuffled_batches(steps), label):
                total += self.step(batch)
        if not total.isfinite():
            raise InputError(f"{label}: the loss is not finite; lower the learning rate")
        return total.item() / steps

    def run_epoch(self, epoch: int, seed: int, label: str) -> float:
        """One pass. Its random stream and rate depend only on its number, which counts from 1."""
        rate = self.config.learning_rate * (1 - self.config.learning_rate_decay) ** (epoch - 1)
        with seeded(seed, epoch):
            return self.run(self.steps_per_epoch, rate, label)

    def shuffled_batches(self, steps: int) -> Tensor:
        """[steps, batch]. A pass's last batch is filled from the next, so all have one shape."""
        count, wanted = len(self._queries), steps * self._batch_size
        order = torch.cat([torch.randperm(count) for _ in range(-(-wanted // count))])
        return order[:wanted].view(steps, -1).to(self.model.device)

    def step(self, batch: Tensor) -> Tensor:
        """One step on a row of `shuffled_batches`. Returns the loss, without waiting for a GPU."""
        return (self._graphed or self._eager_step)(batch)

    def state(self) -> dict[str, Tensor]:
        """The weights and the optimiser's moments themselves, not copies."""
        weights = with_prefix("model", self.model.state_dict())
        return weights | with_prefix("optimiser", self.optimiser.state())

    def restore(self, tensors: dict[str, Tensor]) -> None:
        """Go back to a saved `state`."""
        for name, tensor in self.state().items():
            tensor.copy_(tensors[name])

    def _eager_step(self, batch: Tensor) -> Tensor:
        # Autocast's cache of converted weights would go stale in a CUDA graph.
        with torch.autocast(
            batch.device.type, torch.bfloat16, enabled=self._in_bfloat16, cache_enabled=False
        ):
            loss = batch_loss(self.model.scorer(), self._queries[batch], self.config)
        self.optimiser.minimise(loss)
        return loss.detach()
