"""Functions that turn integers into vectors."""

from typing import Any

from ..._core.dtype import as_dtype
from ..._core.tensor import Tensor
from ..._ops import ops
from ...tensor import diag_embed

__all__ = ["diag_embed", "embedding", "one_hot", "sequence_mask"]


def padding_row(padding_idx: int | None, rows: int) -> int:
    """`padding_idx` counted from the front, or -1 for none."""
    if padding_idx is not None and not -rows <= padding_idx < rows:
        raise ValueError(f"padding_idx must be in [{-rows}, {rows}), not {padding_idx}.")
    return -1 if padding_idx is None else padding_idx % rows


def embedding(
    x: Tensor,
    weight: Tensor,
    padding_idx: int | None = None,
    sparse: bool = False,
    name: str | None = None,
    *,
    max_norm: float | None = None,
    norm_type: float = 2.0,
    scale_grad_by_freq: bool = False,
) -> Tensor:
    """The rows of `weight` that `x` names. The padding row reads as zeros, and takes no gradient."""
    if isinstance(sparse, float):
        raise TypeError("sparse must be a bool. Give max_norm by name.")
    if max_norm:
        ops.embedding_renorm(weight, x, max_norm=max_norm, norm_type=norm_type)
    padding = -1 if padding_idx is None else padding_row(padding_idx, weight.shape[0])
    return ops.lookup_table_v2(
        weight, x, padding_idx=padding, is_sparse=sparse, scale_grad_by_freq=scale_grad_by_freq
    )


def one_hot(x: Tensor, num_classes: int | Tensor = -1, name: str | None = None) -> Tensor:
    return ops.one_hot_v2(x, depth=num_classes)


def sequence_mask(x: Tensor, maxlen: Any = None, dtype: Any = "int64", name: str | None = None) -> Tensor:
    """For each length in `x`, that many ones and then zeros."""
    return ops.sequence_mask(x, maxlen=-1 if maxlen is None else maxlen, out_dtype=as_dtype(dtype))
