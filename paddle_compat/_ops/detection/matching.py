"""Matching SSD's priors to true boxes, and scoring detections against them."""

from typing import Any

import torch
from torch import Tensor

from ..._core.dtype import FLOAT32_64
from ..._core.op_table import Meta, op
from .geometry import by_image, descending, image_of_rows, joined, overlaps, rows_per_image, some_rows

_OPTIONS: dict[str, Any] = {"differentiable": False, "own_lod": True}
_LEAST_SIMILARITY = 1e-6


def _matched(similarity: Tensor, threshold: float | None) -> tuple[Tensor, Tensor]:
    """Each column's row, or -1, and their similarity. The best free pair is taken, again and again."""
    columns = similarity.shape[1]
    rows, best = similarity.new_full((columns,), -1, dtype=torch.int64), similarity.new_zeros(columns)
    free = similarity.clone()
    for _ in range(min(free.shape)):
        row, column = divmod(int(free.argmax()), columns)
        if free[row, column] < _LEAST_SIMILARITY:
            break
        rows[column], best[column] = row, free[row, column]
        free[row], free[:, column] = -1, -1
    if threshold is not None and len(similarity):
        value, nearest = similarity.max(0)
        late = (rows < 0) & (value >= max(threshold, _LEAST_SIMILARITY))
        rows, best = nearest.where(late, rows), value.where(late, best)
    return rows.int(), best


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
    threshold = dist_threshold if match_type == "per_prediction" else None
    rows, best = zip(*(_matched(own, threshold) for own in by_image(similarity)))
    return torch.stack(rows), torch.stack(best)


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
        return descending(values).argsort()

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


def _judged(found: Tensor, truth: Tensor, ignored: Tensor, threshold: float) -> Tensor:
    """The score of each detection of one class in one image, beside 1 if it is the first to find a true box."""
    found = found[descending(found[:, 1])]
    hits = torch.zeros_like(found[:, 1])
    if not (len(truth) and len(found)):
        return torch.stack([found[:, 1], hits], 1)
    overlap, nearest = overlaps(found[:, 2:].clamp(0, 1), truth, 0).max(1)
    finds = (nearest[:, None] == torch.arange(len(truth), device=truth.device)) & (overlap > threshold)[
        :, None
    ]
    hits += (finds & (finds.cumsum(0) == 1)).any(1)
    return torch.stack([found[:, 1], hits], 1)[~finds[:, ignored].any(1)]


def _average_precision(judged: Tensor, positives: int, ap_type: str) -> Tensor:
    hits = judged[descending(judged[:, 0]), 1]
    precision = hits.cumsum(0) / torch.arange(1, len(hits) + 1, device=hits.device)
    if ap_type == "integral" or not len(hits):
        return (precision * hits).sum() / positives
    reached = (hits.cumsum(0) / positives).double() >= torch.arange(11, device=hits.device).double()[
        :, None
    ] / 10
    return (precision * reached).amax(1).mean()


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
    counts = old_counts.flatten().tolist() if resumed else [0] * class_num
    judged = [[found.new_zeros(0, 2)] for _ in range(class_num)]
    for parts, earlier in zip(judged, by_image(old_true) if resumed else ()):
        parts.append(earlier)
    for own_found, own_truth in zip(by_image(found), by_image(truth)) if found.shape[1] == 6 else ():
        for label in range(class_num):
            boxes = own_truth[own_truth[:, 0] == label]
            ignored = (boxes[:, 1] != 0) & (truth.shape[1] == 6 and not evaluate_difficult)
            counts[label] += int((~ignored).sum())
            judged[label].append(
                _judged(own_found[own_found[:, 0] == label], boxes[:, -4:], ignored, overlap_threshold)
            )
    true = [torch.cat(parts) for parts in judged]
    # Paddle compares `background_label` with a class's count of boxes, not with its label.
    scored = [
        _average_precision(own, n, ap_type) for own, n in zip(true, counts) if n not in (0, background_label)
    ]
    mean = torch.stack(scored).mean().reshape(1) if scored else found.new_zeros(1)
    false = [torch.stack([own[:, 0], 1 - own[:, 1]], 1) for own in true]
    return found.new_tensor(counts, dtype=torch.int32)[:, None], joined(true), joined(false), mean
