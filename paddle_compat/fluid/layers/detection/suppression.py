"""From scored boxes to detections, which are rows of label, score and box, and their accuracy."""

from collections.abc import Sequence
from typing import Any

from ...._core.checks import check_type, require
from ...._core.tensor import Tensor
from ...._graph.storage import write_to
from ...._ops import ops
from ...legacy import legacy
from ..recurrent import check_floats
from .boxes import box_coder

__all__ = [
    "detection_map",
    "detection_output",
    "locality_aware_nms",
    "matrix_nms",
    "multiclass_nms",
    "retinanet_detection_output",
]


def _limits(score_threshold: float, nms_top_k: int, keep_top_k: int) -> dict[str, Any]:
    check_type(score_threshold, "score_threshold", (float, int))
    check_type(nms_top_k, "nms_top_k", int)
    check_type(keep_top_k, "keep_top_k", int)
    return {"score_threshold": score_threshold, "nms_top_k": nms_top_k, "keep_top_k": keep_top_k}


@legacy
def multiclass_nms(
    bboxes: Tensor,
    scores: Tensor,
    score_threshold: float,
    nms_top_k: int,
    keep_top_k: int,
    nms_threshold: float = 0.3,
    normalized: bool = True,
    nms_eta: float = 1.0,
    background_label: int = 0,
    name: str | None = None,
) -> Tensor:
    """With no detection in the whole batch, the result is `[[-1]]`."""
    check_floats(bboxes=bboxes, scores=scores)
    return ops.multiclass_nms(
        *(bboxes, scores),
        nms_threshold=nms_threshold,
        nms_eta=nms_eta,
        normalized=normalized,
        background_label=background_label,
        **_limits(score_threshold, nms_top_k, keep_top_k),
    )[0]


@legacy
def multiclass_nms2(
    bboxes: Tensor,
    scores: Tensor,
    score_threshold: float,
    nms_top_k: int,
    keep_top_k: int,
    nms_threshold: float = 0.3,
    normalized: bool = True,
    nms_eta: float = 1.0,
    background_label: int = 0,
    return_index: bool = False,
    name: str | None = None,
) -> Any:
    """`fluid.contrib`'s version, which can also give the boxes' indices."""
    out, index, _ = ops.multiclass_nms2(
        *(bboxes, scores),
        nms_threshold=nms_threshold,
        nms_eta=nms_eta,
        normalized=normalized,
        background_label=background_label,
        **_limits(score_threshold, nms_top_k, keep_top_k),
    )
    return (out, index) if return_index else out


@legacy
def locality_aware_nms(
    bboxes: Tensor,
    scores: Tensor,
    score_threshold: float,
    nms_top_k: int,
    keep_top_k: int,
    nms_threshold: float = 0.3,
    normalized: bool = True,
    nms_eta: float = 1.0,
    background_label: int = -1,
    name: str | None = None,
) -> Tensor:
    """Merges runs of overlapping boxes, then suppresses."""
    check_floats(bboxes=bboxes, scores=scores)
    for label, value, types in (
        ("nms_threshold", nms_threshold, (float, int)),
        ("nms_eta", nms_eta, (float, int)),
        ("normalized", normalized, (bool,)),
        ("background_label", background_label, (int,)),
    ):
        check_type(value, label, types)
    require(scores.ndim == 3 and scores.shape[1] == 1, f"scores must be [N, 1, M], not {list(scores.shape)}.")
    return ops.locality_aware_nms(
        *(bboxes, scores),
        nms_threshold=nms_threshold,
        nms_eta=nms_eta,
        normalized=normalized,
        background_label=background_label,
        **_limits(score_threshold, nms_top_k, keep_top_k),
    )


@legacy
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
    name: str | None = None,
) -> Any:
    """Lowers the scores of overlapping boxes, all at once."""
    check_floats(bboxes=bboxes, scores=scores)
    out, index, _ = ops.matrix_nms(
        *(bboxes, scores),
        post_threshold=post_threshold,
        use_gaussian=use_gaussian,
        gaussian_sigma=gaussian_sigma,
        background_label=background_label,
        normalized=normalized,
        **_limits(score_threshold, nms_top_k, keep_top_k),
    )
    return (out, index) if return_index else out


@legacy
def detection_output(
    loc: Tensor,
    scores: Tensor,
    prior_box: Tensor,
    prior_box_var: Any,
    background_label: int = 0,
    nms_threshold: float = 0.3,
    nms_top_k: int = 400,
    keep_top_k: int = 200,
    score_threshold: float = 0.01,
    nms_eta: float = 1.0,
    return_index: bool = False,
) -> Any:
    """SSD's detections, from its offsets and logits. As in Paddle, the background is 0 and `nms_eta` is 1."""
    out, index, _ = (ops.multiclass_nms2 if return_index else ops.multiclass_nms)(
        box_coder(prior_box, prior_box_var, loc, "decode_center_size"),
        ops.softmax(scores).transpose([0, 2, 1]),
        background_label=0,
        nms_threshold=nms_threshold,
        **_limits(score_threshold, nms_top_k, keep_top_k),
    )
    return (out, index) if return_index else out


@legacy
def retinanet_detection_output(
    bboxes: Sequence[Tensor],
    scores: Sequence[Tensor],
    anchors: Sequence[Tensor],
    im_info: Tensor,
    score_threshold: float = 0.05,
    nms_top_k: int = 1000,
    keep_top_k: int = 100,
    nms_threshold: float = 0.3,
    nms_eta: float = 1.0,
) -> Tensor:
    """The first three arguments have an item for each level of the pyramid."""
    for label, levels in {"bboxes": bboxes, "scores": scores, "anchors": anchors}.items():
        check_type(levels, label, (list, tuple))
        for level in levels:
            check_floats(im_info=im_info, **{label: level})
    limits = _limits(score_threshold, nms_top_k, keep_top_k)
    return ops.retinanet_detection_output(
        bboxes, scores, anchors, im_info, nms_threshold=nms_threshold, **limits
    )


@legacy
def detection_map(
    detect_res: Tensor,
    label: Tensor,
    class_num: int,
    background_label: int = 0,
    overlap_threshold: float = 0.3,
    evaluate_difficult: bool = True,
    has_state: Tensor | None = None,
    input_states: Sequence[Tensor] | None = None,
    out_states: Sequence[Tensor] | None = None,
    ap_version: str = "integral",
) -> Tensor:
    """Mean average precision. The states are the counts of boxes, the true positives and the false ones."""
    *states, mean = ops.detection_map(
        detect_res,
        label,
        has_state,
        *(input_states or ()),
        class_num=class_num,
        overlap_threshold=overlap_threshold,
        evaluate_difficult=evaluate_difficult,
        ap_type=ap_version,
    )
    for target, state in zip(out_states or (), states):
        write_to(target, state)
    return mean
