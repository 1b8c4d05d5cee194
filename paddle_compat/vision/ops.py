"""Operators for detection models."""

from collections.abc import Sequence
from typing import Any

from .. import nn
from .._core.checks import check_type
from .._core.tensor import Tensor
from .._ops import ops
from ..nn.conv import _ConvNd
from ..nn.function_layer import FunctionLayer
from ..nn.functional.conv import deform_convolve, window_attrs
from ..nn.functional.window_args import per_axis
from ..tensor import to_tensor

__all__ = [
    "ConvNormActivation",
    "DeformConv2D",
    "PSRoIPool",
    "RoIAlign",
    "RoIPool",
    "box_coder",
    "decode_jpeg",
    "deform_conv2d",
    "distribute_fpn_proposals",
    "generate_proposals",
    "matrix_nms",
    "nms",
    "prior_box",
    "psroi_pool",
    "read_file",
    "roi_align",
    "roi_pool",
    "yolo_box",
    "yolo_loss",
]


def yolo_loss(
    x: Tensor,
    gt_box: Tensor,
    gt_label: Tensor,
    anchors: Sequence[int],
    anchor_mask: Sequence[int],
    class_num: int,
    ignore_thresh: float,
    downsample_ratio: int,
    gt_score: Tensor | None = None,
    use_label_smooth: bool = True,
    name: str | None = None,
    scale_x_y: float = 1.0,
) -> Tensor:
    """YOLOv3's loss for each image, from one output layer."""
    return ops.yolov3_loss(
        *(x, gt_box, gt_label, gt_score),
        anchors=anchors,
        anchor_mask=anchor_mask,
        class_num=class_num,
        ignore_thresh=ignore_thresh,
        downsample_ratio=downsample_ratio,
        use_label_smooth=use_label_smooth,
        scale_x_y=scale_x_y,
    )[0]


def yolo_box(
    x: Tensor,
    img_size: Tensor,
    anchors: Sequence[int],
    class_num: int,
    conf_thresh: float,
    downsample_ratio: int,
    clip_bbox: bool = True,
    name: str | None = None,
    scale_x_y: float = 1.0,
    iou_aware: bool = False,
    iou_aware_factor: float = 0.5,
) -> tuple[Tensor, Tensor]:
    """Boxes and class scores, which are zero where the confidence is below `conf_thresh`."""
    return ops.yolo_box(
        *(x, img_size),
        anchors=anchors,
        class_num=class_num,
        conf_thresh=conf_thresh,
        downsample_ratio=downsample_ratio,
        clip_bbox=clip_bbox,
        scale_x_y=scale_x_y,
        iou_aware=iou_aware,
        iou_aware_factor=iou_aware_factor,
    )


def _floats(values: Any) -> list[float]:
    return [float(value) for value in (values if isinstance(values, list | tuple) else [values])]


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
    min_max_aspect_ratios_order: bool = False,
    name: str | None = None,
) -> tuple[Tensor, Tensor]:
    """SSD's boxes for each place in a feature map, and their variances."""
    if len(_floats(steps)) != 2:
        raise ValueError(f"steps must be a width and a height, not {steps}.")
    return ops.prior_box(
        *(input, image),
        min_sizes=_floats(min_sizes),
        max_sizes=[size for size in _floats(max_sizes or []) if size > 0],
        aspect_ratios=_floats(aspect_ratios),
        variances=_floats(variance),
        flip=flip,
        clip=clip,
        step_w=float(steps[0]),
        step_h=float(steps[1]),
        offset=offset,
        min_max_aspect_ratios_order=min_max_aspect_ratios_order,
    )


def box_coder(
    prior_box: Tensor,
    prior_box_var: Any,
    target_box: Tensor,
    code_type: str = "encode_center_size",
    box_normalized: bool = True,
    axis: int = 0,
    name: str | None = None,
) -> Tensor:
    """Boxes to offsets from priors, or back."""
    check_type(prior_box_var, "prior_box_var", (Tensor, list, tuple, type(None)))
    attrs: dict[str, Any] = {"code_type": code_type, "box_normalized": box_normalized, "axis": axis}
    if not isinstance(prior_box_var, list | tuple):
        return ops.box_coder(prior_box, prior_box_var, target_box, **attrs)
    if len(prior_box_var) != 4:
        raise ValueError(f"prior_box_var must have 4 items, not {len(prior_box_var)}.")
    return ops.box_coder(prior_box, None, target_box, variance=_floats(prior_box_var), **attrs)


