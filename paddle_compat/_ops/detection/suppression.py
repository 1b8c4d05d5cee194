"""Non-maximum suppression."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..._core.dtype import FLOAT32_64
from ..._core.op_table import Meta, op
from ..native import Array, array_of, has_numba
from ..peeking import is_plain
from .box_loops import decays, greedy_choice, merge_runs, room_for
from .geometry import COUNTS, counts_of, descending, joined, overlaps, rows_per_image, some_rows, with_lengths

_OPTIONS: dict[str, Any] = {"dtypes": FLOAT32_64, "differentiable": False, "own_lod": True}
#: Set to 1, it keeps a GPU's boxes on the GPU.
ON_DEVICE = "PADDLE_COMPAT_NMS_ON_DEVICE"
#: The boxes that torch settles together, and the rounds that it makes between two waits for a device.
_BLOCK, _ROUNDS = 512, 4


def _on_host(boxes: Tensor) -> Array:
    if boxes.ndim != 2 or boxes.shape[1] not in (4, 8, 16, 24, 32):
        raise ValueError(f"Expected rows of 4 numbers, or of a polygon's corners, not {list(boxes.shape)}.")
    return array_of(boxes if boxes.dtype in FLOAT32_64 else boxes.float())


def _suits_host(boxes: Tensor) -> bool:
    """Only the kernels know polygons, so those go there even if they run uncompiled."""
    return boxes.shape[1:] != (4,) or ((boxes.is_cpu or os.environ.get(ON_DEVICE) != "1") and has_numba())


def _earlier_overlaps(boxes: Tensor, groups: Tensor, rows: Tensor, columns: Tensor, offset: float) -> Any:
    """Which of `rows` come before each of `columns` in its group, and their overlaps. The others' are -inf."""
    if boxes.shape[1] != 4:
        raise ValueError(f"Only boxes of 4 numbers can be traced, not {list(boxes.shape)}.")
    earlier = (groups[rows, None] == groups[columns]) & (rows[:, None] < columns)
    return earlier, overlaps(boxes[rows], boxes[columns], offset, False).where(earlier, -torch.inf)


def _within_limit(groups: Tensor, limit: int) -> Tensor:
    """The places of each group's first `limit` boxes."""
    places = torch.arange(len(groups), device=groups.device)
    if not 0 <= limit < len(groups):
        return places
    ordered, order = groups.sort(stable=True)
    return order[places - torch.searchsorted(ordered, ordered) < limit].sort()[0]


def _settled_in_blocks(
    boxes: Tensor, groups: Tensor, threshold: float, offset: float, eta: float, limit: int, group_limit: int
) -> Tensor:
    """`survivors` in torch alone. Each round keeps the boxes that the last round's choice leaves free.

    The first n boxes of a block are right after n rounds, and most blocks stand still after a few.
    """
    thresholds = [threshold]
    while eta < 1 and thresholds[-1] > 0.5 and len(thresholds) < len(boxes):
        thresholds.append(thresholds[-1] * eta)
    by_count, kept = boxes.new_tensor(thresholds), groups.new_zeros(0)
    for block in _within_limit(groups, group_limit).split(_BLOCK):
        if 0 <= limit <= len(kept) or not len(block):
            break
        rows = torch.cat([kept, block])
        earlier, overlap = _earlier_overlaps(boxes, groups, rows, block, offset)
        chosen, is_settled = torch.ones_like(rows, dtype=torch.bool), False
        clashes = (overlap > threshold).to(torch.float32)
        while not is_settled:
            for _ in range(_ROUNDS):
                if len(thresholds) > 1:
                    counts = (chosen.float() @ earlier.float()).long().clamp(max=len(thresholds) - 1)
                    clashes = (overlap > by_count[counts]).to(torch.float32)
                before, chosen = chosen, torch.cat([chosen[: len(kept)], chosen.float() @ clashes == 0])
            is_settled = torch.equal(before, chosen)
        kept = rows[chosen]
    return kept[: limit if limit >= 0 else None]


