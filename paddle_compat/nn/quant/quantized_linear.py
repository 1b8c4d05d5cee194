"""Linear layers whose weights are stored in 8 or 4 bits."""

from typing import Any

from ..._core.checks import check_choice, given
from ..._core.tensor import Tensor
from ..._ops import ops

__all__ = [
    "apply_per_channel_scale",
    "llm_int8_linear",
    "weight_dequantize",
    "weight_only_linear",
    "weight_quantize",
]

#: The layout of every GPU since Turing.
_USUAL_ARCH = 80


def _get_arch_info() -> int:
    return _USUAL_ARCH


def weight_quantize(
    x: Tensor, algo: str = "weight_only_int8", arch: int | None = None, group_size: int = -1
) -> tuple[Tensor, Tensor]:
    """The stored form of an `[inputs, outputs]` weight, and a scale for each column or group of its rows."""
    check_choice(group_size, "group_size", (-1, 64, 128))
    return ops.weight_quantize(x, algo=algo, arch=arch or _USUAL_ARCH, group_size=group_size)


def weight_dequantize(
    x: Tensor, scale: Tensor, algo: str = "weight_only_int8", out_dtype: Any = "float16", group_size: int = -1
) -> Tensor:
    """As in Paddle 3, the result has the type of `scale`, whatever `out_dtype` says."""
    check_choice(group_size, "group_size", (-1, 64, 128))
    return ops.weight_dequantize(x, scale, algo=algo, group_size=group_size)


def weight_only_linear(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    weight_scale: Tensor | None = None,
    weight_dtype: str = "int8",
    arch: int | None = None,
    group_size: int = -1,
) -> Tensor:
    check_choice(group_size, "group_size", (-1, 64, 128))
    return ops.weight_only_linear(
        x,
        weight,
        bias,
        given(weight_scale, "weight_scale"),
        weight_dtype=weight_dtype,
        arch=arch or _USUAL_ARCH,
        group_size=group_size,
    )


def llm_int8_linear(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    weight_scale: Tensor | None = None,
    threshold: float = 6.0,
) -> Tensor:
    return ops.llm_int8_linear(x, weight, bias, given(weight_scale, "weight_scale"), threshold=threshold)


def apply_per_channel_scale(x: Tensor, scales: Tensor) -> Tensor:
    return x * scales
