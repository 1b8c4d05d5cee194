"""Ops that score predictions."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .._core.dtype import FLOAT, FLOAT32_64, INT32_64
from .._core.op_table import Meta, op


def _accuracy_rule(*_: Any) -> tuple[Meta, ...]:
    return Meta((), torch.float32), Meta((), torch.int32), Meta((), torch.int32)


@op(
    "accuracy",
    "Out Indices Label -> Accuracy Correct Total",
    dtypes=FLOAT,
    infer=_accuracy_rule,
    differentiable=False,
)
def accuracy(out: Tensor, indices: Tensor, label: Tensor) -> tuple[Tensor, ...]:
    rows = len(indices)
    if indices.ndim != 2 or label.numel() != rows:
        raise ValueError(f"accuracy needs a label for each row: {list(indices.shape)}, {list(label.shape)}.")
    correct = (indices == label.reshape(rows, 1)).any(1).sum(dtype=torch.int32)
    return correct.float() / max(rows, 1), correct, torch.full_like(correct, rows)


def _area_under_roc(positives: Tensor, negatives: Tensor) -> Tensor:
    """From the counts in each bucket of scores. A tie counts half."""
    positives, negatives = positives.double(), negatives.double()
    above = positives.sum() - positives.cumsum(0) + positives / 2
    return (above * negatives).sum() / (positives.sum() * negatives.sum()).clamp(min=1)


def _auc_rule(predict: Meta, label: Meta, positives: Meta, negatives: Meta, *_: Any, **__: Any) -> Any:
    return Meta((), torch.float64), positives, negatives


@op(
    "auc",
    "Predict Label StatPos StatNeg InsTagWeight? -> AUC StatPosOut=StatPos StatNegOut=StatNeg",
    dtypes={"Predict": FLOAT32_64, "Label": INT32_64},
    infer=_auc_rule,
    differentiable=False,
)
def auc(
    predict: Tensor,
    label: Tensor,
    stat_pos: Tensor,
    stat_neg: Tensor,
    ins_tag_weight: Tensor | None,
    *,
    curve: str = "ROC",
    num_thresholds: int = 4095,
    slide_steps: int = 1,
) -> tuple[Tensor, ...]:
    """With a window, a state holds one histogram for each step, then their sum, then the count of steps."""
    scores, label, width = predict[:, -1], label.reshape(-1), num_thresholds + 1
    if ((scores < 0) | (scores > 1)).any():
        raise ValueError("auc needs probabilities, between 0 and 1.")
    buckets = (scores * num_thresholds).long()
    is_padding = ins_tag_weight is not None and bool(ins_tag_weight.reshape(-1)[0] == 0)
    totals = []
    for stat, chosen in ((stat_pos.view(-1), label > 0), (stat_neg.view(-1), label == 0)):
        counts = torch.bincount(buckets[chosen], minlength=width) * (not is_padding)
        rows = stat[: (slide_steps + 1) * width].view(-1, width)
        if slide_steps:
            steps = stat[rows.numel()]
            oldest = rows[int(steps) % slide_steps]
            rows[-1] -= oldest
            oldest.copy_(counts)
            steps += 1
        rows[-1] += counts
        totals.append(rows[-1])
    return _area_under_roc(*totals), stat_pos, stat_neg


def _counts(classes: Tensor, weights: Tensor, size: int) -> Tensor:
    return weights.new_zeros(size).index_add_(0, classes.reshape(-1).long(), weights.reshape(-1))


def _precision_recall_f1(states: Tensor) -> Tensor:
    """The three averaged over classes, then the three over all samples. An empty class scores 1."""
    scores = []
    for hits, false_alarms, _, misses in (states.double().T, states.double().sum(0)):
        precision, recall = (
            (hits / (hits + wrong)).nan_to_num(1.0).mean() for wrong in (false_alarms, misses)
        )
        scores += [precision, recall, (2 * precision * recall / (precision + recall)).nan_to_num(0.0)]
    return torch.stack(scores)


@op(
    "precision_recall",
    "MaxProbs Indices Labels Weights? StatesInfo? -> BatchMetrics AccumMetrics AccumStatesInfo",
    differentiable=False,
)
def precision_recall(
    max_probs: Tensor,
    indices: Tensor,
    labels: Tensor,
    weights: Tensor | None,
    states_info: Tensor | None,
    *,
    class_number: int,
) -> tuple[Tensor, ...]:
    """A state has a row for each class: true and false positives, then true and false negatives."""
    weights = torch.ones_like(max_probs) if weights is None else weights
    hits = _counts(labels, weights * (indices == labels), class_number)
    false_alarms, misses = (
        _counts(x, weights * (indices != labels), class_number) for x in (indices, labels)
    )
    batch = torch.stack([hits, false_alarms, weights.sum() - hits - false_alarms - misses, misses], 1)
    states = batch if states_info is None else batch + states_info
    return _precision_recall_f1(batch), _precision_recall_f1(states), states


@op(
    "mean_iou",
    "Predictions Labels InWrongs*? InCorrects*? InMeanIou*? -> OutMeanIou OutWrong OutCorrect",
    dtypes={"Predictions": INT32_64, "Labels": INT32_64},
    differentiable=False,
)
def mean_iou(
    predictions: Tensor,
    labels: Tensor,
    in_wrongs: Sequence[Tensor] | None,
    in_corrects: Sequence[Tensor] | None,
    in_mean_iou: Sequence[Tensor] | None,
    *,
    num_classes: int,
) -> tuple[Tensor, ...]:
    same = (predictions.reshape(-1) == labels.reshape(-1)).int()
    correct = sum(in_corrects or (), _counts(labels, same, num_classes))
    wrong = _counts(labels, 1 - same, num_classes) + _counts(predictions, 1 - same, num_classes)
    wrong = sum(in_wrongs or (), wrong)
    return sum(in_mean_iou or (), (correct / (correct + wrong)).nanmean().reshape(1)), wrong, correct
