import pytest
import torch

from mmkgc_dgl import InputError
from mmkgc_dgl.config import Config
from mmkgc_dgl.evaluation import ranks
from mmkgc_dgl.evaluation.metrics import summarise, summarise_types
from mmkgc_dgl.models import LinkModel, ModelInputs, Scorer

# (0, r0, ?) has an answer in each part. Entity 5 is in no train triple.
TRIPLES = {
    "train": torch.tensor([[0, 0, 1], [3, 1, 2]]),
    "valid": torch.tensor([[0, 0, 2]]),
    "test": torch.tensor([[0, 0, 4], [5, 1, 2]]),
}


class FixedScores(LinkModel):
    """Gives every query the same scores."""

    def __init__(self, scores):
        super().__init__(ModelInputs(6, 1, {}, torch.empty(0, 3)), Config())
        self.scores = torch.nn.Parameter(torch.tensor(scores))

    def scorer(self):
        return Scorer(lambda e, r: torch.ones(len(e), 1), self.scores[:, None], self.bias)


def rank(scores, side="both"):
    return ranks.Ranker(TRIPLES, 6, 2).rank(FixedScores(scores), "test", side)


@pytest.mark.parametrize("at_once", [1, 100])
def test_answers_of_every_part_are_filtered(at_once, monkeypatch):
    monkeypatch.setattr(ranks, "_RANKED_AT_ONCE", at_once)
    falling = [6.0, 5, 4, 3, 2, 1]
    assert rank(falling, "tail").ranks.tolist() == [3, 3]
    assert rank(falling, "head").ranks.tolist() == [5, 1]


def test_metrics_worked_by_hand():
    metrics = summarise(rank([6.0, 5, 4, 3, 2, 1]), ["first", "second", "unused"])
    by_relation = metrics.pop("by_relation")
    mrr = (1 + 2 / 3 + 1 / 5) / 4
    expected = {"mrr": mrr, "mr": 3, "hits@1": 0.25, "hits@3": 0.75, "hits@10": 1, "count": 4}
    assert metrics == pytest.approx(expected)
    assert {name: row["mr"] for name, row in by_relation.items()} == {"first": 2, "second": 4}


def test_metrics_by_pair_of_types():
    found = rank([6.0, 5, 4, 3, 2, 1])
    assert found.triples.tolist() == [[0, 0, 4], [5, 1, 2], [0, 0, 4], [5, 1, 2]]
    by_types = summarise_types(found, {"a": range(1), "b": range(1, 3), "c": range(3, 6)})
    assert {pair: row["mr"] for pair, row in by_types.items()} == {("a", "c"): 2, ("b", "c"): 4}


def test_nan_is_an_error():
    with pytest.raises(InputError, match="NaN"):
        rank([6.0, 5, 4, torch.nan, 2, 1])
