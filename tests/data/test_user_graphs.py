import pandas as pd
import pytest
import torch

from mmkgc_dgl import InputError, KnowledgeGraph, fit, load
from mmkgc_dgl.dgl_import import dgl

BINDS, TREATS = ("drug", "binds", "gene"), ("drug", "treats", "disease")
MASKS = ("train_mask", "valid_mask", "test_mask")


def heterograph(idtype=torch.int64):
    """Drug 12 and the tissue are isolated. One edge type is empty, and one has a repeat."""
    drugs = torch.arange(12).repeat_interleave(4).flip(0)
    edges = {
        BINDS: (drugs, torch.arange(48) % 4),
        ("gene", "binds", "gene"): ([0, 1, 0], [1, 2, 1]),
        TREATS: ([3, 11, 2], [0, 1, 1]),
        ("gene", "causes", "disease"): ([], []),
    }
    sizes = {"drug": 13, "gene": 4, "disease": 2, "cell": 0, "tissue": 1}
    return dgl.heterograph(edges, sizes).astype(idtype)


def with_masks(graph, names=MASKS, dtype=torch.bool):
    part = torch.arange(48) % 11 - 8
    for name, mask in zip(names, (part <= 0, part == 1, part == 2), strict=False):
        graph.edges[BINDS].data[name] = mask.to(dtype)
    return graph


def labelled(kg, part):
    ids, relations = kg.vocabulary.entities["id"], kg.vocabulary.relations
    return {(ids[h], relations[r], ids[t]) for h, r, t in kg.triples[part].tolist()}


def masked_edges(graph, mask):
    return {
        (f"{etype[0]}::{head}", etype[1], f"{etype[2]}::{tail}")
        for etype in graph.canonical_etypes
        for head, tail in torch.stack(graph.edges(etype=etype), 1)[graph.edges[etype].data[mask]]
    }


@pytest.mark.parametrize("idtype", [torch.int32, torch.int64])
def test_to_dgl_gives_everything_back_and_the_users_graph_is_untouched(idtype):
    graph = heterograph(idtype)
    graph.nodes["drug"].data["feat"], graph.edges[BINDS].data["dose"] = (
        torch.rand(13, 3),
        torch.rand(48),
    )
    kg = KnowledgeGraph.from_dgl(graph)
    back = kg.to_dgl()
    assert (back.ntypes, back.canonical_etypes) == (graph.ntypes, graph.canonical_etypes)
    assert (kg.num_entities, kg.vocabulary.relations) == (20, ["binds", "treats"])
    for etype in graph.canonical_etypes:
        torch.testing.assert_close(back.edges(etype=etype), graph.edges(etype=etype))
    assert torch.equal(back.nodes["drug"].data["feat"], graph.nodes["drug"].data["feat"])
    assert torch.equal(back.edges[BINDS].data["dose"], graph.edges[BINDS].data["dose"])
    assert list(graph.edges[BINDS].data) == ["dose"]
    for part, mask in zip(kg.triples, MASKS, strict=True):
        assert masked_edges(back, mask) == labelled(kg, part) != set()
    assert sum(map(len, kg.triples.values())) == 53
    assert kg.to_dgl("test").num_edges() >= len(kg.triples["test"])
    assert kg.to_dgl("test").num_nodes() == back.num_nodes() == 20
    again = KnowledgeGraph.from_dgl(back)
    torch.testing.assert_close(again.triples, kg.triples)


@pytest.mark.parametrize("valid", ["valid_mask", "val_mask"])
def test_masks_are_kept_and_edge_types_without_them_train(valid):
    graph = with_masks(heterograph(), ("train_mask", valid, "test_mask"), torch.uint8)
    kg = KnowledgeGraph.from_dgl(graph)
    assert [len(rows) for rows in kg.triples.values()] == [40 + 2 + 3, 4, 4]
    assert ("drug::9", "binds", "gene::1") in labelled(kg, "valid")


def test_a_reversed_edge_type_gives_no_held_out_edge_away(notices):
    edges = heterograph().edges(etype=BINDS)
    graph = dgl.AddReverse()(dgl.heterograph({BINDS: edges}))
    kg = KnowledgeGraph.from_dgl(with_masks(graph))
    train = labelled(kg, "train")
    assert sum(relation == "rev_binds" for _, relation, _ in train) == 40
    assert not {(t, "rev_binds", h) for h, _, t in labelled(kg, "test")} & train
    assert "left out 8 edges" in notices.text


@pytest.mark.parametrize("name", ["rev_binds", "bound_by"])
def test_nor_does_an_imperfect_mirror(name):
    drugs, genes = heterograph().edges(etype=BINDS)
    graph = dgl.heterograph({BINDS: (drugs, genes), ("gene", name, "drug"): (genes, drugs)})
    graph.add_edges(0, 12, etype=name)
    kg = KnowledgeGraph.from_dgl(with_masks(graph))
    assert sum(relation == name for _, relation, _ in labelled(kg, "train")) == 40 + 1


