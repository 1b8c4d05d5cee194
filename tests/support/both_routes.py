"""Holds an entry's quick route on the CPU to its plain torch route."""

from unittest import mock

import torch

from paddle_compat._core.lod import carry_lod, flattened, lod_of
from paddle_compat._ops import find_op, peeking


def plain_routes():
    """Within it, every entry takes the route that it takes when it is traced."""
    return mock.patch.object(peeking.private, "dispatch_modes", lambda: 1)


def _leaf(x):
    if isinstance(x, list):
        return [_leaf(item) for item in x]
    if x is None or not x.is_floating_point():
        return x
    return carry_lod(x, x.detach().clone().requires_grad_())


def _results(entry, inputs, attrs, order):
    inputs = [_leaf(x) for x in inputs] if order else inputs
    out = entry(*inputs, **attrs)
    results = latest = flattened(out if isinstance(out, tuple) else [out])
    leaves = [x for x in flattened(inputs) if x.requires_grad]
    generator = torch.Generator().manual_seed(0)
    for left in reversed(range(order)):
        live = [y for y in latest if y.requires_grad]
        total = sum((y.square() * torch.rand(y.shape, generator=generator)).sum() for y in live)
        latest = torch.autograd.grad(total, leaves, create_graph=left > 0, materialize_grads=True)
        results = [*results, *latest]
    return results


def assert_routes_agree(op_type, *inputs, orders=(0,), **attrs):
    """Compares the results and their LoD, and their derivatives up to each of `orders`."""
    entry = find_op(op_type).fn
    for order in orders:
        quick = _results(entry, inputs, attrs, order)
        with plain_routes():
            plain = _results(entry, inputs, attrs, order)
        assert [lod_of(x) for x in quick] == [lod_of(x) for x in plain]
        for got, wanted in zip(quick, plain, strict=True):
            scale = wanted.detach().double().nan_to_num(0, 0, 0).abs().max().item() if wanted.numel() else 0
            margin = 2e-5 * scale + 1e-7 if wanted.is_floating_point() else 0
            torch.testing.assert_close(got, wanted, rtol=0, atol=margin, equal_nan=True)
