"""Layers that make their own weights: fully connected and embedding."""

import copy
import math
from collections.abc import Sequence
from typing import Any

from ..._core import unique_name
from ..._core.checks import check_dtype, check_type
from ..._core.dtype import FLOAT
from ..._core.tensor import Tensor
from ..._ops import ops
from ...nn.parameters import ParamAttr, make_parameter

__all__ = ["continuous_value_model", "embedding", "fc"]


def activate(x: Tensor, act: str | None) -> Tensor:
    """Apply the op that a layer's `act` names, with the op's own defaults."""
    check_type(act, "act", (str, type(None)))
    out = x if act is None else getattr(ops, act)(x)
    if out is not x and out._is_variable and ".tmp_" in x.name:
        # Programs fetch and checkpoint a layer's result by name, as in `fc_0.tmp_2`.
        out.block._rename_var(out.name, unique_name.generate(x.name.rpartition("_")[0]))
    return out


def fc(
    x: Tensor | Sequence[Tensor],
    size: int,
    num_flatten_dims: int = 1,
    weight_attr: Any = None,
    bias_attr: Any = None,
    activation: str | None = None,
    name: str | None = None,
) -> Tensor:
    """The sum of each input's product with its own weight. The axes from `num_flatten_dims` on are flattened."""
    inputs: list[Any] = list(x) if isinstance(x, list | tuple) else [x]
    attrs = ParamAttr._to_attr(weight_attr)
    attrs = attrs if isinstance(attrs, list) else [attrs]
    if len(attrs) not in (1, len(inputs)):
        raise ValueError(f"fc needs 1 or {len(inputs)} weight attributes, not {len(attrs)}.")
    owner, products = name or unique_name.generate("fc"), []
    for i, item in enumerate(inputs):
        check_type(item, "x", Tensor)
        dtype = check_dtype(item.dtype, "x", FLOAT)
        kept = item.ndim - 1 if num_flatten_dims == -1 else num_flatten_dims
        weight = make_parameter(
            owner, copy.copy(attrs[i % len(attrs)]), [math.prod(item.shape[kept:]), size], dtype
        )
        products.append(ops.mul(item, weight, x_num_col_dims=kept))
    out = products[0] if len(products) == 1 else ops.sum(products)
    if (bias := make_parameter(owner, bias_attr, [size], out.dtype, is_bias=True)) is not None:
        out = ops.elementwise_add(out, bias)
    return activate(out, activation)


def look_up(
    type: str,
    input: Tensor,
    size: Sequence[int],
    is_sparse: bool,
    padding_idx: int | None,
    attr: Any,
    dtype: Any,
) -> Tensor:
    check_type(input, "input", Tensor)
    table = make_parameter(
        unique_name.generate("embedding"), attr, size, check_dtype(dtype, "embedding", FLOAT)
    )
    padding = -1 if padding_idx is None else padding_idx + size[0] if padding_idx < 0 else padding_idx
    return getattr(ops, type)(table, input, is_sparse=is_sparse, padding_idx=padding)


def embedding(
    input: Tensor,
    size: Sequence[int],
    is_sparse: bool = False,
    is_distributed: bool = False,
    padding_idx: int | None = None,
    param_attr: Any = None,
    dtype: Any = "float32",
) -> Tensor:
    """A row of a new table for each id. `is_sparse` makes the table's gradient hold only the rows used."""
    return look_up("lookup_table_v2", input, size, is_sparse, padding_idx, param_attr, dtype)


def continuous_value_model(input: Tensor, cvm: Tensor, use_cvm: bool = True) -> Tensor:
    """Embeddings whose first two columns, the shows and the clicks, become log rates or are dropped."""
    check_type(input, "input", Tensor)
    check_dtype(input.dtype, "input", FLOAT)
    return ops.cvm(input, cvm, use_cvm=use_cvm)
