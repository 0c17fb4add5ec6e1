import pytest

from mmkgc_dgl import InputError, load


def test_reloaded_run_gives_the_same_metrics_and_answers(run):
    loaded = load(run.folder, "cpu")
    assert loaded.metrics == run.metrics
    assert {
        part: loaded.evaluate(part) for part in ("valid", "test")
    }.items() <= run.metrics.items()
    query = {"head": "amine 3", "relation": "inhibits", "include_known": True}
    assert loaded.predict(**query).equals(run.predict(**query))


@pytest.mark.parametrize(("side", "given"), [("tail", "head"), ("head", "tail")])
def test_predict_ranks_as_evaluate_does(run, kg, side, given):
    ids, ranks = kg.vocabulary.entities["id"], []
    for head, relation, tail in kg.triples["test"].tolist():
        ends = {"head": ids[head], "tail": ids[tail]}
        answers = run.predict(
            **{given: ends[given]},
            relation=kg.vocabulary.relations[relation],
            top=1000,
            include_known=True,
            any_type=True,
        )
        ranks.append(1 + (~answers["known"][: answers["id"].tolist().index(ends[side])]).sum())
    assert run.evaluate("test", side)["mr"] == pytest.approx(sum(ranks) / len(ranks))


def test_offers_only_new_answers_of_the_right_type(run):
    answers = run.predict(head="Amine 3", relation="INHIBITS", top=100)
    assert answers["rank"].tolist() == list(range(1, 17))
    assert answers.attrs["candidates"] == 16
    assert set(answers["type"]) == {"Gene"}
    assert answers["score"].is_monotonic_decreasing
    assert not answers["id"].str.startswith("amine").any()
    assert set(run.predict(tail="amine", relation="is_a")["type"]) == {"Drug"}


@pytest.mark.parametrize(
    "query",
    [
        {"head": "amine3"},
        {"relation": "is_a"},
        {"head": "amine3", "tail": "amine", "relation": "is_a"},
    ],
)
def test_incomplete_queries(run, query):
    with pytest.raises(InputError, match="either a head or a tail"):
        run.predict(**query)
