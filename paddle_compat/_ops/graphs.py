"""Pooling rows by segment, passing messages along a graph's edges, and sampling its neighbourhoods."""

from typing import Any

import torch
from torch import Tensor

from .._core.checks import check_choice
from .._core.dtype import INT32_64, REAL
from .._core.op_table import UNKNOWN, Meta, op

_MESSAGES: dict[str, Any] = {"ADD": torch.add, "MUL": torch.mul}


def _pooled(rows: Tensor, owners: Tensor, count: int, how: str) -> tuple[Tensor, Tensor]:
    """Each owner's rows pooled, or zeros if it has none, and how many it has."""
    check_choice(how, "The reduction", ("SUM", "MEAN", "MAX", "MIN"))
    owners = owners.reshape(-1).long()
    if len(owners) != len(rows):
        raise ValueError(f"There are {len(rows)} rows, but {len(owners)} indices.")
    zeros, column = rows.new_zeros(count, *rows.shape[1:]), (-1, *[1] * (rows.ndim - 1))
    sizes = owners.new_zeros(count).index_add_(0, owners, torch.ones_like(owners))
    if how in ("SUM", "MEAN"):
        total = zeros.index_add(0, owners, rows)
        if how == "MEAN":
            rounding = None if rows.is_floating_point() else "trunc"
            total = total.div(sizes.clamp(min=1).view(column), rounding_mode=rounding)
        return total.to(rows.dtype), sizes
    index, values = owners.view(column).expand_as(rows), rows.detach()
    best = zeros.scatter_reduce(0, index, values, f"a{how.lower()}", include_self=False)
    if rows.requires_grad:  # Every row that ties gets the whole gradient, where torch would share it.
        best = best.index_add(
            0, owners, (rows - values).nan_to_num() * best.index_select(0, owners).eq_(values)
        )
    return best, sizes


def _segment_rule(x: Meta, ids: Meta, **_: Any) -> tuple[Meta, Meta]:
    return Meta((-1, *x.shape[1:]), x.dtype), Meta((-1, 1), x.dtype)


@op(
    "segment_pool",
    "X SegmentIds -> Out SummedIds?",
    dtypes={"X": REAL, "SegmentIds": INT32_64},
    infer=_segment_rule,
    own_lod=True,
)
def segment_pool(x: Tensor, ids: Tensor, *, pooltype: str = "SUM") -> tuple[Tensor, Tensor]:
    ids = ids.reshape(-1)
    if not len(ids) or ids[0] < 0 or (ids.diff() < 0).any():
        raise ValueError("The segment ids must be sorted, and neither negative nor absent.")
    out, sizes = _pooled(x, ids, int(ids[-1]) + 1, pooltype)
    return out, sizes[:, None].to(x.dtype)


def _row_count(x: Any, out_size: Any) -> Any:
    size = out_size[0] if isinstance(out_size, list | tuple) else out_size
    return -1 if size is UNKNOWN else size if size > 0 else x.shape[0]


def _send_rule(x: Meta, *others: Meta, out_size: Any, **_: Any) -> tuple[Meta, Meta]:
    features = torch.broadcast_shapes(x.shape[1:], others[0].shape[1:]) if len(others) == 3 else x.shape[1:]
    rows = _row_count(x, out_size)
    return Meta((rows, *features), x.dtype), Meta((rows,), torch.int32)


_SENDING: dict[str, Any] = {
    "dtypes": {"X": REAL, "Src_index": INT32_64, "Dst_index": INT32_64},
    "attr_slots": {"out_size": "Out_size"},
    "infer": _send_rule,
    "own_lod": True,
}


def _rows(x: Tensor, index: Tensor) -> Tensor:
    return x.index_select(0, index.reshape(-1))


def _combined(x: Tensor, y: Tensor, message_op: str) -> Tensor:
    """The axes after the first broadcast from the right."""
    check_choice(message_op, "message_op", _MESSAGES)
    rank = max(x.ndim, y.ndim)
    x, y = (t.reshape(len(t), *[1] * (rank - t.ndim), *t.shape[1:]) for t in (x, y))
    return _MESSAGES[message_op](x, y)


