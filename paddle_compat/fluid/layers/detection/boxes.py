"""Making, coding and comparing boxes."""

from collections.abc import Sequence
from typing import Any

from ...._core.checks import check_type
from ...._core.tensor import Tensor
from ...._ops import ops
from ....vision import ops as vision
from ...legacy import legacy
from ..recurrent import check_floats

__all__ = [
    "anchor_generator",
    "box_clip",
    "box_coder",
    "box_decoder_and_assign",
    "density_prior_box",
    "iou_similarity",
    "polygon_box_transform",
    "prior_box",
]


def _pair(value: Any, name: str) -> list[float]:
    if not isinstance(value, list | tuple) or len(value) != 2:
        raise ValueError(f"{name} must be a width and a height, not {value!r}.")
    return vision._floats(value)


@legacy
def prior_box(
    input: Tensor,
    image: Tensor,
    min_sizes: Any,
    max_sizes: Any = None,
    aspect_ratios: Any = (1.0,),
    variance: Sequence[float] = (0.1, 0.1, 0.2, 0.2),
    flip: bool = False,
    clip: bool = False,
    steps: Sequence[float] = (0.0, 0.0),
    offset: float = 0.5,
    name: str | None = None,
    min_max_aspect_ratios_order: bool = False,
) -> tuple[Tensor, Tensor]:
    return vision.prior_box(
        *(input, image, min_sizes, max_sizes, aspect_ratios, variance),
        *(flip, clip, steps, offset, min_max_aspect_ratios_order),
    )


@legacy
def density_prior_box(
    input: Tensor,
    image: Tensor,
    densities: Any = None,
    fixed_sizes: Any = None,
    fixed_ratios: Any = None,
    variance: Sequence[float] = (0.1, 0.1, 0.2, 0.2),
    clip: bool = False,
    steps: Sequence[float] = (0.0, 0.0),
    offset: float = 0.5,
    flatten_to_2d: bool = False,
    name: str | None = None,
) -> tuple[Tensor, Tensor]:
    """Boxes of each size on a grid of `density` by `density` in each cell, and their variances."""
    for label, values in {
        "densities": densities,
        "fixed_sizes": fixed_sizes,
        "fixed_ratios": fixed_ratios,
    }.items():
        check_type(values, label, (list, tuple))
    if len(densities) != len(fixed_sizes):
        raise ValueError(f"Each of fixed_sizes needs a density, but they are {fixed_sizes} and {densities}.")
    step_w, step_h = _pair(steps, "steps")
    return ops.density_prior_box(
        *(input, image),
        densities=[int(density) for density in densities],
        fixed_sizes=vision._floats(fixed_sizes),
        fixed_ratios=vision._floats(fixed_ratios),
        variances=variance,
        clip=clip,
        step_w=step_w,
        step_h=step_h,
        offset=offset,
        flatten_to_2d=flatten_to_2d,
    )


@legacy
def anchor_generator(
    input: Tensor,
    anchor_sizes: Any = None,
    aspect_ratios: Any = None,
    variance: Sequence[float] = (0.1, 0.1, 0.2, 0.2),
    stride: Any = None,
    offset: float = 0.5,
    name: str | None = None,
) -> tuple[Tensor, Tensor]:
    """Faster R-CNN's anchors for each place in a feature map, and their variances."""
    return ops.anchor_generator(
        input,
        stride=_pair(stride, "stride"),
        anchor_sizes=vision._floats(anchor_sizes),
        aspect_ratios=vision._floats(aspect_ratios),
        variances=variance,
        offset=offset,
    )


@legacy
def box_coder(
    prior_box: Tensor,
    prior_box_var: Any,
    target_box: Tensor,
    code_type: str = "encode_center_size",
    box_normalized: bool = True,
    name: str | None = None,
    axis: int = 0,
) -> Tensor:
    return vision.box_coder(prior_box, prior_box_var, target_box, code_type, box_normalized, axis)


@legacy
def box_decoder_and_assign(
    prior_box: Tensor,
    prior_box_var: Tensor,
    target_box: Tensor,
    box_score: Tensor,
    box_clip: float,
    name: str | None = None,
) -> tuple[Tensor, Tensor]:
    """The decoded box of every class, and that of each row's best class."""
    check_floats(target_box=target_box, box_score=box_score)
    return ops.box_decoder_and_assign(prior_box, prior_box_var, target_box, box_score, box_clip=box_clip)


@legacy
def box_clip(input: Tensor, im_info: Tensor, name: str | None = None) -> Tensor:
    return ops.box_clip(input, im_info)


@legacy
def iou_similarity(x: Tensor, y: Tensor, box_normalized: bool = True, name: str | None = None) -> Tensor:
    return ops.iou_similarity(x, y, box_normalized=box_normalized)


@legacy
def polygon_box_transform(input: Tensor, name: str | None = None) -> Tensor:
    """EAST's offsets as coordinates."""
    return ops.polygon_box_transform(input)
