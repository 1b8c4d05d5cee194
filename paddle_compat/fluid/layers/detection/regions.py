"""Features from regions of a feature map."""

from typing import Any

from ...._core.checks import check_type
from ...._core.tensor import Tensor
from ...._ops import ops
from ....nn.functional.window_args import per_axis
from ....static.nn import convolution
from ...legacy import legacy
from ..recurrent import check_floats

__all__ = [
    "deformable_conv",
    "deformable_roi_pooling",
    "prroi_pool",
    "psroi_pool",
    "roi_align",
    "roi_perspective_transform",
    "roi_pool",
]

deformable_conv = legacy(convolution.deformable_conv)


def _counts(rois_num: Tensor | None, rois_lod: Tensor | None) -> Tensor | None:
    """1.8 took the offsets of each image's regions, and 2.0 their counts."""
    return rois_num if rois_lod is None else (rois_lod[1:] - rois_lod[:-1]).astype("int32")


def _bins(height: int, width: int, scale: float) -> dict[str, Any]:
    check_type(height, "pooled_height", int)
    check_type(width, "pooled_width", int)
    check_type(scale, "spatial_scale", (float, int))
    return {"pooled_height": height, "pooled_width": width, "spatial_scale": scale}


@legacy
def roi_pool(
    input: Tensor,
    rois: Tensor,
    pooled_height: int = 1,
    pooled_width: int = 1,
    spatial_scale: float = 1.0,
    rois_num: Tensor | None = None,
    name: str | None = None,
    *,
    rois_lod: Tensor | None = None,
) -> Any:
    """The maximum in each bin. As in Paddle, dygraph mode also returns where it is."""
    rois_num = _counts(rois_num, rois_lod)
    out, places = ops.roi_pool(input, rois, rois_num, **_bins(pooled_height, pooled_width, spatial_scale))
    return out if out._is_variable else (out, places)


@legacy
def roi_align(
    input: Tensor,
    rois: Tensor,
    pooled_height: int = 1,
    pooled_width: int = 1,
    spatial_scale: float = 1.0,
    sampling_ratio: int = -1,
    rois_num: Tensor | None = None,
    name: str | None = None,
    *,
    rois_lod: Tensor | None = None,
) -> Tensor:
    bins, rois_num = _bins(pooled_height, pooled_width, spatial_scale), _counts(rois_num, rois_lod)
    return ops.roi_align(input, rois, rois_num, sampling_ratio=sampling_ratio, aligned=False, **bins)


@legacy
def psroi_pool(
    input: Tensor,
    rois: Tensor,
    output_channels: int,
    spatial_scale: float,
    pooled_height: int,
    pooled_width: int,
    name: str | None = None,
) -> Tensor:
    check_type(output_channels, "output_channels", int)
    bins = _bins(pooled_height, pooled_width, spatial_scale)
    return ops.psroi_pool(input, rois, output_channels=output_channels, **bins)


@legacy
def prroi_pool(
    input: Tensor,
    rois: Tensor,
    spatial_scale: float = 1.0,
    pooled_height: int = 1,
    pooled_width: int = 1,
    batch_roi_nums: Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    """The exact mean of the bilinear surface over each bin."""
    return ops.prroi_pool(input, rois, batch_roi_nums, **_bins(pooled_height, pooled_width, spatial_scale))


@legacy
def deformable_roi_pooling(
    input: Tensor,
    rois: Tensor,
    trans: Tensor,
    no_trans: bool = False,
    spatial_scale: float = 1.0,
    group_size: Any = (1, 1),
    pooled_height: int = 1,
    pooled_width: int = 1,
    part_size: Any = None,
    sample_per_part: int = 1,
    trans_std: float = 0.1,
    position_sensitive: bool = False,
    name: str | None = None,
) -> Tensor:
    """Average pooling whose bins move by `trans`."""
    check_floats(input=input, rois=rois, trans=trans)
    check_type(group_size, "group_size", (list, tuple))
    check_type(part_size, "part_size", (list, tuple, type(None)))
    return ops.deformable_psroi_pooling(
        *(input, rois, trans),
        no_trans=no_trans,
        output_dim=input.shape[1] // (pooled_height * pooled_width if position_sensitive else 1),
        group_size=per_axis(group_size, 2, "group_size"),
        part_size=per_axis(part_size or (pooled_height, pooled_width), 2, "part_size"),
        sample_per_part=sample_per_part,
        trans_std=trans_std,
        **_bins(pooled_height, pooled_width, spatial_scale),
    )[0]


@legacy
def roi_perspective_transform(
    input: Tensor,
    rois: Tensor,
    transformed_height: int,
    transformed_width: int,
    spatial_scale: float = 1.0,
    name: str | None = None,
) -> tuple[Tensor, ...]:
    """Quadrilaterals warped to rectangles, masks of what lay inside them, and the matrices."""
    _bins(transformed_height, transformed_width, spatial_scale)
    return ops.roi_perspective_transform(
        *(input, rois),
        transformed_height=transformed_height,
        transformed_width=transformed_width,
        spatial_scale=spatial_scale,
    )
