from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import torch

from mmkgc_dgl import InputError, KnowledgeGraph, run_study
from mmkgc_dgl.studies.diamonds import DiamondFinder
from tests import toy


@pytest.mark.parametrize(("drugs_meet", "has_genes"), [(True, True), (False, True), (True, False)])
def test_every_diamond_is_found_once(drugs_meet, has_genes):
    drugs, genes = [f"d{n}" for n in range(12)], [f"g{n}" for n in range(8 * has_genes)]
    random, ends = np.random.default_rng(0), genes + drugs * drugs_meet
    rows = [
        (random.choice(drugs), random.choice(["r", "s"]), random.choice(ends)) for _ in range(50)
    ]
    rows = {row[::-1] if random.random() < 0.3 else row for row in rows}
    kg = KnowledgeGraph.from_frame(
        pd.DataFrame(sorted(rows), columns=["head", "relation", "tail"]),
        pd.DataFrame([(name, name[0]) for name in drugs + genes], columns=["id", "type"]),
    )
    molecules = kg.vocabulary.type_rows["d"]
    triples = torch.cat(list(kg.triples.values())).tolist()
    edges = [
        x for h, r, t in triples if h != t for x in [(h, r, t), (t, ~r, h)] if x[0] in molecules
    ]

    def closing(entity):
        return {t for h, _, t in edges if h == entity and (t in molecules or not drugs_meet)}

    expected = {True: [], False: []}
    for (e1, r1, e3), (e2, r2, other) in combinations(edges, 2):
        meet = e3 == other and e1 != e2 and not (has_genes and e3 in molecules)
        if meet and (closing(e1) & closing(e2)) - {e3}:
            expected[r1 == r2].append(sorted([e1, e2]))
    finder = DiamondFinder(kg, np.array(molecules))
    for same, pairs in expected.items():
        assert pairs
        assert sorted(np.sort(finder.find(same, random)).tolist()) == sorted(pairs)


def diamonds(folder, relation_of, vector_of):
    """Twenty drugs, which all act on three genes."""
    ids = [f"d{n}" for n in range(20)]
    rows = [(drug, relation_of(n), f"g{m}") for n, drug in enumerate(ids) for m in range(3)]
    kg = KnowledgeGraph.from_frame(
        pd.DataFrame(rows, columns=["head", "relation", "tail"]),
        pd.DataFrame({"id": ids, "type": "Drug"}),
    )
    np.savez(folder / "own.npz", ids=ids, vectors=[vector_of(n) for n in range(20)])
    table = run_study("diamonds", kg, out=folder, vectors={"molecule": folder / "own.npz"})
    return table.set_index("most_similar")


def test_similar_molecules_raise_the_share(tmp_path, notices):
    table = diamonds(tmp_path, lambda n: f"r{n % 2}", lambda n: [n % 2, 0])
    assert table["same_relation"][[1, 0.5, 0.1]].tolist() == [0.5, 1, 1]
    assert "e0 is any common neighbour" in notices.text


def test_ties_favour_neither_kind(tmp_path):
    row = diamonds(tmp_path, lambda n: f"r{n % 2}", lambda n: [1, 0]).loc[0.1]
    assert row["same_relation"] == pytest.approx(0.5, abs=0.03)
    assert row["same_relation_std"] > 0.03


def test_a_graph_needs_molecules_and_both_kinds(tmp_path):
    with pytest.raises(InputError, match="0 with another, but the test needs both"):
        diamonds(tmp_path, lambda n: "r", lambda n: [n, 0])
    with pytest.raises(InputError, match="no modality 'molecule'"):
        run_study("diamonds", KnowledgeGraph.from_frame(toy.triples()), out=tmp_path)
