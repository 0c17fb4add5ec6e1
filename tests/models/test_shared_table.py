import pytest
import torch

from mmkgc_dgl.models.shared_table import SharedTable


@pytest.mark.parametrize("uses_whole", [True, False])
def test_gradient_is_autograds_own(uses_whole):
    weights, index = torch.randn(5, 3, requires_grad=True), torch.tensor([4, 0, 4])

    def gradient(whole, rows):
        loss = (rows(index) * rows(index.flip(0) // 2)).sum()
        loss = loss + ((rows(index) @ whole.T).square().sum() if uses_whole else 0)
        return torch.autograd.grad(loss, weights)

    shared = SharedTable(weights)
    torch.testing.assert_close(
        gradient(shared.whole, shared.rows), gradient(weights, weights.__getitem__)
    )
