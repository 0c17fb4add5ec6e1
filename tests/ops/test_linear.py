import sys

import pytest
import torch
from torch.nn import functional

from mmkgc_dgl.ops.linear import linear
from tests.ops.oracle import outputs_and_gradients

LAYOUTS = {
    "dense": lambda x: x,
    "transposed": lambda x: x.T.contiguous().T,
    "strided": lambda x: torch.stack([x, x], dim=2)[..., 0],
}


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="needs oneDNN")
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    ("rows", "columns", "has_bias"), [(65, 3000, False), (65, 9001, True), (300, 999, True)]
)
def test_onednn_matches_torchs_linear(monkeypatch, layout, rows, columns, has_bias):
    monkeypatch.setattr(sys.modules[linear.__module__], "_PREFERS_ONEDNN", True)
    inputs = [torch.randn(rows, 101), torch.randn(columns, 101), torch.randn(columns)][
        : 2 + has_bias
    ]

    def ours(x, weight, *bias):
        result = linear(LAYOUTS[layout](x), LAYOUTS[layout](weight), *bias)
        assert "OneDNN" in result.grad_fn.name()
        return result

    exact = outputs_and_gradients(functional.linear, inputs, torch.float64)
    torch.testing.assert_close(
        outputs_and_gradients(ours, inputs, torch.float32), exact, atol=1e-3, rtol=1e-5
    )
