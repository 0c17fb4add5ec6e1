import logging

import pytest
import torch

from mmkgc_dgl import KnowledgeGraph, fit
from mmkgc_dgl.notices import log
from tests import toy


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    """Every test starts from an empty feature cache."""
    monkeypatch.setenv("MMKGC_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def notices(caplog, monkeypatch):
    """Its `text` is what the library has told the user."""
    monkeypatch.setattr(log, "propagate", True)
    caplog.set_level(logging.INFO)
    return caplog


@pytest.fixture(scope="session")
def text_encoder(tmp_path_factory):
    return toy.write_text_encoder(tmp_path_factory.mktemp("encoder"))


@pytest.fixture(scope="session")
def image_encoder(tmp_path_factory):
    return toy.write_image_encoder(tmp_path_factory.mktemp("vit"))


@pytest.fixture(scope="session")
def kg():
    return KnowledgeGraph.from_frame(toy.triples(), toy.entities())


@pytest.fixture(scope="session")
def small(text_encoder):
    """Settings under which a run on the toy graph takes a moment."""
    return {**toy.SMALL, "text": {"encoder": str(text_encoder), "spelling_width": 32}}


@pytest.fixture(scope="session")
def run(kg, small, tmp_path_factory):
    """A saved run that has learned the toy graph, with every modality."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MMKGC_CACHE", str(tmp_path_factory.mktemp("cache")))
        return fit(kg, out=tmp_path_factory.mktemp("run"), **{**small, "epochs": 30})
