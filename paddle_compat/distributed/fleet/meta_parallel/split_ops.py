"""The functions that split layers are made of, under the private names by which toolkits call them."""

from typing import Any

from ...._core.tensor import Tensor
from ...._ops import ops
from ....nn.functional import linear
from ...communication import Group, ReduceOp


def _place(group: Group | None) -> dict[str, Any]:
    group = group or Group(0)
    return {"ring_id": group.id, "rank": group.rank, "nranks": group.nranks}


def _c_identity(tensor: Tensor, group: Group | None = None, skip_c_identity_dynamic: bool = False) -> Tensor:
    """The tensor itself, whose gradient is summed over the group."""
    return ops.c_identity(tensor, ring_id=_place(group)["ring_id"])


def _c_concat(tensor: Tensor, group: Group | None = None) -> Tensor:
    return ops.c_concat(tensor, **_place(group))


def _c_split(tensor: Tensor, group: Group | None = None) -> Tensor:
    return ops.c_split(tensor, **_place(group))


def _mp_allreduce(
    tensor: Tensor,
    op: int = ReduceOp.SUM,
    group: Group | None = None,
    use_calc_stream: bool = True,
    use_model_parallel: bool = True,
    skip_c_identity_dynamic: bool = False,
) -> Tensor:
    """The sum over the group, whose gradient passes as it is."""
    if op != ReduceOp.SUM:
        raise ValueError(f"op must be ReduceOp.SUM, not {op!r}.")
    return ops.mp_allreduce_sum(tensor, ring_id=_place(group)["ring_id"])


def _c_lookup_table(
    table: Tensor, index: Tensor, start_index: int = 0, vocab_size: int = -1, name: str | None = None
) -> Tensor:
    return ops.c_embedding(table, index, start_index=start_index, vocab_size=vocab_size)


def _c_softmax_with_cross_entropy(
    logits: Tensor,
    label: Tensor,
    group: Group | None = None,
    return_softmax: bool = False,
    ignore_index: int = -100,
) -> Any:
    if logits.ndim - label.ndim not in (0, 1):
        raise ValueError(f"Labels of shape {label.shape} don't fit logits of shape {logits.shape}.")
    softmax, loss = ops.c_softmax_with_cross_entropy(
        logits, label, ignore_index=ignore_index, **_place(group)
    )
    return (loss, softmax) if return_softmax else loss


class MPScale:
    @staticmethod
    def apply(x: Tensor, mp_degree: int) -> Tensor:
        """Each rank's share of a bias that is summed over them. Its gradient is not scaled."""
        return x.detach() / mp_degree + (x - x.detach())


class InnerOverlapLinear:
    @staticmethod
    def apply(x: Tensor, weight: Tensor, bias: Tensor | None, *switches_and_group: Any) -> Tensor:
        """A column-split product. The four switches before the group only tune Paddle's engine."""
        return linear(_c_identity(x, switches_and_group[-1]), weight, bias)