def survivors(
    boxes: Tensor,
    threshold: float,
    offset: float = 0,
    eta: float = 1,
    limit: int = -1,
    groups: Tensor | None = None,
    group_limit: int = -1,
) -> Tensor:
    """The places of the first `limit` boxes that no kept box before them overlaps by more than `threshold`.

    A box meets only those of its group, a small int64 from 0, and only a group's first `group_limit` take part.
    Each kept box multiplies its group's threshold by `eta`, until that is 0.5. A negative limit is none.
    """
    if is_plain() and _suits_host(boxes):
        host = _on_host(boxes)
        own = np.zeros(len(host), np.int64) if groups is None else array_of(groups)
        settings = np.array([threshold, offset, eta], host.dtype)
        kept = torch.from_numpy(greedy_choice(host, own, settings, limit, group_limit, room_for(host)))
        return kept if boxes.is_cpu else kept.to(boxes.device)
    groups = boxes.new_zeros(len(boxes), dtype=torch.int64) if groups is None else groups
    return _settled_in_blocks(boxes, groups, threshold, offset, eta, limit, group_limit)


def candidates(scores: Tensor, threshold: float, limit: int = -1) -> Tensor:
    """The indices of at most `limit` scores above a threshold, best first. A negative limit is none."""
    if is_plain(scores) and scores.dtype in FLOAT32_64:
        values = scores.numpy(force=True)
        index = torch.from_numpy(np.flatnonzero(values > values.dtype.type(threshold)))
    else:
        index = (scores > threshold).nonzero().flatten()
    best = descending(scores.index_select(0, index))
    return index.index_select(0, best[:limit] if limit >= 0 else best)


def _indices_rule(*_: Any, **__: Any) -> Meta:
    return Meta((-1,), torch.int64)


@op("nms", "Boxes -> KeepBoxesIdxs", infer=_indices_rule, **_OPTIONS)
def nms(boxes: Tensor, *, iou_threshold: float = 1.0) -> Tensor:
    return survivors(boxes, iou_threshold)


@op("scored_nms", "Boxes Scores Categories? -> Indices", infer=_indices_rule, **_OPTIONS)
def scored_nms(
    boxes: Tensor,
    scores: Tensor,
    labels: Tensor | None,
    *,
    iou_threshold: float,
    categories: Sequence[int] = (),
    top_k: int = -1,
) -> Tensor:
    order, groups = descending(scores), None
    if labels is not None:
        place, groups = (
            (labels[order, None] == labels.new_tensor(sorted(set(categories)))).nonzero().unbind(1)
        )
        order = order[place]
    return order.index_select(
        0, survivors(boxes.index_select(0, order), iou_threshold, limit=top_k, groups=groups)
    )


def detections(labels: Tensor, scores: Tensor, boxes: Tensor) -> Tensor:
    return torch.cat([labels[:, None].to(boxes.dtype), scores[:, None].to(boxes.dtype), boxes], 1)


def _labelled_candidates(scores: Tensor, threshold: float, background: int) -> tuple[Tensor, Tensor, Tensor]:
    """The labels, indices and scores above a threshold, best first, from scores with a row for each class."""
    count, flat = scores.shape[1], scores.flatten()
    if 0 <= background < len(scores):
        flat = flat.clone()
        flat[background * count : (background + 1) * count] = -torch.inf
    best = candidates(flat, threshold)
    labels = best // max(count, 1)
    return labels, best - labels * count, flat.index_select(0, best)


