import pytest
import torch

from mmkgc_dgl.ops import outer_attention, outer_attention_reference
from tests.ops.oracle import assert_as_accurate_as_eager, outputs_and_gradients

SPREADS = {
    "uniform": torch.rand,
    "saturated": lambda *shape: (8 * torch.randn(shape)).sigmoid(),
    "signed": lambda *shape: 3 * torch.randn(shape),
    "offset": lambda *shape: 100 + torch.rand(shape),
    "outlier": lambda *shape: (0.01 * torch.rand(shape)).index_fill(1, torch.tensor(0), 1),
    "heavy-tailed": lambda *shape: torch.randn(shape) * (2 * torch.randn(shape)).exp(),
    "constant": lambda *shape: torch.full(shape, 0.3),
}


def example(batch=3, n=37, m=41, scale=2.0, keys=torch.rand, queries=torch.rand):
    return [torch.randn(batch, n), keys(batch, n), queries(batch, m), torch.tensor(float(scale))]


def check(inputs, device):
    assert_as_accurate_as_eager(outer_attention, outer_attention_reference, inputs, device)


def test_reference_matches_a_case_worked_by_hand():
    # The logits are 0 and ln 3, so the weights are 1/4 and 3/4.
    values, keys, queries = torch.tensor([[[4.0, 8.0]], [[0.0, 1.0]], [[1.0, 0.0]]])
    out = outer_attention_reference(values, keys, queries, torch.tensor(3.0).log())
    torch.testing.assert_close(out, torch.tensor([[7.0, 6.0]]))


@pytest.mark.parametrize("scale", [0, 1e-6, 0.2, -2, 8, 32, -64, 1000, 1e4, -1e4])
def test_any_scale(device, scale):
    check(example(n=200, m=150, scale=scale), device)


@pytest.mark.parametrize(
    ("batch", "n", "m"),
    [(1, 1, 1), (2, 1, 9), (2, 9, 1), (3, 16, 32), (2, 33, 15), (70, 5, 7), (1, 2051, 1030)],
)
def test_any_shape(device, batch, n, m):
    check(example(batch, n, m, scale=20), device)


@pytest.mark.parametrize("scale", [0.5, -30])
@pytest.mark.parametrize("spread", SPREADS)
def test_any_keys_and_queries(device, spread, scale):
    check(example(scale=scale, keys=SPREADS[spread]), device)
    check(example(scale=scale, queries=SPREADS[spread]), device)


@pytest.mark.parametrize(
    ("key_size", "query_size", "scale"),
    [(3e38, 1, 1e4), (1, 3e38, -1e4), (3e38, 3e38, 1), (3e38, 3e38, 0), (1e30, 1e-30, 5),
     (1e-30, 1e30, 5), (1e-40, 1e-40, 1)],
)  # fmt: skip
def test_logits_beyond_float32_still_give_the_float64_answer(device, key_size, query_size, scale):
    values, keys, queries, scale = example(batch=2, n=9, m=11, scale=scale)
    inputs = [values, (2 * keys - 1) * key_size, (2 * queries - 1) * query_size, scale]
    out, grad_values, *others = outputs_and_gradients(
        outer_attention, inputs, torch.float32, device
    )
    exact = outputs_and_gradients(outer_attention_reference, inputs, torch.float64)
    torch.testing.assert_close([out, grad_values], exact[:2], atol=2e-6, rtol=2e-6)
    assert all(grad.isfinite().all() for grad in others[:2])


@pytest.mark.parametrize("poisoned", range(4))
def test_nan_reaches_what_it_reaches_in_the_reference(device, poisoned):
    inputs = example(scale=40)
    inputs[poisoned][(1, 5) if poisoned < 3 else ()] = torch.nan
    ours = outputs_and_gradients(outer_attention, inputs, torch.float32, device)
    exact = outputs_and_gradients(outer_attention_reference, inputs, torch.float64)
    assert ours[0].isnan().any()
    torch.testing.assert_close(ours, exact, equal_nan=True, atol=1e-4, rtol=1e-4)


def test_gradient_with_keys_that_span_float32(device):
    values, keys, queries = torch.tensor([[1.0, 0]]), torch.tensor([[-3e38, 0]]), torch.zeros(1, 1)
    inputs = [values, keys, queries, torch.tensor(0.2)]
    ours = outputs_and_gradients(outer_attention, inputs, torch.float32, device)
    exact = outputs_and_gradients(outer_attention_reference, inputs, torch.float64)
    torch.testing.assert_close(ours, exact, atol=0, rtol=1e-6)


def test_infinite_keys_and_queries_give_nan(device):
    values, keys, queries, scale = (x.to(device) for x in example())
    keys[0, 3], queries[1, 4] = torch.inf, -torch.inf
    is_nan = outer_attention(values, keys, queries, scale).isnan()
    assert is_nan.sum(dim=1).tolist() == [41, 1, 0]


def test_rows_shared_among_threads():
    check(example(batch=64, n=300, m=300), "cpu")


def test_scale_may_be_a_number(device):
    values, keys, queries, scale = (x.to(device) for x in example())
    expected = outer_attention(values, keys, queries, scale)
    assert torch.equal(outer_attention(values, keys, queries, 2), expected)


def test_width_whose_affinities_would_not_fit_in_memory():
    values, keys, queries, scale = example(batch=1, n=400_000, m=400_000, scale=50)
    out = outer_attention(values, keys, queries, scale)
    exact = outer_attention_reference(
        values.double(), keys.double(), queries[:, :9].double(), scale
    )
    torch.testing.assert_close(out[:, :9].double(), exact, atol=1e-6, rtol=0)
