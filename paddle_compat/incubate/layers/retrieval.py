"""Layers of tree-based retrieval, whose tree is kept in integer parameters."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any

from ..._core import unique_name
from ..._core.checks import check_dtype, require
from ..._core.dtype import INT32_64
from ..._core.tensor import Tensor
from ..._ops import ops
from ...nn.initializer import Constant
from ...nn.parameters import make_parameter

__all__ = ["tdm_child", "tdm_sampler"]


def _table(owner: str, attr: Any, shape: list[int], dtype: Any) -> Tensor:
    table = make_parameter(owner, attr, shape, check_dtype(dtype, "the tree", INT32_64), False, Constant(0))
    table.stop_gradient = True
    return table


def tdm_child(
    x: Tensor, node_nums: int, child_nums: int, param_attr: Any = None, dtype: Any = "int32"
) -> Any:
    """Each node's children, and which of them are leaves."""
    tree = _table(unique_name.generate("tdm_child"), param_attr, [node_nums, 3 + child_nums], dtype)
    return ops.tdm_child(x, tree, child_nums=child_nums, dtype=tree.dtype)


def tdm_sampler(
    x: Tensor,
    neg_samples_num_list: Sequence[int],
    layer_node_num_list: Sequence[int],
    leaf_node_num: int,
    tree_travel_attr: Any = None,
    tree_layer_attr: Any = None,
    output_positive: bool = True,
    output_list: bool = True,
    seed: int = 0,
    tree_dtype: Any = "int32",
    dtype: Any = "int32",
) -> Any:
    """Nodes drawn from each layer for the leaves `x`, with labels and a mask. `output_list` splits them by layer."""
    require(
        len(neg_samples_num_list) == len(layer_node_num_list),
        "Each layer needs a number of negative samples.",
    )
    owner, offsets = unique_name.generate("tdm_sampler"), [0, *accumulate(layer_node_num_list)]
    drawn = ops.tdm_sampler(
        x,
        _table(owner, tree_travel_attr, [leaf_node_num, len(layer_node_num_list)], tree_dtype),
        _table(owner, tree_layer_attr, [offsets[-1], 1], tree_dtype),
        neg_samples_num_list=neg_samples_num_list,
        layer_offset_lod=offsets,
        output_positive=output_positive,
        seed=seed,
        dtype=check_dtype(dtype, "the result", INT32_64),
    )
    if not output_list:
        return drawn
    widths = [count + bool(output_positive) for count in neg_samples_num_list]
    return tuple([part.unsqueeze(2) for part in result.split(widths, 1)] for result in drawn)
