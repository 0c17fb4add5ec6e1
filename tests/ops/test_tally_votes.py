import pytest
import torch

from mmkgc_dgl.ops import AnswerLists, tally_votes, tally_votes_reference
from tests.ops.lists import moved, random_lists


def example(pairs, k, share):
    voters = torch.randint(90, (7, 3, k), dtype=torch.int32)
    lists = random_lists(pairs, 90, share)
    return voters, torch.rand(7, 3, k), torch.randint(7, (pairs,)), lists


def tallies_on(device, voters, weights, asked, lists):
    tensors = (x.to(device) for x in (voters, weights, asked))
    return tally_votes(*tensors, moved(lists, device)).cpu()


def test_the_reference_by_hand():
    voters, weights = torch.tensor([[[4, 2, 9]]]).int(), torch.tensor([[[1.0, 2.0, 4.0]]])
    lists = AnswerLists(
        torch.tensor([0, 3, 3]), torch.tensor([3, 0, 1]), torch.tensor([2, 3, 4, 9])
    )
    found = tally_votes_reference(voters, weights, torch.zeros(3).long(), lists)
    assert found.squeeze(1).tolist() == [[3, 2], [0, 0], [4, 4]]


@pytest.mark.parametrize(("pairs", "k", "share"), [(1, 1, 0.5), (40, 16, 0.02), (1100, 37, 0.3)])
def test_matches_the_reference(device, pairs, k, share):
    inputs = example(pairs, k, share)
    torch.testing.assert_close(tallies_on(device, *inputs), tally_votes_reference(*inputs))


def test_an_index_out_of_range_gives_nan(device):
    voters, weights, asked, lists = example(3, 5, 0.3)
    asked[0], lists.counts[1] = 7, 10**6
    found = tallies_on(device, voters, weights, asked, lists)
    assert found.isnan().flatten(1).all(dim=1).tolist() == [True, True, False]


def test_refuses_voters_that_are_not_int32():
    voters, *rest = example(3, 5, 0.3)
    with pytest.raises(TypeError, match="int32"):
        tally_votes(voters.long(), *rest)
