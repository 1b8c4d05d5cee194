"""Resizing and padding."""

from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np

from ..._core.checks import are_ints, check_choice, check_type
from ..._core.dtype import VarType
from ..._core.errors import ArgumentTypeError
from ..._core.state import state
from ..._core.tensor import Tensor
from ..._ops import ops
from ...tensor._torch_orders import or_torchs_order
from . import pooling
from .window_args import LAYOUTS, is_channel_last

__all__ = ["interpolate", "pad", "upsample", "zeropad2d"]

#: The numbers of spatial axes that each mode takes.
_RANKS = {
    "nearest": (2, 3),
    "linear": (1,),
    "bilinear": (2,),
    "bicubic": (2,),
    "trilinear": (3,),
    "area": (1, 2, 3),
}


def size_attrs(size: Any, rank: int) -> dict[str, Any]:
    """The attributes of a resizing op for a target size, which may be a tensor or hold some."""
    if isinstance(size, Tensor):
        if list(size.shape) not in ([rank], [-1]):
            raise ValueError(f"A size tensor must have shape [{rank}], not {list(size.shape)}.")
        return {"out_size": size if size.dtype == VarType.INT32 else ops.cast(size, out_dtype=VarType.INT32)}
    check_type(size, "size", (list, tuple, np.ndarray))
    if len(size) != rank:
        raise ValueError(f"size must have {rank} items, not {len(size)}.")
    if any(isinstance(n, Tensor) for n in size):
        return {"size_list": list(size)}
    return dict(zip(("out_d", "out_h", "out_w")[-rank:], map(int, size)))


def _scale_attr(scale: Any, rank: int) -> Any:
    if isinstance(scale, Tensor):
        return scale
    if isinstance(scale, int | float | np.generic):
        return [float(scale)] * rank
    if isinstance(scale, np.ndarray):
        scale = np.broadcast_to(scale, rank).tolist()
    check_type(scale, "scale_factor", (list, tuple))
    if len(scale) != rank:
        raise ValueError(f"scale_factor must have {rank} items, not {len(scale)}.")
    return [s if isinstance(s, Tensor) else float(s) for s in scale]


def _scaled_size(x: Tensor, scale: Any, channel_last: bool) -> list[int]:
    sizes = x.shape[1:-1] if channel_last else x.shape[2:]
    if min(sizes) < 0:
        raise ValueError(
            f"This use of scale_factor needs known sizes, but the shape of x is {list(x.shape)}."
        )
    factors = np.broadcast_to(np.asarray(_scale_attr(scale, len(sizes)), dtype=float), len(sizes))
    return [int(n * factor) for n, factor in zip(sizes, factors)]


def _area(x: Tensor, size: Any) -> Tensor:
    """As in Paddle, the last axes are resized in any layout."""
    return getattr(pooling, f"adaptive_avg_pool{x.ndim - 2}d")(x, size)


@or_torchs_order(5, bool | None, "recompute_scale_factor antialias")
def interpolate(
    x: Tensor,
    size: Any = None,
    scale_factor: Any = None,
    mode: str = "nearest",
    align_corners: bool = False,
    align_mode: int = 0,
    data_format: str | None = None,
    name: str | None = None,
    *,
    recompute_scale_factor: bool | None = None,
    antialias: bool = False,
) -> Tensor:
    """Without `align_corners`, a linear mode samples at pixel centres if `align_mode` is 0, or from the corner."""
    check_type(x, "x", Tensor)
    mode, rank = mode.lower(), x.ndim - 2
    check_choice(mode, "mode", _RANKS)
    if rank not in _RANKS[mode]:
        raise ValueError(f"The mode {mode!r} can't resize a tensor of {x.ndim} dimensions.")
    if (size is None) == (scale_factor is None):
        raise ValueError("Give one of size and scale_factor.")
    check_type(align_corners, "align_corners", bool)
    check_choice(align_mode, "align_mode", (0, 1))
    if align_corners and mode == "nearest":
        raise ValueError("align_corners is only for the linear and cubic modes.")
    if antialias and (mode not in ("bilinear", "bicubic") or align_mode):
        raise ValueError("antialias is only for the bilinear and bicubic modes, with align_mode=0.")
    layout = (data_format or LAYOUTS[rank][0]).upper()
    if mode == "area" and layout == "NCHW":  # Paddle takes its old default at any rank in this mode.
        layout = LAYOUTS[rank][0]
    channel_last = is_channel_last({"NCW": "NCL", "NWC": "NLC"}.get(layout, layout), rank)
    if size is None and (recompute_scale_factor or mode == "area"):
        size = _scaled_size(x, scale_factor, channel_last and mode != "area")
    if mode == "area":
        return _area(x, size)
    return getattr(ops, f"{mode}_interp_v2")(
        x,
        data_layout=LAYOUTS[2][int(channel_last)],
        interp_method=mode,
        align_corners=align_corners,
        align_mode=align_mode,
        antialias=antialias,
        **({"scale": _scale_attr(scale_factor, rank)} if size is None else size_attrs(size, rank)),
    )


