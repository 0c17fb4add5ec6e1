import pandas as pd
import pytest
import torch

from mmkgc_dgl import InputError, KnowledgeGraph, fit, load
from tests import toy

COLD = {"by": "entities", "type": "drug"}


def split(triples, **options):
    return KnowledgeGraph.from_frame(triples, toy.entities(), {**COLD, **options})


def with_rows(rows):
    return pd.concat([toy.triples(), pd.DataFrame(rows, columns=["head", "relation", "tail"])])


def ends(kg, part):
    return set(kg.triples[part][:, [0, 2]].flatten().tolist())


def unseen(kg, part):
    return set(kg.vocabulary.entities["id"][list(ends(kg, part) - ends(kg, "train"))])


def test_held_out_drugs_take_all_their_triples_with_them():
    kg = split(toy.triples())
    assert [len(rows) for rows in kg.triples.values()] == [240, 30, 30]
    assert len(unseen(kg, "valid")) == len(unseen(kg, "test")) == 6
    assert not unseen(kg, "valid") & unseen(kg, "test")
    assert len(ends(kg, "train")) == kg.num_entities - 12


def test_ignores_the_order_of_rows_but_not_the_seed():
    shuffled = toy.triples().sample(frac=1, random_state=1)
    expected = split(toy.triples()).triples["test"]
    assert torch.equal(split(shuffled).triples["test"], expected)
    assert not torch.equal(split(shuffled, seed=1).triples["test"], expected)


def test_no_triple_joins_a_valid_to_a_test_entity(notices):
    drugs = toy.entities().query("type == 'Drug'")["id"]
    kg = split(with_rows([(one, "meets", other) for one in drugs for other in drugs]))
    assert "dropped 72 triples that join a valid to a test entity" in notices.text
    for part, other in (("valid", "test"), ("test", "valid")):
        assert len(cold := ends(kg, part) - ends(kg, "train")) == 6
        assert not cold & ends(kg, other)


def test_every_relation_and_other_entity_keeps_a_train_triple(notices):
    rare = [(f"amine{drug}", f"rare{drug}", "amine") for drug in range(12)]
    rare += [(f"thiol{drug}", "inhibits", f"orphan{drug}") for drug in range(12)]
    kg = split(with_rows(rare), held_out=0.4)
    assert len(kg.triples["train"][:, 1].unique()) == kg.num_relations
    held_out = unseen(kg, "valid") | unseen(kg, "test")
    assert not [name for name in held_out if name.startswith(("amine", "thiol", "orphan"))]
    assert "only 33 drug entities can be held out, not 48" in notices.text


def test_files_and_dgl_graphs_get_the_same_split(kg, tmp_path):
    expected = split(toy.triples()).triples["test"]
    toy.triples().to_csv(tmp_path / "toy.csv", index=False)
    options = {"entities": str(tmp_path / "entities.csv"), "split": COLD, "epochs": 1}
    toy.entities().to_csv(options["entities"], index=False)
    fit(tmp_path / "toy.csv", model="distmult", out=tmp_path / "run", **options)
    saved = load(tmp_path / "run").config
    read = KnowledgeGraph.read(saved.data, saved.entities, saved.split)
    assert torch.equal(read.triples["test"], expected)

    graph = kg.to_dgl()
    for etype in graph.canonical_etypes:
        graph.edges[etype].data.clear()
    adopted = KnowledgeGraph.from_dgl(graph, split=COLD)
    assert torch.equal(adopted.triples["test"], expected)
    assert (adopted.to_dgl("train").out_degrees(etype="is_a") == 0).sum() == 12


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"type": "Compound"}, "unknown entity type 'Compound'.*Drug"),
        ({"type": None}, "go together"),
        ({"by": "rows"}, "go together"),
        ({}, "cannot be split by drug"),
    ],
)
def test_splits_that_cannot_be_made(options, message):
    with pytest.raises(InputError, match=message):
        split(toy.triples().drop_duplicates("tail"), **options)
