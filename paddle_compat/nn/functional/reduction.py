"""The `reduction` argument of losses."""

from ... import tensor as T
from ..._core.checks import check_choice
from ..._core.tensor import Tensor

REDUCTIONS = ("mean", "sum", "none")


def reduced(loss: Tensor, reduction: str) -> Tensor:
    check_choice(reduction, "reduction", REDUCTIONS)
    return T.mean(loss) if reduction == "mean" else T.sum(loss) if reduction == "sum" else loss
