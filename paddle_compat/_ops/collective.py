"""Ops that communicate between ranks, and the buffers that batch their messages."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from itertools import islice
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor

from .._core.dtype import torch_dtype
from .._core.op_table import Meta, op
from .._core.place import current_device
from .._core.ranks import process_group, rank, ring_ranks
from .shape_rules import like_first

#: A message's header holds its rank and its sizes, so that batch sizes may vary.
_HEADER = 16


_REDUCTIONS = {
    "sum": dist.ReduceOp.SUM,
    "max": dist.ReduceOp.MAX,
    "min": dist.ReduceOp.MIN,
    "prod": dist.ReduceOp.PRODUCT,
}

_Linear = Callable[[Tensor], Tensor]


class _WithAdjoint(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, function: _Linear, adjoint: _Linear) -> Tensor:
        ctx.maps = adjoint, function
        return function(x)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Any:
        return with_adjoint(grad, *ctx.maps), None, None


def with_adjoint(x: Tensor, function: _Linear, adjoint: _Linear) -> Tensor:
    """`function(x)`, for a linear exchange whose gradient is the exchange `adjoint`."""
    if x.requires_grad and torch.is_grad_enabled():
        return _WithAdjoint.apply(x, function, adjoint)
    return function(x)


def reduced(x: Tensor, ring_id: int, reduction: str = "sum") -> Tensor:
    if len(ring_ranks(ring_id)) == 1:
        return x
    if x.is_sparse:
        return _sum_sparse_rows(x, ring_id)
    out = x.clone(memory_format=torch.contiguous_format)
    dist.all_reduce(out, _REDUCTIONS[reduction], process_group(ring_id))
    return out


def _all_reduce(reduction: str) -> Callable[..., Tensor]:
    def all_reduce(x: Tensor, *, ring_id: int = 0) -> Tensor:
        return reduced(x, ring_id, reduction)

    return all_reduce


def _sum_sparse_rows(x: Tensor, ring_id: int) -> Tensor:
    parts: list[Any] = [None] * len(ring_ranks(ring_id))
    dist.all_gather_object(parts, x.coalesce().cpu(), process_group(ring_id))
    return sum(parts[1:], parts[0]).to(x.device)


def _reduce(reduction: Any) -> Callable[..., Tensor]:
    def reduce(x: Tensor, *, ring_id: int = 0, root_id: int = 0) -> Tensor:
        """Ranks other than the root get their input back."""
        ranks, out = ring_ranks(ring_id), x.clone(memory_format=torch.contiguous_format)
        if len(ranks) > 1:
            dist.reduce(out, ranks[root_id], reduction, process_group(ring_id))
        return out if ranks[root_id] == rank() else x

    return reduce


_collective = partial(op, signature="X -> Out", infer=like_first, differentiable=False, impure=True)

for _name, _reduction in _REDUCTIONS.items():
    _collective(f"c_reduce_{_name}")(_reduce(_reduction))
    if _name != "sum":
        _collective(f"c_allreduce_{_name}", ignores="use_model_parallel")(_all_reduce(_name))


@_collective("c_allreduce_sum", differentiable=True)
def all_reduce_sum(x: Tensor, *, ring_id: int = 0, use_model_parallel: bool = False) -> Tensor:
    """With `use_model_parallel`, the ranks compute one loss from the sum, so its gradient is not summed."""
    total = partial(reduced, ring_id=ring_id)
    return with_adjoint(x, total, torch.clone if use_model_parallel else total)


def _gathered(x: Meta, *, nranks: int = 1, **_: Any) -> Meta:
    rows = x.shape[0] if x.shape else 1
    return Meta((-1 if rows < 0 else rows * nranks, *x.shape[1:]), x.dtype)


def _divided(x: Meta, *, nranks: int = 1, **_: Any) -> Meta:
    return Meta((-1 if x.shape[0] < 0 else x.shape[0] // nranks, *x.shape[1:]), x.dtype)


def _rows(x: Tensor, ring_id: int, nranks: int) -> list[Tensor]:
    """Equal parts along axis 0, one for each rank."""
    if nranks != len(ring_ranks(ring_id)) or len(x) % nranks:
        raise ValueError(f"{len(x)} rows and nranks={nranks} don't fit {len(ring_ranks(ring_id))} ranks.")
    return list(x.contiguous().tensor_split(nranks))


def _all_rows(x: Tensor, ring_id: int, nranks: int) -> Tensor:
    x = x.contiguous()
    if len(ring_ranks(ring_id)) == 1:
        return x.clone()
    out = x.new_empty(len(x) * nranks, *x.shape[1:])
    dist.all_gather(_rows(out, ring_id, nranks), x, process_group(ring_id))
    return out


def _reduced_rows(x: Tensor, ring_id: int, nranks: int, reduction: str = "sum") -> Tensor:
    parts = _rows(x, ring_id, nranks)
    out = parts[0].clone()
    if nranks > 1:
        dist.reduce_scatter(out, parts, _REDUCTIONS[reduction], process_group(ring_id))
    return out


@_collective("c_allgather", infer=_gathered, differentiable=True)
def all_gather(x: Tensor, *, ring_id: int = 0, nranks: int = 1) -> Tensor:
    ring: dict[str, Any] = {"ring_id": ring_id, "nranks": nranks}
    return with_adjoint(torch.atleast_1d(x), partial(_all_rows, **ring), partial(_reduced_rows, **ring))


@_collective("c_reducescatter", infer=_divided, differentiable=True)
def reduce_scatter(x: Tensor, *, ring_id: int = 0, nranks: int = 1, reduction: str = "sum") -> Tensor:
    if reduction != "sum":
        return _reduced_rows(x.detach(), ring_id, nranks, reduction)
    ring: dict[str, Any] = {"ring_id": ring_id, "nranks": nranks}
    return with_adjoint(x, partial(_reduced_rows, **ring), partial(_all_rows, **ring))


@_collective("c_scatter", infer=_divided)
def scatter(x: Tensor, *, ring_id: int = 0, root: int = 0, nranks: int = 1) -> Tensor:
    parts, source = _rows(x, ring_id, nranks), ring_ranks(ring_id)[root]
    out = parts[0].clone()
    if nranks > 1:
        dist.scatter(out, parts if source == rank() else None, source, process_group(ring_id))
    return out


def _transposed(x: Tensor, ring_id: int) -> Tensor:
    out = x.clone(memory_format=torch.contiguous_format)
    if len(ring_ranks(ring_id)) > 1:
        dist.all_to_all_single(out, x.contiguous(), group=process_group(ring_id))
    return out


@_collective("alltoall", differentiable=True)
def all_to_all(x: Tensor, *, ring_id: int = 0) -> Tensor:
    exchange = partial(_transposed, ring_id=ring_id)
    return with_adjoint(x, exchange, exchange)


@_collective("barrier")
def barrier(x: Tensor, *, ring_id: int = 0) -> Tensor:
    if len(ring_ranks(ring_id)) > 1:
        dist.barrier(process_group(ring_id))
    return x


@_collective("c_broadcast")
def broadcast(x: Tensor, *, ring_id: int = 0, root: int = 0) -> Tensor:
    ranks = ring_ranks(ring_id)
    out = x.clone(memory_format=torch.contiguous_format)
    if len(ranks) > 1:
        dist.broadcast(out, ranks[root], process_group(ring_id))
    return out


_sending: list[Any] = []


@op("send_v2", "X ->", ignores="dynamic_shape", differentiable=False, impure=True)
def send(x: Tensor, *, ring_id: int = 0, peer: int = 0, wait: bool = False) -> None:
    """Without `wait`, it returns at once, so that two stages may send to each other. See `finish_sends`."""
    header = torch.tensor([x.ndim, *x.shape, *[0] * (_HEADER - 1 - x.ndim)], device=x.device)
    for message in (header, x.detach().to_dense().contiguous()):
        _sending.append(dist.isend(message, ring_ranks(ring_id)[peer], process_group(ring_id)))
    if wait:
        finish_sends()


def finish_sends() -> None:
    while _sending:
        _sending.pop(0).wait()


def _received(*, dtype: int, out_shape: Sequence[int], **_: Any) -> Meta:
    return Meta(tuple(out_shape), torch_dtype(dtype))


@op("recv_v2", "-> Out", ignores="dynamic_shape", infer=_received, differentiable=False, impure=True)
def receive(*, ring_id: int = 0, peer: int = 0, dtype: int = 5, out_shape: Sequence[int] = ()) -> Tensor:
    source, group = ring_ranks(ring_id)[peer], process_group(ring_id)
    header = torch.empty(_HEADER, dtype=torch.int64, device=current_device())
    dist.recv(header, source, group)
    ndim, *sizes = header.tolist()
    out = torch.empty(sizes[:ndim], dtype=torch_dtype(dtype), device=header.device)
    dist.recv(out, source, group)
    return out


def _part(x: Tensor, count: int, index: int) -> Tensor:
    if x.numel() % count:
        raise ValueError(f"A tensor of {x.numel()} elements can't be divided into {count} parts.")
    return x.reshape(count, -1)[index]


@op("partial_send", "X ->", differentiable=False, impure=True)
def partial_send(x: Tensor, *, ring_id: int = 0, peer: int = 0, num: int = 1, id: int = 0) -> None:
    """Send part `id` of the `num` equal parts of the elements."""
    send(_part(x, num, id), ring_id=ring_id, peer=peer, wait=True)


@op("partial_recv", "-> Out", infer=_received, differentiable=False, impure=True)
def partial_receive(
    *,
    ring_id: int = 0,
    peer: int = 0,
    dtype: int = 5,
    out_shape: Sequence[int] = (),
    num: int = 1,
    id: int = 0,
) -> Tensor:
    """The other parts are zeros, for `partial_allgather` to fill."""
    part = receive(ring_id=ring_id, peer=peer, dtype=dtype)
    out = part.new_zeros(tuple(out_shape))
    _part(out, num, id).copy_(part)
    return out


@_collective("partial_allgather")
def partial_all_gather(x: Tensor, *, ring_id: int = 0, nranks: int = 1, rank: int = 0) -> Tensor:
    return _all_rows(_part(x, nranks, rank), ring_id, nranks).view(x.shape)


def _packed(xs: Sequence[Meta]) -> Meta:
    known = all(-1 not in x.shape for x in xs)
    return Meta((sum(math.prod(x.shape) for x in xs) if known else -1,), xs[0].dtype)


@op("pack_bucket", "X* -> Out", infer=_packed, differentiable=False)
def pack_bucket(xs: Sequence[Tensor]) -> Tensor:
    return torch.cat([x.reshape(-1) for x in xs])


def _shapes(ndims: Sequence[int], sizes: Sequence[int]) -> list[tuple[int, ...]]:
    rest = iter(sizes)
    return [tuple(islice(rest, ndim)) for ndim in ndims]


def _unpacked(bucket: Meta, *, ndims: Sequence[int], sizes: Sequence[int]) -> list[Meta]:
    return [Meta(shape, bucket.dtype) for shape in _shapes(ndims, sizes)]


@op("unpack_bucket", "Bucket -> Out*", infer=_unpacked, differentiable=False)
def unpack_bucket(bucket: Tensor, *, ndims: Sequence[int] = (), sizes: Sequence[int] = ()) -> list[Tensor]:
    """Views, whose shapes stand end to end in `sizes`. It reads no value, so the bucket may still be arriving."""
    shapes = _shapes(ndims, sizes)
    return [part.view(shape) for part, shape in zip(bucket.split(list(map(math.prod, shapes))), shapes)]


def start_sum(x: Tensor, *, ring_id: int, root_id: int | None, in_place: bool) -> tuple[Tensor, Any]:
    """Begin a sum over a ring, for all its ranks or one. Gives the result, and the work to wait on first."""
    out, group = x if in_place else x.clone(memory_format=torch.contiguous_format), process_group(ring_id)
    if root_id is None:
        return out, dist.all_reduce(out, group=group, async_op=True)
    return out, dist.reduce(out, ring_ranks(ring_id)[root_id], group=group, async_op=True)
