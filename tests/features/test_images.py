import shutil

import pandas as pd
import pytest
import torch
import transformers
from PIL import Image
from safetensors.torch import load_file, save_file

from mmkgc_dgl import InputError
from mmkgc_dgl.config import ImageConfig
from mmkgc_dgl.data.image_files import ImageFolder
from mmkgc_dgl.features import images
from mmkgc_dgl.features.image_encoder import ImageEncoder
from tests import toy

CPU = torch.device("cpu")


@pytest.fixture
def encode(tmp_path, image_encoder):
    for colour in ("red", "green", "blue"):
        Image.new("RGB", (9, 7), colour).save(tmp_path / f"{colour}.png")

    def feature(cells, smiles="", encoder=image_encoder, **options):
        entities = pd.DataFrame({"image": cells, "smiles": smiles}, dtype="string")
        config = ImageConfig(str(encoder), **options)
        return images.image_feature(entities, ImageFolder(tmp_path, True), config, CPU)[0]

    return feature


@pytest.mark.parametrize("size", [(32, 32), (1, 1), (5, 3), (3, 1)])
def test_vector_is_the_class_token_and_owes_nothing_to_chance(image_encoder, size):
    model = transformers.ViTModel.from_pretrained(image_encoder, add_pooling_layer=False)
    red = torch.tensor([1.0, -1, -1]).view(1, 3, 1, 1).expand(1, 3, 32, 32)
    stream = torch.get_rng_state()
    vectors = ImageEncoder(str(image_encoder), CPU).embed([Image.new("RGB", size, "red")] * 17)
    torch.testing.assert_close(vectors, model(red).last_hidden_state[:, 0].expand(17, -1))
    assert torch.equal(torch.get_rng_state(), stream)


def test_convolutional_encoder_is_averaged_over_places(tmp_path):
    toy.write_image_encoder(tmp_path)
    config = transformers.ResNetConfig(embedding_size=4, hidden_sizes=[8], depths=[1])
    model = transformers.ResNetModel(config).eval()
    model.save_pretrained(tmp_path)
    encoder, picture = ImageEncoder(str(tmp_path), CPU), Image.new("RGB", (9, 9), "red")
    expected = model(encoder.pixel_values(picture)[None]).pooler_output.flatten(1)
    torch.testing.assert_close(encoder.embed([picture]), expected)


def test_unsuitable_encoders(tmp_path, text_encoder):
    with pytest.raises(InputError, match="cannot load the image encoder"):
        ImageEncoder(str(text_encoder), CPU)
    file = toy.write_image_encoder(tmp_path) / "model.safetensors"
    save_file({name: x for name, x in load_file(file).items() if "cls_token" not in name}, file)
    with pytest.raises(InputError, match=r"no weights for embeddings\.cls_token"):
        ImageEncoder(str(tmp_path), CPU)


def test_absent_images_are_masked_and_listed_from_the_cache_too(encode, tmp_path, notices):
    (tmp_path / "bad.png").write_text("not an image")
    (tmp_path / "empty").mkdir()
    for is_cached in (False, True):
        notices.clear()
        feature = encode(["gone.png", "red.png", "", "bad.png", "empty", "blue.png"])
        assert feature.entities.tolist() == [1, 5]
        assert "gone.png, empty" in notices.text
        assert "bad.png" in notices.text
        assert ("from the cache" in notices.text) == is_cached
    for cell in ("gone.png", "bad.png"):
        with pytest.raises(InputError, match="no entity has an image"):
            encode([cell, ""])


def test_a_folder_is_the_mean_of_its_first_images_each_decoded_once(encode, tmp_path, monkeypatch):
    (tmp_path / "all").mkdir()
    for colour in ("red", "green", "blue"):
        shutil.copy(tmp_path / f"{colour}.png", tmp_path / "all")
    decoded, decode = [], images.decode
    monkeypatch.setattr(images, "decode", lambda path: decoded.append(path) or decode(path))
    pooled, blue, green, _ = encode(
        ["all", "blue.png", "green.png", "red.png"], per_entity=2
    ).vectors
    torch.testing.assert_close(pooled, (blue + green) / 2, atol=2e-3, rtol=0)
    assert len(decoded) == 3


def test_cache_follows_content_and_encoder_but_not_names(encode, tmp_path, cache):
    first = encode(["red.png", "green.png"]).vectors
    (tmp_path / "red.png").rename(tmp_path / "moved.png")
    assert torch.equal(encode(["moved.png", "green.png"]).vectors, first)
    assert len(list(cache.iterdir())) == 1
    other = toy.write_image_encoder(tmp_path / "other", seed=1)
    assert not torch.equal(encode(["moved.png", "green.png"], encoder=other).vectors, first)
    shutil.copy(tmp_path / "blue.png", tmp_path / "moved.png")
    assert not torch.equal(encode(["moved.png", "green.png"]).vectors, first)


def test_only_compounds_without_a_picture_are_drawn(encode, notices):
    cells = ["red.png", "red.png", "gone.png", "", "", "", "", ""]
    cisplatin = "[NH3]->[Pt](<-[NH3])(Cl)Cl"
    smiles = ["CCO", "", "CCO", "OCC", "C1CC", "", cisplatin, "[Li+]"]
    assert encode(cells, smiles).entities.tolist() == [0, 1]
    feature = encode(cells, smiles, draw_molecules=True)
    assert feature.entities.tolist() == [0, 1, 2, 3, 6, 7]
    same = torch.cdist(feature.vectors.float(), feature.vectors.float()) < 2e-3
    assert same.triu(1).nonzero().tolist() == [[0, 1], [2, 3]]
    assert "not drawn: C1CC" in notices.text
