import sys
from functools import partial
from typing import get_args

import pytest
import torch

from benchmarks.harness import peak_tensor_bytes
from mmkgc_dgl.ops import distances, distances_reference
from mmkgc_dgl.ops.distances import Distance
from tests.ops.oracle import assert_as_accurate_as_eager, outputs_and_gradients

pytestmark = pytest.mark.parametrize("distance", get_args(Distance))


def example(distance, queries=5, n=70, width=19):
    parts = 2 if distance == "modulus" else 1
    query_parts = 2 if distance == "weighted" else parts
    return [torch.randn(queries, query_parts * width), torch.randn(n, parts * width)]


def test_worked_by_hand(distance):
    queries = [[3.0, 1, 4, 2] + [1, 1, 2, 2] * (distance == "weighted")]
    expected = {
        "manhattan": 3 + 1 + 4 + 1,
        "euclidean": 27**0.5,
        "modulus": 5 + 2**0.5,
        "weighted": 8,
    }
    found = distances(torch.tensor(queries), torch.tensor([[0.0, 0, 0, 1]]), distance)
    assert found.item() == pytest.approx(expected[distance])


@pytest.mark.parametrize(
    "shape", [(1, 1, 1), (5, 70, 19), (4, 64, 32), (3, 9, 300), (2, 1030, 3), (515, 3, 2)]
)
def test_any_shape(device, distance, shape):
    functions = (partial(op, distance=distance) for op in (distances, distances_reference))
    assert_as_accurate_as_eager(*functions, example(distance, *shape), device)


def test_equal_vectors_are_no_distance_apart_and_pull_nowhere(device, distance):
    candidate = torch.randn(1, 6)
    query = torch.cat([candidate, torch.ones(1, 6)], 1) if distance == "weighted" else candidate
    op = partial(distances, distance=distance)
    found, *gradients = outputs_and_gradients(op, [query, candidate], torch.float32, device)
    assert found < 1e-17
    assert not any(gradient.any() for gradient in gradients)


def test_nan_spoils_only_its_row_and_column(device, distance):
    queries, candidates = (x.to(device) for x in example(distance))
    queries[1, -1] = candidates[66, 0] = torch.nan
    expected = distances_reference(queries, candidates, distance).isnan()
    assert torch.equal(distances(queries, candidates, distance).isnan(), expected)
    assert expected.sum() == 70 + 5 - 1


def test_memory_is_that_of_the_result(distance):
    inputs = [x.requires_grad_() for x in example(distance, 256, 2048, 64)]
    peak = peak_tensor_bytes(
        lambda: distances(*inputs, distance).sum().backward(), inputs[0].device
    )
    assert peak < 8 * 4 * 256 * 2048


def test_the_reference_in_parts_is_the_reference(distance, monkeypatch):
    op, inputs = partial(distances_reference, distance=distance), example(distance)
    whole = outputs_and_gradients(op, inputs, torch.float64)
    monkeypatch.setattr(sys.modules[distances.__module__], "_MOST_GAPS", 1)
    torch.testing.assert_close(outputs_and_gradients(op, inputs, torch.float64), whole)


def test_widths_must_suit_the_distance(distance):
    with pytest.raises(ValueError, match="equal parts"):
        distances(torch.ones(2, 5), torch.ones(2, 5 if distance == "modulus" else 4), distance)
    with pytest.raises(ValueError, match="one of"):
        distances(*example(distance), distance.upper())
