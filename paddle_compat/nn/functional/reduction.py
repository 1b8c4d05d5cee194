"""The `reduction` argument of losses."""

from ... import tensor as T
from ..._core.checks import check_choice
from ..._core.tensor import Tensor

REDUCTIONS = ("mean", "sum", "none")


def reduced(loss: Tensor, reduction: str) -> Tensor:
    check_choice(reduction, "reduction", REDUCTIONS)
    return T.mean(loss) if reduction == "mean" else T.sum(loss) if reduction == "sum" else loss


def check_same_shape(first: Tensor, *others: Tensor) -> None:
    for other in others:
        if list(other.shape) != list(first.shape):
            raise ValueError(f"The shapes {list(first.shape)} and {list(other.shape)} must be equal.")
