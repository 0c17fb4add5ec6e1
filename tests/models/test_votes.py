import pandas as pd
import pytest
import torch

from mmkgc_dgl import KnowledgeGraph, fit, load, pipeline, settings
from mmkgc_dgl.features.feature import Feature
from mmkgc_dgl.models import ModelInputs, voters
from mmkgc_dgl.models.evidence import Evidence
from mmkgc_dgl.models.votes import WithVotes
from mmkgc_dgl.training import votes
from tests import toy

# Drugs 0 to 3 and genes 4 to 6. Drug 3 has no edge, and the molecule of drug 0.
TRAIN = torch.tensor([[0, 0, 4], [0, 0, 5], [1, 0, 4], [2, 0, 6], [2, 1, 5]])
MOLECULES = torch.tensor([[1.0, 0.0], [0.8, 0.6], [0.6, 0.8], [1.0, 0.0]])


@pytest.fixture(params=[1 << 24, 8])
def evidence(request, monkeypatch):
    monkeypatch.setattr(voters, "_SCORES_AT_ONCE", request.param)
    inputs = ModelInputs(7, 2, {"molecule": Feature(torch.arange(4), MOLECULES)}, TRAIN)
    evidence = Evidence(inputs, settings.resolve({"votes": {"voters": 4}}))
    evidence.find_voters()
    return evidence


def voters_of(evidence, entity, kind):
    pairs = zip(evidence.voters[entity, kind], evidence.weights[entity, kind], strict=True)
    return {int(voter): float(weight) ** 0.25 for voter, weight in pairs if weight}


def test_voters_are_the_most_alike_of_the_others_that_have_edges(evidence):
    assert voters_of(evidence, 0, 0) == pytest.approx({1: 0.8, 2: 0.6})
    assert voters_of(evidence, 3, 0) == pytest.approx({0: 1, 1: 0.8, 2: 0.6})
    assert voters_of(evidence, 4, 0) == voters_of(evidence, 3, 1) == {}
    assert voters_of(evidence, 1, 1) == pytest.approx({0: 0.5**0.5})  # one of its two neighbours


def test_the_measures_of_a_candidate(evidence):
    asked = torch.tensor([3]), torch.tensor([0]), torch.tensor([[4, 6]])
    measures = evidence(evidence.graph(), evidence.entities(), *asked)[0]
    assert measures.shape == (2, evidence.width)
    weights = torch.tensor([1, 0.8, 0.6]) ** 4
    shares = torch.stack([weights[:2].sum(), weights[2]]) / weights.sum()
    torch.testing.assert_close(measures[:, 0], shares.sqrt())
    torch.testing.assert_close(measures[:, 3], torch.tensor([1, 0.6]))  # the closest who has it


def test_a_newcomer_gets_the_evidence_of_an_entity_without_edges(evidence):
    graph, asked = evidence.graph(), (torch.tensor([0]), torch.tensor([[2, 4, 5, 6]]))
    newcomers = evidence.newcomers(
        {"molecule": Feature(torch.tensor([1]), MOLECULES[3:])}, 2, graph
    )
    found = evidence(graph, newcomers, torch.tensor([1]), *asked)
    torch.testing.assert_close(
        found, evidence(graph, evidence.entities(), torch.tensor([3]), *asked)
    )


def test_a_pilot_sees_no_link_between_a_pair_that_it_is_asked_about(kg):
    both_ways = torch.cat([kg.triples["train"], kg.triples["train"].flip(1)])
    drugs = torch.tensor(kg.vocabulary.type_rows["Drug"])
    inputs = ModelInputs(85, 2, {"molecule": Feature(drugs, torch.ones(60, 1))}, both_ways, drugs)
    folds, has_cold = list(votes._folds(inputs, 10, by_pairs=True)), False
    for shown, hidden in folds:
        pairs = {(head, tail) for head, _, tail in shown.train.tolist()}
        assert not pairs & {(head, tail) for head, _, tail in hidden.tolist()}
        has_cold |= bool((shown.degrees()[drugs] == 0).any())
    assert (len(folds), has_cold) == (10, True)


@pytest.mark.parametrize("model", ["complex", "transe"])
def test_votes_rescue_a_model_that_has_learned_nothing(kg, model, tmp_path):
    options = {"model": model, "epochs": 1, "training": {"learning_rate": 0}}
    assert fit(kg, **options).metrics["test"]["mrr"] < 0.2
    run = fit(kg, **options, votes={"shortlist": 1000}, out=tmp_path / "run")
    assert run.metrics["test"]["mrr"] > 0.8
    assert run.metrics["votes"] is True
    assert load(tmp_path / "run").evaluate() == run.metrics["test"]


def test_votes_do_not_push_trains_answers_down(kg, small):
    run = fit(kg, **{**small, "epochs": 20, "votes": {**small["votes"], "always": True}})
    run.model.judge.shared.data[-1] = 50  # every shortlisted rival gains
    run.model.judge.by_relation.data.zero_()
    assert run.evaluate("train")["mrr"] > 0.9
    assert run.predict("amine0", "inhibits", top=2, include_known=True)["known"].all()


def test_compounds_and_any_cold_type_practise_being_new(kg, small):
    def practising(kg):
        config = settings.resolve(small)
        own = {"protein": {"amine-gene0": [0.0], "amine-gene1": [1.0]}}
        inputs = pipeline.gather_inputs(kg, config, own, torch.device("cpu")).for_model()
        return set(kg.vocabulary.entities["type"][inputs.like_newcomers.numpy()])

    assert practising(kg) == {"Drug"}
    cold = {"by": "entities", "type": "Gene"}
    assert practising(KnowledgeGraph.from_frame(toy.triples(), toy.entities(), cold)) == {
        "Drug",
        "Gene",
    }


@pytest.mark.parametrize("by", ["pairs", "rows"])
def test_pilots_hide_triples_as_the_split_does(small, monkeypatch, by):
    twice = pd.concat([toy.triples(), toy.triples().assign(relation="again")])
    asked, folds = [], votes._folds
    monkeypatch.setattr(votes, "_folds", lambda *call: asked.append(call[-1]) or folds(*call))
    fit(KnowledgeGraph.from_frame(twice, split={"by": by}), **small)
    assert asked == [by == "pairs"]


def test_votes_that_do_harm_are_left_out(kg, small, tmp_path, monkeypatch, notices):
    def harmful(*arguments):
        voted = votes.add_votes(*arguments)
        voted.judge.shared.data.fill_(0)[-1] = -100
        return voted

    monkeypatch.setattr(pipeline, "add_votes", harmful)
    run = fit(kg, **{**small, "epochs": 20}, out=tmp_path / "run")
    assert "left out" in notices.text
    assert not isinstance(run.model, WithVotes)
    assert run.metrics["valid"]["mrr"] > 0.8
    assert load(tmp_path / "run").evaluate() == run.metrics["test"]
