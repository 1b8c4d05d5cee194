"""Region proposals, and the training targets of anchors and proposals."""

from collections.abc import Sequence
from typing import Any

from ...._core.checks import check_dtype, check_type, given
from ...._core.choice import choice
from ...._core.dtype import INT32_64
from ...._core.tensor import Tensor
from ...._ops import ops
from ....vision import ops as vision_ops
from ...legacy import legacy
from ..recurrent import check_floats

__all__ = [
    "collect_fpn_proposals",
    "distribute_fpn_proposals",
    "generate_mask_labels",
    "generate_proposal_labels",
    "generate_proposals",
    "retinanet_target_assign",
    "rpn_target_assign",
]


def _check_ints(**tensors: Tensor) -> None:
    for name, x in tensors.items():
        check_type(x, name, Tensor)
        check_dtype(x.dtype, name, INT32_64)


def _with_predictions(bbox_pred: Tensor, cls_logits: Tensor, classes: int, assigned: Sequence[Tensor]) -> Any:
    """The chosen anchors' logits and offsets, then their labels, their target offsets and the rest."""
    located, scored, boxes, labels, *rest = assigned
    logits, offsets = cls_logits.reshape([-1, classes]), bbox_pred.reshape([-1, 4])
    return ops.gather(logits, scored), ops.gather(offsets, located), labels, boxes, *rest


@legacy
def rpn_target_assign(
    bbox_pred: Tensor,
    cls_logits: Tensor,
    anchor_box: Tensor,
    anchor_var: Tensor,
    gt_boxes: Tensor,
    is_crowd: Tensor,
    im_info: Tensor,
    rpn_batch_size_per_im: int = 256,
    rpn_straddle_thresh: float = 0.0,
    rpn_fg_fraction: float = 0.5,
    rpn_positive_overlap: float = 0.7,
    rpn_negative_overlap: float = 0.3,
    use_random: bool = True,
) -> tuple[Tensor, ...]:
    """For a sample of anchors: logits, offsets, labels, target offsets and the offsets' weights."""
    check_floats(
        bbox_pred=bbox_pred, cls_logits=cls_logits, anchor_var=anchor_var, gt_boxes=gt_boxes, im_info=im_info
    )
    _check_ints(is_crowd=is_crowd)
    assigned = ops.rpn_target_assign(
        *(anchor_box, gt_boxes, is_crowd, im_info),
        rpn_batch_size_per_im=rpn_batch_size_per_im,
        rpn_straddle_thresh=rpn_straddle_thresh,
        rpn_fg_fraction=rpn_fg_fraction,
        rpn_positive_overlap=rpn_positive_overlap,
        rpn_negative_overlap=rpn_negative_overlap,
        use_random=use_random,
    )
    return _with_predictions(bbox_pred, cls_logits, 1, assigned)


@legacy
def retinanet_target_assign(
    bbox_pred: Tensor,
    cls_logits: Tensor,
    anchor_box: Tensor,
    anchor_var: Tensor,
    gt_boxes: Tensor,
    gt_labels: Tensor,
    is_crowd: Tensor,
    im_info: Tensor,
    num_classes: int = 1,
    positive_overlap: float = 0.5,
    negative_overlap: float = 0.4,
) -> tuple[Tensor, ...]:
    """What `rpn_target_assign` gives, for all anchors, then each image's count of positive ones plus one."""
    check_floats(
        bbox_pred=bbox_pred, cls_logits=cls_logits, anchor_var=anchor_var, gt_boxes=gt_boxes, im_info=im_info
    )
    _check_ints(gt_labels=gt_labels, is_crowd=is_crowd)
    assigned = ops.retinanet_target_assign(
        *(anchor_box, gt_boxes, gt_labels, is_crowd, im_info),
        positive_overlap=positive_overlap,
        negative_overlap=negative_overlap,
    )
    return _with_predictions(bbox_pred, cls_logits, num_classes, assigned)


@legacy
def generate_proposals(
    scores: Tensor,
    bbox_deltas: Tensor,
    im_info: Tensor,
    anchors: Tensor,
    variances: Tensor,
    pre_nms_top_n: int = 6000,
    post_nms_top_n: int = 1000,
    nms_thresh: float = 0.5,
    min_size: float = 0.1,
    eta: float = 1.0,
    return_rois_num: bool = False,
    name: str | None = None,
) -> tuple[Tensor, ...]:
    """The boxes and their scores, and perhaps each image's count. `im_info` holds height, width and scale."""
    check_floats(bbox_deltas=bbox_deltas, im_info=im_info, anchors=anchors, variances=variances)
    if choice.level and choice.level.fluid_proposals_are_visions:
        settings = pre_nms_top_n, post_nms_top_n, nms_thresh, min_size, eta
        return vision_ops.generate_proposals(
            scores, bbox_deltas, im_info[:2], anchors, variances, *settings, return_rois_num=return_rois_num
        )
    found = ops.generate_proposals(
        *(scores, bbox_deltas, im_info, anchors, variances),
        pre_nms_topN=pre_nms_top_n,
        post_nms_topN=post_nms_top_n,
        nms_thresh=nms_thresh,
        min_size=min_size,
        eta=eta,
        all_outputs=return_rois_num,
    )
    return found if return_rois_num else found[:2]


