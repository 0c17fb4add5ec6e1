import shutil

import huggingface_hub
import pandas as pd
import pytest
import torch
import transformers

from mmkgc_dgl import InputError
from mmkgc_dgl.config import TextConfig
from mmkgc_dgl.features import text
from tests import toy

CPU = torch.device("cpu")
ENTITIES = pd.DataFrame(
    {"name": ["amine", "", "", "thiol"], "description": ["a drug", "", "a", ""]}
)


def test_vectors_are_the_mean_over_each_texts_own_tokens(text_encoder):
    texts = ["a drug receptor amine", "thiol", "a drug"]
    tokenizer = transformers.AutoTokenizer.from_pretrained(text_encoder)
    model = transformers.AutoModel.from_pretrained(text_encoder)
    alone = [model(**tokenizer(one, return_tensors="pt"))[0].mean(dim=1) for one in texts]
    batched = text.TextEncoder(TextConfig(str(text_encoder)), CPU).embed(texts)
    torch.testing.assert_close(batched, torch.cat(alone))


def test_text_longer_than_the_encoder_takes(text_encoder):
    encoder = text.TextEncoder(TextConfig(str(text_encoder)), CPU)
    assert encoder.embed(["drug " * 500]).isfinite().all()


def test_cache_follows_the_text_and_the_encoders_weights(tmp_path, cache, notices):
    config = TextConfig(str(toy.write_text_encoder(tmp_path)))
    first = text.text_feature(ENTITIES, config, CPU)[0]
    assert first.entities.tolist() == [0, 2, 3]
    assert "from the cache" not in notices.text
    assert torch.equal(text.text_feature(ENTITIES, config, CPU)[0].vectors, first.vectors)
    assert "from the cache" in notices.text

    renamed = text.text_feature(ENTITIES.replace("thiol", "halide"), config, CPU)[0]
    toy.write_text_encoder(tmp_path, seed=1)
    retrained = text.text_feature(ENTITIES, config, CPU)[0]
    assert not torch.equal(renamed.vectors, first.vectors)
    assert not torch.equal(retrained.vectors, first.vectors)

    for entry in cache.iterdir():
        entry.write_bytes(entry.read_bytes()[:-9])
    assert torch.equal(text.text_feature(ENTITIES, config, CPU)[0].vectors, retrained.vectors)


def test_newcomers_get_the_commit_that_training_used(tmp_path, monkeypatch):
    """Against a hub cache on disk, in which the name moves on to another commit."""
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    repository, config = tmp_path / "models--lab--bert", TextConfig("lab/bert")
    (repository / "refs").mkdir(parents=True)
    trained = []
    for seed, commit in enumerate(["a" * 40, "b" * 40]):
        (repository / "snapshots" / commit).mkdir(parents=True)
        toy.write_text_encoder(repository / "snapshots" / commit, seed)
        (repository / "refs" / "main").write_text(commit)
        trained.append(text.text_feature(ENTITIES, config, CPU))
    (old, state), (new, _) = trained
    assert not torch.allclose(old.vectors, new.vectors, atol=0.01)
    vectors = (
        text.FittedTexts(state, config, CPU).feature(torch.arange(1), ["amine. a drug"]).vectors
    )
    torch.testing.assert_close(vectors, old.vectors[:1], atol=1e-3, rtol=0)

    shutil.rmtree(repository / "snapshots" / ("a" * 40))
    with pytest.raises(InputError, match="cannot load revision aaaa"):
        text.FittedTexts(state, config, CPU)


@pytest.mark.parametrize("folder", [".", "missing/deeper"])
def test_encoder_that_cannot_be_loaded(tmp_path, folder):
    with pytest.raises(InputError, match="cannot load the text encoder"):
        text.text_feature(ENTITIES, TextConfig(str(tmp_path / folder)), CPU)
