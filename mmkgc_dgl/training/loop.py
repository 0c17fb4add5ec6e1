"""Epochs, validation and early stopping."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field

from torch import Tensor, nn

from mmkgc_dgl.evaluation.metrics import Metrics
from mmkgc_dgl.notices import log
from mmkgc_dgl.training.trainer import Trainer


@dataclass
class Progress:
    """How far training has come.

    Attributes:
        history: A record per validation: the epoch, loss, seconds and valid metrics.
        best_weights: Those of the first validation with the highest metric.
    """

    history: list[Metrics] = field(default_factory=list)
    best_weights: dict[str, Tensor] = field(default_factory=dict)

    @property
    def epoch(self) -> int:
        """The last epoch that was validated."""
        return self.history[-1]["epoch"] if self.history else 0

    def best(self, metric: str) -> Metrics:
        """The record of `best_weights`."""
        return max(self.history, key=lambda record: record[metric])

    def validations_since_best(self, metric: str) -> int:
        """Zero if the last one was the best, or if there was none."""
        return self.history[::-1].index(self.best(metric)) if self.history else 0


def train(
    trainer: Trainer,
    progress: Progress,
    epochs: int,
    seed: int,
    validate: Callable[[], Metrics],
    save: Callable[[], None],
) -> None:
    """Train on from `progress`, which is updated and saved at each validation.

    The model ends with its best weights. Each epoch has its own random stream and learning rate, so
    a resumed run draws the same batches and dropouts as an unbroken one.
    """
    config, started = trainer.config, time.perf_counter()
    for epoch in range(progress.epoch + 1, epochs + 1):
        if 0 < config.patience <= progress.validations_since_best(config.select_by):
            log.info(
                f"stopped early: no better {config.select_by} in {config.patience} validations"
            )
            break
        loss = trainer.run_epoch(epoch, seed, f"epoch {epoch}/{epochs}")
        if epoch % config.validate_every and epoch < epochs:
            continue

        valid = validate()
        seconds, started = time.perf_counter() - started, time.perf_counter()
        progress.history.append(record_of(epoch, loss, seconds, valid))
        is_best = progress.validations_since_best(config.select_by) == 0
        if is_best:
            progress.best_weights = cpu_weights(trainer.model)
        save()
        log.info(
            f"epoch {epoch}/{epochs}: loss {loss:.4g}, valid MRR {valid['mrr']:.4f}, "
            f"Hits@10 {valid['hits@10']:.4f}{' (best)' if is_best else ''}"
        )
    trainer.model.load_state_dict(progress.best_weights)


def record_of(epoch: int, loss: float, seconds: float, valid: Metrics) -> Metrics:
    """A line of the history."""
    overall = {name: value for name, value in valid.items() if name != "by_relation"}
    return {"epoch": epoch, "loss": loss, "seconds": seconds, **overall}


def cpu_weights(model: nn.Module) -> dict[str, Tensor]:
    """A copy of the model's state."""
    return {name: value.to("cpu", copy=True) for name, value in model.state_dict().items()}
