"""Learning on graphs: segments, message passing and neighbour sampling."""

from collections.abc import Callable, Sequence
from typing import Any

from ._core.checks import check_choice
from ._core.namespace import lazy_names as _lazy_names
from ._core.tensor import Tensor
from ._ops import ops
from .tensor import concat

__all__ = [
    "reindex_graph",
    "reindex_heter_graph",
    "sample_neighbors",
    "segment_max",
    "segment_mean",
    "segment_min",
    "segment_sum",
    "send_u_recv",
    "send_ue_recv",
    "send_uv",
    "weighted_sample_neighbors",
]


def _segment(how: str) -> Callable[..., Tensor]:
    def pool(data: Tensor, segment_ids: Tensor, name: str | None = None) -> Tensor:
        """A row for each id up to the last, pooled from the rows that have it. The ids are sorted."""
        return ops.segment_pool(data, segment_ids, pooltype=how.upper())[0]

    pool.__name__ = pool.__qualname__ = f"segment_{how}"
    return pool


segment_sum, segment_mean, segment_min, segment_max = map(_segment, ("sum", "mean", "min", "max"))


def _receiving(reduce_op: str, out_size: Any) -> dict[str, Any]:
    check_choice(reduce_op, "reduce_op", ("sum", "mean", "max", "min"))
    size = out_size if isinstance(out_size, Tensor) else [int(out_size or 0)]
    return {"reduce_op": reduce_op.upper(), "out_size": size}


def _operands(x: Tensor, y: Tensor, message_op: str) -> tuple[Tensor, Tensor, str]:
    """The ops only add and multiply, and take a vector as a column."""
    check_choice(message_op, "message_op", ("add", "sub", "mul", "div"))
    x, y = (t.reshape([-1, 1]) if t.ndim == 1 else t for t in (x, y))
    if message_op in ("add", "sub"):
        return x, y if message_op == "add" else -y, "ADD"
    return x, y if message_op == "mul" else 1.0 / (y + 1e-12), "MUL"


def send_u_recv(
    x: Tensor,
    src_index: Tensor,
    dst_index: Tensor,
    reduce_op: str = "sum",
    out_size: Any = None,
    name: str | None = None,
) -> Tensor:
    """Each node's pool of the rows of `x` at the sources of its incoming edges."""
    return ops.graph_send_recv(x, src_index, dst_index, **_receiving(reduce_op, out_size))[0]


def send_ue_recv(
    x: Tensor,
    y: Tensor,
    src_index: Tensor,
    dst_index: Tensor,
    message_op: str = "add",
    reduce_op: str = "sum",
    out_size: Any = None,
    name: str | None = None,
) -> Tensor:
    """`send_u_recv`, with each message first combined with its edge's row of `y`."""
    x, y, how = _operands(x, y, message_op)
    receiving = _receiving(reduce_op, out_size)
    return ops.graph_send_ue_recv(x, y, src_index, dst_index, message_op=how, **receiving)[0]


def send_uv(
    x: Tensor,
    y: Tensor,
    src_index: Tensor,
    dst_index: Tensor,
    message_op: str = "add",
    name: str | None = None,
) -> Tensor:
    """For each edge, `x` at its source combined with `y` at its target."""
    x, y, how = _operands(x, y, message_op)
    return ops.graph_send_uv(x, y, src_index, dst_index, message_op=how)


def reindex_graph(
    x: Tensor,
    neighbors: Tensor,
    count: Tensor,
    value_buffer: Tensor | None = None,
    index_buffer: Tensor | None = None,
    name: str | None = None,
) -> Any:
    """The edges' sources and targets with the nodes numbered from 0, `x` first, and the nodes in that order."""
    return ops.graph_reindex(x, neighbors, count)


def reindex_heter_graph(
    x: Tensor,
    neighbors: Sequence[Tensor],
    count: Sequence[Tensor],
    value_buffer: Tensor | None = None,
    index_buffer: Tensor | None = None,
    name: str | None = None,
) -> Any:
    """`reindex_graph` over several kinds of edge, with one numbering."""
    return ops.graph_reindex(x, concat(list(neighbors)), concat(list(count)))


def weighted_sample_neighbors(
    row: Tensor,
    colptr: Tensor,
    edge_weight: Tensor | None,
    input_nodes: Tensor,
    sample_size: int = -1,
    eids: Tensor | None = None,
    return_eids: bool = False,
    name: str | None = None,
) -> Any:
    """The neighbours drawn, how many each node got, and perhaps the ids of the edges."""
    if return_eids and eids is None:
        raise ValueError("return_eids needs eids.")
    found = ops.graph_sample_neighbors(row, colptr, input_nodes, eids, edge_weight, sample_size=sample_size)
    return tuple(found[: 3 if return_eids else 2])


def sample_neighbors(
    row: Tensor,
    colptr: Tensor,
    input_nodes: Tensor,
    sample_size: int = -1,
    eids: Tensor | None = None,
    return_eids: bool = False,
    perm_buffer: Tensor | None = None,
    name: str | None = None,
) -> Any:
    """`weighted_sample_neighbors` with equal weights."""
    return weighted_sample_neighbors(row, colptr, None, input_nodes, sample_size, eids, return_eids)


__getattr__ = _lazy_names(__name__)