def upsample(
    x: Tensor,
    size: Any = None,
    scale_factor: Any = None,
    mode: str = "nearest",
    align_corners: bool = False,
    align_mode: int = 0,
    data_format: str | None = None,
    name: str | None = None,
) -> Tensor:
    return interpolate(x, size, scale_factor, mode, align_corners, align_mode, data_format)


class PaddingError(ValueError, AssertionError):
    """`pad` can't use its arguments. Paddle asserts some of these conditions and raises for others."""


def _pad_any_axes(x: Tensor, widths: Sequence[Any], value: Any, from_left: bool) -> Tensor:
    if len(widths) % 2 or len(widths) > 2 * x.ndim:
        raise PaddingError(
            f"pad must have two items for each of at most {x.ndim} axes, not {len(widths)} items."
        )
    if not isinstance(value, Real | Tensor):
        raise ArgumentTypeError(f"value must be a number or a Tensor, not {type(value).__name__}.")
    if not (from_left and len(widths) == 2 * x.ndim):
        pairs = list(zip(widths[::2], widths[1::2]))
        widths = [0] * (2 * x.ndim - len(widths)) + [width for pair in pairs[::-1] for width in pair]
    return ops.pad(x, paddings=list(widths), pad_value=value if isinstance(value, Tensor) else float(value))


def pad(
    x: Tensor,
    pad: Any,
    mode: str = "constant",
    value: float = 0.0,
    data_format: str | None = None,
    pad_from_left_axis: bool = True,
    name: str | None = None,
) -> Tensor:
    """Two widths for each spatial axis, from the last; or, with a constant, for every axis, from the first."""
    check_type(x, "x", Tensor)
    rank = x.ndim - 2
    if mode not in ("constant", "reflect", "replicate", "circular"):
        raise PaddingError(f"mode must be 'constant', 'reflect', 'replicate' or 'circular', not {mode!r}.")
    if mode == "constant" and isinstance(pad, list | tuple) and len(pad) != 2 * rank:
        return _pad_any_axes(x, pad, value, pad_from_left_axis is not False)
    if rank not in LAYOUTS or (data_format and data_format.upper() not in LAYOUTS[rank]):
        raise PaddingError(
            f"A tensor of {x.ndim} dimensions can't be padded with the data_format {data_format!r}."
        )
    channel_last = bool(data_format) and data_format[1] not in "Cc"  # type: ignore[index]
    if mode == "constant" and rank < 3 and not state.detour and isinstance(pad, list | tuple):
        if are_ints(pad) and type(value) is float:  # One op, where a program has three.
            widths = [*pad[2:], *pad[:2]]
            return ops.pad(
                x, paddings=[0, 0, *widths, 0, 0] if channel_last else [0] * 4 + widths, pad_value=value
            )
    unused = 6 - 2 * rank
    if not isinstance(pad, Tensor):
        pad = [*pad, *[0] * unused]
    elif unused:
        pad = ops.concat([pad, ops.fill_constant(shape=[unused], value=0, dtype=pad.dtype)], axis=0)
    attrs = {"paddings": pad, "mode": mode, "value": value, "data_format": LAYOUTS[3][int(channel_last)]}
    if rank == 3:
        return ops.pad3d(x, **attrs)
    added = [axis - channel_last for axis in range(2, 5 - rank)]
    return ops.squeeze2(ops.pad3d(ops.unsqueeze2(x, axes=added), **attrs), axes=added)


def zeropad2d(x: Tensor, padding: Any, data_format: str = "NCHW", name: str | None = None) -> Tensor:
    return pad(x, padding, data_format=data_format)
