"""Non-maximum suppression."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..._core.dtype import FLOAT32_64
from ..._core.op_table import Meta, op
from .geometry import COUNTS, counts_of, descending, joined, rows_per_image, some_rows, with_lengths
from .polygons import polygon_overlap

_OPTIONS: dict[str, Any] = {"dtypes": FLOAT32_64, "differentiable": False, "own_lod": True}


def _on_host(boxes: Tensor) -> np.ndarray:
    if boxes.ndim != 2 or boxes.shape[1] not in (4, 8, 16, 24, 32):
        raise ValueError(f"Expected rows of 4 numbers, or of a polygon's corners, not {list(boxes.shape)}.")
    return boxes.detach().cpu().numpy()


def _overlaps(a: np.ndarray, b: np.ndarray, offset: float) -> np.ndarray:
    """Intersection over union, broadcast. Boxes with any gap between them don't overlap, whatever the offset."""
    if a.shape[-1] > 4:
        return np.vectorize(polygon_overlap, [a.dtype], signature="(n),(n)->()")(a, b)
    sides = np.minimum(a[..., 2:], b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])
    shared = np.where((sides >= 0).all(-1), (sides + offset).prod(-1), 0)
    union = (a[..., 2:] - a[..., :2] + offset).prod(-1) + (b[..., 2:] - b[..., :2] + offset).prod(-1) - shared
    return np.divide(shared, union, out=np.zeros_like(shared), where=shared > 0)


def survivors(boxes: Tensor, threshold: float, offset: float = 0, eta: float = 1, limit: int = -1) -> Tensor:
    """The indices of the boxes, best first, that no kept box overlaps by more than `threshold`.

    Each choice depends on those before it, so this loops over the kept boxes, on the host.
    """
    rest = _on_host(boxes)
    index, worst = np.arange(len(rest)), np.zeros(len(rest), rest.dtype)
    kept: list[int] = []
    while len(index) and len(kept) != limit:
        kept.append(index[0])
        worst = np.maximum(worst[1:], _overlaps(rest[0], rest[1:], offset))
        threshold *= eta if eta < 1 and threshold > 0.5 else 1
        alive = worst <= threshold
        rest, index, worst = rest[1:][alive], index[1:][alive], worst[alive]
    return torch.tensor(kept, dtype=torch.int64, device=boxes.device)


def candidates(scores: Tensor, threshold: float, limit: int) -> Tensor:
    """The indices of at most `limit` scores above a threshold, best first. A negative limit is none."""
    index = (scores > threshold).nonzero().flatten()
    return index[descending(scores[index])][: limit if limit >= 0 else None]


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
    order = descending(scores)
    kept = torch.zeros_like(scores, dtype=torch.bool)
    for group in [order] if labels is None else [order[labels[order] == label] for label in categories]:
        kept[group[survivors(boxes[group], iou_threshold)]] = True
    return order[kept[order]][: top_k if top_k >= 0 else None]


def detections(labels: Tensor, scores: Tensor, boxes: Tensor) -> Tensor:
    return torch.cat([labels[:, None].to(boxes.dtype), scores[:, None].to(boxes.dtype), boxes], 1)


def _select(boxes: Tensor, scores: Tensor, by_index: bool, attrs: dict[str, Any]) -> tuple[Tensor, Tensor]:
    """The labels and indices kept in one image, by label, from boxes and scores with a row for each class."""
    pairs = [scores.new_zeros((0, 2), dtype=torch.int64)]
    for label in (scores > attrs["score_threshold"]).any(1).nonzero().flatten().tolist():
        if label != attrs["background_label"]:
            index = candidates(scores[label], attrs["score_threshold"], attrs["nms_top_k"])
            index = index[
                survivors(boxes[label, index], attrs["nms_threshold"], attrs["offset"], attrs["nms_eta"])
            ]
            pairs.append(
                torch.stack([torch.full_like(index, label), index.sort()[0] if by_index else index], 1)
            )
    kept = torch.cat(pairs)
    if 0 <= attrs["keep_top_k"] < len(kept):
        kept = kept[descending(scores[kept[:, 0], kept[:, 1]])[: attrs["keep_top_k"]].sort()[0]]
    return kept[:, 0], kept[:, 1]


def _multiclass(
    boxes: Tensor, scores: Tensor, counts: Tensor | None, attrs: dict[str, Any]
) -> tuple[list[Tensor], Tensor]:
    """Each image's detections, and the indices of all. Scores are [N, C, M], or [M, C] with a box for each."""
    found, indices, start = [], [], 0
    if scores.ndim == 3:
        images = [(b.expand(len(s), -1, -1), s) for b, s in zip(boxes, scores)]
    else:
        lengths = rows_per_image(boxes, counts)
        images = [(b.transpose(0, 1), s.T) for b, s in zip(boxes.split(lengths), scores.split(lengths))]
    for own_boxes, own_scores in images:
        labels, index = _select(own_boxes, own_scores, scores.ndim == 2, attrs)
        found.append(detections(labels, own_scores[labels, index], own_boxes[labels, index]))
        indices.append(start + index if scores.ndim == 3 else (start + index) * len(own_scores) + labels)
        start += own_scores.shape[1]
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


def _decay(boxes: Tensor, offset: float, sigma: float | None) -> Tensor:
    """How much each box's score falls, for its overlap with better boxes that are not suppressed themselves."""
    host = _on_host(boxes)
    overlap = torch.from_numpy(_overlaps(host[:, None], host, offset)).to(boxes.device).triu(1)
    worst = overlap.amax(0)[:, None]
    decay = (1 - overlap) / (1 - worst) if sigma is None else torch.exp((worst**2 - overlap**2) * sigma)
    return decay.nan_to_num(1).amin(0).clamp(max=1)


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
        decayed = torch.full_like(own_scores, -torch.inf, memory_format=torch.contiguous_format)
        for label, row in enumerate(own_scores):
            if label != background_label and len(index := candidates(row, score_threshold, nms_top_k)):
                sigma = gaussian_sigma if use_gaussian else None
                decayed[label, index] = row[index] * _decay(own_boxes[index], 0 if normalized else 1, sigma)
        best = candidates(decayed.flatten(), post_threshold, keep_top_k)
        found.append(detections(best // count, decayed.flatten()[best], own_boxes[best % count]))
        indices.append(image * count + best % count)
    return _results(found, torch.cat(indices).int()[:, None], all_outputs)


def _merged_runs(boxes: Tensor, scores: Tensor, threshold: float, offset: float) -> tuple[Tensor, Tensor]:
    """Fold each box into the one before it where they overlap: a mean weighed by the scores, which add up."""
    merged, totals, last = _on_host(boxes).copy(), scores.cpu().numpy().copy(), 0
    for i in range(1, len(merged)):
        if _overlaps(merged[i], merged[last], offset) > threshold:
            merged[last] = (merged[i] * totals[i] + merged[last] * totals[last]) / (totals[i] + totals[last])
            totals[last], totals[i] = totals[last] + totals[i], -np.inf
        else:
            last = i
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
