"""Products through oneDNN, on any processor that has it."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import paddle_compat as paddle
from paddle_compat import _torch_private as private
from paddle_compat.kernels import matmul, onednn_matmul

pytestmark = pytest.mark.skipif(not private.has_onednn_linear, reason="This torch has no oneDNN.")


@pytest.fixture(autouse=True, scope="module")
def chosen():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(onednn_matmul, "IS_FASTER", True)
        yield


def laid_out(shape, layout):
    if layout == "transposed":
        return torch.randn(*shape[:-2], shape[-1], shape[-2]).mT
    return torch.randn(*shape[:-1], 2 * shape[-1])[..., ::2] if layout == "strided" else torch.randn(shape)


LAYOUTS = st.sampled_from(["plain", "transposed", "strided"])


@settings(max_examples=12, deadline=None, derandomize=True)
@given(st.sampled_from([(131,), (3, 45), (1, 128)]), LAYOUTS, LAYOUTS)
def test_values_and_two_orders_of_gradients(batch, left, right):
    a, b = laid_out((*batch, 129), left), laid_out((129, 130), right)
    assert onednn_matmul.suits(a, b)
    found = []
    for product, dtype in ((matmul, torch.float32), (torch.matmul, torch.float64)):
        leaves = [x.to(dtype).detach().requires_grad_() for x in (a, b)]
        out = product(*leaves).add_(1)
        firsts = torch.autograd.grad(out.square().sum(), leaves, create_graph=True)
        found.append([out, *firsts, *torch.autograd.grad(sum(x.square().sum() for x in firsts), leaves)])
    for ours, exact in zip(*found):
        torch.testing.assert_close(ours.double(), exact, rtol=0, atol=1e-5 * exact.abs().max().item())


def test_new_batch_sizes_come_to_few_shapes():
    sizes = {count: onednn_matmul.padded_batch(count, count << 14) for count in range(128, 4096)}
    assert len(set(sizes.values())) <= 41
    assert all(count <= size <= count * 1.125 for count, size in sizes.items())


def test_a_trace_sees_torchs_product_and_keeps_its_batch_free():
    class Product(torch.nn.Module):
        def forward(self, a, b):
            return matmul(a, b)

    a, b = torch.randn(128, 128), torch.randn(128, 128)
    free = {"a": {0: torch.export.Dim("batch")}, "b": None}
    assert "aten.mm." in str(torch.export.export(Product(), (a, b), dynamic_shapes=free).graph)
    torch.testing.assert_close(torch.func.jvp(lambda x: matmul(x, b), (a,), (a,))[1], a @ b)


def test_a_changed_weight_is_refused_as_with_a_small_product():
    layer, x = (
        paddle.nn.Linear(128, 128),
        paddle.to_tensor(np.ones((128, 128), "float32"), stop_gradient=False),
    )
    out = layer(x)
    with paddle.no_grad():
        layer.weight.add_(paddle.ones([128, 128]))
    with pytest.raises(RuntimeError, match="inplace|in place|in-place"):
        out.sum().backward()
