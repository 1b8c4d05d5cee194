"""Normalization and dropout."""

from typing import Any

from ..._core.checks import check_choice, check_type, given
from ..._core.state import state
from ..._core.tensor import Tensor
from ..._ops import ops
from ...nn.named_activation import activate
from ...static import nn
from ...static.nn.normalization import _creator, batch_norm_inputs
from ..legacy import legacy
from ._families import FLOATS, expect

__all__ = """affine_channel batch_norm data_norm dropout group_norm inplace_abn instance_norm l2_normalize
    layer_norm lrn spectral_norm""".split()

batch_norm, data_norm, group_norm = legacy(nn.batch_norm), legacy(nn.data_norm), legacy(nn.group_norm)
instance_norm, layer_norm, spectral_norm = (
    legacy(nn.instance_norm),
    legacy(nn.layer_norm),
    legacy(nn.spectral_norm),
)


@legacy
def inplace_abn(
    input: Tensor,
    act: str | None = None,
    is_test: bool = False,
    momentum: float | Tensor = 0.9,
    epsilon: float = 1e-05,
    param_attr: Any = None,
    bias_attr: Any = None,
    data_layout: str = "NCHW",
    name: str | None = None,
    moving_mean_name: str | None = None,
    moving_variance_name: str | None = None,
    do_model_average_for_mean_and_var: bool = True,
    use_global_stats: bool = False,
    act_alpha: float = 1.0,
) -> Tensor:
    """Batch normalization and an activation in one op."""
    assert act in (None, "identity", "leaky_relu", "elu"), f"inplace_abn doesn't support the act {act!r}."
    inputs = batch_norm_inputs(
        *(_creator(name, "inplace_abn"), input, data_layout, (param_attr, bias_attr)),
        *((moving_mean_name, moving_variance_name), do_model_average_for_mean_and_var),
    )
    return ops.inplace_abn(
        *inputs,
        is_test=is_test,
        momentum=momentum,
        epsilon=epsilon,
        data_layout=data_layout,
        use_global_stats=use_global_stats,
        activation=act or "identity",
        alpha=act_alpha,
    )[0]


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
    return activate(
        ops.affine_channel(x, given(scale, "scale"), given(bias, "bias"), data_layout=data_layout), act
    )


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
    if is_test is None:
        is_test = not state.training and (not state.static or state.tracing)
    return ops.dropout(
        x,
        dropout_prob=dropout_prob,
        is_test=is_test,
        fix_seed=seed is not None,
        seed=seed or 0,
        dropout_implementation=dropout_implementation,
    )[0]
