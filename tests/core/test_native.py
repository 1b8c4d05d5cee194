import gc
import sys
import weakref

import numpy as np
import pytest
import torch

from paddle_compat._ops import native


def total(values):
    out = 0.0
    for value in values:
        out += value
    return out


@pytest.fixture
def no_numba(monkeypatch):
    monkeypatch.setitem(sys.modules, "numba", None)
    native._numba.cache_clear()
    yield
    native._numba.cache_clear()


def test_without_numba_ops_take_torch_routes_and_kernels_run_as_python(no_numba):
    with pytest.warns(UserWarning, match="numba doesn't load"):
        assert not native.suits_native(torch.ones(1))
    assert native.native(total)(np.arange(4.0)) == 6


def test_a_kernel_that_cannot_be_cached_still_compiles():
    scope = {}
    exec("def double(x): return 2 * x", scope)
    kernel = native.native(scope["double"])
    assert kernel(4) == 8 and kernel.compiled.signatures


def test_only_ordinary_tensors_suit_kernels():
    assert native.suits_native(torch.ones(1), None, torch.nn.Parameter(torch.ones(1)))
    assert not native.suits_native(torch.ones(1, device="meta"))
    assert torch.vmap(lambda x: x + native.suits_native(x))(torch.zeros(2)).tolist() == [0, 0]


def product(held):
    def quick(a, b):
        saved = torch.stack([b, a]).detach()
        held.append(weakref.ref(saved))
        return [a * b], lambda grad: list(saved * grad)

    return lambda a, b: native.shortcut(quick, lambda a, b: [a * b], a, b)[0]


def test_a_shortcut_frees_what_it_saved_and_can_go_backward_twice():
    x, held = torch.tensor(3.0, requires_grad=True), []
    out = product(held)(x, x)
    out.backward(retain_graph=True)
    gc.collect(0)
    assert held[0]() is None
    out.backward()
    assert x.grad == 12


def test_a_shortcut_has_higher_derivatives():
    x = torch.tensor(3.0, requires_grad=True)
    (slope,) = torch.autograd.grad(product([])(x, x), x, create_graph=True)
    assert (slope, torch.autograd.grad(slope, x)[0]) == (6, 2)
