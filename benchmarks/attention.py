"""Times TCA's attention, forward and backward, against eager PyTorch, torch.compile and SDPA."""

import contextlib
import itertools
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor

from benchmarks import harness
from benchmarks.stock import sdpa_attention, stock_ops
from mmkgc_dgl import ops
from mmkgc_dgl.nn import TCA

BASELINES = ("eager", "compile", "sdpa")
HEADS = 2
Contenders = dict[str, harness.Work]


def _both_ways(
    forward: Callable[..., Any],
    inputs: Sequence[Tensor],
    weights: Sequence[Tensor] = (),
    context: Callable[[], Any] = contextlib.nullcontext,
) -> harness.Work:
    inputs = [x.requires_grad_() for x in inputs]
    incoming: list[Tensor] = []

    def work() -> object:
        with context():
            result = forward(*inputs)
        outputs = result if isinstance(result, tuple) else (result,)
        if not incoming:
            incoming.extend(map(torch.randn_like, outputs))
        return torch.autograd.grad(outputs, [*inputs, *weights], incoming)

    return work


def _versions(
    ours: Callable[..., Any], eager: Callable[..., Any], sdpa: Callable[..., Any], *inputs: Tensor
) -> Contenders:
    compiled = torch.compile(eager, dynamic=False)
    versions = {"ours": ours, "eager": eager, "compile": compiled, "sdpa": sdpa}
    return {name: _both_ways(forward, inputs) for name, forward in versions.items()}


def outer_attention(batch: int, d: int, scale: float) -> Contenders:
    """One attention. Keys and queries fill all of (0, 1), the widest that a sigmoid allows."""
    inputs = torch.randn(batch, d), torch.rand(batch, d), torch.rand(batch, d), torch.tensor(scale)
    return _versions(ops.outer_attention, ops.outer_attention_reference, sdpa_attention, *inputs)


def triple_attention(batch: int, d: int, scale: float) -> Contenders:
    """The eight attentions of a two-head TCA, with their sigmoids and sums."""
    inputs = *torch.randn(2, batch, d), *torch.randn(2, batch, HEADS, 2, d)
    reference, scales = ops.triple_attention_reference, scale / torch.arange(1, HEADS + 1)
    sdpa = partial(reference, attend=sdpa_attention)
    return _versions(ops.triple_attention, reference, sdpa, *inputs, scales)


def tca(batch: int, d: int, scale: float) -> Contenders:
    """The whole two-head module, its four projections included."""
    module = TCA(d, HEADS, interval=1.0, temperature=1 / abs(scale))
    work = partial(
        _both_ways, inputs=list(torch.randn(2, batch, d)), weights=[*module.parameters()]
    )
    eager = partial(stock_ops, ops.outer_attention_reference)
    return {
        "ours": work(module),
        "eager": work(module, context=eager),
        "compile": work(torch.compile(module, dynamic=False), context=eager),
        "sdpa": work(module, context=partial(stock_ops, sdpa_attention)),
    }


SUBJECTS = {subject.__name__: subject for subject in (outer_attention, triple_attention, tca)}


def measure(
    subject: str, batch: int, d: int, scale: float, against: Sequence[str], device: torch.device
) -> harness.Row:
    """Milliseconds, megabytes and speed-ups of one case."""
    torch.manual_seed(0)
    with device:
        everyone = SUBJECTS[subject](batch, d, scale)
    contenders = {name: everyone[name] for name in ("ours", *against)}
    seconds = harness.race(contenders, device)
    row: harness.Row = {"subject": subject, "batch": batch, "d": d, "scale": scale}
    row |= {f"{name}_ms": 1e3 * time for name, time in seconds.items()}
    row |= {f"x_{name}": seconds[name] / seconds["ours"] for name in against}
    peaks = {name: harness.peak_tensor_bytes(work, device) for name, work in contenders.items()}
    return row | {f"{name}_mb": peak / 1e6 for name, peak in peaks.items()}


def main(arguments: list[str] | None = None) -> None:
    """Measure every combination of the options."""
    parser = harness.parser(__doc__)
    parser.add_argument("--subject", nargs="+", choices=SUBJECTS, default=list(SUBJECTS))
    parser.add_argument("--batch", nargs="+", type=int, default=[300])
    parser.add_argument("--d", nargs="+", type=int, default=[500])
    parser.add_argument("--scale", nargs="+", type=float, default=[0.2, 8.0])
    parser.add_argument("--against", nargs="+", choices=BASELINES, default=list(BASELINES))
    options = parser.parse_args(arguments)
    rows = []
    for subject, batch, d in itertools.product(options.subject, options.batch, options.d):
        torch.compiler.reset()  # or it gives up after eight shapes, and runs eagerly
        for scale in options.scale:
            rows.append(measure(subject, batch, d, scale, options.against, options.device))
    harness.report(rows, options)


if __name__ == "__main__":
    main()
