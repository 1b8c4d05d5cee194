"""The many ways to spell a window's size, stride, padding and layout, reduced to an op's attributes."""

from numbers import Integral
from typing import Any

from ..._core.checks import are_ints, check_choice, check_type
from ..._core.errors import ArgumentTypeError
from ..._core.tensor import Tensor

#: For each number of spatial axes, the channel-first layout and the channel-last one.
LAYOUTS = {1: ("NCL", "NLC"), 2: ("NCHW", "NHWC"), 3: ("NCDHW", "NDHWC")}


def is_channel_last(data_format: str, rank: int) -> bool:
    check_choice(data_format, "data_format", LAYOUTS[rank])
    return data_format[1] != "C"


def check_rank(x: Tensor, ndim: int, name: str = "x") -> None:
    check_type(x, name, Tensor)
    if x.ndim != ndim:
        raise ValueError(f"{name} must have {ndim} dimensions, but its shape is {list(x.shape)}.")


def per_axis(value: Any, rank: int, name: str) -> list[Any]:
    """One integer for each spatial axis, from one for all or from a sequence."""
    if type(value) is int:
        return [value] * rank
    if type(value) is list and len(value) == rank and are_ints(value):
        return [*value]
    if isinstance(value, Integral):
        return [int(value)] * rank
    try:
        items = list(value)
    except TypeError:
        raise ArgumentTypeError(f"{name} must be an int or {rank} ints, not {value!r}.") from None
    if len(items) != rank or not all(type(x) is int or isinstance(x, Integral | Tensor) for x in items):
        raise ArgumentTypeError(f"{name} must be an int or {rank} ints, not {value!r}.")
    return items


def padding_attrs(padding: Any, rank: int, channel_last: bool) -> tuple[list[int], str]:
    """An op's `paddings` and `padding_algorithm`.

    `padding` is "SAME", "VALID", an int, an int an axis, two ints an axis, or a pair for every axis.
    """
    if type(padding) is int and padding >= 0:
        return [padding] * rank, "EXPLICIT"
    if isinstance(padding, str):
        check_choice(padding.upper(), "padding", ("SAME", "VALID"))
        return [0] * rank, padding.upper()
    is_list = isinstance(padding, list | tuple)
    if is_list and len(padding) == rank + 2 and isinstance(padding[0], list | tuple):
        if any(padding[0]) or any(padding[-1 if channel_last else 1]):
            raise ValueError(f"The batch and channel axes can't be padded, but padding is {padding}.")
        padding = [width for pair in (padding[1:-1] if channel_last else padding[2:]) for width in pair]
    widths = per_axis(padding, 2 * rank if is_list and len(padding) == 2 * rank else rank, "padding")
    if min(widths) < 0:
        raise ValueError(f"padding can't be negative, but is {padding}.")
    return widths[::2] if len(widths) > rank and widths[::2] == widths[1::2] else widths, "EXPLICIT"


def with_unit_height(paddings: list[int]) -> list[int]:
    """The paddings of a 1-D window, for the 2-D op that computes it."""
    return [0] * len(paddings) + paddings
