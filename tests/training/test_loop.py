import torch

from mmkgc_dgl.config import TrainingConfig
from mmkgc_dgl.training.loop import Progress, train
from mmkgc_dgl.training.trainer import Trainer


class CountingTrainer:
    """Its model's one weight is the number of epochs run."""

    steps_per_epoch = 1

    def __init__(self, **settings):
        self.config, self.rates = TrainingConfig(**settings), []
        self.model = torch.nn.Linear(1, 1, bias=False).requires_grad_(False)

    run_epoch = Trainer.run_epoch

    def run(self, steps, learning_rate, label):
        self.rates.append(learning_rate)
        self.model.weight.fill_(len(self.rates))
        return 1.0


def train_on(scores, trainer, epochs):
    progress, scores = Progress(), iter(scores)
    train(trainer, progress, epochs, 0, lambda: {"mrr": next(scores), "hits@10": 0}, lambda: None)
    return [record["epoch"] for record in progress.history]


def test_stops_early_and_keeps_the_best_weights():
    trainer = CountingTrainer(validate_every=2, patience=2)
    assert train_on([0.1, 0.05, 0.3, 0.3, 0.2, 0.9], trainer, epochs=20) == [2, 4, 6, 8, 10]
    assert trainer.model.weight.item() == 6


def test_last_epoch_is_validated_and_the_rate_decays():
    trainer = CountingTrainer(validate_every=2, learning_rate=1, learning_rate_decay=0.5)
    assert train_on([0.1, 0.2], trainer, epochs=3) == [2, 3]
    assert trainer.rates == [1, 0.5, 0.25]
