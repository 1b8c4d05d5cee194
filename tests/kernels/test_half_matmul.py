"""`matmul`, with the CPU taken to have no half-precision units."""

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from paddle_compat.kernels import half_matmul, matmul

HALVES = [torch.float16, torch.bfloat16]


class ProductDtypes(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.seen = []

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        if func is torch.ops.aten.mm.default:
            self.seen.append(args[0].dtype)
        return func(*args, **kwargs or {})


@pytest.fixture(autouse=True)
def no_half_units(monkeypatch):
    monkeypatch.setattr(half_matmul, "EMULATED_DTYPES", frozenset(HALVES))


@pytest.mark.parametrize("dtype", [*HALVES, torch.float32, torch.int64], ids=str)
@pytest.mark.parametrize("shapes", [[(7,), (7,)], [(3, 7), (7,)], [(2, 1, 3, 7), (4, 7, 5)]], ids=str)
def test_agrees_with_torch(dtype, shapes):
    a, b = (torch.randint(-4, 5, shape).to(dtype) for shape in shapes)
    torch.testing.assert_close(matmul(a, b), (a.double() @ b.double()).to(dtype), rtol=0, atol=0)


@pytest.mark.parametrize("autocast", [False, True])
@pytest.mark.parametrize("dtype", HALVES, ids=str)
def test_forward_and_backward_multiply_in_fp32(dtype, autocast):
    a = torch.ones(3, 3, dtype=dtype, requires_grad=True)
    with ProductDtypes() as products:
        with torch.autocast("cpu", dtype, enabled=autocast):
            out = matmul(a, a)
        out.sum().backward()
    assert products.seen == [torch.float32] * 3
    torch.testing.assert_close(a.grad, torch.full_like(a, 6))


def test_mixed_dtypes_are_still_an_error():
    with pytest.raises(RuntimeError, match="dtype"):
        matmul(torch.ones(2, 2).half(), torch.ones(2, 2))
