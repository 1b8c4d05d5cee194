"""Scores that a program computes."""

from collections.abc import Sequence

from ..._core.tensor import Tensor
from ..._ops import ops
from ...metric import functional
from ..legacy import legacy

__all__ = ["accuracy", "auc", "chunk_eval", "edit_distance", "mean_iou"]

auc = legacy(functional.auc)


@legacy
def accuracy(
    input: Tensor,
    label: Tensor,
    k: int | Tensor = 1,
    correct: Tensor | None = None,
    total: Tensor | None = None,
) -> Tensor:
    return functional.accuracy(input, label, k, correct, total)


@legacy
def mean_iou(input: Tensor, label: Tensor, num_classes: int) -> tuple[Tensor, ...]:
    """The mean over the classes that occur, and each class's counts of wrong and right pixels."""
    return ops.mean_iou(input, label, num_classes=num_classes)


@legacy
def chunk_eval(
    input: Tensor,
    label: Tensor,
    chunk_scheme: str,
    num_chunk_types: int,
    excluded_chunk_types: Sequence[int] | None = None,
    seq_length: Tensor | None = None,
) -> tuple[Tensor, ...]:
    """Precision, recall and F1, then the counts of found, true and correct chunks."""
    return ops.chunk_eval(
        *(input, label, seq_length),
        chunk_scheme=chunk_scheme,
        num_chunk_types=num_chunk_types,
        excluded_chunk_types=excluded_chunk_types or (),
    )


@legacy
def edit_distance(
    input: Tensor,
    label: Tensor,
    normalized: bool = True,
    ignored_tokens: Sequence[int] | None = None,
    input_length: Tensor | None = None,
    label_length: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    """The Levenshtein distance of each pair, and the number of pairs."""
    return ops.edit_distance(
        input, label, input_length, label_length, normalized=normalized, ignored_tokens=ignored_tokens or ()
    )[::-1]
