import json
import shutil
import subprocess
import sys

import pytest
import yaml

from mmkgc_dgl import load
from mmkgc_dgl.cli.main import main
from mmkgc_dgl.cli.tables import predictions_table
from tests import toy


@pytest.fixture
def train(tmp_path, small, monkeypatch):
    """The start of a command that trains on the toy graph, in an empty working folder."""
    monkeypatch.chdir(tmp_path)
    toy.triples().to_csv("toy.csv", index=False)
    toy.entities().to_csv("entities.csv", index=False)
    (tmp_path / "small.yaml").write_text(yaml.safe_dump(small))
    return ["train", "--data", "toy.csv", "--entities", "entities.csv", "--config", "small.yaml"]


def python(*arguments):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, check=True)


def test_train_prints_results_and_never_reuses_a_folder(train, capsys):
    assert main([*train, "--model", "CamE", "--modalities", "Text,structure"]) == 0
    printed = capsys.readouterr()
    metrics = load("runs/came-toy").metrics
    assert metrics["modalities"] == ["structure", "text"]
    assert f"{metrics['test']['mrr']:.4f}" in printed.out.splitlines()[-1]
    assert "backend: native" in printed.err
    assert "epoch" not in printed.out

    assert main(["train", "--config", "runs/came-toy/config.yaml"]) == 0
    assert load("runs/came-toy-2").metrics == metrics


def test_options_beat_the_config_which_beats_the_preset(train):
    assert main(["train", "--came.width", "9", *train[1:], "--preset", "came-omaha"]) == 0
    shape = load("runs/came-toy").config.came
    assert (shape.width, shape.filters, shape.heads) == (9, 4, 3)


def test_resume_needs_only_the_folder(train):
    assert main([*train, "--out", "run", "--seed", "3"]) == 0
    assert main(["train", "--out", "run", "--resume", "--epochs", "1"]) == 2
    assert main(["train", "--out", "run", "--resume", "--epochs", "3"]) == 0
    resumed = load("run")
    assert (resumed.config.seed, resumed.metrics["resumed_from_epoch"]) == (3, 2)


def test_vectors_from_files(train):
    toy.entities()[["id"]].assign(size=range(85)).to_csv("own.csv")
    assert main([*train, "--vectors.one", "own.csv", "--vectors.two", "own.csv"]) == 0
    assert load("runs/came-toy").metrics["modalities"][-2:] == ["one", "two"]


def test_options_add_to_a_config_or_clear_it(train, tmp_path):
    toy.entities()[["id"]].assign(size=range(85)).to_csv("own.csv")
    (tmp_path / "more.yaml").write_text("vectors: {one: own.csv}\nmodalities: text\n")
    options = ["--config", "more.yaml", "--vectors.two", "own.csv", "--modalities", "null"]
    assert main([*train, *options]) == 0
    assert load("runs/came-toy").metrics["modalities"][-2:] == ["one", "two"]


def test_evaluate(run, capsys):
    assert main(["evaluate", str(run.folder), "--json", "--device", "cpu"]) == 0
    assert json.loads(capsys.readouterr().out) == run.metrics["test"]
    assert main(["evaluate", str(run.folder), "--split", "valid", "--side", "tail"]) == 0
    assert capsys.readouterr().out.splitlines()[-1].split()[:3] == ["valid", "(filtered)", "30"]


def test_predict_from_a_moved_run_imports_no_encoder(run, tmp_path):
    moved = shutil.copytree(run.folder, tmp_path / "moved")
    query = ["--head", "THIOL 2", "--relation", "inhibits", "--top", "3", "--json"]
    finished = python("-X", "importtime", "-m", "mmkgc_dgl.predict", moved, *query)
    expected = run.predict("thiol2", "inhibits", top=3).to_dict("records")
    assert json.loads(finished.stdout) == [pytest.approx(row) for row in expected]
    imported = {line.split()[-1] for line in finished.stderr.splitlines()}
    assert "torch" in imported
    assert not imported & {"dgl", "dgllife", "rdkit", "transformers"}


@pytest.mark.parametrize("command", ["train", "evaluate", "predict", "study"])
def test_help_needs_no_torch(command):
    finished = python("-X", "importtime", "-m", f"mmkgc_dgl.{command}", "--help")
    assert f"usage: mmkgc {command}" in finished.stdout
    assert "torch" not in {line.split()[-1] for line in finished.stderr.splitlines()}


def test_layers_import_with_torch_alone():
    loaded = python("-c", "import sys, mmkgc_dgl.nn; print(*sys.modules)").stdout.split()
    assert not {"dgl", "rdkit", "transformers"} & set(loaded)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["train", "--data", "bad.tsv"], "bad.tsv, row 2: 2 fields"),
        (["train", "--data", "nowhere"], "nowhere: not a file"),
        (["train", "--entities", "nowhere.tsv"], "nowhere.tsv: no such file"),
        (["train", "--config", "bad.yaml"], "widht"),
        (["train", "--config", "nowhere.yaml"], "nowhere.yaml"),
        (["train", "--epochs", "many"], "epochs"),
        (["train", "--config", "preset.yaml"], "preset"),
        (["train", "--split.by", "rows"], "already split"),
        (["train", "--resume"], "--out"),
        (["train", "--out", "bad.tsv"], "is a file"),
        (["evaluate", "."], "not a run folder"),
    ],
)
def test_bad_input_gets_one_line(tmp_path, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "bad.tsv").write_text("a\tr\tb\na\tr\n")
    (tmp_path / "bad.yaml").write_text("came:\n  widht: 3\n")
    (tmp_path / "preset.yaml").write_text("preset: came-drkg\n")
    assert main(arguments) == 2
    printed = capsys.readouterr()
    assert (printed.out, printed.err.count("\n")) == ("", 1)
    assert message in printed.err
    assert not (tmp_path / "runs").exists()


def test_labels_cannot_steer_the_terminal():
    answer = {"rank": 1, "score": 0, "known": False, "type": "t", "id": "a", "name": "\x1b[2J\n"}
    assert predictions_table([answer], 1).splitlines()[1].endswith(r"\x1b[2J\n")