def _select(boxes: Tensor, scores: Tensor, attrs: dict[str, Any]) -> tuple[Tensor, Tensor]:
    """One image's detections, by label, and their rows of `boxes`.

    `scores` has a row for each class. `boxes` is [M, 4], or [M, C, 4] with a box for each class.
    """
    labels, index, best = _labelled_candidates(scores, attrs["score_threshold"], attrs["background_label"])
    is_shared = boxes.ndim == 2
    rows = index if is_shared else index * len(scores) + labels
    found = boxes.flatten(0, -2).index_select(0, rows)
    threshold, offset, eta = attrs["nms_threshold"], attrs["offset"], attrs["nms_eta"]
    kept = survivors(found, threshold, offset, eta, attrs["keep_top_k"], labels, attrs["nms_top_k"])
    kept = kept[(labels if is_shared else labels * scores.shape[1] + index)[kept].argsort(stable=True)]
    return detections(labels[kept], best[kept], found[kept]), rows[kept]


def _multiclass(
    boxes: Tensor, scores: Tensor, counts: Tensor | None, attrs: dict[str, Any]
) -> tuple[list[Tensor], Tensor]:
    """Each image's detections, and the indices of all. Scores are [N, C, M], or [M, C] with a box for each."""
    found, indices, start = [], [], 0
    if scores.ndim == 3:
        images = list(zip(boxes, scores))
    else:
        lengths = rows_per_image(boxes, counts)
        images = [(b, s.T) for b, s in zip(boxes.split(lengths), scores.split(lengths))]
    for own_boxes, own_scores in images:
        own, rows = _select(own_boxes, own_scores, attrs)
        found.append(own)
        indices.append(start + rows)
        start += own_boxes.shape[:-1].numel()
    return found, torch.cat(indices).int()[:, None]


def _detections_rule(boxes: Meta, *_: Any, all_outputs: bool = False, **__: Any) -> Any:
    width, lod_level = 2 + max(boxes.shape[-1], 4), int(not all_outputs)
    return (
        some_rows(width, boxes.dtype, lod_level),
        some_rows(1, torch.int32, lod_level),
        COUNTS if all_outputs else None,
    )


def _results(found: list[Tensor], indices: Tensor, counted: bool) -> tuple[Tensor, ...]:
    """A program that takes the counts has no use for a LoD."""
    if counted:
        return torch.cat(found), indices, counts_of(found)
    return joined(found), with_lengths(indices, [len(part) for part in found]), counts_of(found)


def _register_multiclass(types: str, empty_is_minus_one: bool) -> Any:
    @op(types, "BBoxes Scores RoisNum? -> Out Index NmsRoisNum?", infer=_detections_rule, **_OPTIONS)
    def multiclass_nms(
        boxes: Tensor,
        scores: Tensor,
        counts: Tensor | None,
        *,
        score_threshold: float,
        nms_top_k: int,
        keep_top_k: int,
        background_label: int = 0,
        nms_threshold: float = 0.3,
        nms_eta: float = 1.0,
        normalized: bool = True,
        all_outputs: bool = False,
    ) -> tuple[Tensor, ...]:
        attrs = {"score_threshold": score_threshold, "nms_top_k": nms_top_k, "keep_top_k": keep_top_k}
        attrs |= {"background_label": background_label, "nms_threshold": nms_threshold, "nms_eta": nms_eta}
        found, indices = _multiclass(boxes, scores, counts, attrs | {"offset": 0 if normalized else 1})
        out, *rest = _results(found, indices, all_outputs)
        return (
            with_lengths(out.new_full((1, 1), -1), [1]) if empty_is_minus_one and not len(out) else out
        ), *rest

    return multiclass_nms


multiclass_nms = _register_multiclass("multiclass_nms", empty_is_minus_one=True)
_register_multiclass("multiclass_nms2 multiclass_nms3", empty_is_minus_one=False)


