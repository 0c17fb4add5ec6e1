import sys

import pytest
import torch

from mmkgc_dgl.ops import (
    AnswerLists,
    Bonus,
    filtered_ranks,
    filtered_ranks_reference,
    top_candidates,
)
from mmkgc_dgl.ops.distances import SIMILARITIES
from mmkgc_dgl.ops.scores import exact_scores
from tests.ops.lists import moved, random_lists


@pytest.fixture(params=[70, 10**6])
def _any_block_size(request, monkeypatch):
    for name in ("filtered_ranks", "top_candidates"):
        monkeypatch.setattr(
            sys.modules[f"mmkgc_dgl.ops.{name}"], "block_size", lambda _: request.param
        )


any_similarity = pytest.mark.parametrize("similarity", SIMILARITIES)


def example(queries=3, n=200, d=37, targets=5, share=0.1, similarity="dot"):
    parts = {"modulus": (2, 2), "weighted": (2, 1)}.get(similarity, (1, 1))
    vectors = [torch.randn(queries, parts[0] * d), torch.randn(n, parts[1] * d), torch.randn(n)]
    chosen = [torch.randint(queries, (targets,)), torch.randint(n, (targets,))]
    return [*vectors, *chosen, random_lists(queries, n, share), similarity]


def ranks_on(device, inputs):
    tensors = (x.to(device) for x in inputs[:5])
    return filtered_ranks(*tensors, moved(inputs[5], device), inputs[6]).cpu()


@pytest.mark.usefixtures("_any_block_size")
@pytest.mark.parametrize("rounded", [False, True])
@pytest.mark.parametrize(("n", "d"), [(1, 1), (200, 37), (333, 8)])
@any_similarity
def test_matches_the_reference(device, n, d, rounded, similarity):
    inputs = example(n=n, d=d, similarity=similarity)
    if rounded:  # whole numbers tie all over
        inputs[:3] = [x.round() for x in inputs[:3]]
    assert torch.equal(ranks_on(device, inputs), filtered_ranks_reference(*inputs))


def test_many_candidates(device):
    inputs = example(queries=2, n=40_003, d=16, targets=3, share=0.02)
    assert torch.equal(ranks_on(device, inputs), filtered_ranks_reference(*inputs))


def test_eleven_equal_scores_rank_sixth(device):
    inputs = example(n=11, share=0)
    inputs[1], inputs[2] = torch.zeros(11, 37), torch.zeros(11)
    assert ranks_on(device, inputs).tolist() == [6] * 5


@pytest.mark.usefixtures("_any_block_size")
def test_copies_of_the_target_tie_wherever_they_stand(device):
    inputs = example(queries=1, d=501, targets=1, share=0)
    inputs[4][0], inputs[2] = 100, torch.zeros(200)
    inputs[1][[0, 69, 70, 100, 198, 199]] = inputs[0][0] + torch.randn(501)
    assert ranks_on(device, inputs).tolist() == [1 + 5 / 2]


@any_similarity
def test_scores_closer_than_float32_sums_can_tell(device, similarity):
    inputs = example(queries=1, d=500, share=0, similarity=similarity)
    inputs[1], inputs[2] = inputs[1][0] * (1 + 1e-7 * inputs[1]), torch.zeros(200)
    assert torch.equal(ranks_on(device, inputs), filtered_ranks_reference(*inputs))


@pytest.mark.parametrize("poisoned", range(3))
@any_similarity
def test_nan_never_gives_a_rank(device, poisoned, similarity):
    inputs = example(queries=1, share=0, similarity=similarity)
    inputs[poisoned].view(-1)[20] = torch.nan
    assert ranks_on(device, inputs).isnan().all()


def test_bad_indices_give_nan(device):
    inputs = example()
    inputs[3], inputs[4] = torch.tensor([0, 3, -1, 0, 1]), torch.tensor([200, 0, 0, 0, 0])
    inputs[5].counts[1] = 10**6
    assert ranks_on(device, inputs).isnan().tolist() == [True, True, True, False, True]


def test_half_precision_and_autocast_rank_in_float32(device):
    inputs = example()
    inputs[0] = inputs[0].bfloat16()
    expected = filtered_ranks_reference(inputs[0].float(), *inputs[1:])
    with torch.autocast(device.type, torch.bfloat16):
        assert torch.equal(ranks_on(device, inputs), expected)


