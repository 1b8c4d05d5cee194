"""Normalization."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any

from ..._core.checks import check_choice, check_type
from ..._core.tensor import Tensor
from ..._graph.storage import write_to
from ..._ops import ops
from ...tensor._torch_orders import or_torchs_order
from ...tensor.arithmetic import maximum

__all__ = [
    "batch_norm",
    "group_norm",
    "instance_norm",
    "layer_norm",
    "local_response_norm",
    "normalize",
    "rms_norm",
]

_LAYOUTS = dict.fromkeys(("NC", "NCL", "NCHW", "NCDHW"), "NCHW") | dict.fromkeys(
    ("NLC", "NHWC", "NDHWC"), "NHWC"
)


def norm_layout(data_format: str) -> str:
    """The ops only tell channel-first from channel-last."""
    check_choice(data_format, "data_format", _LAYOUTS)
    return _LAYOUTS[data_format]


def normalize(
    x: Tensor,
    p: float = 2,
    axis: int = 1,
    epsilon: float = 1e-12,
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """`x` over its `p`-norm along an axis, or over `epsilon` where that is larger."""
    check_type(p, "p", (int, float))
    check_type(axis, "axis", int)
    length = ops.p_norm(x, porder=float(p), axis=axis, keepdim=True)
    least = ops.fill_constant(shape=[1], value=epsilon, dtype=length.dtype)
    result = ops.elementwise_div(x, maximum(length, least))
    return result if out is None else write_to(out, result)


def batch_norm(
    x: Tensor,
    running_mean: Tensor,
    running_var: Tensor,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    training: bool = False,
    momentum: float = 0.9,
    epsilon: float = 1e-05,
    data_format: str = "NCHW",
    use_global_stats: bool | None = None,
    name: str | None = None,
) -> Tensor:
    """`use_global_stats`, if it is given, overrides `training`."""
    return ops.batch_norm(
        *(x, weight, bias, running_mean, running_var),
        is_test=not training,
        momentum=momentum,
        epsilon=epsilon,
        data_layout=norm_layout(data_format),
        use_global_stats=not training if use_global_stats is None else use_global_stats,
        trainable_statistics=use_global_stats is not None and not use_global_stats,
    )[0]


def _trailing_shape(x: Tensor, normalized_shape: Any) -> list[int]:
    check_type(x, "x", Tensor)
    if isinstance(normalized_shape, (list, tuple)):
        shape = list(normalized_shape)
    else:
        check_type(normalized_shape, "normalized_shape", (list, tuple, Integral))
        shape = [normalized_shape]
    if list(x.shape[-len(shape) :]) != shape:
        raise ValueError(f"The shape of x must end with normalized_shape, {shape}, but is {list(x.shape)}.")
    return shape


def layer_norm(
    x: Tensor,
    normalized_shape: int | Sequence[int],
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    epsilon: float = 1e-05,
    name: str | None = None,
) -> Tensor:
    count = len(_trailing_shape(x, normalized_shape))
    return ops.layer_norm(x, weight, bias, epsilon=epsilon, begin_norm_axis=x.ndim - count)[0]


def rms_norm(
    input: Tensor,
    normalized_shape: Sequence[int],
    weight: Tensor | None = None,
    eps: float = 1e-05,
    name: str | None = None,
) -> tuple[Tensor, Tensor]:
    """The result, and the inverse of each root mean square."""
    return ops.rms_normalize(
        input, weight, normalized_shape=_trailing_shape(input, normalized_shape), epsilon=eps
    )


def instance_norm(
    x: Tensor,
    running_mean: Tensor | None = None,
    running_var: Tensor | None = None,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    use_input_stats: bool = True,
    momentum: float = 0.9,
    eps: float = 1e-05,
    data_format: str = "NCHW",
    name: str | None = None,
) -> Tensor:
    """As in Paddle, each sample's own statistics are used, and axis 1 holds the channels in any `data_format`."""
    return ops.instance_norm(x, weight, bias, epsilon=eps)[0]


@or_torchs_order(2, Tensor | None, "weight bias epsilon")
def group_norm(
    x: Tensor,
    num_groups: int,
    epsilon: float = 1e-05,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    data_format: str = "NCHW",
    name: str | None = None,
) -> Tensor:
    return ops.group_norm(
        x, weight, bias, epsilon=epsilon, groups=num_groups, data_layout=norm_layout(data_format)
    )[0]


def local_response_norm(
    x: Tensor,
    size: int,
    alpha: float = 0.0001,
    beta: float = 0.75,
    k: float = 1.0,
    data_format: str = "NCHW",
    name: str | None = None,
) -> Tensor:
    """`x / (k + alpha * mean of squares over size channels) ** beta`."""
    layout = norm_layout(data_format)
    check_type(x, "x", Tensor)
    if x.ndim < 3 or 0 in x.shape[1:]:
        raise ValueError(
            f"x must have 3 or more dimensions and some values, but its shape is {list(x.shape)}."
        )
    return ops.local_response_norm(x, size=size, alpha=alpha, beta=beta, k=k, data_format=layout)
