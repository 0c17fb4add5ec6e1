"""What every differentiable op promises, whatever it computes."""

import pytest
import torch

from mmkgc_dgl import ops
from mmkgc_dgl.ops import native
from mmkgc_dgl.ops.distances import SIMILARITIES

EXAMPLES = {
    "outer_attention": lambda b, d: [*torch.rand(2, b, d), torch.rand(b, d + 2), torch.tensor(3.0)],
    "triple_attention": lambda b, d: [
        *torch.randn(2, b, d),
        *torch.randn(2, b, 3, 2, d),
        torch.rand(3),
    ],
    "exchange": lambda b, d: [*torch.randn(2, b, d), -0.5],
    "distances": lambda b, d: [torch.randn(b, d), torch.randn(b, d), "euclidean"],
}


@pytest.fixture(params=EXAMPLES)
def name(request):
    return request.param


def example(name, change=lambda x: x, batch=4, d=19):
    inputs = EXAMPLES[name](batch, d)
    return [change(x.clone()) if torch.is_tensor(x) else x for x in inputs]


def numbered(inputs):
    """The registered ops take a distance by its number."""
    return [SIMILARITIES.index(x) if isinstance(x, str) else x for x in inputs]


def as_tuple(result):
    return result if isinstance(result, tuple) else (result,)


def gradients(result, inputs):
    loss = sum(x.square().sum() for x in as_tuple(result))
    return torch.autograd.grad(loss, [x for x in inputs if torch.is_tensor(x)])


def test_opcheck(name, device):
    inputs = example(name, lambda x: x.to(device).requires_grad_())
    report = torch.library.opcheck(getattr(torch.ops.mmkgc_dgl, name), numbered(inputs))
    assert set(report.values()) == {"SUCCESS"}


def test_compiles_as_one_graph(name):
    op = getattr(ops, name)
    compiled = torch.compile(op, fullgraph=True)
    for batch in (4, 6):  # the second size makes the batch symbolic
        inputs = example(name, lambda x: x.requires_grad_(), batch)
        torch.testing.assert_close(compiled(*inputs), op(*inputs))
        torch.testing.assert_close(
            gradients(compiled(*inputs), inputs), gradients(op(*inputs), inputs)
        )


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_half_precision_rounds_only_the_result(name, device, dtype):
    op = getattr(ops, name)
    inputs = example(name, lambda x: x.to(device, dtype).requires_grad_())
    wide = [x.float() if torch.is_tensor(x) else x for x in inputs]
    expected = tuple(x.to(dtype) for x in as_tuple(op(*wide)))
    torch.testing.assert_close(as_tuple(op(*inputs)), expected, atol=0, rtol=0)
    assert {grad.dtype for grad in gradients(op(*inputs), inputs)} == {dtype}


def test_only_autocast_mixes_dtypes(name, device):
    op = getattr(ops, name)
    first, second, *rest = example(name, lambda x: x.to(device))
    second = second.bfloat16()
    with torch.autocast(device.type, torch.bfloat16):
        mixed = op(first, second, *rest)
    torch.testing.assert_close(mixed, op(first, second.float(), *rest), atol=0, rtol=0)
    with pytest.raises(TypeError, match="one dtype"):
        op(first, second, *rest)


def test_strided_inputs_and_gradients(name, device):
    op = getattr(ops, name)
    dense = example(name, lambda x: x.to(device).requires_grad_())
    strided = [torch.stack([x, x], -1)[..., 0] if torch.is_tensor(x) else x for x in dense]
    # The gradient of a sum is one number, expanded with stride zero.
    ours = torch.autograd.grad(as_tuple(op(*strided))[0].sum(), dense[0])
    out = as_tuple(op(*dense))[0]
    torch.testing.assert_close(ours, torch.autograd.grad(out, dense[0], torch.ones_like(out)))


def test_float64_takes_the_reference(name):
    inputs = example(name, lambda x: x.double().requires_grad_(), batch=2, d=3)
    assert torch.autograd.gradcheck(getattr(ops, name), inputs)


def test_other_devices_take_the_reference(name):
    result = getattr(ops, name)(*example(name, lambda x: x.to("meta")))
    assert all(x.is_meta for x in as_tuple(result))
    assert native.describe_backend(torch.device("meta")).startswith("reference")


def test_unbuilt_checkout_takes_the_reference_and_says_so(name, monkeypatch):
    op, inputs = getattr(ops, name), example(name)
    expected = op(*inputs)
    monkeypatch.setattr(native, "_kernels", None)
    torch.testing.assert_close(op(*inputs), expected)
    assert "not built" in native.describe_backend(torch.device("cpu"))


@pytest.mark.parametrize(("batch", "d"), [(0, 5), (3, 0)])
def test_empty_inputs(name, batch, d):
    inputs = example(name, batch=batch, d=d)
    expected = getattr(ops, f"{name}_reference")(*inputs)
    torch.testing.assert_close(getattr(ops, name)(*inputs), expected)


@pytest.mark.parametrize(
    ("spoil", "error"),
    [
        (lambda x: x[:, :-1], ValueError),
        (lambda x: x[0], ValueError),
        (lambda x: x.to("meta"), ValueError),
        (lambda x: x.to_sparse(), ValueError),
        (lambda x: x.long(), TypeError),
        (lambda x: x.tolist(), TypeError),
    ],
)
def test_wrong_arguments_raise(name, spoil, error):
    first, second, *rest = example(name)
    with pytest.raises(error):
        getattr(ops, name)(first, spoil(second), *rest)


@pytest.mark.parametrize("name", ["outer_attention", "triple_attention", "exchange"])
def test_batches_must_match(name):
    first, second, *rest = example(name)
    with pytest.raises(ValueError, match="shape"):
        getattr(ops, name)(first, second[:-1], *rest)


def test_registered_op_checks_its_arguments_too(name):
    first, second, *rest = numbered(example(name))
    with pytest.raises(ValueError, match="shape"):
        getattr(torch.ops.mmkgc_dgl, name)(first, second[0], *rest)
    with pytest.raises(TypeError, match="float32"):
        getattr(torch.ops.mmkgc_dgl, name)(first, second.half(), *rest)


def test_second_and_forward_derivatives_take_the_reference(name):
    def derivatives(op, inputs):
        def loss(second):
            return sum(x.square().sum() for x in as_tuple(op(inputs[0], second, *inputs[2:])))

        hessian = torch.autograd.functional.hessian(loss, inputs[1])
        return hessian, torch.func.jacfwd(loss)(inputs[1]), torch.func.grad(loss)(inputs[1])

    inputs = example(name, batch=2, d=5)
    ours = derivatives(getattr(ops, name), inputs)
    assert all(x.any() for x in ours)
    torch.testing.assert_close(ours, derivatives(getattr(ops, f"{name}_reference"), inputs))
