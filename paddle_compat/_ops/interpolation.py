"""Resizing. torch's kernels serve where their sampling points are Paddle's, and gathers along each axis elsewhere."""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .. import _torch_private as private
from .._core.dtype import FLOAT, HALF, INT32_64
from .._core.op_table import UNKNOWN, Meta, op
from .peeking import is_plain
from .windows import channels_first, image_meta, in_layout, split_shape

_RANKS = {"linear": (1,), "bilinear": (2,), "bicubic": (2,), "trilinear": (3,), "nearest": (2, 3)}
_CUBIC_SLOPE = -0.75


def _scales(scale: Any, rank: int) -> list[Any]:
    """A factor for each axis, or none. The first ops have one number, with 0 for none."""
    if not isinstance(scale, list | tuple):
        scale = [scale] if scale is UNKNOWN or scale > 0 else []
    if any(s is not UNKNOWN and s <= 0 for s in scale):
        raise ValueError(f"Each scale must be positive, but they are {list(scale)}.")
    return list(scale[:rank]) if len(scale) >= rank else list(scale[:1]) * rank


def _scaled(size: int, scale: float) -> int:
    if isinstance(size, torch.SymInt):  # It stays symbolic, for `torch.export`.
        share = Fraction(scale).limit_denominator(4096)
        return size * share.numerator // share.denominator
    return size * int(scale) if scale % 1 == 0 else int(np.float32(size) * np.float32(scale))


def _target(
    sizes: Sequence[int],
    method: str,
    size_list: Any,
    out_size: Any,
    scales: list[Any],
    declared: Sequence[int],
) -> list[int]:
    """The sizes of the result, from the first of the ways to give them that is in use."""
    if len(sizes) not in _RANKS.get(method, ()):
        raise ValueError(f"The method {method!r} can't resize an input with {len(sizes)} spatial axes.")
    scaled = [UNKNOWN if n < 0 or s is UNKNOWN else _scaled(n, s) for n, s in zip(sizes, scales)]
    target = size_list or out_size or scaled or declared[-len(sizes) :]
    if len(target) != len(sizes) or 0 in sizes or any(n is not UNKNOWN and n < 1 for n in target):
        raise ValueError(f"The sizes {list(sizes)} can't be resized to {list(target)}.")
    return [-1 if n is UNKNOWN else torch.sym_int(n) for n in target]


def _rule(x: Meta, *, data_layout: str, interp_method: str, scale: Any, **attrs: Any) -> Meta:
    _, channels, sizes = split_shape(x, data_layout)
    declared = [attrs["out_d"], attrs["out_h"], attrs["out_w"]]
    scales = _scales(scale, len(sizes))
    target = _target(sizes, interp_method, attrs["size_list"], attrs["out_size"], scales, declared)
    return image_meta(x, channels, target, data_layout)


def _step(size: int, count: int, scale: float | None, align_corners: bool) -> float:
    """The distance in the input between neighbours in the result."""
    if count == 1:
        return 0.0
    if align_corners:
        return (size - 1) / (count - 1)
    return 1 / float(np.float32(scale)) if scale else size / count


def _nearest_along(x: Tensor, axis: int, count: int, step: float, align_corners: bool) -> Tensor:
    points = torch.arange(count, dtype=torch.float32, device=x.device) * step
    return x.index_select(axis, (points + 0.5 * align_corners).long().clamp(max=x.shape[axis] - 1))


def _cubic_weight(distance: Tensor) -> Tensor:
    d, a = distance.abs(), _CUBIC_SLOPE
    return torch.where(d <= 1, ((a + 2) * d - (a + 3)) * d * d + 1, a * (((d - 5) * d + 8) * d - 4))


