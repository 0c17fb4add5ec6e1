import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from mmkgc_dgl.nn import TCA, MultimodalFusion
from mmkgc_dgl.ops import exchange_reference


def papers_tca(module, q, d):
    """Eq. 1 to 8 for one example, with the affinity matrices written out."""
    shape = (module.heads, 2, module.width, module.width)
    q_heads, d_heads = [], []
    for head in range(module.heads):
        tau = module.log_temperature.exp() * module.interval * (head + 1)
        q_co, q_in = (module.x_gates.weight.view(shape)[head] @ q).sigmoid()
        d_co, d_in = (module.y_gates.weight.view(shape)[head] @ d).sigmoid()
        co = torch.outer(q_co, d_co) / tau
        q_heads.append(q @ co.softmax(0) + q @ (torch.outer(q_co, q_in) / tau).softmax(0))
        d_heads.append(co.softmax(1) @ d + d @ (torch.outer(d_co, d_in) / tau).softmax(0))
    return module.x_merge.weight @ torch.cat(q_heads), module.y_merge.weight @ torch.cat(d_heads)


def test_follows_the_papers_equations():
    module = TCA(21, heads=3, interval=2.0, temperature=0.03)
    x, y = torch.randn(2, 4, 21)
    ours = torch.cat(module(x, y), dim=1)
    expected = torch.stack(
        [torch.cat(papers_tca(module, *pair)) for pair in zip(x, y, strict=True)]
    )
    torch.testing.assert_close(ours, expected)
    parameters = list(module.parameters())
    gradients = [torch.autograd.grad(out.square().sum(), parameters) for out in (ours, expected)]
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)


def test_residual_adds_the_inputs():
    plain, residual = TCA(8), TCA(8, residual=True)
    residual.load_state_dict(plain.state_dict())
    inputs = torch.randn(2, 3, 8)
    torch.testing.assert_close(torch.stack(residual(*inputs)), torch.stack(plain(*inputs)) + inputs)


def test_all_heads_take_one_fused_call_each_way():
    called = []

    class Recorder(TorchDispatchMode):
        def __torch_dispatch__(self, func, types, args=(), kwargs=None):
            called.append(str(func))
            return func(*args, **(kwargs or {}))

    module = TCA(16, heads=4)
    with Recorder():
        sum(module(*torch.randn(2, 3, 16))).sum().backward()
    assert [name for name in called if "mmkgc_dgl" in name or "softmax" in name] == [
        "mmkgc_dgl.triple_attention.default",
        "mmkgc_dgl.triple_attention_backward.default",
    ]


def test_compiles_and_autocasts():
    module, inputs = TCA(16), torch.randn(2, 3, 16)
    torch.testing.assert_close(torch.compile(module, fullgraph=True)(*inputs), module(*inputs))
    with torch.autocast("cpu", torch.bfloat16):
        rounded = module(*inputs)
    sum(rounded).sum().backward()
    torch.testing.assert_close(rounded, module(*inputs), check_dtype=False, atol=0.03, rtol=0.03)
    assert module.log_temperature.grad.isfinite()


def test_wrong_width():
    with pytest.raises(ValueError, match=r"y must be dense, of shape \[batch=3, 8\]"):
        TCA(8)(torch.randn(3, 8), torch.randn(3, 9))


def test_fusion_multiplies_the_pairs_that_are_present():
    fusion, vectors = MultimodalFusion(8, 3, threshold=-0.3), torch.randn(3, 2, 8)
    factors = []
    for index, (first, second) in enumerate([(0, 1), (0, 2), (1, 2)]):
        x, y = exchange_reference(*fusion.attentions[index](vectors[first], vectors[second]), -0.3)
        gated = fusion.left[index](x).sigmoid() * fusion.right[index](y).sigmoid()
        factors.append(fusion.pool(gated))
    fused = fusion(list(vectors), torch.tensor([[True, True, True], [True, False, True]]))
    torch.testing.assert_close(fused[0], torch.stack(factors).prod(dim=0)[0])
    torch.testing.assert_close(fused[1], factors[1][1])
