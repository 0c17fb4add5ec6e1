import math

import pytest
import torch

from mmkgc_dgl.ops import AnswerLists, answer_loss, answer_loss_reference
from tests.ops.lists import moved, random_lists
from tests.ops.oracle import assert_as_accurate_as_eager

either_loss = pytest.mark.parametrize("softmax", [True, False])


def lists(*arrays):
    return AnswerLists(*map(torch.tensor, arrays))


def test_reference_matches_cases_worked_by_hand():
    scores, first = torch.tensor([[3.0, 1.0]]).log(), lists([0], [1], [0])
    softmax = -0.9 * math.log(3 / 4) - 0.1 * math.log(1 / 4)
    binary = (softmax + math.log(2)) / 2
    assert answer_loss_reference(scores, first, True, 0.2).item() == pytest.approx(softmax)
    assert answer_loss_reference(scores, first, False, 0.2).item() == pytest.approx(binary)


@either_loss
@pytest.mark.parametrize(
    ("batch", "n", "spread", "smoothing"),
    [(2, 1, 1, 0), (20, 37, 3, 0.1), (3, 1500, 200, 0), (3, 40_001, 1, 0.3)],
)
def test_matches_the_reference(device, softmax, batch, n, spread, smoothing):
    answers = random_lists(batch, n)
    assert_as_accurate_as_eager(
        lambda scores: answer_loss(scores, moved(answers, device), softmax, smoothing),
        lambda scores: answer_loss_reference(scores, answers, softmax, smoothing),
        [spread * torch.randn(batch, n)],
        device,
    )


def test_binary_loss_keeps_its_digits_when_it_is_tiny(device):
    scores, answers = torch.randn(2, 3000) - 20, random_lists(2, 3000, share=0)
    results = []
    for loss, x in ((answer_loss, scores.to(device)), (answer_loss_reference, scores.double())):
        value = loss(x.requires_grad_(), moved(answers, x.device), False)
        results.append([y.cpu().double() for y in (value, *torch.autograd.grad(value.sum(), x))])
    torch.testing.assert_close(*results, atol=0, rtol=5e-6)


@either_loss
def test_nan_and_bad_indices_spoil_only_their_own_row(device, softmax):
    scores = torch.randn(6, 9)
    scores[0, 5] = torch.nan
    answers = lists([0, 1, 2, 2, -1, 0], [1, 1, 1, 9, 1, 1], [3, 9, -1])
    scores = scores.to(device).requires_grad_()
    losses = answer_loss(scores, moved(answers, device), softmax)
    losses.sum().backward()
    assert losses.isnan().tolist() == [True] * 5 + [False]
    assert scores.grad[0].isnan().any()
    assert scores.grad[5].isfinite().all()


@either_loss
def test_opcheck(device, softmax):
    scores = torch.randn(3, 20, device=device, requires_grad=True)
    arguments = (scores, *moved(random_lists(3, 20), device), int(softmax), 0.1)
    report = torch.library.opcheck(torch.ops.mmkgc_dgl.answer_loss, arguments)
    assert set(report.values()) == {"SUCCESS"}


def test_compiles_as_one_graph():
    scores, answers = torch.randn(3, 20, requires_grad=True), random_lists(3, 20)
    losses = [
        op(scores, answers, True)
        for op in (torch.compile(answer_loss, fullgraph=True), answer_loss)
    ]
    torch.testing.assert_close(*losses)
    torch.testing.assert_close(*(torch.autograd.grad(loss.sum(), scores) for loss in losses))


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_half_precision_accumulates_in_float32(device, dtype):
    scores, answers = torch.randn(3, 2000).to(device, dtype), moved(random_lists(3, 2000), device)
    assert torch.equal(
        answer_loss(scores, answers, True), answer_loss(scores.float(), answers, True)
    )


def test_wrong_arguments_raise():
    scores, answers = torch.randn(3, 20), random_lists(3, 20)
    with pytest.raises(ValueError, match="starts must be"):
        answer_loss(scores[:2], answers, True)
    with pytest.raises(TypeError, match="int64"):
        answer_loss(scores, answers._replace(entities=answers.entities.int()), True)
    with pytest.raises(ValueError, match="meta"):
        answer_loss(scores, moved(answers, "meta"), True)


@either_loss
def test_consuming_the_scores_gives_the_same_gradient_once(device, softmax):
    source = torch.randn(3, 2000, device=device, requires_grad=True)
    answers, scores = moved(random_lists(3, 2000), device), source.clone()
    (expected,) = torch.autograd.grad(answer_loss(source, answers, softmax).sum(), source)
    loss = answer_loss(scores, answers, softmax, consume=True).sum()
    assert torch.equal(torch.autograd.grad(loss, source, retain_graph=True)[0], expected)
    assert torch.equal(scores, expected)
    with pytest.raises(RuntimeError, match="modified"):
        loss.backward()
