"""The gates, the four attentions and the sums of every TCA head, in one call."""

from collections.abc import Callable

from torch import Tensor

from mmkgc_dgl.ops.checks import check_shapes, common_dtype
from mmkgc_dgl.ops.fused import FusedOp, Layout, Shape
from mmkgc_dgl.ops.outer_attention import outer_attention_reference


def triple_attention(
    x: Tensor, y: Tensor, x_logits: Tensor, y_logits: Tensor, scales: Tensor
) -> tuple[Tensor, Tensor]:
    """CamE's Eq. 1 to 6, after the projections. With `co, intra = sigmoid(logits)`, per head:

        new_x = outer_attention(x, x_co, y_co, scale) + outer_attention(x, x_co, x_intra, scale)
        new_y = outer_attention(y, y_co, x_co, scale) + outer_attention(y, y_co, y_intra, scale)

    Args:
        x: [batch, d]
        y: [batch, d]
        x_logits: [batch, heads, 2, d]
        y_logits: [batch, heads, 2, d]
        scales: [heads], the inverse temperatures.

    Returns:
        Two [batch, heads, d].
    """
    layout = _layout(x, y, x_logits, y_logits, scales)
    dtype = common_dtype(x, y, x_logits, y_logits, scales)
    new_x, new_y = _op(layout, dtype, x, y, x_logits, y_logits, scales)
    return new_x, new_y


def triple_attention_reference(
    x: Tensor,
    y: Tensor,
    x_logits: Tensor,
    y_logits: Tensor,
    scales: Tensor,
    attend: Callable[..., Tensor] = outer_attention_reference,
) -> tuple[Tensor, Tensor]:
    """The direct formula, with the heads folded into the batch of each call to `attend`."""
    batch, heads, _, d = x_logits.shape
    x_co, x_intra = x_logits.sigmoid().flatten(0, 1).unbind(1)
    y_co, y_intra = y_logits.sigmoid().flatten(0, 1).unbind(1)
    x, y = x.repeat_interleave(heads, dim=0), y.repeat_interleave(heads, dim=0)
    scale = scales.repeat(batch).unsqueeze(1)
    new_x = attend(x, x_co, y_co, scale) + attend(x, x_co, x_intra, scale)
    new_y = attend(y, y_co, x_co, scale) + attend(y, y_co, y_intra, scale)
    return new_x.view(batch, heads, d), new_y.view(batch, heads, d)


def _layout(x: Tensor, y: Tensor, x_logits: Tensor, y_logits: Tensor, scales: Tensor) -> Layout:
    batch, d, heads = check_shapes(
        x=(x, "batch d"),
        y=(y, "batch d"),
        x_logits=(x_logits, "batch heads 2 d"),
        y_logits=(y_logits, "batch heads 2 d"),
        scales=(scales, "heads"),
    ).values()
    per_head, per_gate = (batch, heads, d), (batch, heads, 2, d)
    grads: list[Shape] = [per_head, per_head, per_gate, per_gate, (batch, heads)]
    return (batch * heads, heads, d), per_head, grads


_op = FusedOp(
    "triple_attention",
    "Tensor x, Tensor y, Tensor x_logits, Tensor y_logits, Tensor scales",
    differentiable=5,
    outputs=2,
    layout=_layout,
    reference=triple_attention_reference,
    reduce=lambda x, y, x_logits, y_logits, s: (x.sum(1), y.sum(1), x_logits, y_logits, s.sum(0)),
)
