import pytest
import torch

from mmkgc_dgl.ops import triple_attention, triple_attention_reference
from tests.ops.oracle import assert_as_accurate_as_eager, outputs_and_gradients


def example(batch, d, scales, spread=1.0):
    logits = spread * torch.randn(2, batch, len(scales), 2, d)
    return [*torch.randn(2, batch, d), *logits, torch.tensor(scales)]


@pytest.mark.parametrize("spread", [0.1, 2.0, 200.0])
@pytest.mark.parametrize(
    ("batch", "d", "scales"),
    [(1, 1, [1.0]), (3, 37, [0.2, -9.0, 0.0]), (2, 64, [60.0, 3.0]), (2, 100, [1e4])],
)
def test_matches_the_reference(device, batch, d, scales, spread):
    inputs = example(batch, d, scales, spread)
    assert_as_accurate_as_eager(triple_attention, triple_attention_reference, inputs, device)


@pytest.mark.parametrize("where", [(0, (1, 4)), (2, (1, 0, 0, 4)), (3, (1, 1, 1, 4)), (4, 1)])
def test_nan_reaches_what_it_reaches_in_the_reference(device, where):
    inputs = example(2, 19, [1.0, 2.0])
    inputs[where[0]][where[1]] = torch.nan
    ours = outputs_and_gradients(triple_attention, inputs, torch.float32, device)
    exact = outputs_and_gradients(triple_attention_reference, inputs, torch.float64)
    assert ours[0].isnan().any() or ours[1].isnan().any()
    torch.testing.assert_close(ours, exact, equal_nan=True, atol=1e-4, rtol=1e-4)
