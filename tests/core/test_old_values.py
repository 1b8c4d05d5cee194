"""A backward pass after a write to a weight or a constant that torch's graph saved."""

import gc
import weakref

import numpy as np
import pytest
import torch

import paddle_compat as paddle
import paddle_compat.nn.functional as F
from paddle_compat._core import old_values

VALUES = np.array([[1.0, -2, 7], [4, 5.5, 3]], "float32")


def tensor(grad=True):
    return paddle.to_tensor(VALUES, stop_gradient=not grad)


READERS = {
    "relu6": lambda x, k: F.relu6(k) * x,
    "take_along_axis": lambda x, k: k.take_along_axis(paddle.to_tensor([[0], [1]]), 1) * x,
    "layer_norm": lambda x, k: F.layer_norm(x, [3], k[1], k[0]),
    "std": lambda x, k: k.std() * x,
    "cdist": lambda x, k: paddle.cdist(x + 1, k),
    "einsum": lambda x, k: paddle.einsum("ij,kj->ik", x, k),
    "soft_margin_loss": lambda x, k: F.soft_margin_loss(x / 9, k),
}


@pytest.mark.parametrize("trained", [True, False])
@pytest.mark.parametrize("read", READERS.values(), ids=READERS)
def test_gradients_are_those_of_the_values_that_were_read(level, read, trained):
    """Two reads, each followed by writes, against reads of copies."""
    level("3.3")
    found = []
    for taken in (lambda k: k, lambda k: k.clone()):
        x, k, loss = tensor(), tensor(trained), 0
        for _ in range(2):
            loss = loss + (read(x, taken(k)) ** 2).sum()
            with paddle.no_grad():
                k.scale_(0.5)
                k[0] += 1.0
        found.append(paddle.grad(loss, [x, k] if trained else [x], retain_graph=True))
        loss.backward()
        found[-1].append(x.grad)
    for ours, wanted in zip(*found):
        np.testing.assert_allclose(ours, wanted, rtol=1e-5)


def test_a_weight_that_is_a_factor_is_refused():
    w = tensor()
    y = (tensor() * w).sum()
    with paddle.no_grad():
        w.scale_(2.0)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        y.backward()


def test_a_copy_lasts_only_while_a_graph_needs_it():
    w = tensor()
    first, second = F.relu6(w).sum(), F.relu6(w).sum()
    with paddle.no_grad():
        w.zero_()
    (copy,) = (weakref.ref(c.values.untyped_storage()) for c in old_values._pasts[w._t].by_version.values())
    first.backward()
    paddle.autograd.backward([second])
    gc.collect()
    assert w.grad.tolist() == [[2, 0, 0], [2, 2, 2]] and copy() is None
    with paddle.no_grad():
        w.fill_(1)
    assert w._t not in old_values._pasts


def test_a_write_by_torch_code_is_still_refused():
    w = tensor()
    first = F.relu6(w).sum()
    with paddle.no_grad():
        w.scale_(2.0)
    second = F.relu6(w).sum()
    with torch.no_grad():
        w._t.zero_()
    first.backward()
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        second.backward()


@pytest.mark.parametrize("trained", [True, False])
def test_assigning_data_leaves_the_graph_the_old_values(trained):
    x, k = tensor(), tensor(trained)
    y = (x * k).sum() + (x[0] * k[1]).sum()
    k.data = paddle.zeros([2, 3])
    y.backward()
    assert x.grad.tolist() == [[5, 3.5, 10], [4, 5.5, 3]] and not k.numpy().any()
