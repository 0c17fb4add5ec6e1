"""The 1-to-N loss, read straight from sparse lists of answers."""

import torch
from torch import Tensor
from torch.nn import functional

from mmkgc_dgl.ops.answer_lists import AnswerLists
from mmkgc_dgl.ops.checks import common_dtype
from mmkgc_dgl.ops.fused import FusedOp, Layout


def answer_loss(
    scores: Tensor,
    answers: AnswerLists,
    softmax: bool,
    smoothing: float = 0.0,
    consume: bool = False,
) -> Tensor:
    """Each query's cross-entropy over all candidates. No label matrix is built.

    Args:
        scores: [batch, n]
        answers: A list per query. An index out of range makes that query's loss NaN.
        softmax: If true, the answers share a label of one. If false, each has a label of one, and
            the loss is the mean binary cross-entropy of the candidates.
        smoothing: Labels become `(1 - smoothing) * label + smoothing / n`.
        consume: Let the backward pass write the gradient over `scores`, to save their memory.

    Returns:
        [batch], in float32 or wider.
    """
    arguments = (scores, *answers, int(softmax), float(smoothing))
    layout = _layout(*arguments)
    dtype = torch.promote_types(common_dtype(scores), torch.float32)
    return _op(layout, dtype, *arguments, consume=consume)[0]


def answer_loss_reference(
    scores: Tensor, answers: AnswerLists, softmax: bool, smoothing: float = 0.0
) -> Tensor:
    """The direct formula, on dense labels."""
    n = scores.shape[1]
    labels = answers.mask(n).to(scores.dtype)
    if softmax:
        labels /= answers.counts.clamp(min=1).unsqueeze(1)
    if smoothing:
        labels.mul_(1 - smoothing).add_(smoothing / n)
    if softmax:
        return functional.cross_entropy(scores, labels, reduction="none")
    return functional.binary_cross_entropy_with_logits(scores, labels, reduction="none").mean(dim=1)


def _layout(
    scores: Tensor, starts: Tensor, counts: Tensor, entities: Tensor, softmax: int, smoothing: float
) -> Layout:
    AnswerLists(starts, counts, entities).check(scores)
    batch, n = scores.shape
    return (batch, n, entities.shape[0]), (batch,), [(batch, n)]


_op = FusedOp(
    "answer_loss",
    "Tensor scores, Tensor starts, Tensor counts, Tensor entities, int softmax, float smoothing",
    differentiable=1,
    outputs=1,
    layout=_layout,
    reference=lambda scores, *rest: answer_loss_reference(
        scores, AnswerLists(*rest[:3]), *rest[3:]
    ),
)
