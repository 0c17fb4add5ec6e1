import json
import shutil

import pandas as pd
import pytest
import torch
from safetensors.torch import load_file

from mmkgc_dgl import InputError, KnowledgeGraph, fit, load
from mmkgc_dgl.cli.main import main
from mmkgc_dgl.data.compounds import read_compounds
from mmkgc_dgl.features import gin
from mmkgc_dgl.inference import newcomers
from tests import toy

NEW_THIOL = "CC(C)CCCCS"
QUICK = {"epochs": 1, "structure": {"steps": 0}}


@pytest.mark.parametrize("weights", ["pretrain", "file", "none"])
def test_a_training_compound_gets_its_stored_vectors(kg, small, tmp_path, cache, weights):
    file = tmp_path / "gin.pth"
    torch.save(gin.MoleculeEncoder(6, 2).gin.state_dict(), file)
    molecule = {**small["molecule"], "gin": str(file) if weights == "file" else weights}
    options = {**small, **QUICK, "molecule": molecule}
    fit(kg, **options)  # so that the saved run takes its encoders from the cache
    fit(kg, out=tmp_path / "run", **options)
    shutil.rmtree(cache)
    file.unlink()
    moved = (tmp_path / "run").rename(tmp_path / "moved")

    numbers = [kg.vocabulary.entity_number(name) for name in ("thiol3", "amine0")]
    compounds = read_compounds(kg.vocabulary.entities.iloc[numbers])
    encoded = load(moved, "cpu")._newcomers.encode(compounds)
    stored = load_file(moved / "features.safetensors")
    for name in ("molecule", "text"):
        rows = [stored[f"{name}/entities"].tolist().index(number) for number in numbers]
        expected = stored[f"{name}/vectors"][rows]
        torch.testing.assert_close(encoded.features[name].vectors, expected, atol=1e-5, rtol=1e-3)
    assert not cache.exists()


@pytest.mark.parametrize(("family", "group"), toy.FAMILIES.items())
def test_a_new_compound_gets_the_genes_of_its_family(run, family, group):
    query = {"smiles": "C" * 14 + group, "text": f"{family} 13. a drug", "relation": "inhibits"}
    answers = run.predict(**query, top=100)
    assert list(answers) == list(run.predict("thiol3", "inhibits"))
    assert (len(answers), answers.attrs["candidates"]) == (20, 20)
    assert answers["id"][:4].str.startswith(family).all()


def test_a_compound_of_the_graph_is_named_but_treated_as_new(run, notices):
    run.predict(smiles=NEW_THIOL, relation="inhibits")
    assert "already" not in notices.text
    answers = run.predict(smiles="SCCCC", relation="inhibits", top=100)
    assert "'SCCCC' is thiol3" in notices.text
    assert (len(answers), answers["known"].any()) == (20, False)


def test_screening_answers_each_row_as_predict_does(run, notices, monkeypatch):
    monkeypatch.setattr(newcomers, "_BATCH_SIZE", 2)
    smiles = ["C1CC", "CC(C)N", "", "CC O", NEW_THIOL, "CC(C)O", "CC(C)N"]
    texts = ["amine", "amine", "", "", "", "alcohol", ""]
    frame = pd.DataFrame({"id": list("abcdefb"), "smiles": smiles, "description": texts})
    table = run.screen(frame, "inhibits", top=3)
    assert list(table) == ["row", "compound", "rank", "id", "name", "type", "score"]
    assert table["row"].unique().tolist() == [2, 5, 6, 7]
    assert table["compound"][::3].tolist() == list("befb")
    assert table.attrs["skipped"] == [1, 3, 4]
    assert "skipped 3 of 7" in notices.text
    assert "row 4: 'CC O' ('d')" in notices.text
    for row, answers in table.groupby("row"):
        alone = run.predict(smiles=smiles[row - 1], text=texts[row - 1], relation="inhibits", top=3)
        assert answers["id"].tolist() == alone["id"].tolist()
        assert answers["score"].tolist() == pytest.approx(alone["score"].tolist(), abs=0.01)


