import gc
import weakref
from dataclasses import asdict
from functools import partial

import pytest
import torch

from mmkgc_dgl import settings
from mmkgc_dgl.features.feature import Feature
from mmkgc_dgl.models import ModelInputs
from mmkgc_dgl.models.came import CamE
from mmkgc_dgl.nn import TCA

ENTITIES, RELATIONS = torch.tensor([0, 5, 5, 8, 3]), torch.tensor([0, 1, 3, 2, 0])


TRAIN = torch.tensor([[entity, entity % 2, entity + 1] for entity in range(7)])  # 8 has no edge
either_decoder = pytest.mark.parametrize("decoder", ["bilinear", "convolution"])


def build(modalities, decoder="convolution", **shape):
    shape = {"decoder": decoder, "filters": 3, "width": 12, "fusion_width": 10, **shape}
    config = settings.resolve({"modalities": modalities, "came": shape})
    names = [name for name in config.modalities if name != "structure"]
    features = {
        name: Feature(torch.arange(index, 9), torch.randn(9 - index, 6 + index))
        for index, name in enumerate(names)
    }
    return CamE(ModelInputs(9, 2, features, TRAIN, torch.arange(1, 9)), config)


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
    model = build(modalities)
    assert count_attentions(model) == attentions
    assert unused_weights(model) == []


def count_attentions(model):
    return sum(isinstance(module, TCA) for module in model.modules())


def unused_weights(model):
    scorer = model.scorer()
    scores = scorer.query(ENTITIES, RELATIONS) @ scorer.candidates.T + scorer.bias
    scores.square().sum().backward()
    return [name for name, weight in model.named_parameters() if not weight.grad.any()]


@either_decoder
@pytest.mark.parametrize(
    ("without", "attentions"),
    [("", 5), ("attention", 0), ("fusion", 2), ("interaction", 3), ("fusion interaction", 0)],
)
def test_an_ablation_removes_its_part(decoder, without, attentions):
    model = build("structure,text,molecule", decoder, **dict.fromkeys(without.split(), False))
    of_structure = decoder == "convolution" and without in ("", "fusion")
    assert count_attentions(model) == attentions + of_structure
    assert unused_weights(model) == []


def test_without_the_exchange_is_as_if_nothing_were_below_the_threshold():
    queries = []
    for shape in ({"exchange": False}, {"threshold": -100}, {}):
        torch.manual_seed(0)
        model = build("structure,text,molecule", **shape).eval()
        queries.append(model.scorer().query(ENTITIES, RELATIONS))
    assert torch.equal(queries[0], queries[1])
    assert not torch.equal(queries[0], queries[2])


def test_without_features_the_bilinear_decoder_is_complex():
    model = build("structure", "bilinear", n3=0.5)
    scorer, heads, relations = model.scorer(), torch.tensor([0, 5]), torch.tensor([3, 1])
    h, r = (
        torch.complex(*x.chunk(2, dim=1))
        for x in (model.entities[heads], model.relations[relations])
    )
    close = partial(torch.testing.assert_close, atol=0, rtol=1e-4)
    close(scorer.query(heads, relations), torch.cat([(h * r).real, (h * r).imag], dim=1))
    close(scorer.penalty(heads, relations, heads), (h.abs() ** 3 + r.abs() ** 3 / 2).sum(dim=1))


def test_only_those_like_newcomers_lose_their_own_vector():
    model = build("structure,text,molecule", "bilinear", entity_dropout=0.25)
    whole = model.eval().scorer().candidates
    dropped = [(model.train().scorer().candidates != whole).any(dim=1) for _ in range(400)]
    expected = torch.tensor([0, *[0.25] * 7, 0])  # 8 has nothing to lose
    torch.testing.assert_close(torch.stack(dropped).float().mean(dim=0), expected, atol=0.1, rtol=0)


def test_a_steps_table_is_freed_without_the_cycle_collector():
    gc.disable()
    try:
        scorer = build("structure,text", "bilinear").scorer()
        scorer.query(ENTITIES, RELATIONS)
        table = weakref.ref(scorer.candidates)
        del scorer
        assert table() is None
    finally:
        gc.enable()


def test_a_newcomer_is_like_an_entity_without_edges():
    model = build("structure,text,molecule", "bilinear").eval()
    features = {
        name: Feature(torch.tensor([1]), modality.vectors[-1:])
        for name, modality in zip(["text", "molecule"], model.features.modalities, strict=True)
    }
    relation = torch.tensor([1])
    found = model.newcomer_scorer(features, 2).query(torch.tensor([1]), relation)
    expected = model.scorer().query(torch.tensor([8]), relation)
    torch.testing.assert_close(found, expected, atol=1e-9, rtol=1e-4)


@pytest.mark.parametrize(("width", "filter_size"), [(1, 9), (7, 4), (41, 3)])
def test_a_query_does_not_depend_on_its_batch(width, filter_size):
    model = build(
        "structure,text,molecule", width=width, fusion_width=width + 2, filter_size=filter_size
    )
    query = model.eval().scorer().query
    alone = torch.cat(list(map(query, ENTITIES.split(1), RELATIONS.split(1))))
    assert alone.shape == (5, width)
    torch.testing.assert_close(query(ENTITIES, RELATIONS), alone)


@either_decoder
def test_an_absent_modality_has_no_say(decoder):
    model = build("structure,text,molecule", decoder).eval()
    before = model.scorer().query(ENTITIES, RELATIONS)
    with torch.no_grad():
        model.features.modalities[1].vectors.add_(1)
        model.decoder.channels.narrow[1].weight.add_(1)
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
    names = "decoder optimiser decoder_rate"
    assert [values[name] for name in names.split()] == ["convolution", "adam", 1]
    assert (config.votes.shortlist, config.text.spelling_width) == (0, 0)
