import shutil

import pytest

from mmkgc_dgl import InputError, fit, load

FILES = [
    "config.yaml",
    "encoders.safetensors",
    "features.safetensors",
    "history.jsonl",
    "metrics.json",
    "run.json",
    "triples.safetensors",
    "vocabulary.json",
    "weights.safetensors",
]


@pytest.fixture
def copy(run, tmp_path):
    return shutil.copytree(run.folder, tmp_path / "copy")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_holds_only_text_and_safetensors(run):
    assert sorted(contents(run.folder)) == ["checkpoint.safetensors", *FILES]


@pytest.mark.parametrize("name", FILES)
def test_a_truncated_file_is_reported(copy, name):
    (copy / name).write_bytes((copy / name).read_bytes()[:9])
    with pytest.raises(InputError, match="copy"):
        load(copy)


def test_newer_format(copy):
    (copy / "run.json").write_text('{"format": 99}')
    with pytest.raises(InputError, match="format 99; upgrade"):
        load(copy)


def test_a_run_is_replaced_only_when_asked_and_only_by_a_run(copy, kg, small):
    before = contents(copy)
    with pytest.raises(InputError, match="already holds a run"):
        fit(kg, out=copy, **small)
    with pytest.raises(InputError, match="no modality"):
        fit(kg, out=copy, overwrite=True, modalities="sound", **small)
    assert contents(copy) == before

    (copy / "notes.txt").write_text("mine")
    fit(kg, out=copy, overwrite=True, modalities="structure", **small)
    assert load(copy).metrics["modalities"] == ["structure"]
    assert (copy / "notes.txt").read_text() == "mine"


def test_other_folders_are_never_written_to(tmp_path, kg, small):
    (tmp_path / "config.yaml").write_text("mine")
    with pytest.raises(InputError, match="holds other files"):
        fit(kg, out=tmp_path, overwrite=True, **small)