@op("graph_send_recv", "X Src_index Dst_index -> Out Dst_count?", **_SENDING)
def graph_send_recv(
    x: Tensor, source: Tensor, target: Tensor, *, reduce_op: str = "SUM", out_size: Any = (0,)
) -> tuple[Tensor, Tensor]:
    out, sizes = _pooled(_rows(x, source), target, _row_count(x, out_size), reduce_op)
    return out, sizes.int()


@op("graph_send_ue_recv", "X Y Src_index Dst_index -> Out Dst_count?", **_SENDING)
def graph_send_ue_recv(
    x: Tensor,
    y: Tensor,
    source: Tensor,
    target: Tensor,
    *,
    message_op: str = "ADD",
    reduce_op: str = "SUM",
    out_size: Any = (0,),
) -> tuple[Tensor, Tensor]:
    messages = _combined(_rows(x, source), y, message_op)
    out, sizes = _pooled(messages, target, _row_count(x, out_size), reduce_op)
    return out, sizes.int()


@op("graph_send_uv", "x y src_index dst_index -> out", dtypes=REAL, own_lod=True)
def graph_send_uv(x: Tensor, y: Tensor, source: Tensor, target: Tensor, *, message_op: str = "ADD") -> Tensor:
    return _combined(_rows(x, source), _rows(y, target), message_op)


@op(
    "graph_reindex",
    "X Neighbors Count -> Reindex_Src Reindex_Dst Out_Nodes",
    ignores="HashTable_Value HashTable_Index flag_buffer_hashtable",
    dtypes=INT32_64,
    infer=lambda x, *_: (Meta((-1,), x.dtype),) * 3,
    differentiable=False,
    own_lod=True,
)
def graph_reindex(x: Tensor, neighbors: Tensor, count: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Number the nodes in order of appearance. `count` has one run of `len(x)` for each kind of edge."""
    met = torch.cat([x, neighbors])
    nodes, inverse = met.unique(return_inverse=True)
    places = torch.arange(len(met), device=x.device)
    order = (
        places.new_zeros(len(nodes)).scatter_reduce_(0, inverse, places, "amin", include_self=False).argsort()
    )
    centres = places[: len(x)].repeat(len(count) // max(len(x), 1)).repeat_interleave(count)
    return order.argsort()[inverse[len(x) :]].to(x.dtype), centres.to(x.dtype), nodes[order]


def _sample_rule(row: Meta, *_: Any, **__: Any) -> tuple[Meta, Meta, Meta]:
    return Meta((-1,), row.dtype), Meta((-1,), torch.int32), Meta((-1,), row.dtype)


@op(
    "graph_sample_neighbors",
    "Row Col_Ptr X Eids? Weights? -> Out Out_Count Out_Eids?",
    dtypes=INT32_64,
    ignores="return_eids flag_perm_buffer Perm_Buffer",
    kernels="weighted_sample_neighbors",
    spellings="edge_weight=Weights input_nodes=X out_neighbors=Out",
    infer=_sample_rule,
    differentiable=False,
    own_lod=True,
)
def graph_sample_neighbors(
    row: Tensor,
    starts: Tensor,
    x: Tensor,
    eids: Tensor | None,
    weights: Tensor | None,
    *,
    sample_size: int = -1,
) -> tuple[Tensor, Tensor, Tensor | None]:
    """Up to `sample_size` of each node's edges in a compressed-column graph, drawn without replacement."""
    row, starts, x = row.reshape(-1), starts.reshape(-1).long(), x.reshape(-1).long()
    degrees = starts[x + 1] - starts[x]
    owners = torch.repeat_interleave(degrees)
    ranks = torch.arange(len(owners), device=x.device) - (degrees.cumsum(0) - degrees)[owners]
    edges = starts[x][owners] + ranks
    if sample_size >= 0:
        waits = torch.empty(len(edges), device=x.device).exponential_()
        order = (waits if weights is None else waits / weights.reshape(-1)[edges]).argsort()
        order = order[owners[order].argsort(stable=True)]
        edges, degrees = edges[order[ranks < sample_size].sort().values], degrees.clamp(max=sample_size)
    return row[edges], degrees.int(), None if eids is None else eids.reshape(-1)[edges]
