"""Ops that imitate quantization in floats. A scale is the magnitude that the largest integer stands for."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .._core.checks import check_choice
from .._core.dtype import FLOAT
from .._core.op_table import op
from .rounding import rounded


def _largest(bit_length: int) -> int:
    return 2 ** (bit_length - 1) - 1


def _along(scale: Tensor, axis: int, x: Tensor) -> Tensor:
    return scale.reshape([-1 if i == axis else 1 for i in range(x.ndim)])


def _quantized(x: Tensor, scale: Tensor, bit_length: int, round_type: int, restore: bool) -> Tensor:
    """`round_type` 0 rounds ties to even and then clips, and 1 clips and then rounds ties away from zero.

    With `restore` the integers are scaled back, and the gradient passes straight through.
    """
    top, values = _largest(bit_length), x.detach().to(torch.promote_types(x.dtype, torch.float32))
    scale = scale.detach().to(values.dtype)
    factor = top * torch.where(scale <= 1e-30, scale + 1e-6, scale).reciprocal()
    if round_type == 0:
        levels = (factor * values).round().clamp(-top - 1, top)
    else:
        levels = rounded(factor * values.clamp(-scale, scale))
    return (levels * scale / top).to(x.dtype) + (x - x.detach()) if restore else levels.to(x.dtype)


def _abs_max(x: Tensor) -> Tensor:
    return x.detach().abs().max().reshape(1)


def _moved(x: Tensor, accum: Tensor | None, state: Tensor | None, rate: float) -> tuple[Tensor, ...]:
    """The moving average of the largest magnitude, then its new denominator and numerator."""
    if accum is None or state is None:
        raise ValueError("InAccum and InState are needed unless is_test is set.")
    state, accum = rate * state.detach() + 1, rate * accum.detach() + _abs_max(x).to(accum.dtype)
    return accum / state, state, accum


def _enter_family(verb: str, restore: bool) -> None:
    options: dict[str, Any] = {"dtypes": FLOAT, "differentiable": restore}

    @op(f"fake_{verb}_abs_max", "X -> Out OutScale", **options)
    def whole(x: Tensor, *, bit_length: int = 8, round_type: int = 1) -> tuple[Tensor, ...]:
        scale = _abs_max(x)
        return _quantized(x, scale[0], bit_length, round_type, restore), scale

    @op(f"fake_channel_wise_{verb}_abs_max", "X -> Out OutScale", **options)
    def by_channel(
        x: Tensor, *, quant_axis: int = 0, bit_length: int = 8, round_type: int = 1
    ) -> tuple[Tensor, ...]:
        check_choice(quant_axis, "quant_axis", (0, 1))
        scale = x.detach().abs().movedim(quant_axis, 0).reshape(x.shape[quant_axis], -1).amax(1)
        return _quantized(x, _along(scale, quant_axis, x), bit_length, round_type, restore), scale

    @op(
        f"fake_{verb}_moving_average_abs_max",
        "X InScale InAccum? InState? -> Out OutScale OutState? OutAccum?",
        no_grad="InScale InAccum InState",
        **options,
    )
    def averaged(
        x: Tensor,
        in_scale: Tensor,
        in_accum: Tensor | None,
        in_state: Tensor | None,
        *,
        moving_rate: float = 0.9,
        bit_length: int = 8,
        round_type: int = 1,
        is_test: bool = False,
    ) -> tuple[Tensor | None, ...]:
        kept = [None if value is None else value.detach().clone() for value in (in_scale, in_state, in_accum)]
        stats: Sequence[Any] = kept if is_test else _moved(x, in_accum, in_state, moving_rate)
        return _quantized(x, stats[0].reshape(()), bit_length, round_type, restore), *stats


_enter_family("quantize", restore=False)
_enter_family("quantize_dequantize", restore=True)


@op(
    "fake_quantize_range_abs_max",
    "X InScale Iter? InScales? -> Out OutScale OutScales?",
    dtypes=FLOAT,
    rereads={"InScales": "OutScales"},
    differentiable=False,
)
def range_abs_max(
    x: Tensor,
    in_scale: Tensor,
    step: Tensor | None,
    in_window: Tensor | None,
    *,
    window_size: int = 10000,
    bit_length: int = 8,
    round_type: int = 1,
    is_test: bool = False,
) -> tuple[Tensor | None, ...]:
    """The scale is the largest magnitude of the last `window_size` steps."""
    scale = in_scale.clone()
    window = in_scale.new_zeros(window_size) if in_window is None else in_window.clone()
    if not is_test:
        if step is None or (in_window is None and int(step) >= window_size):
            raise ValueError("Training needs Iter, and from step window_size on, a persistable OutScales.")
        position, current = int(step) % window_size, _abs_max(x)
        was_largest = (window[position] - scale).abs() < 1e-6
        window[position] = current[0]
        scale = torch.maximum(torch.where(was_largest, window.max(), scale), current)
    elif in_window is None:
        window[0] = scale.reshape(())
    return _quantized(x, scale.reshape(()), bit_length, round_type, restore=False), scale, window


@op(
    "moving_average_abs_max_scale",
    "X InAccum? InState? -> Out? OutScale? OutState? OutAccum?",
    dtypes=FLOAT,
    no_grad="InAccum InState",
)
def moving_average_abs_max_scale(
    x: Tensor,
    in_accum: Tensor | None,
    in_state: Tensor | None,
    *,
    moving_rate: float = 0.9,
    is_test: bool = False,
) -> tuple[Tensor | None, ...]:
    if not is_test:
        return x, *_moved(x, in_accum, in_state, moving_rate)
    if in_accum is None or in_state is None:
        return x, None, None, None
    return x, in_accum / torch.where(in_state > 0, in_state, 1), in_state.clone(), in_accum.clone()


@op("fake_dequantize_max_abs dequantize_abs_max", "X Scale -> Out", differentiable=False)
def dequantize_max_abs(x: Tensor, scale: Tensor, *, max_range: float) -> Tensor:
    return x * scale.reshape(()) / max_range


@op("fake_channel_wise_dequantize_max_abs", "X Scales* -> Out", dtypes=FLOAT, differentiable=False)
def dequantize_by_channel(
    x: Tensor,
    scales: Sequence[Tensor],
    *,
    quant_bits: Sequence[int] = (8,),
    quant_axis: int = 0,
    x_num_col_dims: int = 1,
) -> Tensor:
    """One scale is a weight's. Two are those of a weight and an activation, and `x` is their product."""
    axis = x_num_col_dims if x_num_col_dims > 1 or len(scales) == 2 else quant_axis
    out = x * _along(scales[0], axis, x) / _largest(quant_bits[0])
    return out * scales[1].reshape(()) / _largest(quant_bits[1]) if len(scales) == 2 else out


@op("dequantize_log", "X Dict -> Out", differentiable=False)
def dequantize_log(x: Tensor, table: Tensor) -> Tensor:
    """The low seven bits index the table, and the top one is the sign."""
    return torch.where(x < 0, -1, 1) * table[x.long() % 128]
