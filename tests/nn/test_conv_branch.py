import pytest
import torch
from torch.nn import functional

from mmkgc_dgl.nn import ConvBranch


def papers_branch(branch, vectors, rows=20):
    """One plain convolution and one projection, with the groups' weights joined."""

    def normalise(x):
        return functional.batch_norm(x, None, None, training=True)

    filters = torch.cat([group.filters for group in branch.groups])
    projection = torch.cat(
        [group.project.weight.unflatten(1, (-1, len(group.filters))).mT for group in branch.groups],
        dim=1,
    )
    images = functional.pad(vectors, (0, -vectors.shape[2] % rows)).unflatten(2, (rows, -1))
    maps = functional.leaky_relu(
        normalise(functional.conv2d(normalise(images), filters, padding="same"))
    )
    return functional.leaky_relu(normalise(maps.flatten(1) @ projection.flatten(1).T))


@pytest.mark.filterwarnings("ignore:Using padding='same'")
@pytest.mark.parametrize(("length", "filters", "size"), [(60, 70, 9), (47, 5, 4), (3, 1, 1)])
def test_matches_one_plain_convolution(length, filters, size):
    branch = ConvBranch(3, length, 11, filters, size, dropouts=(0, 0, 0)).double()
    vectors = torch.randn(6, 3, length, dtype=torch.float64, requires_grad=True)
    results = branch(vectors), papers_branch(branch, vectors)
    torch.testing.assert_close(*results)
    inputs = [vectors, branch.groups[-1].filters, branch.groups[0].project.weight]
    torch.testing.assert_close(*(torch.autograd.grad(x.exp().sum(), inputs) for x in results))
