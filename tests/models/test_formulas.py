"""Each baseline's score of (entity 0, relation 0, entity 1), worked by hand from its paper."""

import math

import pytest
import torch

from mmkgc_dgl import settings
from mmkgc_dgl.features.feature import Feature
from mmkgc_dgl.models import MODELS, ModelInputs
from mmkgc_dgl.ops import pair_scores

HEAD, TAIL = [1.0, 2.0], [3.0, -1.0]
FEATURES = [[0.0, 1.0], [0.6, 0.8]]


def build(name, relation, entities=(HEAD, TAIL), has_features=(0, 1), **sections):
    """Every square linear map is the identity, and batch norm does nothing."""
    width = len(entities[0])
    config = settings.resolve({"model": name, "embedding": {"width": width}}, sections)
    rows = torch.tensor(has_features)
    features = {"text": Feature(rows, torch.tensor(FEATURES)[rows])}
    model = MODELS[name](ModelInputs(2, 1, features, torch.tensor([[0, 0, 1]])), config).eval()
    model.entities.data = torch.tensor(entities)
    for path, weight in model.named_parameters():
        if path.endswith("relations"):
            weight.data = torch.tensor([relation, relation], dtype=torch.float32)
        elif weight.dim() == 2 and path != "entities":
            torch.nn.init.eye_(weight)
    for module in model.modules():
        if hasattr(module, "running_var"):
            module.running_var.fill_(1 - module.eps)
    return model


def score(model):
    scorer = model.scorer()
    query = scorer.query(torch.tensor([0]), torch.tensor([0]))
    return pair_scores(query, scorer.candidates, scorer.bias, scorer.similarity)[0, 1].item()


def penalty(model):
    return model.scorer().penalty(*torch.tensor([[0], [0], [1]])).item()


def test_transe():
    # h + r - t = (1, 2) + (5, 1) - (3, -1) = (3, 4)
    assert score(build("transe", [5, 1], embedding={"norm": 1})) == -7
    assert score(build("transe", [5, 1], embedding={"norm": 2})) == -5


def test_distmult():
    assert score(build("distmult", [5, 1])) == 1 * 5 * 3 + 2 * 1 * -1


def test_complex():
    # (1 + 2i)(5 + i) = 3 + 11i, and times conj(3 - i) its real part is 9 - 11
    assert score(build("complex", [5, 1])) == -2


def test_n3_and_relation_prediction():
    model = build("complex", [3, 4], embedding={"n3": 0.1, "relation_prediction": 0.0})
    assert penalty(model) == pytest.approx(0.1 * (2 * 5**1.5 + 5**3))
    model = build("complex", [5, 1], embedding={"n3": 0.0, "relation_prediction": 2.0})
    model.relations.data[1] = torch.tensor([1.0, 0.0])  # scores 1 * 3 + 2 * -1 = 1, against -2
    assert penalty(model) == pytest.approx(2 * math.log(1 + math.exp(3)))


@pytest.mark.parametrize(("triples", "weight"), [(10, 0.035), (80, 0.01), (5000, 0.003)])
def test_the_default_n3_falls_with_density(triples, weight):
    inputs = ModelInputs(100, 1, {}, torch.zeros(triples, 3))
    model = MODELS["complex"](inputs, settings.resolve({"model": "complex"}))
    assert model.n3 == pytest.approx(weight)


@pytest.mark.parametrize("name", ["rotate", "a-rotate"])
def test_rotate(name):
    # h = (1 + 2i, 3), turned by 90 and 180 degrees, is (-2 + i, -3); less t, (3 + 4i, -12i)
    entities = [1.0, 3, 2, 0], [-5.0, -3, -3, 12]
    assert score(build(name, [0.5, 1], entities, embedding={"norm": 1})) == pytest.approx(-17)
    assert score(build(name, [0.5, 1], entities, embedding={"norm": 2})) == pytest.approx(-13)


def test_pairre():
    # At length one h = (.6, .8) and t = (0, -1), so h * (5, 10) - t * (7, 2) = (3, 10)
    assert score(build("pairre", [5, 10, 7, 2], ([3.0, 4], [0.0, -2]))) == pytest.approx(-13)


def test_duale():
    # h = (1 + i) + e(2k). r = 2j + e(3j + k) is normalised to j + e(k).
    # h r = (j + k) + e((1 + i)k + 2kj) = (j + k) + e(-2i - j + k)
    entities = [1.0, 1, 0, 0, 0, 0, 0, 2], [1.0, 2, 3, 4, 5, 6, 7, 8]
    found = score(build("duale", [0, 0, 2, 0, 0, 0, 3, 1], entities))
    assert found == pytest.approx(3 + 4 - 2 * 6 - 7 + 8)


def test_conve():
    # The image is h over r, 6 by 3. A filter with one 1 picks rows 1 to 4 of the middle column.
    entities = [0.0, 0, 0, 0, 2, 0, 0, -3, 0], [1.0, 10, 100, 1000, 0, 0, 0, 0, 0]
    model = build("conve", [0, 4, 0, 0, 5, 0, 0, 0, 0], entities, conve={"filters": 1})
    model.convolve[1].weight.data.zero_()[0, 0, 1, 1] = 1
    model.bias.data[1] = 0.5
    assert score(model) == pytest.approx(2 + 0 * 10 + 4 * 100 + 5 * 1000 + 0.5)


def test_compgcn():
    # Only forward messages are kept, and the self-loop's relation is (1, 0). So the head becomes
    # tanh(1, 0), and the tail tanh((1, 2) * (-2, 5) + (3, 0)).
    shape = {"layers": 1, "composition": "multiply"}
    found = score(build("compgcn", [-2, 5], structure=shape))
    assert found == pytest.approx(math.tanh(1) * -2 * math.tanh(1))


def test_ikrl():
    # With r = (1, 0), the head's s and m move to (2, 2) and (1, 1).
    to_s, to_m = (1 + 3) + (2 + 2), (1.4 + 1.2) + (0.4 + 0.2)
    assert score(build("ikrl", [1, 0])) == pytest.approx(-to_s - to_m)
    assert score(build("ikrl", [1, 0], has_features=[0])) == pytest.approx(-2 * to_s)


def test_mtakgr():
    a, b, c = (
        math.tanh(1),
        math.tanh(0.6),
        math.tanh(0.8),
    )  # the head's m is (0, a); the tail's (b, c)
    ss, sm, ms, mm = 1 + 3, (2 - b) + (2 - c), 2 + (a + 1), (1 - b) + (a - c)
    sums = (3 + b - 2) + (2 + a + 1 - c)
    assert score(build("mtakgr", [1, 0])) == pytest.approx(-(ss + sm + ms + mm + sums))


def test_transae():
    a, b, c = math.tanh(1), math.tanh(0.6), math.tanh(0.8)
    model = build("transae", [1, 0], embedding={"norm": 1, "n3": 0.0, "reconstruction": 3.0})
    assert score(model) == pytest.approx(-((3 + b - 2) + (2 + a + 1 - c)))
    assert penalty(model) == pytest.approx(3 * (1 - math.tanh(a)) ** 2, rel=1e-5)


def test_rsme():
    # Halfway to their features, h = .5 + 1.5i and t = 1.8 - .1i. Then h * 2i = -3 + i.
    model = build("rsme", [0, 2, 10], embedding={"feature_share": 0.5})
    assert score(model) == pytest.approx(-3 * 1.8 + 1 * -0.1 + 10 * 0.8)
