import pandas as pd
import pytest
import torch

from mmkgc_dgl import InputError, KnowledgeGraph
from mmkgc_dgl.config import SplitConfig
from mmkgc_dgl.data.queries import Queries
from tests import toy


def labelled(kg, part):
    ids, relations = kg.vocabulary.entities["id"], kg.vocabulary.relations
    return {(ids[h], relations[r], ids[t]) for h, r, t in kg.triples[part].tolist()}


def test_demo_matches_its_notice():
    kg = KnowledgeGraph.read("demo")
    graph = kg.to_dgl()
    assert (graph.num_nodes(), graph.num_edges(), kg.num_relations) == (2598, 10548, 10)
    assert graph.num_nodes("Compound") == 1448
    assert graph.num_edges(("Compound", "inhibits", "Gene")) == 1178


def test_heterograph_holds_every_triple_once(kg):
    graph, entities = kg.to_dgl(), kg.vocabulary.entities
    ids = {kind: entities["id"][entities["type"] == kind].tolist() for kind in graph.ntypes}
    assert entities["type"].unique().tolist() == graph.ntypes
    found = [
        (ids[etype[0]][head], etype[1], ids[etype[2]][tail])
        for etype in graph.canonical_etypes
        for head, tail in zip(*graph.edges(etype=etype), strict=True)
    ]
    assert sorted(found) == sorted(toy.triples().itertuples(index=False, name=None))
    assert set(found) == set.union(*(labelled(kg, part) for part in kg.triples))
    train = kg.to_dgl("train")
    assert (train.num_nodes(), train.num_edges()) == (85, len(kg.triples["train"]))


def test_split_is_8_1_1_and_train_has_every_entity(kg):
    assert [len(rows) for rows in kg.triples.values()] == [240, 30, 30]
    assert len(kg.triples["train"][:, [0, 2]].unique()) == kg.num_entities


def test_split_ignores_the_order_of_rows_but_not_the_seed(kg):
    shuffled = toy.triples().sample(frac=1, random_state=1)
    assert labelled(KnowledgeGraph.from_frame(shuffled, toy.entities()), "test") == labelled(
        kg, "test"
    )
    other = KnowledgeGraph.from_frame(shuffled, toy.entities(), SplitConfig(seed=1))
    assert labelled(other, "test") != labelled(kg, "test")


@pytest.mark.parametrize(("by", "leaks"), [("pairs", False), ("rows", True)])
def test_reversed_edges_share_a_part_unless_split_by_rows(by, leaks):
    forward = toy.triples()
    backward = forward.rename(columns={"head": "tail", "tail": "head"}).assign(relation="reverse")
    kg = KnowledgeGraph.from_frame(pd.concat([forward, backward]), split=SplitConfig(by=by))
    train, test = ({frozenset((h, t)) for h, _, t in labelled(kg, p)} for p in ("train", "test"))
    assert bool(train & test) == leaks


def test_disjoint_edges_cannot_be_split():
    frame = pd.DataFrame({"head": range(10), "relation": "r", "tail": range(10, 20)})
    with pytest.raises(InputError, match=r"cannot be split.*Add triples"):
        KnowledgeGraph.from_frame(frame)


def test_lookup_by_id_or_name_in_any_case(kg):
    vocabulary = kg.vocabulary
    numbers = {vocabulary.entity_number(label) for label in ("thiol3", "THIOL3", " thiol 3 ")}
    assert [vocabulary.entities["id"][number] for number in numbers] == ["thiol3"]
    assert vocabulary.relations[vocabulary.relation_number("IS_A")] == "is_a"


@pytest.mark.parametrize(
    ("label", "message"),
    [
        ("thiool 3", r"close matches: thiol3 \(Thiol 3\)"),
        ("amine receptor", "ambiguous; use one of: amine-gene0"),
        ("", "empty"),
    ],
)
def test_unclear_names(kg, label, message):
    with pytest.raises(InputError, match=message):
        kg.vocabulary.entity_number(label)


def test_queries_include_inverses_and_sorted_answers():
    queries = Queries.of(torch.tensor([[0, 0, 2], [0, 0, 1], [1, 1, 2], [0, 0, 1]]), 3, 2)
    assert queries.entities.tolist() == [0, 1, 1, 2, 2]
    assert queries.relations.tolist() == [0, 1, 2, 2, 3]
    owners, answers = queries.answers_to(torch.tensor([2, 2, 0]), torch.tensor([3, 0, 0])).pairs()
    assert (owners.tolist(), answers.tolist()) == ([0, 2, 2], [1, 1, 2])
