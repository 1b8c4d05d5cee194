"""The collectives of 1.x, on a ring given by its number."""

import torch

from ..._core.tensor import Tensor
from ..._graph.storage import write_to
from ..._ops import ops


def _c_allreduce(
    x: Tensor,
    out: Tensor | None = None,
    reduce_type: str = "sum",
    ring_id: int = 0,
    use_calc_stream: bool = False,
) -> Tensor:
    if reduce_type not in ("sum", "prod", "max", "min"):
        raise TypeError(f"reduce_type must be sum, prod, max or min, not {reduce_type!r}.")
    reduced = getattr(ops, f"c_allreduce_{reduce_type}")(x, ring_id=ring_id)
    return reduced if out is None else write_to(out, reduced)


def _allreduce(
    x: Tensor, out: Tensor | None = None, reduce_type: str = "sum", sync_mode: bool = False
) -> Tensor:
    reduced = _c_allreduce(x, out, reduce_type)
    if out is None:
        reduced.stop_gradient = True
    return reduced


def _c_broadcast(x: Tensor, root: int = 0, ring_id: int = 0, use_calc_stream: bool = False) -> Tensor:
    with torch.no_grad():
        return write_to(x, ops.c_broadcast(x, root=root, ring_id=ring_id))


def _broadcast(x: Tensor, root: int, sync_mode: bool = False) -> Tensor:
    return _c_broadcast(x, root)


def _c_allgather(x: Tensor, nranks: int, ring_id: int = 0, use_calc_stream: bool = False) -> Tensor:
    return ops.c_allgather(x, nranks=nranks, ring_id=ring_id)


def _c_reducescatter(x: Tensor, nranks: int, ring_id: int = 0, use_calc_stream: bool = False) -> Tensor:
    if x.shape[0] > 0 and x.shape[0] % nranks:
        raise ValueError(f"x's {x.shape[0]} rows can't be shared among {nranks} ranks.")
    return ops.c_reducescatter(x, nranks=nranks, ring_id=ring_id)


def _c_sync_calc_stream(x: Tensor) -> Tensor:
    """Ops already run in order."""
    return x


def _c_sync_comm_stream(x: Tensor, ring_id: int) -> Tensor:
    """A collective's result is ready when it is first read."""
    return x
