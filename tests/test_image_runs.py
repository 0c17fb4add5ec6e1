import shutil
import subprocess
import sys

import pytest
import torch
from PIL import Image

from mmkgc_dgl import InputError, KnowledgeGraph, fit, load, run_study
from mmkgc_dgl.data.compounds import read_compounds
from mmkgc_dgl.studies.timing import subgraph
from tests import toy


@pytest.fixture
def options(image_encoder):
    return {**toy.SMALL, "epochs": 1, "image": {"encoder": str(image_encoder)}}


@pytest.fixture
def data(tmp_path):
    """Genes have pictures, drugs have SMILES, and nothing has a text."""
    folder = tmp_path / "data"
    entities = toy.write_pictures(folder).drop(columns=["name", "description"])
    entities.to_csv(folder / "entities.csv", index=False)
    toy.triples().to_csv(folder / "triples.csv", index=False)
    return folder


def read(folder):
    return KnowledgeGraph.read(folder / "triples.csv", folder / "entities.csv")


def touch_up(folder):
    """One level of one pixel, which the vectors hardly show."""
    with Image.open(path := folder / "images/amine-gene0.png") as picture:
        picture.putpixel((0, 0), (1, 90, 0))
        picture.save(path)


@pytest.mark.parametrize("model", ["ikrl", "mtakgr", "transae", "rsme"])
def test_baselines_take_images(data, options, model):
    kg, shared = read(data), {"model": model, "epochs": 1, "image": options["image"]}
    plain, shuffled = (
        fit(kg, modalities="structure,image", shuffle_features=x, **shared) for x in (False, True)
    )
    assert not torch.equal(plain.vectors()["Gene"], shuffled.vectors()["Gene"])


def test_a_run_needs_no_image(data, options, tmp_path, cache):
    run = fit(read(data), out=tmp_path / "run", **options)
    assert run.metrics["modalities"] == ["structure", "molecule", "image"]
    shutil.rmtree(data)
    shutil.rmtree(cache)
    moved = (tmp_path / "run").rename(tmp_path / "moved")
    assert load(moved, "cpu").evaluate() == run.metrics["test"]
    assert list(run._newcomers.encode(read_compounds(["CCS"])).features) == ["molecule"]
    assert len(run.predict(smiles="CCS", relation="inhibits")) == 10
    script = (
        "import sys, mmkgc_dgl; mmkgc_dgl.load(sys.argv[1]).predict('thiol3', 'inhibits'); "
        "print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script, moved], text=True).split()
    assert not {"PIL", "transformers"} & set(loaded)


def test_naming_image_draws_the_molecules_and_new_compounds_too(kg, options, tmp_path):
    encoder = toy.write_image_encoder(tmp_path / "vit")
    options |= {"image": {"encoder": encoder}, "modalities": "structure,image"}
    stored = fit(kg, out=tmp_path / "run", **options)._inputs.features["image"]
    assert stored.entities.tolist() == list(kg.vocabulary.type_rows["Drug"])
    run = load(tmp_path / "run", "cpu")
    assert run.config.image.draw_molecules
    drawn = run._newcomers.encode(read_compounds(["C1CC", "SCCCC"])).features["image"]
    expected = stored.vectors[stored.entities == kg.vocabulary.entity_number("thiol3")]
    torch.testing.assert_close(drawn.vectors, expected, atol=2e-3, rtol=0)
    assert run.screen(["C1CC", "CC(C)S"], "inhibits").attrs["skipped"] == [1]
    fit(kg, out=tmp_path / "run", resume=True, **options | {"epochs": 2})

    toy.write_image_encoder(encoder, seed=1)
    with pytest.raises(InputError, match=r"image encoder .* has changed"):
        load(tmp_path / "run").predict(smiles="CCS", relation="inhibits")


def test_a_run_that_drew_nothing_cannot_draw(data, options):
    run = fit(read(data), modalities="structure,image", **options)
    with pytest.raises(InputError, match="drew no molecule"):
        run.predict(smiles="CCS", relation="inhibits")


def test_images_need_a_picture_or_a_smiles():
    with pytest.raises(InputError, match="needs the column image or smiles"):
        fit(KnowledgeGraph.from_frame(toy.triples()), modalities="structure,image")


def test_resume_notices_changed_images_but_not_moved_ones(data, options, tmp_path):
    fit(read(data), out=tmp_path / "run", modalities="structure,image", **options)
    moved = data.rename(tmp_path / "moved")
    run = fit(read(moved), out=tmp_path / "run", resume=True, epochs=2)
    assert run.metrics["resumed_from_epoch"] == 1
    touch_up(moved)
    with pytest.raises(InputError, match="the images have changed"):
        fit(read(moved), out=tmp_path / "run", resume=True, epochs=3)


def test_studies_notice_changed_images_but_not_moved_ones(data, options, tmp_path):
    def count_runs(folder):
        given = {"modalities": "structure,image", "epochs": 1, "image": options["image"]}
        models = ["ikrl", "distmult"]
        run_study("models", read(folder), out=tmp_path / "study", models=models, seeds=1, **given)
        return len(list((tmp_path / "study/runs").iterdir()))

    assert count_runs(data) == 2
    moved = data.rename(tmp_path / "moved")
    assert count_runs(moved) == 2
    touch_up(moved)
    assert count_runs(moved) == 3
    assert subgraph(read(moved), 0.5).image_folder.path == moved
