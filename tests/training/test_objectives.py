import math

import pytest
import torch

from mmkgc_dgl.config import TrainingConfig
from mmkgc_dgl.data.queries import Queries
from mmkgc_dgl.models import Scorer
from mmkgc_dgl.ops import AnswerLists
from mmkgc_dgl.training import objectives

# Query 0 has the answers 0 and 1; query 1 has the answer 2.
BATCH = Queries(
    torch.tensor([0, 1]),
    torch.tensor([0, 0]),
    AnswerLists(torch.tensor([0, 2]), torch.tensor([2, 1]), torch.tensor([0, 1, 2])),
)


def loss(scores, **settings):
    """The loss of a model whose scores are these."""
    scorer = Scorer(lambda entities, _: scores[entities], torch.eye(4), torch.zeros(4))
    return objectives.batch_loss(scorer, BATCH, TrainingConfig(**settings))


@pytest.mark.parametrize(("power", "weights"), [(0, (1 / 2, 1 / 2)), (1, (2 / 3, 1 / 3))])
def test_softmax_loss_worked_by_hand(power, weights):
    scores = torch.tensor([[1.0, 2, 3, 4], [1, 1, 6, 2]]).log()
    expected = -weights[0] * (math.log(0.1) + math.log(0.2)) / 2 - weights[1] * math.log(0.6)
    assert loss(scores, label_smoothing=0, answer_weighting=power).item() == pytest.approx(expected)


@pytest.mark.parametrize(("temperature", "weights"), [(0, (1 / 2, 1 / 2)), (1, (1 / 4, 3 / 4))])
def test_adversarial_loss_worked_by_hand(temperature, weights):
    config = TrainingConfig(margin=2, adversarial_temperature=temperature)
    scores, counted = torch.tensor([[4.0, 1, 9, 3]]).log() - 2, torch.tensor([[1, 1, 0, 1]]).bool()
    expected = -math.log(4 / 5) - weights[0] * math.log(1 / 2) - weights[1] * math.log(1 / 4)
    assert objectives._adversarial(scores, counted, config).item() == pytest.approx(expected)


def test_scoring_in_parts_changes_nothing(monkeypatch):
    scores = torch.randn(2, 4, requires_grad=True)
    whole = loss(scores)
    monkeypatch.setattr(objectives, "_MOST_SCORES", 4)
    in_parts = loss(scores)
    torch.testing.assert_close(in_parts, whole)
    torch.testing.assert_close(*(torch.autograd.grad(x, scores) for x in (in_parts, whole)))


@pytest.mark.parametrize("kind", ["softmax", "binary", "adversarial"])
def test_sampled_negatives_never_include_an_answer(kind):
    scores = torch.zeros(2, 4, requires_grad=True)
    sum(loss(scores, loss=kind, negatives=50, label_smoothing=0) for _ in range(20)).backward()
    assert (scores.grad < 0).tolist() == [[True, True, False, False], [False, False, True, False]]
    assert scores.grad.all()


def test_membership_by_bisection():
    mask = torch.rand(20, 300) < torch.rand(20, 1)
    mask[:, 7] = True
    counts = mask.sum(dim=1)
    lists = AnswerLists(counts.cumsum(0) - counts, counts, mask.nonzero()[:, 1])
    assert torch.equal(lists.contain(torch.arange(300)), mask)
