import pandas as pd
import pytest

from mmkgc_dgl import InputError, KnowledgeGraph
from mmkgc_dgl.config import ImageConfig
from mmkgc_dgl.data.image_files import ImageFolder
from tests import toy


@pytest.fixture
def folder(tmp_path):
    for name in ("data/set/b.JPG", "data/set/a.png", "data/set/c.png", "data-2/private.png"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    return ImageFolder(tmp_path / "data", confined=True)


def test_a_folder_gives_its_first_images_by_name(folder):
    for name in ("._a.png", "Thumbs.db"):
        (folder.path / "set" / name).touch()
    assert [x.name for x in folder.files("set", ImageConfig(per_entity=2))] == ["a.png", "b.JPG"]
    assert folder.files("set\\c.png", ImageConfig()) == [folder.path / "set/c.png"]


@pytest.mark.parametrize(
    "cell", ["gone", "x" * 5000, "a\0b", "loop", "loop/../set", "set/a.png/b"], ids=len
)
def test_paths_that_name_nothing(folder, cell):
    (folder.path / "loop").symlink_to("loop/deeper/..")
    assert folder.files(cell, ImageConfig()) == []


@pytest.mark.parametrize("cell", ["{}/private.png", "../data-2", "door", "links", "links/a.png"])
def test_files_outside_need_the_root(folder, tmp_path, cell):
    outside = tmp_path / "data-2"
    (folder.path / "door").symlink_to(outside)
    (folder.path / "links").mkdir()
    (folder.path / "links/a.png").symlink_to(outside / "private.png")
    cell = cell.format(outside)
    for root in (None, str(tmp_path / "elsewhere")):
        with pytest.raises(InputError, match=r"outside .* set image\.root"):
            folder.files(cell, ImageConfig(root=root))
    (found,) = folder.files(cell, ImageConfig(root=str(outside)))
    assert found.samefile(outside / "private.png")


def test_a_table_is_confined_and_a_frame_is_not(folder, tmp_path, monkeypatch, kg):
    monkeypatch.chdir(folder.path)
    private = tmp_path / "data-2/private.png"
    entities = toy.entities().assign(image=private)
    entities.to_csv("entities.csv", index=False)
    nodes = {"Class": pd.DataFrame({"image": [private] * len(toy.FAMILIES)})}
    assert KnowledgeGraph.from_frame(toy.triples(), "entities.csv").image_folder == folder
    for own in (
        KnowledgeGraph.from_frame(toy.triples(), entities),
        KnowledgeGraph.from_dgl(kg.to_dgl(), nodes),
    ):
        cell = own.vocabulary.entities["image"][0]
        assert own.image_folder.files(cell, ImageConfig()) == [private]