@legacy
def generate_proposal_labels(
    rpn_rois: Tensor,
    gt_classes: Tensor,
    is_crowd: Tensor,
    gt_boxes: Tensor,
    im_info: Tensor,
    batch_size_per_im: int = 256,
    fg_fraction: float = 0.25,
    fg_thresh: float = 0.25,
    bg_thresh_hi: float = 0.5,
    bg_thresh_lo: float = 0.0,
    bbox_reg_weights: Sequence[float] = (0.1, 0.1, 0.2, 0.2),
    class_nums: int | None = None,
    use_random: bool = True,
    is_cls_agnostic: bool = False,
    is_cascade_rcnn: bool = False,
    max_overlap: Tensor | None = None,
    return_max_overlap: bool = False,
) -> tuple[Tensor, ...]:
    """A sample of the proposals, with their labels, target offsets, and inside and outside weights."""
    _check_ints(gt_classes=gt_classes, is_crowd=is_crowd)
    check_type(class_nums, "class_nums", int)
    sampled = ops.generate_proposal_labels(
        *(rpn_rois, gt_classes, is_crowd, gt_boxes, im_info, max_overlap),
        batch_size_per_im=batch_size_per_im,
        fg_fraction=fg_fraction,
        fg_thresh=fg_thresh,
        bg_thresh_hi=bg_thresh_hi,
        bg_thresh_lo=bg_thresh_lo,
        bbox_reg_weights=bbox_reg_weights,
        class_nums=given(class_nums, "class_nums"),
        use_random=use_random,
        is_cls_agnostic=is_cls_agnostic,
        is_cascade_rcnn=is_cascade_rcnn,
    )
    return sampled if return_max_overlap else sampled[:5]


@legacy
def generate_mask_labels(
    im_info: Tensor,
    gt_classes: Tensor,
    is_crowd: Tensor,
    gt_segms: Tensor,
    rois: Tensor,
    labels_int32: Tensor,
    num_classes: int,
    resolution: int,
) -> tuple[Tensor, ...]:
    """The foreground proposals, their indices, and Mask R-CNN's target masks."""
    return ops.generate_mask_labels(
        im_info,
        gt_classes,
        is_crowd,
        gt_segms,
        rois,
        labels_int32,
        num_classes=num_classes,
        resolution=resolution,
    )


@legacy
def distribute_fpn_proposals(
    fpn_rois: Tensor,
    min_level: int,
    max_level: int,
    refer_level: int,
    refer_scale: int,
    rois_num: Tensor | None = None,
    name: str | None = None,
) -> tuple[Any, ...]:
    """Each level's boxes, the indices that restore their order and, given `rois_num`, each level's counts."""
    if choice.level and choice.level.fluid_proposals_are_visions:
        levels = min_level, max_level, refer_level, refer_scale
        return vision_ops.distribute_fpn_proposals(fpn_rois, *levels, rois_num=rois_num)
    shared = ops.distribute_fpn_proposals(
        *(fpn_rois, rois_num),
        min_level=min_level,
        max_level=max_level,
        refer_level=refer_level,
        refer_scale=refer_scale,
        pixel_offset=True,
    )
    return shared[:2] if rois_num is None else shared


@legacy
def collect_fpn_proposals(
    multi_rois: Sequence[Tensor],
    multi_scores: Sequence[Tensor],
    min_level: int,
    max_level: int,
    post_nms_top_n: int,
    rois_num_per_level: Sequence[Tensor] | None = None,
    name: str | None = None,
) -> Any:
    """The batch's best boxes from all levels and, given each level's counts, each image's count."""
    check_type(multi_rois, "multi_rois", (list, tuple))
    check_type(multi_scores, "multi_scores", (list, tuple))
    levels = max_level - min_level + 1
    rois, counts = ops.collect_fpn_proposals(
        multi_rois[:levels], multi_scores[:levels], rois_num_per_level, post_nms_topN=post_nms_top_n
    )
    return rois if rois_num_per_level is None else (rois, counts)
