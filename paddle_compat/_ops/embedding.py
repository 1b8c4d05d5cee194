"""Ops that turn integer ids into vectors."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from .._core.dtype import FLOAT32_64, INT, INT32_64, torch_dtype
from .._core.lod import carry_lod
from .._core.op_table import UNKNOWN, Meta, gradient, op
from .._core.split_rows import SplitRows
from .peeking import is_plain, wants_gradient
from .picking import true_places

# These say where a parameter server keeps the table.
_SERVER_ATTRS = """is_distributed remote_prefetch entry_config entry table_class table_names trainer_id slot
grad_inplace epmap height_sections"""


def _sparse_table(*, is_sparse: bool = False, **_: Any) -> tuple[str, ...]:
    return ("W",) if is_sparse else ()


def _without_column(shape: Any) -> Any:
    """The first versions of these ops take ids of shape `[..., 1]`."""
    if not shape or shape[-1] not in (1, -1):
        raise ValueError(f"The last dimension of the ids must be 1, but their shape is {list(shape)}.")
    return shape[:-1]


def _lookup_rule(table: Meta, ids: Meta, **_: Any) -> Meta:
    if len(table.shape) != 2:
        raise ValueError(f"An embedding table must be a matrix, not of shape {list(table.shape)}.")
    return Meta((*ids.shape, table.shape[1]), table.dtype, ids.lod_level)


@op(
    "lookup_table_v2",
    "W Ids -> Out",
    kernels={"sparse_weight_embedding": {}, "embedding_with_scaled_gradient": {"scale_grad_by_freq": True}},
    spellings="x=Ids weight=W sparse=is_sparse",
    dtypes={"Ids": INT},
    ignores=_SERVER_ATTRS,
    infer=_lookup_rule,
    sparse_grad=_sparse_table,
)
def lookup_table_v2(
    table: Tensor,
    ids: Tensor,
    *,
    padding_idx: int = -1,
    is_sparse: bool = False,
    scale_grad_by_freq: bool = False,
) -> Tensor:
    if ids.dtype not in INT32_64:
        ids = ids.long()
    if isinstance(table, SplitRows):
        padding = (ids == padding_idx) & (padding_idx != -1)
        return table.rows(ids.masked_fill(padding, 0)).masked_fill(padding.unsqueeze(-1), 0)
    table = table.to_dense() if table.is_sparse else table
    is_sparse = is_sparse and table.is_leaf  # Most ops can't pass a sparse gradient on.
    if (
        is_plain(table, ids)
        and not ((is_sparse or scale_grad_by_freq) and wants_gradient(table))
        and (ids.ndim == 1 or ids.numel() >= 256)
        and table.ndim == 2
    ):
        if -1 <= padding_idx < table.shape[0]:
            # Its gradient takes half the time of `embedding`'s.
            rows = table.index_select(0, ids if ids.ndim == 1 else ids.flatten())
            if padding_idx != -1:
                rows.index_fill_(0, true_places(ids == padding_idx), 0)
            return rows if ids.ndim == 1 else rows.view(*ids.shape, table.shape[1])
    if padding_idx == -1:
        rows = F.embedding(ids, table, scale_grad_by_freq=scale_grad_by_freq, sparse=is_sparse)
        # torch loses a lone sparse value whose stride is 0, as a sum's gradient has. A product's is fresh.
        return rows * 1 if is_sparse and rows.numel() == 1 else rows
    padding = ids == padding_idx
    if not 0 <= padding_idx < len(table):
        ids = ids.masked_fill(padding, 0)
    rows = F.embedding(ids, table, scale_grad_by_freq=scale_grad_by_freq, sparse=is_sparse)
    return rows.masked_fill(padding.unsqueeze(-1), 0)


@op(
    "lookup_table",
    "W Ids -> Out",
    dtypes={"Ids": INT},
    ignores=_SERVER_ATTRS,
    infer=lambda table, ids, **_: _lookup_rule(table, ids._replace(shape=_without_column(ids.shape))),
    sparse_grad=_sparse_table,
)
def lookup_table(table: Tensor, ids: Tensor, *, padding_idx: int = -1, is_sparse: bool = False) -> Tensor:
    _without_column(ids.shape)  # It refuses what `squeeze` would let through.
    return lookup_table_v2(table, ids.squeeze(-1), padding_idx=padding_idx, is_sparse=is_sparse)


@gradient("lookup_table", "W Ids Out@GRAD")
def lookup_table_grad(
    needs: Sequence[bool],
    table: Tensor,
    ids: Tensor,
    grad: Tensor,
    *,
    padding_idx: int = -1,
    is_sparse: bool = False,
    **_: Any,
) -> Any:
    ids = ids.flatten() if ids.dtype is torch.int64 else ids.flatten().long()
    rows = grad if grad.ndim == 2 else grad.flatten(0, -2) if grad.ndim > 1 else grad[None]
    if padding_idx != -1:
        padding = ids == padding_idx
        rows = rows.masked_fill(padding[:, None], 0)
        ids = ids if 0 <= padding_idx < len(table) else ids.masked_fill(padding, 0)
    is_sparse = is_sparse and (isinstance(table, SplitRows) or table.is_leaf)
    if is_plain(grad) and not is_sparse and grad.dtype in FLOAT32_64:
        return grad.new_zeros(*table.shape).index_add_(0, ids, rows.contiguous()), None
    rows = rows.clone(memory_format=torch.contiguous_format) if is_sparse else rows
    return torch.ops.aten.embedding_backward.default(rows, ids, len(table), -1, False, is_sparse), None


@op("lookup_table_dequant", "W Ids -> Out", differentiable=False)
def lookup_table_dequant(table: Tensor, ids: Tensor, *, padding_idx: int = -1) -> Tensor:
    """A row holds its minimum and maximum, then four 8-bit codes in each float."""
    rows = lookup_table(table, ids, padding_idx=padding_idx)
    low, high, codes = rows[..., :1], rows[..., 1:2], rows[..., 2:].contiguous().view(torch.uint8)
    return (high - low) / 256 * codes + low


@op("embedding_renorm", "W Ids -> WOut=W", differentiable=False, infer=lambda table, *_, **__: table)
def embedding_renorm(table: Tensor, ids: Tensor, *, max_norm: float, norm_type: float = 2.0) -> Tensor:
    return torch.embedding_renorm_(table, ids.long(), max_norm, norm_type)


def _one_hot_rule(ids: Meta, *, depth: Any, dtype: int, **_: Any) -> Meta:
    return Meta((*ids.shape, -1 if depth is UNKNOWN else depth), torch_dtype(dtype), ids.lod_level)


_ONE_HOT: dict[str, Any] = {
    "dtypes": INT32_64,
    "attr_slots": {"depth": "depth_tensor"},
    "differentiable": False,
}


_FEW_CLASSES = 64


@cache
def _identity(size: int, dtype: int) -> Tensor:
    return torch.eye(size, dtype=torch_dtype(dtype), device="cpu")


@op("one_hot_v2", "X -> Out", infer=_one_hot_rule, spellings="num_classes=depth", **_ONE_HOT)
def one_hot_v2(ids: Tensor, *, depth: int = -1, dtype: int = 5, allow_out_of_range: bool = False) -> Tensor:
    if depth == -1:
        depth = int(ids.max()) + 1
    if is_plain(ids) and ids.dtype in INT32_64:
        try:
            if depth <= _FEW_CLASSES:
                return carry_lod(ids, torch.embedding(_identity(depth, dtype), ids))
            zeros = ids.new_zeros(*ids.shape, depth, dtype=torch_dtype(dtype))
            return carry_lod(ids, zeros.scatter_(-1, ids.unsqueeze(-1).long(), 1))
        except (IndexError, RuntimeError):  # An id is out of range.
            pass
    out = ids.unsqueeze(-1) == torch.arange(depth, device=ids.device)
    if not allow_out_of_range and ids.is_cpu and ((ids < 0) | (ids >= depth)).any():
        raise ValueError(f"one_hot needs ids in [0, {depth}), but they span [{ids.min()}, {ids.max()}].")
    return carry_lod(ids, out.to(torch_dtype(dtype)))


@op(
    "one_hot",
    "X -> Out",
    infer=lambda ids, **attrs: _one_hot_rule(ids._replace(shape=_without_column(ids.shape)), **attrs),
    **_ONE_HOT,
)
def one_hot(ids: Tensor, *, depth: int = -1, dtype: int = 5, allow_out_of_range: bool = False) -> Tensor:
    ids = ids.reshape(_without_column(ids.shape))
    return one_hot_v2(ids, depth=depth, dtype=dtype, allow_out_of_range=allow_out_of_range)


def _mask_rule(x: Meta, *, maxlen: Any, out_dtype: int) -> Meta:
    return Meta((*x.shape, -1 if maxlen is UNKNOWN or maxlen < 0 else maxlen), torch_dtype(out_dtype))


@op("sequence_mask", "X -> Y", attr_slots={"maxlen": "MaxLenTensor"}, infer=_mask_rule, differentiable=False)
def sequence_mask(lengths: Tensor, *, maxlen: int = -1, out_dtype: int = 3) -> Tensor:
    if maxlen == 0:
        raise ValueError("maxlen must be positive, or negative for the greatest length.")
    if maxlen < 0:
        maxlen = int(lengths.max()) if lengths.numel() else 0
    return (torch.arange(maxlen, device=lengths.device) < lengths.unsqueeze(-1)).to(torch_dtype(out_dtype))
