from dataclasses import asdict

import pytest
import torch

from mmkgc_dgl import settings
from mmkgc_dgl.features.feature import Feature
from mmkgc_dgl.models import ModelInputs
from mmkgc_dgl.models.came import CamE
from mmkgc_dgl.nn import TCA

ENTITIES, RELATIONS = torch.tensor([0, 5, 5, 8, 3]), torch.tensor([0, 1, 3, 2, 0])


def build(modalities, **shape):
    config = settings.resolve({"modalities": modalities, "came": {"filters": 3, **shape}})
    names = [name for name in config.modalities if name != "structure"]
    features = {
        name: Feature(torch.arange(index, 9), torch.randn(9 - index, 6 + index))
        for index, name in enumerate(names)
    }
    return CamE(ModelInputs(9, 2, features, torch.empty(0, 3)), config)


@pytest.mark.parametrize(
    ("modalities", "attentions"),
    [
        ("structure", 1),
        ("text", 1),
        ("text,molecule", 3),
        ("structure,text", 3),
        ("structure,text,molecule", 6),
        ("structure,text,molecule,other", 10),
    ],
)
def test_any_set_of_modalities_uses_every_weight(modalities, attentions):
    model = build(modalities, width=12, fusion_width=10)
    scorer = model.scorer()
    scores = scorer.query(ENTITIES, RELATIONS) @ scorer.candidates.T + scorer.bias
    scores.square().sum().backward()
    assert sum(isinstance(module, TCA) for module in model.modules()) == attentions
    assert [name for name, weight in model.named_parameters() if not weight.grad.any()] == []


@pytest.mark.parametrize(("width", "filter_size"), [(1, 9), (7, 4), (41, 3)])
def test_a_query_does_not_depend_on_its_batch(width, filter_size):
    model = build(
        "structure,text,molecule", width=width, fusion_width=width + 2, filter_size=filter_size
    )
    query = model.eval().scorer().query
    alone = torch.cat(list(map(query, ENTITIES.split(1), RELATIONS.split(1))))
    assert alone.shape == (5, width)
    torch.testing.assert_close(query(ENTITIES, RELATIONS), alone)


def test_an_absent_modality_has_no_say():
    model = build("structure,text,molecule", width=12, fusion_width=10).eval()
    before = model.scorer().query(ENTITIES, RELATIONS)
    with torch.no_grad():
        model.features.modalities[1].vectors.add_(1)
        model.multimodal.narrow[1].weight.add_(1)
    changed = (model.scorer().query(ENTITIES, RELATIONS) != before).any(dim=1)
    assert changed.tolist() == [False, True, True, True, True]  # entity 0 has no molecule


@pytest.mark.parametrize(
    ("preset", "published"),
    [("came-drkg", [0.001, 500, 0, -0.5, 2, 5]), ("came-omaha", [0.0005, 100, 1000, -2, 3, 10])],
)
def test_presets_hold_the_published_settings(preset, published):
    config = settings.resolve(settings.read_preset(preset))
    values = asdict(config.came) | asdict(config.training)
    names = "learning_rate width negatives threshold heads interval"
    assert [values[name] for name in names.split()] == published
    names = "fusion_width filters filter_size batch_size loss select_by residual candidate_features"
    expected = [200, 128, 9, 300, "binary", "hits@10", False, False]
    assert [values[name] for name in names.split()] == expected
