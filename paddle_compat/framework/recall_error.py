"""The messages by which a job's supervisor knows why training stopped."""

from .._core.tensor import Tensor

AADIFF_ERROR = "PaddleRecall error(101): AAdiff"
LOSS_NAN_ERROR = "PaddleRecall error(102): LossNan"
SHARDING_PAD_NON_ZERO_ERROR = "PaddleRecall error(103): ShardingPadNonZero"
LOSS_INF_ERROR = "PaddleRecall error(104): LossInf"


def check_naninf(tensor: Tensor) -> str | None:
    if tensor._t.isnan().any():
        return LOSS_NAN_ERROR
    return LOSS_INF_ERROR if tensor._t.isinf().any() else None