def deform_conv2d(
    x: Tensor,
    offset: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    deformable_groups: int = 1,
    groups: int = 1,
    mask: Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    """A convolution whose taps move by `offset`, y before x, and are weighed by `mask`."""
    attrs = window_attrs(2, stride, per_axis(padding, 2, "padding"), dilation, groups, "NCHW")
    return deform_convolve(x, offset, weight, bias, mask, attrs, deformable_groups)


class DeformConv2D(_ConvNd):
    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Any,
        stride: Any = 1,
        padding: Any = 0,
        dilation: Any = 1,
        deformable_groups: int = 1,
        groups: int = 1,
        weight_attr: Any = None,
        bias_attr: Any = None,
    ) -> None:
        super().__init__(
            *(in_channels, out_channels, kernel_size, False, 2, stride, per_axis(padding, 2, "padding")),
            *("zeros", 0, dilation, groups, weight_attr, bias_attr),
        )
        self._deformable_groups = deformable_groups

    def forward(self, x: Tensor, offset: Tensor, mask: Tensor | None = None) -> Tensor:
        return deform_convolve(
            x, offset, self.weight, self.bias, mask, self._attrs(), self._deformable_groups
        )


def distribute_fpn_proposals(
    fpn_rois: Tensor,
    min_level: int,
    max_level: int,
    refer_level: int,
    refer_scale: int,
    pixel_offset: bool = False,
    rois_num: Tensor | None = None,
    name: str | None = None,
) -> tuple[Any, ...]:
    """Each level's boxes, the indices that restore their order, and each level's counts if `rois_num` is given."""
    if not 0 < min_level < max_level < min_level + 99:
        raise AssertionError(f"There must be 2 to 99 positive levels, not {min_level} to {max_level}.")
    rois, restore, counts = ops.distribute_fpn_proposals(
        *(fpn_rois, rois_num),
        min_level=min_level,
        max_level=max_level,
        refer_level=refer_level,
        refer_scale=refer_scale,
        pixel_offset=pixel_offset,
    )
    return rois, restore, None if rois_num is None else counts


def read_file(filename: str, name: str | None = None) -> Tensor:
    """A file's bytes."""
    return ops.read_file(filename=str(filename))


def decode_jpeg(x: Tensor, mode: str = "unchanged", name: str | None = None) -> Tensor:
    """A JPEG's pixels, as [C, H, W]."""
    return ops.decode_jpeg(x, mode=mode)


def _counts(boxes_num: Any) -> Tensor | None:
    return boxes_num if boxes_num is None or isinstance(boxes_num, Tensor) else to_tensor(boxes_num, "int32")


def _bin_attrs(output_size: Any, spatial_scale: float) -> dict[str, Any]:
    check_type(output_size, "output_size", (int, tuple, list))
    height, width = per_axis(output_size, 2, "output_size")
    if min(height, width) < 1:
        raise ValueError(f"output_size must be positive, not {output_size}.")
    return {"pooled_height": height, "pooled_width": width, "spatial_scale": spatial_scale}


def psroi_pool(
    x: Tensor,
    boxes: Tensor,
    boxes_num: Tensor,
    output_size: Any,
    spatial_scale: float = 1.0,
    name: str | None = None,
) -> Tensor:
    """Average pooling in which each bin of a box reads channels of its own."""
    attrs = _bin_attrs(output_size, spatial_scale)
    channels = x.shape[1] // (attrs["pooled_height"] * attrs["pooled_width"])
    return ops.psroi_pool(x, boxes, _counts(boxes_num), output_channels=channels, **attrs)


def roi_pool(
    x: Tensor,
    boxes: Tensor,
    boxes_num: Tensor,
    output_size: Any,
    spatial_scale: float = 1.0,
    name: str | None = None,
) -> Tensor:
    """The maximum in each bin of each box."""
    return ops.roi_pool(x, boxes, _counts(boxes_num), **_bin_attrs(output_size, spatial_scale))[0]


def roi_align(
    x: Tensor,
    boxes: Tensor,
    boxes_num: Tensor,
    output_size: Any,
    spatial_scale: float = 1.0,
    sampling_ratio: int = -1,
    aligned: bool = True,
    name: str | None = None,
) -> Tensor:
    """The mean of bilinear samples in each bin of each box."""
    attrs = _bin_attrs(output_size, spatial_scale)
    return ops.roi_align(
        x, boxes, _counts(boxes_num), sampling_ratio=sampling_ratio, aligned=aligned, **attrs
    )