def test_any_sparse_format_and_masks_of_its_own():
    graph = dgl.heterograph({BINDS: heterograph().edges(etype=BINDS)})
    kg = KnowledgeGraph.from_dgl(with_masks(graph).formats("csr"))
    kg.to_dgl().edata["train_mask"].fill_(True)
    assert kg.to_dgl("train").num_edges() == len(kg.triples["train"]) == 40


@pytest.mark.parametrize("reverse", [False, True])
def test_dgls_own_knowledge_graph_datasets(reverse):
    from dgl.data.knowledge_graph import build_knowledge_graph

    parts = [[(0, 0, 1), (1, 1, 2), (2, 0, 3)], [(3, 1, 0)], [(1, 0, 3), (4, 1, 0)]]
    graph, fields = build_knowledge_graph(6, 2, *parts, reverse=reverse)
    names = (
        "etype ntype train_edge_mask valid_edge_mask test_edge_mask train_mask val_mask test_mask"
    )
    for name, values in zip(names.split(), fields, strict=True):
        (graph.ndata if name == "ntype" else graph.edata)[name] = values
    kg = KnowledgeGraph.from_dgl(graph, relations=["likes", "needs"])
    assert (kg.num_entities, kg.vocabulary.relations) == (6, ["likes", "needs"])
    assert [set(map(tuple, x.tolist())) for x in kg.triples.values()] == list(map(set, parts))
    fit(kg, model="distmult", epochs=1).write_vectors(graph)
    assert len(graph.ndata["learned"]) == 6


def test_float_vectors_become_modalities_and_labels_do_not(small):
    graph = heterograph()
    graph.nodes["drug"].data.update({"Feat": torch.rand(13, 3), "label": torch.rand(13)})
    graph.nodes["drug"].data["Feat"][5] = torch.nan
    graph.nodes["gene"].data.update({"Feat": torch.rand(4, 2), "learned_before": torch.rand(4, 2)})
    run = fit(KnowledgeGraph.from_dgl(graph), **small)
    assert run.metrics["modalities"] == ["structure", "feat"]
    (modality,) = run.model.evidence.features.modalities
    assert modality.vectors.shape == (12 + 4, 3 + 2)
    assert not modality(torch.tensor([run.vocabulary.entity_number("drug::5")]))[1]
    assert list(KnowledgeGraph.from_dgl(graph, features=["label"]).node_vectors) == ["label"]


def test_vectors_and_names_keep_the_users_node_order(tmp_path):
    graph, names = heterograph(torch.int32), [f"pill {12 - number}" for number in range(13)]
    kg = KnowledgeGraph.from_dgl(
        graph, {"drug": pd.DataFrame({"Name": names}, index=range(13, 0, -1))}
    )
    fit(kg, model="distmult", epochs=1, out=tmp_path / "run")
    run = load(tmp_path / "run")
    run.write_vectors(graph)
    found = run.predict(tail="disease::1", relation="treats", top=13, include_known=True)
    nodes = [int(label.removeprefix("drug::")) for label in found["id"]]
    assert found["name"].tolist() == [names[node] for node in nodes]
    query = graph.nodes["disease"].data["learned"][1] * run.model.relations[3]
    expected = graph.nodes["drug"].data["learned"][nodes] @ query
    assert found["score"].tolist() == pytest.approx(expected.tolist(), rel=1e-3, abs=1e-6)

    graph.add_nodes(1, ntype="gene")
    with pytest.raises(InputError, match="'gene': 5"):
        run.write_vectors(graph)


def homogeneous():
    graph = dgl.graph(([0, 1], [1, 2]))
    graph.edata["etype"] = torch.tensor([0, 1])
    return graph


def overlapping():
    graph = with_masks(heterograph())
    graph.edges[BINDS].data["test_mask"][3] = True
    return graph


@pytest.mark.parametrize(
    ("graph", "options", "message"),
    [
        (lambda: [heterograph()], {}, "got a list"),
        (lambda: dgl.graph(([], []), num_nodes=3), {}, "no edges"),
        (lambda: with_masks(heterograph(), MASKS[:2]), {}, "no edge has a test_mask"),
        (overlapping, {}, "edge 3 is in more than one mask"),
        (lambda: with_masks(heterograph()), {"split": {"seed": 1}}, "already split"),
        (heterograph, {"features": ["feat"]}, "no node has the field 'feat'"),
        (heterograph, {"relations": ["a"]}, "etype field"),
        (homogeneous, {"relations": ["1"]}, "both be the relation '1'"),
        (homogeneous, {"relations": {"b": 1, "a": 0}}, "list of names"),
        (lambda: dgl.heterograph({("drug", "binds", "gene "): ([0], [0])}), {}, "spaces around"),
        (heterograph, {"nodes": {"drugs": pd.DataFrame()}}, "no node type 'drugs'"),
        (heterograph, {"nodes": {"gene": pd.DataFrame({"name": ["A"]})}}, "4 nodes, but 1 rows"),
    ],
)
def test_bad_input_is_named(graph, options, message):
    with pytest.raises(InputError, match=message):
        KnowledgeGraph.from_dgl(graph(), **options)
