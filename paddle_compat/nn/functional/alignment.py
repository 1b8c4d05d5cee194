"""Losses and measures that align two sequences."""

from collections.abc import Sequence

from ... import tensor as T
from ..._core.tensor import Tensor
from ..._ops import ops
from .reduction import reduced

__all__ = ["ctc_loss", "edit_distance", "gather_tree", "rnnt_loss"]


def ctc_loss(
    log_probs: Tensor,
    labels: Tensor,
    input_lengths: Tensor,
    label_lengths: Tensor,
    blank: int = 0,
    reduction: str = "mean",
    norm_by_times: bool = False,
    zero_infinity: bool = False,
) -> Tensor:
    """`log_probs` holds logits, `[time, batch, classes]`. An impossible label always has loss 0."""
    loss = ops.warpctc(
        log_probs, labels, input_lengths, label_lengths, blank=blank, norm_by_times=norm_by_times
    )
    loss = T.squeeze(loss, [-1])
    return reduced(loss / label_lengths.astype(loss.dtype) if reduction == "mean" else loss, reduction)


def rnnt_loss(
    input: Tensor,
    label: Tensor,
    input_lengths: Tensor,
    label_lengths: Tensor,
    blank: int = 0,
    fastemit_lambda: float = 0.001,
    reduction: str = "mean",
    name: str | None = None,
) -> Tensor:
    loss = ops.warprnnt(
        input, label, input_lengths, label_lengths, blank=blank, fastemit_lambda=fastemit_lambda
    )
    return reduced(loss, reduction)


def edit_distance(
    input: Tensor,
    label: Tensor,
    normalized: bool = True,
    ignored_tokens: Sequence[int] | None = None,
    input_length: Tensor | None = None,
    label_length: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    """The Levenshtein distance of each pair, and the number of pairs. Paddle swaps the two in dygraph mode."""
    count, distance = ops.edit_distance(
        input, label, input_length, label_length, normalized=normalized, ignored_tokens=ignored_tokens or ()
    )
    return (distance, count) if distance._is_variable else (count, distance)


def gather_tree(ids: Tensor, parents: Tensor) -> Tensor:
    """Whole beams, from each step's choices and their parents, `[time, batch, beam]`."""
    if isinstance(ids, Tensor) and isinstance(parents, Tensor) and (ids.ndim, parents.ndim) != (3, 3):
        raise ValueError(f"ids and parents must have 3 dimensions, not {ids.ndim} and {parents.ndim}.")
    return ops.gather_tree(ids, parents)
