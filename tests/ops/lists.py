"""Random answer lists."""

import torch

from mmkgc_dgl.ops import AnswerLists


def random_lists(queries, n, share=0.1):
    """The first list is empty, and the lists are stored out of order, as a batch's are."""
    mask = torch.rand(queries, n) < share
    mask[-1:] = False
    counts = mask.sum(dim=1)
    stored = AnswerLists(counts.cumsum(0) - counts, counts, mask.nonzero()[:, 1])
    return stored.select(torch.arange(queries).flip(0))


def moved(lists, device):
    return AnswerLists(*(tensor.to(device) for tensor in lists))
