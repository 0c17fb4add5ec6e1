import shutil

import pandas as pd
import pytest
import torch
import yaml

from mmkgc_dgl import InputError, KnowledgeGraph, load, run_study
from mmkgc_dgl.cli.main import main
from mmkgc_dgl.dgl_import import dgl
from mmkgc_dgl.studies import lab, timing
from mmkgc_dgl.training.checkpoint import Checkpoint
from tests import toy

QUICK = {**toy.SMALL, "modalities": "structure,molecule", "molecule": {"gin": "none"}, "seeds": 1}


@pytest.fixture
def study(kg, tmp_path):
    return lambda kind, kg=kg, **options: run_study(kind, kg, out=tmp_path, **QUICK | options)


@pytest.fixture
def trained(monkeypatch):
    """The config of each run that is trained."""
    configs, run_config = [], lab.run_config
    monkeypatch.setattr(
        lab,
        "run_config",
        lambda x, *rest, **named: configs.append(x) or run_config(x, *rest, **named),
    )
    return configs


def runs(folder, kind):
    names = pd.read_csv(folder / f"{kind}-runs.csv")["run"].unique()
    return [load(folder / "runs" / name) for name in names]


def test_models_keep_their_own_defaults_and_report_their_spread(study, tmp_path):
    table = study("models", models="CamE,transe", seeds=2, seed=5).set_index("variant")
    saved = runs(tmp_path, "models")
    described = [(x.config.seed, x.config.embedding.spread) for x in saved]
    assert described == [(5, 0.05), (6, 0.05), (5, 0.001), (6, 0.001)]
    first, second = (x.metrics["test"]["mrr"] for x in saved[:2])
    expected = [(first + second) / 2, abs(first - second) / 2**0.5]
    assert table.loc["came", ["test_mrr", "test_mrr_std"]].tolist() == pytest.approx(expected)
    tails = study("models", models="came", seed=5, side="tail")
    assert tails["valid_mr"].item() == saved[0].evaluate("valid", "tail")["mr"]


def test_studies_share_their_runs(study, trained, tmp_path):
    table = study("ablations")
    assert table["variant"].tolist()[-4:] == [
        "without structure",
        "without molecule",
        "structure only",
        "shuffled features",
    ]
    assert len(trained) == len(table) - 1  # without molecules, only the structure is left
    assert (trained[-1].shuffle_features, trained[1].came.exchange) == (True, False)
    trained.clear()
    swept = study("sweep", sweep={"came.heads": [1, 2], "came.exchange": [True]})
    assert swept["value"].tolist() == [1, 2, "True"]
    assert swept["test_mrr"].tolist()[1:] == [table["test_mrr"][0]] * 2

    by_types = study("types", models="came")
    by_relation = runs(tmp_path, "types")[0].metrics["test"]["by_relation"]
    assert by_types["types"].tolist() == ["Drug - Gene", "Class - Drug"]
    assert by_types["test_mr"].tolist() == [by_relation[x]["mr"] for x in ("inhibits", "is_a")]

    best = study("convergence", ablations="full")
    curve = pd.read_csv(tmp_path / "convergence-runs.csv")
    seconds = [record["seconds"] for record in runs(tmp_path, "convergence")[0].history]
    assert curve["seconds"].tolist() == pytest.approx([seconds[0], sum(seconds[:2]), sum(seconds)])
    assert best["valid_mrr"].item() == pytest.approx(table["valid_mrr"][0])
    assert [config.came.heads for config in trained] == [1]


def test_an_interrupted_run_resumes(study, tmp_path, monkeypatch):
    def save_and_stop(*arguments, save=Checkpoint.save):
        save(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Checkpoint, "save", save_and_stop)
        with pytest.raises(KeyboardInterrupt):
            study("models", models="complex")
    study("models", models="complex")
    assert runs(tmp_path, "models")[0].metrics["resumed_from_epoch"] == 1


def test_files_count_by_content(study, trained, tmp_path):
    toy.triples().to_csv(data := tmp_path / "toy.csv", index=False)
    own = toy.entities()[["id"]].assign(size=range(85))
    own.to_csv(vectors := tmp_path / "own.csv")

    def count(data):
        study("models", data, models="rsme", modalities=None, vectors={"own": vectors})
        return len(trained)

    assert count(data) == count(shutil.copy(data, tmp_path / "moved.csv")) == 1
    own.assign(size=own["size"] % 7).to_csv(vectors)
    assert count(data) == 2
    toy.triples()[1:].to_csv(data, index=False)
    assert count(data) == 3


