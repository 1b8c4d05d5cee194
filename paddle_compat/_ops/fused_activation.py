"""A sum or a batch norm with the activation that follows it, which works in the first step's buffer."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .._core.checks import check_choice
from .._core.dtype import FLOAT
from .._core.op_table import TABLE, Meta, gradient, op
from .batch_norm import batch_norm
from .elementwise import add, add_grad, broadcast_rule, multiply

#: Activations whose gradient needs only their result: each in place, and that gradient.
ACTIVATIONS: dict[str, Any] = {
    "relu": (torch.relu_, lambda grad, out: torch.ops.aten.threshold_backward(grad, out, 0)),
    "tanh": (torch.tanh_, torch.ops.aten.tanh_backward),
    "sigmoid": (torch.sigmoid_, torch.ops.aten.sigmoid_backward),
}
_ADD_RELU = ("relu", "elementwise_add")
_BINARY: dict[str, Any] = {"elementwise_add": add, "elementwise_mul": multiply}


def _activation(name: str) -> Any:
    check_choice(name, "The activation", tuple(ACTIVATIONS))
    return ACTIVATIONS[name]


@op(
    "fused_elemwise_add_activation",
    "X Y -> Out",
    dtypes=FLOAT,
    ignores="scale save_intermediate_out",
    infer=broadcast_rule,
)
def add_activation(
    x: Tensor, y: Tensor, *, axis: int = -1, functor_list: Sequence[str] = _ADD_RELU
) -> Tensor:
    if list(functor_list[1:]) != ["elementwise_add"]:
        raise NotImplementedError(
            f"functor_list must be an activation and elementwise_add, not {functor_list}."
        )
    return _activation(functor_list[0])[0](add(x, y, axis=axis))


@gradient("fused_elemwise_add_activation", "X.shape Y.shape Out Out@GRAD")
def add_activation_grad(
    needs: Sequence[bool],
    x: torch.Size,
    y: torch.Size,
    out: Tensor,
    grad: Tensor,
    *,
    axis: int = -1,
    functor_list: Sequence[str] = _ADD_RELU,
) -> Any:
    return add_grad(needs, x, y, _activation(functor_list[0])[1](grad, out), axis=axis)


def _pair_rule(x: Meta, y: Meta, *, functor_list: Sequence[str], **attrs: Any) -> tuple[Meta, Meta]:
    out = broadcast_rule(x, y, **attrs)
    return out, y if functor_list[0] in _BINARY else out


@op(
    "fused_elemwise_activation",
    "X Y -> Out IntermediateOut?",
    dtypes=FLOAT,
    ignores="save_intermediate_out",
    infer=_pair_rule,
)
def fused_elemwise_activation(
    x: Tensor, y: Tensor, *, functor_list: Sequence[str] = (), axis: int = -1, scale: float = 0.0
) -> tuple[Tensor, Tensor]:
    """`functor_list` is outermost first: `unary(binary(x, y))`, or `binary(x, unary(y))`."""
    outer, inner = functor_list
    unary = {"scale": lambda t: t * scale, "relu": torch.relu, "tanh": torch.tanh, "sigmoid": torch.sigmoid}
    unary["gelu"] = lambda t: torch.nn.functional.gelu(t, approximate="tanh")
    check_choice(inner, "The inner function", unary if outer in _BINARY else _BINARY)
    if outer in _BINARY:
        middle = unary[inner](y)
        return _BINARY[outer](x, middle, axis=axis), middle
    check_choice(outer, "The outer function", unary)
    middle = _BINARY[inner](x, y, axis=axis)
    return unary[outer](middle), middle


def _rule(x: Meta, *inputs: Any, **attrs: Any) -> Any:
    return TABLE["batch_norm"].infer(x, *inputs[-4:], **attrs)  # type: ignore[misc]


_STATE = "Scale? Bias? Mean Variance -> Y MeanOut=Mean VarianceOut=Variance SavedMean? SavedVariance?"
_OPTIONS: dict[str, Any] = {"dtypes": FLOAT, "no_grad": "Mean Variance", "infer": _rule}


@op("fused_bn_add_activation", f"X Z? {_STATE}", **_OPTIONS)
def batch_norm_add_activation(
    x: Tensor,
    z: Tensor | None,
    scale: Tensor | None,
    bias: Tensor | None,
    mean: Tensor,
    variance: Tensor,
    *,
    act_type: str = "relu",
    is_test: bool = False,
    momentum: float = 0.9,
    epsilon: float = 1e-5,
    data_layout: str = "NHWC",
    use_global_stats: bool = False,
    trainable_statistics: bool = False,
    all_outputs: bool = False,
) -> tuple[Any, ...]:
    y, *statistics = batch_norm(
        *(x, scale, bias, mean, variance),
        is_test=is_test,
        momentum=momentum,
        epsilon=epsilon,
        data_layout=data_layout,
        use_global_stats=use_global_stats,
        trainable_statistics=trainable_statistics,
        all_outputs=all_outputs,
    )
    if z is not None:
        y = y.add_(z) if y.shape == z.shape else y + z
    return _activation(act_type)[0](y), *statistics


def _without_addend(x: Tensor, scale: Any, bias: Any, mean: Tensor, variance: Tensor, **attrs: Any) -> Any:
    return batch_norm_add_activation(x, None, scale, bias, mean, variance, **attrs)


op("fused_batch_norm_act", f"X {_STATE}", **_OPTIONS)(_without_addend)
TABLE["fused_batch_norm_act"].attrs.update(TABLE["fused_bn_add_activation"].attrs)
