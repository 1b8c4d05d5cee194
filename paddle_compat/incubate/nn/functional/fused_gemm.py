"""A matrix product with its bias and activation, on the fused kernel."""

from ...._core.checks import check_choice
from ...._core.tensor import Tensor
from ...._ops import ops

__all__ = ["fused_linear", "fused_linear_activation", "fused_matmul_bias"]


def fused_matmul_bias(
    x: Tensor,
    y: Tensor,
    bias: Tensor | None = None,
    transpose_x: bool = False,
    transpose_y: bool = False,
    name: str | None = None,
) -> Tensor:
    if bias is None:
        return ops.matmul_v2(x, y, trans_x=transpose_x, trans_y=transpose_y)
    return fused_linear_activation(x, y, bias, transpose_x, transpose_y)


def fused_linear(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    transpose_weight: bool = False,
    name: str | None = None,
) -> Tensor:
    return fused_matmul_bias(x, weight, bias, False, transpose_weight)


def fused_linear_activation(
    x: Tensor,
    y: Tensor,
    bias: Tensor,
    trans_x: bool = False,
    trans_y: bool = False,
    activation: str | None = None,
) -> Tensor:
    """`activation` is "relu", "gelu" (the tanh form, as in Paddle) or None."""
    return ops.fused_gemm_epilogue(
        x, y, bias, trans_x=trans_x, trans_y=trans_y, activation=activation or "none"
    )[0]


def fp8_fp8_half_gemm_fused(
    x: Tensor,
    y: Tensor,
    transpose_x: bool = False,
    transpose_y: bool = False,
    bias: Tensor | None = None,
    scale: float = 1.0,
    output_dtype: str = "float16",
    act: str = "identity",
    name: str | None = None,
) -> Tensor:
    """`act(scale * x @ y + bias)` of float8 matrices, computed in float32."""
    check_choice(act, "act", ("identity", "relu", "gelu"))
    out = scale * x.astype("float32").matmul(y.astype("float32"), transpose_x, transpose_y)
    out = out if bias is None else out + bias.astype("float32")
    return (out if act == "identity" else getattr(ops, act)(out)).astype(output_dtype)