def _blend_along(x: Tensor, axis: int, count: int, step: float, half_pixel: bool, cubic: bool) -> Tensor:
    offset = 0.5 * half_pixel
    points = (torch.arange(count, dtype=torch.float64, device=x.device) + offset) * step - offset
    points = points if cubic else points.clamp(min=0)
    below = points.floor()
    fraction = (points - below).to(x.dtype).reshape(-1, *[1] * (x.ndim - axis - 1))

    def tap(shift: int) -> Tensor:
        return x.index_select(axis, (below.long() + shift).clamp(0, x.shape[axis] - 1))

    if not cubic:
        return torch.lerp(tap(0), tap(1), fraction)
    out = tap(-1) * _cubic_weight(fraction + 1)
    for shift in (0, 1, 2):
        out = torch.addcmul(out, tap(shift), _cubic_weight(fraction - shift))
    return out


def _cheapest_first(axes: list[Any]) -> list[Any]:
    """Picking along the last axis is the slowest, so that is done while the tensor is smallest."""
    numbered = list(enumerate(axes, 2))
    if is_plain() and axes[0][1] > axes[0][0]:
        return numbered[::-1]
    return numbered


def _resized(
    x: Tensor, target: list[int], scales: list[Any], method: str, align_corners: bool, align_mode: int
) -> Tensor:
    sizes, rank = x.shape[2:], len(target)
    if list(sizes) == target:
        return x.clone()
    axes = list(zip(sizes, target, scales))
    if method == "nearest":
        # torch ignores the scale where a size stays or doubles, and finds float64's points in float64.
        whole = all(s is None or n * (s if s % 1 else int(s)) == count for n, count, s in axes)
        if whole and not align_corners and (x.dtype is torch.float32 or x.dtype in HALF):
            return private.upsample[f"nearest{rank}d"](x, target, *scales)
        for axis, (n, count, s) in _cheapest_first(axes):
            x = _nearest_along(x, axis, count, _step(n, count, s, align_corners), align_corners)
        return x
    if not x.is_floating_point():
        return _resized(x.float(), target, scales, method, align_corners, align_mode).to(x.dtype)
    half_pixel = not align_corners and (align_mode == 0 or method == "bicubic")
    if align_corners or (
        half_pixel and all(s in (None, 1) if n == count else count > 1 for n, count, s in axes)
    ):
        return private.upsample[f"{method}{rank}d"](x, target, align_corners, *scales)
    for axis, (n, count, s) in _cheapest_first(axes):
        x = _blend_along(x, axis, count, _step(n, count, s, align_corners), half_pixel, method == "bicubic")
    return x


def _register(suffix: str, no_scale: Any, scale_sets_step: bool) -> None:
    @op(
        " ".join(f"{method}_interp{suffix}" for method in _RANKS),
        "X -> Out",
        dtypes=FLOAT | INT32_64 | {torch.uint8},
        attr_slots={"size_list": "SizeTensor*", "out_size": "OutSize", "scale": "Scale"},
        infer=_rule,
        kernels={"interp_antialias": {"antialias": True}} if scale_sets_step else "",
        spellings="data_format=data_layout size_tensor=size_list scale_tensor=scale",
    )
    def interpolate(
        x: Tensor,
        *,
        data_layout: str = "NCHW",
        out_d: int = 0,
        out_h: int = 0,
        out_w: int = 0,
        scale: Any = no_scale,
        interp_method: str = "bilinear",
        align_corners: bool = True,
        align_mode: int = 1,
        size_list: Sequence[int] = (),
        out_size: Sequence[int] = (),
        antialias: bool = False,
    ) -> Tensor:
        x = channels_first(x, data_layout)
        scales = [] if size_list else _scales(scale, x.ndim - 2)
        target = _target(x.shape[2:], interp_method, size_list, out_size, scales, [out_d, out_h, out_w])
        scales = scales if scales and scale_sets_step else [None] * len(target)
        if antialias:
            out = private.upsample_antialiased[interp_method](x, target, align_corners, *scales)
        else:
            out = _resized(x, target, scales, interp_method, align_corners, align_mode)
        return in_layout(out, data_layout)


_register("", no_scale=0.0, scale_sets_step=False)
_register("_v2", no_scale=(), scale_sets_step=True)
