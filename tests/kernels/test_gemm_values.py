"""Both CPU paths against float64."""

import functools

import pytest
import torch
import torch.nn.functional as F

from paddle_compat.kernels import gemm_epilogue, gemm_epilogue_backward, gemm_epilogue_forward

DTYPES = [torch.float32, torch.float16, torch.bfloat16]
REFERENCE = {
    "none": lambda z: z,
    "relu": F.relu,
    "gelu": F.gelu,
    "gelu_tanh": functools.partial(F.gelu, approximate="tanh"),
}
LAYOUTS = {
    "rows": lambda t: t,
    "columns": lambda t: t.t().contiguous().t(),
    "gaps": lambda t: torch.stack([t, t * torch.nan], -1)[..., 0],
    "broadcast": lambda t: t[:1].expand(t.shape),
}


def operands(m, k, n, dtype):
    """x, w, bias, dout and the preactivation of x."""
    generator = torch.Generator().manual_seed(0)
    x, w, bias, dout, z = (torch.randn(s, generator=generator) for s in [(m, k), (k, n), n, (m, n), (m, k)])
    return [t.to(dtype) for t in (x, w / max(k, 1) ** 0.5, bias, dout, z)]


def assert_rounded(actual, exact, dtype, roundings=1):
    """Allow fp32 summation noise, and half a unit in the last place for each rounding to `dtype`."""
    assert actual.dtype == dtype
    scale = exact.abs().max().item() if exact.numel() else 0.0
    half_ulp = torch.finfo(dtype).eps / 2
    # An earlier rounding moves a value that an activation then scales, so its error is not relative.
    atol = scale * (1e-6 + (roundings - 1) * half_ulp)
    torch.testing.assert_close(actual.double(), exact, rtol=half_ulp, atol=atol)


def check_passes(path, activation, x, w, bias, dout, z_in):
    # torch rounds the product before the activation; the kernel keeps it in fp32.
    roundings = 2 if path == "torch" and activation.startswith("gelu") else 1
    exact_z = x.double() @ w.double() + (0 if bias is None else bias.double())
    out, z = gemm_epilogue_forward(x, w, bias, activation, True)
    assert_rounded(z, exact_z, x.dtype)
    assert_rounded(out, REFERENCE[activation](exact_z), x.dtype, roundings)

    dx, dw, dbias = gemm_epilogue_backward(dout, x, w, input_activation=activation, input_preactivation=z_in)
    leaf = z_in.double().requires_grad_()
    (exact_dx,) = torch.autograd.grad(REFERENCE[activation](leaf), leaf, dout.double() @ w.double().t())
    assert_rounded(dx, exact_dx, x.dtype, roundings)
    assert_rounded(dw, x.double().t() @ dout.double(), x.dtype)
    assert_rounded(dbias, dout.double().sum(0), x.dtype)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("activation", REFERENCE)
def test_every_activation_and_dtype(path, activation, dtype):
    check_passes(path, activation, *operands(67, 71, 131, dtype))


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize(
    "shape",
    [(1, 1, 1), (3, 200, 1), (64, 64, 128), (901, 5, 7), (0, 5, 7), (5, 0, 7), (5, 7, 0), (0, 0, 0)],
    ids=str,
)
def test_odd_and_empty_shapes(path, shape, dtype):
    check_passes(path, "relu", *operands(*shape, dtype))


def test_a_last_band_with_fewer_tile_rows(path):
    check_passes(path, "none", *operands(64 * 10 + 1, 3, 130, torch.float32))


@pytest.mark.parametrize("x_layout", LAYOUTS)
@pytest.mark.parametrize("w_layout", LAYOUTS)
def test_any_strides(path, x_layout, w_layout):
    x, w, bias, dout, z = operands(19, 23, 11, torch.float16)
    like_x, like_w = LAYOUTS[x_layout], LAYOUTS[w_layout]
    check_passes(path, "gelu", like_x(x), like_w(w), like_w(bias), like_w(dout), like_x(z))


def test_without_a_bias(path):
    x, w, _, dout, z = operands(9, 5, 7, torch.float32)
    check_passes(path, "gelu_tanh", x, w, None, dout, z)


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("operand", ["x", "w", "dout", "z"])
def test_offsets_beyond_32_bits(triton_path, operand, axis):
    # Only the pages under the nine elements are ever touched.
    tensors = dict(zip(["x", "w", "bias", "dout", "z"], operands(3, 3, 3, torch.float16), strict=True))
    strides = (2**30 + 8, 1) if axis == 0 else (1, 2**30 + 8)
    tensors[operand] = torch.empty_strided((3, 3), strides, dtype=torch.float16).copy_(tensors[operand])
    check_passes("triton", "gelu", *tensors.values())


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16], ids=str)
def test_accumulates_in_fp32(path, dtype):
    ones = torch.ones(4096, 1, dtype=dtype)  # A half-precision sum of ones stalls at 2048 or sooner.
    _, dw, dbias = gemm_epilogue_backward(ones, ones, ones[:1], need_dx=False)
    assert [gemm_epilogue(ones.t(), ones, None, "none").item(), dw.item(), dbias.item()] == [4096] * 3


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("activation", REFERENCE)
def test_nan_survives_and_large_values_saturate(path, activation, dtype):
    x = torch.tensor([[torch.nan], [-1024.0], [1024.0]], dtype=dtype)
    w = torch.ones(1, 1, dtype=dtype)
    expected = REFERENCE[activation](x.double()).to(dtype)
    torch.testing.assert_close(
        gemm_epilogue(x, w, None, activation), expected, equal_nan=True, rtol=0, atol=0
    )
    dx, _, _ = gemm_epilogue_backward(
        w.expand(2, 1), x[1:], w, input_activation=activation, input_preactivation=x[1:]
    )
    assert dx.flatten().tolist() == [activation == "none", 1]


def test_fp16_overflow_is_infinite(path):
    x = torch.full((1, 2), 200.0, dtype=torch.float16)
    assert gemm_epilogue(x, x.t(), None, "relu").item() == torch.inf


@pytest.mark.parametrize("activation", REFERENCE)
def test_first_and_second_gradients(path, activation):
    def gradients(function, x, w, bias, dout):
        leaves = [t.requires_grad_() for t in (x, w, bias)]
        plain = torch.autograd.grad(function(*leaves), leaves, dout)
        first = torch.autograd.grad(function(*leaves).square(), leaves, dout, create_graph=True)
        return [*plain, *first, *torch.autograd.grad(sum(g.square().sum() for g in first), leaves)]

    tensors = operands(13, 9, 11, torch.float32)[:4]
    exact = gradients(lambda x, w, b: REFERENCE[activation](x @ w + b), *(t.double() for t in tensors))
    actual = gradients(lambda x, w, b: gemm_epilogue(x, w, b, activation), *tensors)
    for got, want in zip(actual, exact, strict=True):
        assert_rounded(got.detach(), want.detach(), torch.float32)
