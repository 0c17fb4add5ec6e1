import pytest

from mmkgc_dgl import InputError, KnowledgeGraph
from mmkgc_dgl.config import ImageConfig
from mmkgc_dgl.features.images import list_images

FREEBASE = ["/m/01", "/m/02", "/m/0_2v"]
WORDNET = ["00001740", "00002137", "00004475"]


def write(folder, ids, names, descriptions=None):
    a, b, c = ids
    files = {
        "train.tsv": f"{a}\tr\t{b}\n{b}\tr\t{c}\n",
        "dev.tsv": f"{a}\tr\t{c}\n",
        "test.tsv": f"{c}\tr\t{a}\n",
        "entities.txt": "\n".join(ids),
        "relation2text.txt": "r\trelated to\n",
        "entity2text.txt": names,
        "entity2textlong.txt": descriptions,
    }
    folder.mkdir()
    for name, text in files.items():
        if text is not None:
            (folder / name).write_text(text)
    return folder


def texts(folder):
    return KnowledgeGraph.read(folder).vocabulary.entities[["name", "description"]].values.tolist()


def test_freebase_texts(tmp_path):
    names = '/m/02\tOld\n/m/01\tWashington, D.C.\n/m/02\t"Weird Al"\n'
    long = '/m/01\t"A \\"city\\".\\nA capital."@en\n/m/0_2v\tNameless\n/m/09\tIn no triple\n'
    assert texts(write(tmp_path / "fb", FREEBASE, names, long)) == [
        ["Washington, D.C.", 'A "city". A capital.'],
        ['"Weird Al"', ""],
        ["", "Nameless"],
    ]


def test_wordnet_texts_without_images(tmp_path):
    folder = write(tmp_path / "wn", WORDNET, "00004475\tbeing, alive, or once\n00001740\tentity\n")
    assert texts(folder) == [["entity", ""], ["", ""], ["being", "alive, or once"]]
    kg = KnowledgeGraph.read(folder)
    assert kg.triples["valid"].tolist() == [[0, 0, 2]]
    assert (kg.vocabulary.entities["image"] == "").all()


@pytest.mark.parametrize("place", [".", "graph"])
@pytest.mark.parametrize(
    ("ids", "images"), [(FREEBASE, "FB15k-images/m.0_2v"), (WORDNET, "wn18-images/n00004475")]
)
def test_images_beside_or_in_the_folder(tmp_path, monkeypatch, place, ids, images):
    monkeypatch.chdir(write(tmp_path / "graph", ids, f"{ids[0]}\tfirst\n"))
    file = tmp_path / place / images / "a.JPEG"
    file.parent.mkdir(parents=True)
    file.touch()
    kg = KnowledgeGraph.read(".")
    found = list_images(kg.vocabulary.entities, kg.image_folder, ImageConfig())
    assert [(x.entity, x.path) for x in found] == [(2, file)]


def test_a_linked_image_folder_needs_the_root(tmp_path):
    folder = write(tmp_path / "graph", FREEBASE, "/m/01\tfirst\n")
    (tmp_path / "private").mkdir()
    (folder / "FB15k-images").symlink_to(tmp_path / "private")
    kg = KnowledgeGraph.read(folder)
    with pytest.raises(InputError, match=r"image\.root"):
        list_images(kg.vocabulary.entities, kg.image_folder, ImageConfig())


@pytest.mark.parametrize("names", ["/m/01 first\n", "first\t/m/01\n"])
def test_texts_in_another_form(tmp_path, names):
    with pytest.raises(InputError, match=r"entity2text\.txt, row 1: expected an id such as"):
        KnowledgeGraph.read(write(tmp_path / "graph", FREEBASE, names))