def _decays(boxes: Tensor, groups: Tensor, offset: float, sigma: float | None, group_limit: int) -> Tensor:
    """How much each box's score falls, for its overlap with better boxes that are not suppressed themselves.

    It is NaN past a group's limit.
    """
    if is_plain() and _suits_host(boxes):
        host = _on_host(boxes)
        settings = np.array([offset, sigma or 0, 1], host.dtype)
        out = torch.from_numpy(
            decays(host, array_of(groups), settings, sigma is not None, group_limit, room_for(host))
        )
        return out.to(boxes)
    out = boxes.new_full((len(boxes),), torch.nan)
    for own in groups.argsort(stable=True).split(groups.unique(return_counts=True)[1].tolist()):
        own = own[: group_limit if group_limit >= 0 else None]
        if len(own):
            overlap = _earlier_overlaps(boxes, groups, own, own, offset)[1].clamp(min=0)
            worst = overlap.amax(0)[:, None]
            decay = (
                (1 - overlap) / (1 - worst) if sigma is None else torch.exp((worst**2 - overlap**2) * sigma)
            )
            out[own] = decay.nan_to_num(1).amin(0).clamp(max=1)
    return out


@op("matrix_nms", "BBoxes Scores -> Out Index RoisNum?", infer=_detections_rule, **_OPTIONS)
def matrix_nms(
    boxes: Tensor,
    scores: Tensor,
    *,
    score_threshold: float,
    nms_top_k: int,
    keep_top_k: int,
    post_threshold: float = 0.0,
    use_gaussian: bool = False,
    gaussian_sigma: float = 2.0,
    background_label: int = 0,
    normalized: bool = True,
    all_outputs: bool = False,
) -> tuple[Tensor, ...]:
    found, indices, count = [], [], scores.shape[2]
    for image, (own_boxes, own_scores) in enumerate(zip(boxes, scores)):
        labels, index, best = _labelled_candidates(own_scores, score_threshold, background_label)
        own, sigma = own_boxes.index_select(0, index), gaussian_sigma if use_gaussian else None
        decayed = best * _decays(own, labels, 0 if normalized else 1, sigma, nms_top_k)
        kept = candidates(decayed, post_threshold, keep_top_k)
        found.append(detections(labels[kept], decayed[kept], own[kept]))
        indices.append(image * count + index[kept])
    return _results(found, torch.cat(indices).int()[:, None], all_outputs)


def _merged_runs(boxes: Tensor, scores: Tensor, threshold: float, offset: float) -> tuple[Tensor, Tensor]:
    merged = _on_host(boxes).copy()
    totals = array_of(scores).astype(merged.dtype)
    if len(totals) != len(merged):
        raise ValueError(f"There are {len(merged)} boxes, but {len(totals)} scores.")
    merge_runs(merged, totals, np.array([threshold, offset], merged.dtype), room_for(merged))
    return boxes.new_tensor(merged), scores.new_tensor(totals)


@op(
    "locality_aware_nms",
    "BBoxes Scores -> Out",
    infer=lambda boxes, _, **__: _detections_rule(boxes)[0],
    **_OPTIONS,
)
def locality_aware_nms(
    boxes: Tensor,
    scores: Tensor,
    *,
    score_threshold: float,
    nms_top_k: int,
    keep_top_k: int,
    background_label: int = -1,
    nms_threshold: float = 0.3,
    nms_eta: float = 1.0,
    normalized: bool = True,
) -> Tensor:
    if scores.ndim != 3 or scores.shape[1] != 1:
        raise ValueError(f"The scores must be of one class, as [N, 1, M], not {list(scores.shape)}.")
    offset = 0 if normalized else 1
    merged, totals = zip(
        *(_merged_runs(b, s[0], nms_threshold, offset) for b, s in zip(boxes.detach(), scores.detach()))
    )
    return multiclass_nms(
        *(torch.stack(merged), torch.stack(totals)[:, None], None),
        score_threshold=score_threshold,
        nms_top_k=nms_top_k,
        keep_top_k=keep_top_k,
        background_label=background_label,
        nms_threshold=nms_threshold,
        nms_eta=nms_eta,
        normalized=normalized,
    )[0]