def test_products_of_lower_precision_change_no_rank():
    inputs = example(queries=64, n=2000, d=64, targets=200)
    expected = filtered_ranks_reference(*inputs)
    torch.backends.mkldnn.matmul.fp32_precision = "bf16"
    try:
        assert torch.equal(filtered_ranks(*inputs), expected)
    finally:
        torch.backends.mkldnn.matmul.fp32_precision = "none"


@pytest.mark.parametrize("similarity", ["dot", "euclidean"])
def test_opcheck_and_compile(similarity):
    inputs = example(similarity=similarity)
    report = torch.library.opcheck(
        torch.ops.mmkgc_dgl.filtered_ranks,
        (*inputs[:5], *inputs[5], *random_bonus(3, 200), similarity),
    )
    assert set(report.values()) == {"SUCCESS"}
    assert torch.equal(
        torch.compile(filtered_ranks, fullgraph=True)(*inputs), filtered_ranks(*inputs)
    )


@pytest.mark.parametrize(
    ("index", "spoil", "error"),
    [
        (1, lambda x: x[:, 1:], ValueError),
        (2, lambda x: x[1:], ValueError),
        (2, lambda x: x.double(), TypeError),
        (3, lambda x: x.int(), TypeError),
        (5, lambda x: AnswerLists(x.starts[1:], x.counts[1:], x.entities), ValueError),
    ],
)
def test_wrong_arguments_raise(index, spoil, error):
    inputs = example()
    inputs[index] = spoil(inputs[index])
    with pytest.raises(error):
        filtered_ranks(*inputs)


@pytest.mark.usefixtures("_any_block_size")
@pytest.mark.parametrize("count", [1, 10, 5000])
@any_similarity
def test_top_candidates_match_a_full_sort(count, similarity):
    *vectors, _, _, excluded, _ = example(300 if count == 10 else 3, 1013, similarity=similarity)
    scores = exact_scores(*vectors, similarity).masked_fill(excluded.mask(1013), -torch.inf)
    expected = scores.sort(descending=True, stable=True)
    best, chosen = top_candidates(*vectors, count, excluded, similarity)
    assert torch.equal(best, expected.values[:, :count])
    assert torch.equal(chosen, expected.indices[:, :count])


def random_bonus(queries, n, count=40):
    entities = torch.rand(queries, n).topk(count).indices.sort().values
    return Bonus(entities, 4 * torch.randn(queries, count))


@pytest.mark.usefixtures("_any_block_size")
@pytest.mark.parametrize("rounded", [False, True])
def test_a_bonus_counts_for_targets_and_rivals(device, rounded):
    inputs, bonus = example(targets=40), random_bonus(3, 200)
    if rounded:
        bonus = bonus.extended(random_lists(3, 200, 0.2), torch.randn(3))
        inputs[:3] = [x.round() for x in inputs[:3]]
        bonus = bonus._replace(values=bonus.values.round())
    tensors = (x.to(device) for x in inputs[:5])
    on_device = Bonus(*(x.to(device) for x in bonus))
    found = filtered_ranks(*tensors, moved(inputs[5], device), bonus=on_device).cpu()
    assert torch.equal(found, filtered_ranks_reference(*inputs, bonus))
    assert not torch.equal(found, filtered_ranks_reference(*inputs))


@pytest.mark.usefixtures("_any_block_size")
def test_top_candidates_add_the_bonus():
    (*scoring, _, _, known, _), bonus = example(), random_bonus(3, 200)
    exact = exact_scores(*scoring, "dot").scatter_add(1, *bonus)
    expected = exact.masked_fill(known.mask(200), -torch.inf).topk(20)
    torch.testing.assert_close(top_candidates(*scoring, 20, known, bonus=bonus), tuple(expected))


def test_an_extended_bonus_replaces_that_of_the_listed():
    bonus, lists, values = random_bonus(3, 200), random_lists(3, 200, 0.3), torch.randn(3)
    expected = values.unsqueeze(1).where(lists.mask(200), bonus.add_to(torch.zeros(3, 200)))
    extended = bonus.extended(lists, values)
    assert torch.equal(extended.add_to(torch.zeros(3, 200)), expected)
    assert torch.equal(extended.of(torch.arange(200).repeat(3, 1)), expected)
