"""Scores as tensors."""

from typing import Any

import torch

from .._core import unique_name
from .._core.checks import require
from .._core.tensor import Tensor
from .._graph.storage import new_state, write_to
from .._ops import ops

__all__ = ["accuracy", "auc"]


def accuracy(
    input: Tensor,
    label: Tensor,
    k: int | Tensor = 1,
    correct: Tensor | None = None,
    total: Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    """The share of rows whose label is among their `k` highest scores."""
    result, *counts = ops.accuracy(*ops.top_k_v2(input, k=k), label)
    for target, count in zip((correct, total), counts):
        if target is not None:
            write_to(target, count)
    return result


def auc(
    input: Tensor,
    label: Tensor,
    curve: str = "ROC",
    num_thresholds: int = 4095,
    topk: int = 1,
    slide_steps: int = 1,
    ins_tag_weight: Tensor | None = None,
) -> tuple[Any, ...]:
    """The area under the curve over all runs, the area over the last `slide_steps`, and their four states."""
    states: list[Tensor] = []
    areas = []
    width = num_thresholds + 1
    for steps, shape in ((slide_steps, [(1 + slide_steps) * width + 1]), (0, [1, width])):
        states += [new_state(unique_name.generate("_generated_var"), shape, "int64") for _ in range(2)]
        hits, misses = states[-2:]
        area, *_ = ops.auc(
            input,
            label,
            hits,
            misses,
            ins_tag_weight,
            curve=curve,
            num_thresholds=num_thresholds,
            slide_steps=steps,
        )
        areas.append(area)
    return areas[1], areas[0], states


def ctr_metric_bundle(
    input: Tensor, label: Tensor, ins_tag_weight: Tensor | None = None
) -> tuple[Tensor, ...]:
    """Sums over all runs: squared error, absolute error, prediction, its sigmoid, label, and count of samples."""
    require(
        input.shape == label.shape,
        f"input and label must have one shape, not {input.shape} and {label.shape}.",
    )
    error = input - label
    rows = ops.fill_constant_batch_size_like(label, shape=[-1, 1], value=1.0)
    terms = [error * error, ops.abs(error), input, ops.sigmoid(input), label, rows]
    sums = [term.sum().astype("float32").reshape([1]) for term in terms]
    if ins_tag_weight is not None:
        weight = ins_tag_weight.reshape([-1])[:1].astype("float32")
        sums[3], sums[5] = sums[3] * weight, sums[5] * weight
    totals = [new_state(unique_name.generate("_generated_var"), [1], "float32") for _ in sums]
    with torch.no_grad():
        return tuple(write_to(total, total + batch) for total, batch in zip(totals, sums))
