"""Judges a kernel as one judges eager float32: by its distance from float64."""

import torch

# Eager can land on the exact answer by luck, so a kernel is also allowed this many roundings.
OUTPUT_FLOOR = 4 * torch.finfo(torch.float32).eps
GRADIENT_FLOOR = 32 * torch.finfo(torch.float32).eps


def outputs_and_gradients(function, inputs, dtype, device="cpu"):
    """Outputs, then the gradient of each input under a fixed random weighting, in float64."""
    inputs = [x.detach().to(device, dtype).requires_grad_() for x in inputs]
    outputs = function(*inputs)
    outputs = list(outputs) if isinstance(outputs, tuple) else [outputs]
    generator = torch.Generator().manual_seed(1)
    weights = [torch.randn(x.shape, generator=generator).to(x) for x in outputs]
    gradients = torch.autograd.grad(outputs, inputs, weights)
    return [x.detach().cpu().double() for x in (*outputs, *gradients)]


def assert_as_accurate_as_eager(op, reference, inputs, device):
    exact = outputs_and_gradients(reference, inputs, torch.float64)
    eager = outputs_and_gradients(reference, inputs, torch.float32)
    fused = outputs_and_gradients(op, inputs, torch.float32, device)
    for index, (truth, plain, ours) in enumerate(zip(exact, eager, fused, strict=True)):
        floor = OUTPUT_FLOOR if index < len(exact) - len(inputs) else GRADIENT_FLOOR
        # The inputs are of order one, so a result that cancels to nothing still rounds like one.
        allowed = max(2 * (plain - truth).abs().max(), floor * max(truth.abs().max(), 1))
        assert (ours - truth).abs().max() <= allowed, f"result {index}"
