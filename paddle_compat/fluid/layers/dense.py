"""Fully connected and embedding layers."""

from collections.abc import Sequence
from typing import Any

from ..._core.tensor import Tensor
from ...static.nn import dense, learned
from ..legacy import legacy

__all__ = ["bilinear_tensor_product", "embedding", "fc", "prelu"]

bilinear_tensor_product, prelu = legacy(learned.bilinear_tensor_product), legacy(learned.prelu)


@legacy
def fc(
    input: Tensor | Sequence[Tensor],
    size: int,
    num_flatten_dims: int = 1,
    param_attr: Any = None,
    bias_attr: Any = None,
    act: str | None = None,
    name: str | None = None,
    *,
    is_test: bool = False,
) -> Tensor:
    return dense.fc(input, size, num_flatten_dims, param_attr, bias_attr, act, name)


@legacy
def embedding(
    input: Tensor,
    size: Sequence[int],
    is_sparse: bool = False,
    is_distributed: bool = False,
    padding_idx: int | None = None,
    param_attr: Any = None,
    dtype: Any = "float32",
) -> Tensor:
    """Unlike `fluid.embedding`, the row replaces the ids' last axis of size 1."""
    return dense.look_up("lookup_table", input, size, is_sparse, padding_idx, param_attr, dtype)