class PSRoIPool(FunctionLayer, calls=psroi_pool, options="output_size spatial_scale"):
    _prefix = ""


class RoIPool(FunctionLayer, calls=roi_pool, options="output_size spatial_scale"):
    pass


class RoIAlign(FunctionLayer, calls=roi_align, options="output_size spatial_scale"):
    def forward(self, x: Tensor, boxes: Tensor, boxes_num: Tensor, aligned: bool = True) -> Tensor:
        return super().forward(x, boxes, boxes_num, aligned=aligned)


class ConvNormActivation(nn.Sequential):
    """A convolution, then a normalization and an activation unless they are None."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: int = 3,
        stride: Any = 1,
        padding: Any = None,
        groups: int = 1,
        norm_layer: Any = nn.BatchNorm2D,
        activation_layer: Any = nn.ReLU,
        dilation: int = 1,
        bias: bool | None = None,
    ) -> None:
        padding = (kernel_size - 1) // 2 * dilation if padding is None else padding
        bias = norm_layer is None if bias is None else bias
        layers = [
            nn.Conv2D(
                in_channels, out_channels, kernel_size, stride, padding, dilation, groups, bias_attr=bias
            )
        ]
        layers += [] if norm_layer is None else [norm_layer(out_channels)]
        layers += [] if activation_layer is None else [activation_layer()]
        super().__init__(*layers)


def nms(
    boxes: Tensor,
    iou_threshold: float = 0.3,
    scores: Tensor | None = None,
    category_idxs: Tensor | None = None,
    categories: Sequence[int] | None = None,
    top_k: int | None = None,
) -> Tensor:
    """The indices of the boxes kept, best first. As in Paddle, `top_k` applies only with categories."""
    if scores is None:
        return ops.nms(boxes, iou_threshold=iou_threshold)
    if category_idxs is None:
        return ops.scored_nms(boxes, scores, iou_threshold=iou_threshold)
    if categories is None:
        raise ValueError("category_idxs needs categories, the list of the labels to keep.")
    return ops.scored_nms(
        *(boxes, scores, category_idxs),
        iou_threshold=iou_threshold,
        categories=list(categories),
        top_k=-1 if top_k is None else top_k,
    )


def generate_proposals(
    scores: Tensor,
    bbox_deltas: Tensor,
    img_size: Tensor,
    anchors: Tensor,
    variances: Tensor,
    pre_nms_top_n: int = 6000,
    post_nms_top_n: int = 1000,
    nms_thresh: float = 0.5,
    min_size: float = 0.1,
    eta: float = 1.0,
    pixel_offset: bool = False,
    return_rois_num: bool = False,
    name: str | None = None,
) -> tuple[Any, ...]:
    """A region proposal network's boxes, their scores, and each image's count or None."""
    rois, probabilities, counts = ops.generate_proposals_v2(
        *(scores, bbox_deltas, img_size, anchors, variances),
        pre_nms_topN=pre_nms_top_n,
        post_nms_topN=post_nms_top_n,
        nms_thresh=nms_thresh,
        min_size=min_size,
        eta=eta,
        pixel_offset=pixel_offset,
        all_outputs=return_rois_num,
    )
    return rois, probabilities, counts if return_rois_num else None


def matrix_nms(
    bboxes: Tensor,
    scores: Tensor,
    score_threshold: float,
    post_threshold: float,
    nms_top_k: int,
    keep_top_k: int,
    use_gaussian: bool = False,
    gaussian_sigma: float = 2.0,
    background_label: int = 0,
    normalized: bool = True,
    return_index: bool = False,
    return_rois_num: bool = True,
    name: str | None = None,
) -> tuple[Any, ...]:
    """Rows of label, score and box; each image's count; and the boxes' indices. What isn't asked for is None."""
    out, index, counts = ops.matrix_nms(
        *(bboxes, scores),
        score_threshold=score_threshold,
        post_threshold=post_threshold,
        nms_top_k=nms_top_k,
        keep_top_k=keep_top_k,
        use_gaussian=use_gaussian,
        gaussian_sigma=gaussian_sigma,
        background_label=background_label,
        normalized=normalized,
        all_outputs=return_rois_num,
    )
    return out, counts if return_rois_num else None, index if return_index else None
