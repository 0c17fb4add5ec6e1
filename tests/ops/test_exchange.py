from functools import partial

import pytest
import torch

from mmkgc_dgl.ops import exchange, exchange_reference
from tests.ops.oracle import outputs_and_gradients


def assert_matches_float64(x, y, threshold, device):
    op, reference = (partial(f, threshold=threshold) for f in (exchange, exchange_reference))
    ours = outputs_and_gradients(op, [x, y], torch.float32, device)
    exact = outputs_and_gradients(reference, [x, y], torch.float64)
    torch.testing.assert_close(ours, exact, atol=0, rtol=1e-7, equal_nan=True)


def test_both_masks_come_from_before_the_exchange(device):
    x = torch.tensor([[1.0, 5.0, 0.0, 6.0]], device=device)
    y = torch.tensor([[10.0, 20.0, 80.0, 90.0]], device=device)
    new_x, new_y = exchange(x, y, -0.5)
    assert new_x.tolist() == [[10, 5, 80, 6]]
    assert new_y.tolist() == [[1, 5, 80, 90]]


@pytest.mark.parametrize("threshold", [-2, -0.5, 0, 1, torch.inf, -torch.inf])
@pytest.mark.parametrize("shape", [(2, 1), (3, 17), (70, 32), (2, 1001)])
def test_matches_the_reference(device, shape, threshold):
    assert_matches_float64(torch.randn(shape), torch.randn(shape), threshold, device)


def test_mean_that_dwarfs_the_spread(device):
    assert_matches_float64(
        1e4 + 0.05 * torch.randn(8, 500), 1e-4 * torch.randn(8, 500), -0.5, device
    )


def test_nan_stays_in_the_output(device):
    x, y = torch.randn(2, 3, 20)
    x[1, 3] = torch.nan
    assert_matches_float64(x, y, -0.5, device)
