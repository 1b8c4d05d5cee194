"""Resizing images. Unlike in 2.x, the corners are aligned by default."""

from collections.abc import Callable
from typing import Any

from ..._core.checks import check_choice, check_type
from ..._core.tensor import Tensor
from ..._ops import ops
from ...nn.functional.window_args import check_rank
from ...tensor.creation import Scalar, Shape
from ..legacy import legacy
from ._families import named

__all__ = """image_resize image_resize_short interpolate resize_bilinear resize_linear resize_nearest
    resize_trilinear""".split()

_LAYOUTS = {
    "LINEAR": ("NCW", "NWC"),
    "BILINEAR": ("NCHW", "NHWC"),
    "BICUBIC": ("NCHW", "NHWC"),
    "NEAREST": ("NCHW", "NHWC"),
    "TRILINEAR": ("NCDHW", "NDHWC"),
}


def _size_attrs(out_shape: Shape | None, scale: Scalar | None, rank: int) -> dict[str, Any]:
    if out_shape is None:
        if scale is None:
            raise ValueError("One of out_shape and scale must be given.")
        check_type(scale, "scale", (int, float, Tensor))
        if not isinstance(scale, Tensor) and scale <= 0:
            raise ValueError(f"scale must be positive, not {scale}.")
        return {"scale": scale if isinstance(scale, Tensor) else float(scale)}
    if isinstance(out_shape, Tensor):
        return {"out_size": out_shape}
    check_type(out_shape, "out_shape", (list, tuple))
    if len(out_shape) != rank:
        raise ValueError(f"out_shape must have {rank} sizes, not {len(out_shape)}.")
    sizes = [size if isinstance(size, Tensor) else int(size) for size in out_shape]
    assert all(size > 0 for size in sizes if isinstance(size, int)), (
        "The sizes in out_shape must be positive."
    )
    if any(isinstance(size, Tensor) for size in sizes):
        return {"size_list": sizes}
    return dict(zip(("out_d", "out_h", "out_w")[-rank:], sizes))


@legacy
def image_resize(
    input: Tensor,
    out_shape: Shape | None = None,
    scale: Scalar | None = None,
    name: str | None = None,
    resample: str = "BILINEAR",
    actual_shape: Tensor | None = None,
    align_corners: bool = True,
    align_mode: int = 1,
    data_format: str = "NCHW",
) -> Tensor:
    """`actual_shape` overrides `out_shape`, which overrides `scale`."""
    check_choice(resample.upper(), "resample", _LAYOUTS)
    layouts = _LAYOUTS[resample.upper()]
    check_rank(input, len(layouts[0]), "input")
    check_type(align_corners, "align_corners", bool)
    check_choice(align_mode, "align_mode", (0, 1))
    check_choice(data_format, "data_format", layouts)
    check_type(actual_shape, "actual_shape", (Tensor, type(None)))
    attrs = _size_attrs(out_shape, scale, input.ndim - 2)
    if actual_shape is not None:
        attrs["out_size"] = actual_shape
    return getattr(ops, f"{resample.lower()}_interp")(
        input,
        interp_method=resample.lower(),
        align_corners=align_corners,
        align_mode=align_mode,
        data_layout="NCHW" if data_format == layouts[0] else "NHWC",
        **attrs,
    )


interpolate = image_resize


def _blending(method: str) -> Callable[..., Tensor]:
    def resize(
        input: Tensor,
        out_shape: Shape | None = None,
        scale: Scalar | None = None,
        name: str | None = None,
        actual_shape: Tensor | None = None,
        align_corners: bool = True,
        align_mode: int = 1,
        data_format: str = _LAYOUTS[method][0],
    ) -> Tensor:
        return image_resize(
            input, out_shape, scale, name, method, actual_shape, align_corners, align_mode, data_format
        )

    return named(f"resize_{method.lower()}", resize)


resize_linear, resize_bilinear, resize_trilinear = map(_blending, ("LINEAR", "BILINEAR", "TRILINEAR"))


def resize_nearest(
    input: Tensor,
    out_shape: Shape | None = None,
    scale: Scalar | None = None,
    name: str | None = None,
    actual_shape: Tensor | None = None,
    align_corners: bool = True,
    data_format: str = "NCHW",
) -> Tensor:
    return image_resize(input, out_shape, scale, name, "NEAREST", actual_shape, align_corners, 1, data_format)


def image_resize_short(input: Tensor, out_short_len: int, resample: str = "BILINEAR") -> Tensor:
    """Scale both sides alike, so that the shorter is `out_short_len`."""
    check_rank(input, 4, "input")
    sides = input.shape[2:]
    return image_resize(
        input, [int(side * (out_short_len / min(sides)) + 0.5) for side in sides], resample=resample
    )
