"""Normalization and dropout."""

from ..._core.checks import check_choice, check_type
from ..._core.tensor import Tensor
from ..._ops import ops
from ...nn.named_activation import activate
from ...static import nn
from ..legacy import legacy
from ._families import FLOATS, expect

__all__ = """affine_channel batch_norm data_norm dropout group_norm instance_norm l2_normalize layer_norm lrn
    spectral_norm""".split()

batch_norm, data_norm, group_norm = legacy(nn.batch_norm), legacy(nn.data_norm), legacy(nn.group_norm)
instance_norm, layer_norm, spectral_norm = (
    legacy(nn.instance_norm),
    legacy(nn.layer_norm),
    legacy(nn.spectral_norm),
)


@legacy
def l2_normalize(x: Tensor, axis: int | None, epsilon: float = 1e-12, name: str | None = None) -> Tensor:
    expect(FLOATS, x=x)
    return ops.norm(x, axis=0 if x.ndim == 1 else 1 if axis is None else axis, epsilon=epsilon)[0]


@legacy
def lrn(
    input: Tensor,
    n: int = 5,
    k: float = 1.0,
    alpha: float = 0.0001,
    beta: float = 0.75,
    name: str | None = None,
    data_format: str = "NCHW",
) -> Tensor:
    expect(FLOATS, input=input)
    if input.ndim != 4:
        raise ValueError(f"input must have 4 dimensions, not {input.ndim}.")
    check_choice(data_format, "data_format", ("NCHW", "NHWC"))
    return ops.lrn(input, n=n, k=k, alpha=alpha, beta=beta, data_format=data_format)[0]


@legacy
def affine_channel(
    x: Tensor,
    scale: Tensor | None = None,
    bias: Tensor | None = None,
    data_layout: str = "NCHW",
    name: str | None = None,
    act: str | None = None,
) -> Tensor:
    expect(FLOATS, x=x)
    return activate(ops.affine_channel(x, scale, bias, data_layout=data_layout), act)


@legacy
def dropout(
    x: Tensor,
    dropout_prob: float | Tensor,
    is_test: bool | None = None,
    seed: int | None = None,
    name: str | None = None,
    dropout_implementation: str = "downgrade_in_infer",
) -> Tensor:
    """By default, training leaves the kept values as they are, and inference scales them down."""
    check_type(dropout_prob, "dropout_prob", (float, int, Tensor))
    if not isinstance(dropout_prob, Tensor) and dropout_prob == 0:
        return x
    expect(FLOATS, x=x)
    return ops.dropout(
        x,
        dropout_prob=dropout_prob,
        is_test=bool(is_test),
        fix_seed=seed is not None,
        seed=seed or 0,
        dropout_implementation=dropout_implementation,
    )[0]
