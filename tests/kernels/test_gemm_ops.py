"""The `torch.library` ops: registrations, and life under `torch.compile`."""

import pytest
import torch

from paddle_compat import kernels

pytest.importorskip("triton")
OPS = torch.ops.paddle_compat


def layer():
    torch.manual_seed(0)
    return [torch.randn(shape, requires_grad=True) for shape in [(5, 3), (3, 4), (4,)]]


def test_registrations_pass_opcheck():
    x, w, bias = layer()
    dout = torch.randn(5, 4)
    for op, arguments in [
        (OPS.gemm_epilogue, (x, w, bias, "gelu", True)),
        (OPS.gemm_epilogue, (x, w, None, "relu", False)),
        (OPS.gemm_epilogue_dx, (dout, w.detach(), "gelu", x.detach())),
        (OPS.gemm_epilogue_dw, (dout, x.detach(), True)),
    ]:
        assert set(torch.library.opcheck(op.default, arguments).values()) == {"SUCCESS"}


def test_gelu_has_a_gradient_without_a_kept_preactivation():
    x, w, bias = leaves = layer()
    got = torch.autograd.grad(OPS.gemm_epilogue(*leaves, "gelu", False)[0].sum(), leaves)
    torch.testing.assert_close(got, torch.autograd.grad(torch.nn.functional.gelu(x @ w + bias).sum(), leaves))


def test_ops_refuse_operands_that_would_be_read_out_of_bounds():
    dout = torch.ones(5, 4)
    with pytest.raises(ValueError, match="w must have shape"):
        OPS.gemm_epilogue_dx(dout, torch.ones(3, 2), "none", None)
    with pytest.raises(ValueError, match="x must have shape"):
        OPS.gemm_epilogue_dw(dout, torch.ones(2, 3), True)
    with pytest.raises(TypeError, match="float64"):
        OPS.gemm_epilogue_dw(dout.double(), dout.double(), True)


def test_compiles_without_a_graph_break(path):
    def model(x, w, bias):
        return kernels.gemm_epilogue(x, w, bias, "gelu").sum()

    leaves = layer()
    expected = torch.autograd.grad(model(*leaves), leaves)
    torch.compiler.reset()
    before = kernels.launch_counts()["backward_dw"]
    got = torch.autograd.grad(torch.compile(model, fullgraph=True, backend="aot_eager")(*leaves), leaves)
    torch.testing.assert_close(got, expected)
    assert kernels.launch_counts()["backward_dw"] - before == (path == "triton")