def test_jobs_give_the_same_runs_but_their_times_are_marked(study, kg, tmp_path, notices):
    options = {"models": "complex", "seeds": 2}
    alone = run_study("convergence", kg, out=tmp_path / "alone", **QUICK | options)
    assert "--jobs" not in notices.text
    study("models", jobs=2, **options)
    together = study("convergence", **options)
    assert together["valid_mrr"].item() == pytest.approx(alone["valid_mrr"].item())
    assert (alone["contended"].item(), together["contended"].item()) == (False, True)
    assert "2 of these runs were trained under --jobs" in notices.text


def test_scaling_trains_on_fractions(study, kg, tmp_path):
    table = study("scaling", ablations="without TCA", fractions=[1, 0.25])
    assert table["triples"].tolist() == [60, 240]
    small, whole = runs(tmp_path, "scaling")
    assert len(small.vocabulary.entities) == table["entities"][0] < kg.num_entities
    assert table["epoch_seconds"][1] == whole.history[0]["seconds"] / 2


def test_a_subgraph_keeps_its_labels_and_node_vectors():
    graph = dgl.heterograph({("a", "r", "b"): tuple(torch.randint(30, (2, 200)))})
    graph.nodes["b"].data["x"] = torch.arange(30.0)[:, None].repeat(1, 2)
    whole = KnowledgeGraph.from_dgl(graph)
    part = timing.subgraph(whole, 0.1)

    def edges(kg):
        return set(map(tuple, kg.vocabulary.entities["id"].to_numpy()[kg.triples["train"][:, ::2]]))

    assert edges(part) < edges(timing.subgraph(whole, 0.5)) < edges(whole)
    ids = part.vocabulary.entities.query("type == 'b'")["id"]
    assert [f"b::{x:.0f}" for x in part.node_vectors["x"]["b"][:, 0]] == ids.tolist()


def test_the_command_keeps_names_as_text(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    toy.triples().to_csv("toy.csv", index=False)
    toy.entities().replace({"Class": "=$a_^$"}).to_csv("entities.csv", index=False)
    (tmp_path / "short.yaml").write_text(yaml.safe_dump({"epochs": 1, "embedding": {"width": 8}}))
    command = "study --data toy.csv types --entities entities.csv --config short.yaml --out out"
    assert main([*command.split(), "--seeds", "2", "--models", "complex-demo"]) == 0
    table = pd.read_csv("out/types.csv")
    assert table["types"].tolist() == ["Drug - Gene", "'=$a_^$ - Drug"]
    last = capsys.readouterr().out.splitlines()[-1]
    assert last.startswith("=$a_^$ - Drug")
    assert f"{table['test_mrr'][1]:.4f} ± {table['test_mrr_std'][1]:.4f}" in last
    assert (tmp_path / "out/types.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("tables", "unknown study"),
        ("models --models complex,nothing", "unknown model 'nothing'"),
        ("models --models complex,rsme --vectors.own nowhere.csv", "nowhere.csv"),
        ("models --seeds 0", "seeds must be"),
        ("ablations --ablations full,without-image", "choose from full, without-ex"),
        ("sweep --sweep came.heads=1,0", "came.heads must be at least 1"),
        ("sweep --sweep came.haeds=1", "cannot sweep"),
        ("sweep --sweep came.heads", "list of values"),
        ("sweep --model complex", "say what to sweep"),
        ("scaling --jobs 2", "takes no jobs"),
        ("scaling --fractions 0.5,2", "at most 1"),
    ],
)
def test_bad_input_stops_a_study_before_it_trains(tmp_path, capsys, arguments, message):
    assert main(["study", *arguments.split(), "--out", str(tmp_path / "out")]) == 2
    assert message in capsys.readouterr().err.splitlines()[-1]
    assert not (tmp_path / "out").exists()


def test_a_built_graph_cannot_be_split_again(study):
    with pytest.raises(InputError, match="give its path"):
        study("sweep", sweep={"split.seed": [0, 1]})