def test_compounds_take_their_own_side_of_the_relation(small):
    triples = toy.triples()
    classes = triples[triples["relation"] == "is_a"]
    extra = classes.assign(head=classes["tail"], relation="includes", tail=classes["head"])
    genes = classes.assign(head=classes["tail"] + "-gene0", relation="marks")
    kg = KnowledgeGraph.from_frame(pd.concat([triples, extra, genes]), toy.entities())
    run = fit(kg, modalities="structure,molecule", **{**small, **QUICK})
    assert set(run.predict(smiles=NEW_THIOL, relation="includes")["type"]) == {"Class"}
    with pytest.raises(InputError, match="neither side of 'marks'"):
        run.predict(smiles=NEW_THIOL, relation="marks")


def test_a_changed_text_encoder_is_refused(kg, small, tmp_path):
    encoder = {"encoder": str(toy.write_text_encoder(tmp_path))}
    fit(kg, out=tmp_path / "run", **{**small, **QUICK, "text": encoder})
    toy.write_text_encoder(tmp_path, seed=1)
    run = load(tmp_path / "run", "cpu")
    with pytest.raises(InputError, match="has changed or moved"):
        run.predict(smiles=NEW_THIOL, text="thiol", relation="inhibits")
    assert len(run.predict(smiles=NEW_THIOL, relation="inhibits")) == 10


def test_supplied_vectors_count_as_absent(kg, small, notices):
    options = {"vectors": {"molecule": {"thiol0": [0, 1], "amine0": [1, 0]}}, **small, **QUICK}
    run = fit(kg, **options)
    with pytest.raises(InputError, match="ready-made; give the compound a text"):
        run.predict(smiles=NEW_THIOL, relation="inhibits")
    table = run.screen(pd.DataFrame({"smiles": "CS", "name": ["", "thiol"]}), "inhibits", top=1)
    assert (table["compound"].tolist(), table.attrs["skipped"]) == (["thiol"], [1])
    assert "only the text is used" in notices.text
    with pytest.raises(InputError, match="cannot encode a new compound"):
        fit(kg, modalities="structure,molecule", **options).screen(["CS"], "inhibits")


@pytest.mark.parametrize("model", ["complex", "ikrl"])
def test_other_models_say_that_they_cannot(kg, small, model):
    run = fit(kg, model=model, epochs=1, text=small["text"], molecule=small["molecule"])
    with pytest.raises(InputError, match="a model such as came"):
        run.predict(smiles=NEW_THIOL, relation="inhibits")


def test_command_line(run, tmp_path, capsys):
    command = ["predict", str(run.folder), "--relation", "is_a", "--top", "2"]
    assert main([*command, "--smiles", NEW_THIOL, "--text", "thiol", "--json"]) == 0
    expected = run.predict(smiles=NEW_THIOL, text="thiol", relation="is_a", top=2)
    rows = [pytest.approx(row) for row in expected.to_dict("records")]
    assert json.loads(capsys.readouterr().out) == rows

    (tmp_path / "new.smi").write_text(f"C1CC broken\n{NEW_THIOL} mine\n")
    assert main([*command, "--smiles-file", str(tmp_path / "new.smi")]) == 0
    printed = capsys.readouterr()
    lines = [line.split("\t")[:3] for line in printed.out.splitlines()]
    assert lines == [["row", "compound", "rank"], ["2", "mine", "1"], ["2", "mine", "2"]]
    assert "broken" in printed.err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--smiles", "C1CC"], "cannot read the SMILES 'C1CC'"),
        (["--smiles", ""], "cannot read the SMILES ''"),
        (["--smiles", "CCé"], "cannot read the SMILES"),
        (["--smiles", "CC", "--top", "0"], "top must be"),
        (["--head", "thiol3", "--text", "thiol"], "--text goes with --smiles"),
        (["--smiles-file", "nowhere.smi"], "no such file"),
    ],
)
def test_bad_input_gets_one_line(run, capsys, arguments, message):
    assert main(["predict", str(run.folder), "--relation", "is_a", *arguments]) == 2
    printed = capsys.readouterr()
    assert (printed.out, printed.err.count("\n")) == ("", 1)
    assert message in printed.err
