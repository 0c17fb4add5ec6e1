"""Fused ops. Each runs a compiled kernel where one serves, and its plain-torch reference elsewhere."""

from mmkgc_dgl.ops.exchange import exchange, exchange_reference
from mmkgc_dgl.ops.outer_attention import outer_attention, outer_attention_reference
from mmkgc_dgl.ops.triple_attention import triple_attention, triple_attention_reference

__all__ = [
    "exchange",
    "exchange_reference",
    "outer_attention",
    "outer_attention_reference",
    "triple_attention",
    "triple_attention_reference",
]
