"""Matching SSD's priors to true boxes, and scoring detections against them."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..._core.dtype import FLOAT32_64
from ..._core.op_table import Meta, op
from ..native import Array, array_of
from .geometry import (
    by_image,
    descending,
    image_of_rows,
    joined,
    overlaps,
    rows_per_image,
    some_rows,
    with_lengths,
)
from .matching_loops import judge, match

_OPTIONS: dict[str, Any] = {"differentiable": False, "own_lod": True}


def _match_rule(similarity: Meta, **_: Any) -> tuple[Meta, Meta]:
    return some_rows(similarity.shape[1], torch.int32, 0), some_rows(similarity.shape[1], similarity.dtype, 0)


@op(
    "bipartite_match",
    "DistMat -> ColToRowMatchIndices ColToRowMatchDist",
    dtypes=FLOAT32_64,
    infer=_match_rule,
    **_OPTIONS,
)
def bipartite_match(
    similarity: Tensor, *, match_type: str = "bipartite", dist_threshold: float = 0.5
) -> tuple[Tensor, Tensor]:
    if similarity.ndim != 2:
        raise ValueError(f"The similarities must be a matrix, not of shape {list(similarity.shape)}.")
    images = [array_of(own if own.dtype in FLOAT32_64 else own.float()) for own in by_image(similarity)]
    best = np.zeros((len(images), similarity.shape[1]), images[0].dtype)
    rows = np.full(best.shape, -1, np.int32)
    threshold = best.dtype.type(dist_threshold if match_type == "per_prediction" else np.inf)
    for own, own_rows, own_best in zip(images, rows, best):
        match(own, threshold, own_rows, own_best)
    return torch.from_numpy(rows).to(similarity.device), torch.from_numpy(best).to(similarity)


def _assign_rule(x: Meta, matches: Meta, *_: Any, **__: Any) -> tuple[Meta, Meta]:
    return Meta((*matches.shape, x.shape[-1]), x.dtype), Meta((*matches.shape, 1), torch.float32)


@op("target_assign", "X MatchIndices NegIndices? -> Out OutWeight", infer=_assign_rule, **_OPTIONS)
def target_assign(
    x: Tensor, matches: Tensor, negatives: Tensor | None, *, mismatch_value: int = 0
) -> tuple[Tensor, Tensor]:
    lengths = torch.tensor(rows_per_image(x), device=x.device)
    image, prior = matched = (matches >= 0).nonzero(as_tuple=True)
    out, weight = x.new_full((*matches.shape, x.shape[2]), mismatch_value), (matches >= 0).float()
    out[matched] = x[(lengths.cumsum(0) - lengths)[image] + matches[matched], prior % x.shape[1]]
    if negatives is not None:
        places = image_of_rows(rows_per_image(negatives), x.device), negatives.flatten().long()
        out[places], weight[places] = mismatch_value, 1
    return out, weight[..., None]


@op(
    "mine_hard_examples",
    "ClsLoss LocLoss? MatchIndices MatchDist -> NegIndices UpdatedMatchIndices",
    dtypes=FLOAT32_64,
    infer=lambda loss, _, matches, *__, **___: (some_rows(1, torch.int32), matches),
    **_OPTIONS,
)
def mine_hard_examples(
    loss: Tensor,
    location_loss: Tensor | None,
    matches: Tensor,
    similarity: Tensor,
    *,
    neg_pos_ratio: float = 1.0,
    neg_dist_threshold: float = 0.5,
    sample_size: int = 0,
    mining_type: str = "max_negative",
) -> tuple[Tensor, Tensor]:
    def ranks(values: Tensor) -> Tensor:
        order = descending(values)
        places = torch.arange(values.shape[1], device=values.device).expand_as(order)
        return torch.empty_like(order).scatter_(1, order, places)

    negative = matches < 0
    if mining_type == "max_negative":
        eligible = negative & (similarity < neg_dist_threshold)
        wanted = ((~negative).sum(1, keepdim=True) * neg_pos_ratio).long()
        chosen, updated = eligible & (ranks(loss.where(eligible, -torch.inf)) < wanted), matches.clone()
    elif mining_type == "hard_example":
        chosen = ranks(loss if location_loss is None else loss + location_loss) < sample_size
        updated = matches.where(chosen, -1)
    else:
        raise ValueError(f"mining_type must be 'max_negative' or 'hard_example', not {mining_type!r}.")
    return joined([row.nonzero().int() for row in chosen & negative]), updated


def _judged(found: Tensor, truth: Tensor, ignored: Array, threshold: float) -> Array:
    """The label and score of each detection in one image that counts, and 1 if it is the first to find a box."""
    found = found.index_select(0, descending(found[:, 1]))
    overlap = array_of(overlaps(found[:, 2:].clamp(0, 1), truth[:, -4:], 0))
    rows, hits = array_of(found), np.zeros(len(found), overlap.dtype)
    judge(overlap, rows[:, 0].copy(), array_of(truth[:, 0]), ignored, overlap.dtype.type(threshold), hits)
    return np.column_stack([rows[:, :2], hits])[hits >= 0]


def _average_precision(judged: Array, positives: int, ap_type: str) -> float:
    hits = judged[np.argsort(-judged[:, 0], kind="stable"), 1]
    found = hits.cumsum()
    precision = found / np.arange(1, len(hits) + 1)
    if ap_type == "integral" or not len(hits):
        return float(precision @ hits) / positives
    reached = (found / found.dtype.type(positives)).astype(np.float64) >= np.arange(11)[:, None] / 10
    return float((precision * reached).max(1).mean())


def _map_rule(found: Meta, *_: Any, class_num: int, **__: Any) -> tuple[Meta, ...]:
    return Meta((class_num, 1), torch.int32), *[some_rows(2, found.dtype)] * 2, Meta((1,), found.dtype)


@op(
    "detection_map",
    "DetectRes Label HasState? PosCount? TruePos? FalsePos? -> AccumPosCount AccumTruePos AccumFalsePos MAP",
    dtypes=FLOAT32_64,
    infer=_map_rule,
    **_OPTIONS,
)
def detection_map(
    found: Tensor,
    truth: Tensor,
    has_state: Any,
    old_counts: Any,
    old_true: Any,
    old_false: Any,
    *,
    class_num: int,
    background_label: int = 0,
    overlap_threshold: float = 0.5,
    evaluate_difficult: bool = True,
    ap_type: str = "integral",
) -> tuple[Tensor, ...]:
    """Mean average precision. A row of `truth` is a label, perhaps a flag for "difficult", and a box."""
    if ap_type not in ("integral", "11point"):
        raise ValueError(f"ap_type must be 'integral' or '11point', not {ap_type!r}.")
    resumed = has_state is not None and old_counts is not None and bool(has_state.flatten()[0])
    counts = array_of(old_counts).flatten() if resumed else np.zeros(class_num, np.int32)
    parts, classes = [array_of(found.new_zeros(0, 3))], np.arange(class_num)
    if resumed:
        lengths, earlier = rows_per_image(old_true), array_of(old_true)
        parts.append(np.column_stack([np.arange(len(lengths), dtype=earlier.dtype).repeat(lengths), earlier]))
    for own_found, own_truth in zip(by_image(found), by_image(truth)) if found.shape[1] == 6 else ():
        boxes = array_of(own_truth)
        ignored = (boxes[:, 1] != 0) & (truth.shape[1] == 6 and not evaluate_difficult)
        counts = counts + (boxes[~ignored, :1] == classes).sum(0)
        parts.append(_judged(own_found, own_truth, ignored, overlap_threshold))
    judged = np.concatenate(parts)
    by_class = [judged[judged[:, 0] == label, 1:] for label in classes]
    # Paddle compares `background_label` with a class's count of boxes, not with its label.
    scored = [
        _average_precision(own, int(n), ap_type)
        for own, n in zip(by_class, counts)
        if n not in (0, background_label)
    ]
    true, lengths = found.new_tensor(np.concatenate(by_class)), [len(own) for own in by_class]
    return (
        found.new_tensor(counts, dtype=torch.int32)[:, None],
        with_lengths(true, lengths),
        with_lengths(torch.stack([true[:, 0], 1 - true[:, 1]], 1), lengths),
        found.new_tensor([sum(scored) / max(len(scored), 1)]),
    )
