import numpy as np
import pandas as pd
import pytest
import torch

from mmkgc_dgl import InputError, KnowledgeGraph, fit, load
from mmkgc_dgl.data import heterographs
from tests import toy


def same_weights(first, second):
    pairs = zip(first.model.state_dict().values(), second.model.state_dict().values(), strict=True)
    return all(torch.equal(*pair) for pair in pairs)


def test_learns_the_toy_graph(run):
    assert run.metrics["modalities"] == ["structure", "text", "molecule"]
    assert (run.metrics["backend"], run.metrics["resumed_from_epoch"]) == ("native", 0)
    assert run.metrics["test"]["mrr"] > 0.8
    assert run.metrics["valid"]["mrr"] == max(record["mrr"] for record in run.history)


@pytest.mark.parametrize(("loss", "negatives"), [("binary", 0), ("binary", 30), ("softmax", 30)])
def test_every_objective_learns(kg, small, loss, negatives):
    training = {**small["training"], "loss": loss, "negatives": negatives}
    run = fit(kg, **{**small, "training": training, "epochs": 40, "modalities": "structure"})
    assert run.metrics["test"]["mrr"] > 0.6


@pytest.mark.parametrize("preset", ["came-drkg", "came-omaha"])
def test_published_presets_run(kg, small, preset):
    shrunk = {name: small[name] for name in ("text", "molecule", "came")}
    history = fit(kg, preset=preset, epochs=12, structure={"steps": 5}, **shrunk).history
    assert history[-1]["loss"] < history[0]["loss"]


def test_a_seed_gives_the_same_weights_with_or_without_the_cache(kg, small):
    state = torch.get_rng_state()
    cold, warm, other = fit(kg, **small), fit(kg, **small), fit(kg, seed=1, **small)
    assert same_weights(cold, warm)
    assert not same_weights(cold, other)
    assert torch.equal(torch.get_rng_state(), state)


def test_held_out_triples_do_not_reach_the_weights(kg, small, tmp_path, monkeypatch):
    first = fit(kg, **{**small, "epochs": 1})
    monkeypatch.setenv("MMKGC_CACHE", str(tmp_path / "other"))
    fewer = {**kg.triples, "valid": kg.triples["valid"][:3], "test": kg.triples["test"][:3]}
    other = KnowledgeGraph(kg.vocabulary, fewer, heterographs.build(kg.vocabulary, fewer), {})
    assert same_weights(first, fit(other, **{**small, "epochs": 1}))


def test_resuming_ends_where_an_unbroken_run_does(kg, small, tmp_path):
    unbroken = fit(kg, **{**small, "epochs": 4})
    fit(kg, out=tmp_path / "run", **small)
    with pytest.raises(InputError, match="seed was 0, not 5"):
        fit(kg, out=tmp_path / "run", resume=True, seed=5, **small)
    with pytest.raises(InputError, match="data has changed"):
        fit(
            KnowledgeGraph.from_frame(toy.triples()[1:], toy.entities()),
            out=tmp_path / "run",
            resume=True,
            **small,
        )
    resumed = fit(kg, out=tmp_path / "run", resume=True, **{**small, "epochs": 4})
    assert resumed.metrics["resumed_from_epoch"] == 2
    assert [row["loss"] for row in resumed.history] == [row["loss"] for row in unbroken.history]
    assert same_weights(resumed, unbroken)


def test_own_vectors_are_a_modality(kg, small, tmp_path):
    ids = kg.vocabulary.entities["id"]
    families = pd.DataFrame({name: ids.str.startswith(name) for name in toy.FAMILIES}).set_index(
        ids
    )
    options = {**small, "epochs": 30, "modalities": ["family"], "vectors": {"Family": families}}
    fit(kg, out=tmp_path / "run", **options)
    assert load(tmp_path / "run").evaluate()["mrr"] > 0.8


def test_resuming_with_other_vectors_is_refused(kg, small, tmp_path):
    vectors = dict(zip(kg.vocabulary.entities["id"], torch.randn(85, 6), strict=True))
    fit(kg, out=tmp_path / "run", vectors={"own": vectors}, modalities="own", **small)
    vectors["amine"], vectors["thiol"] = vectors["thiol"], vectors["amine"]
    with pytest.raises(InputError, match="own vectors have changed"):
        fit(kg, out=tmp_path / "run", vectors={"own": vectors}, resume=True)


def test_config_records_the_graphs_split_and_numpy_settings(tmp_path):
    kg = KnowledgeGraph.from_frame(toy.triples(), split={"by": "rows", "seed": 3})
    options = {"training": {"learning_rate": np.float64(0.5)}, "device": torch.device("cpu")}
    fit(kg, out=tmp_path / "run", epochs=np.int64(1), structure={"steps": 0}, **options)
    config = load(tmp_path / "run").config
    assert (config.split.by, config.split.seed, config.training.learning_rate) == ("rows", 3, 0.5)


def test_labels_that_look_like_numbers_survive_saving(small, tmp_path):
    labels = ["NA", "nan", "null", "007", "7", "1e3"]
    rows = [f"{head}\tnull\t{tail}\n" for head in labels for tail in labels]
    (tmp_path / "triples.tsv").write_text("".join(rows))
    fit(tmp_path / "triples.tsv", out=tmp_path / "run", **small)
    run = load(tmp_path / "run")
    assert sorted(run.predict("007", "null", include_known=True)["id"]) == sorted(labels)
    assert run.predict("007", "null").empty


def test_a_diverging_run_says_so(kg, small):
    with pytest.raises(InputError, match=r"lower (the )?learning rate"):
        fit(kg, **{**small, "training": {"learning_rate": 1e30}, "modalities": "structure"})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "cam"}, "unknown model 'cam'"),
        ({"preset": "came"}, "came-drkg"),
        ({"epoch": 3}, "epoch"),
        ({"came": 3}, "came is a section"),
        ({"vectors": "own.csv"}, "vectors maps"),
        ({"epochs": 0}, "epochs must be at least 1"),
        ({"came": {"heads": "many"}}, "came.heads"),
        ({"came": {"output_dropout": 1}}, "came.output_dropout must be at least 0 and below 1"),
        ({"modalities": "structure,smell"}, "no modality 'smell'"),
        ({"device": "cuda:99"}, "not available"),
        ({"entities": "more.tsv"}, "already built"),
    ],
)
def test_bad_settings(kg, options, message):
    with pytest.raises(InputError, match=message):
        fit(kg, **options)


@pytest.mark.parametrize(("step", "width"), [(1, 512), (5, 256)])
def test_a_dense_graph_gets_wider_tables(step, width, tmp_path):
    rows = [(f"e{head}", "r", f"e{tail}") for head in range(20) for tail in range(0, 20, step)]
    kg = KnowledgeGraph.from_frame(pd.DataFrame(rows, columns=["head", "relation", "tail"]))
    fit(kg, epochs=1, votes={"shortlist": 0}, out=tmp_path / "run")
    run = fit(kg, epochs=2, came={"width": 0}, out=tmp_path / "run", resume=True)
    assert run.config.came.width == run.vectors()["entity"].shape[1] == width
