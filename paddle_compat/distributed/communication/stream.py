"""The general form of each collective. Where one takes a list, it also takes the parts joined along axis 0.

In a program, or a group of one, each is an op. Otherwise it is a torch call, which may go on in the background.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
import torch.distributed as dist

from ... import tensor as T
from ..._core.state import state
from ..._core.tensor import Tensor, wrap
from ..._graph.storage import write_to
from ..._ops import ops
from .group import Group, joined
from .tasks import ReduceOp, Task, reduction

__all__ = [
    "all_gather",
    "all_reduce",
    "alltoall",
    "alltoall_single",
    "broadcast",
    "gather",
    "recv",
    "reduce",
    "reduce_scatter",
    "scatter",
    "send",
]

Parts = Tensor | list[Tensor]


def _group(group: Group | None, sync_op: bool, use_calc_stream: bool) -> Group | None:
    if use_calc_stream and not sync_op:
        raise RuntimeError("use_calc_stream needs sync_op=True.")
    return joined(group)


def _uses_ops(group: Group) -> bool:
    return state.static or group.nranks == 1


def _data(tensor: Tensor) -> torch.Tensor:
    """The memory that a backend reads or writes, unseen by autograd."""
    if not tensor._t.is_contiguous():
        tensor._t.data = tensor._t.data.contiguous()
    return tensor._t.data


def _check_count(parts: Parts | None, group: Group) -> None:
    if isinstance(parts, Tensor):
        if not parts.ndim or (parts.shape[0] > 0 and parts.shape[0] % group.nranks):
            raise ValueError(f"A tensor of shape {parts.shape} can't be divided among {group.nranks} ranks.")
    elif len(parts or ()) != group.nranks:
        raise ValueError(f"There must be a tensor for each of {group.nranks} ranks, not {len(parts or ())}.")


def _pieces(parts: Any, group: Group, like: Sequence[Tensor] = ()) -> list[torch.Tensor]:
    """A buffer for each rank. An empty list is first filled with tensors like those of `like`."""
    if isinstance(parts, list) and not parts:
        parts.extend(wrap(torch.empty_like(_data(x))) for x in like)
    _check_count(parts, group)
    if not isinstance(parts, Tensor):
        return [_data(x) for x in parts]
    pieces = _data(parts).tensor_split(group.nranks)
    return [piece.view(x._t.shape) for piece, x in zip(pieces, like)] if like else list(pieces)


def _whole(parts: Any, group: Group) -> Tensor:
    _check_count(parts, group)
    return parts if isinstance(parts, Tensor) else T.concat(parts) if parts[0].ndim else T.stack(parts)


def _store(target: Tensor, value: Tensor) -> Task:
    with torch.no_grad():
        write_to(target, value if target.ndim == value.ndim else T.reshape(value, target.shape))
    return Task()


def _deal(parts: Parts, whole: Tensor, group: Group, are_scalars: bool) -> Task:
    if isinstance(parts, Tensor):
        return _store(parts, whole)
    parts[:] = T.unstack(whole) if are_scalars else T.split(whole, group.nranks)
    return Task()


def _mean(value: Tensor, op: int, group: Group) -> Tensor:
    return ops.scale(value, scale=1 / group.nranks) if op == ReduceOp.AVG else value


def _dividing(data: torch.Tensor, op: int, group: Group) -> Callable[[], Any] | None:
    rounding = None if data.is_floating_point() or data.is_complex() else "trunc"
    return (lambda: data.div_(group.nranks, rounding_mode=rounding)) if op == ReduceOp.AVG else None


def all_reduce(
    tensor: Tensor,
    op: int = ReduceOp.SUM,
    group: Group | None = None,
    sync_op: bool = True,
    use_calc_stream: bool = False,
) -> Task | None:
    if not (group := _group(group, sync_op, use_calc_stream)):
        return None
    name, kind = reduction(op)
    if _uses_ops(group):
        return _store(tensor, _mean(getattr(ops, f"c_allreduce_{name}")(tensor, ring_id=group.id), op, group))
    data = _data(tensor)
    return Task(dist.all_reduce(data, kind, group.process_group, True), sync_op, _dividing(data, op, group))


def reduce(
    tensor: Tensor,
    dst: int = 0,
    op: int = ReduceOp.SUM,
    group: Group | None = None,
    sync_op: bool = True,
    use_calc_stream: bool = False,
) -> Task | None:
    """Only `dst`'s tensor changes."""
    if not (group := _group(group, sync_op, use_calc_stream)):
        return None
    (name, kind), root = reduction(op), group._index_of(dst, "dst")
    op = op if root == group.rank else ReduceOp.SUM
    if _uses_ops(group):
        total = getattr(ops, f"c_reduce_{name}")(tensor, ring_id=group.id, root_id=root)
        return _store(tensor, _mean(total, op, group))
    data = _data(tensor) if root == group.rank else _data(tensor).clone()  # gloo uses it as scratch space.
    return Task(dist.reduce(data, dst, kind, group.process_group, True), sync_op, _dividing(data, op, group))


def broadcast(
    tensor: Tensor, src: int, group: Group | None = None, sync_op: bool = True, use_calc_stream: bool = False
) -> Task | None:
    if not (group := _group(group, sync_op, use_calc_stream)):
        return None
    root = group._index_of(src, "src")
    if _uses_ops(group):
        return _store(tensor, ops.c_broadcast(tensor, ring_id=group.id, root=root))
    return Task(dist.broadcast(_data(tensor), src, group.process_group, True), sync_op)


def all_gather(
    tensor_or_tensor_list: Parts,
    tensor: Tensor,
    group: Group | None = None,
    sync_op: bool = True,
    use_calc_stream: bool = False,
) -> Task | None:
    if not (group := _group(group, sync_op, use_calc_stream)):
        return None
    if _uses_ops(group):
        whole = ops.c_allgather(tensor, ring_id=group.id, nranks=group.nranks)
        return _deal(tensor_or_tensor_list, whole, group, not tensor.ndim)
    pieces = _pieces(tensor_or_tensor_list, group, [tensor] * group.nranks)
    return Task(dist.all_gather(pieces, _data(tensor), group.process_group, True), sync_op)


def gather(
    tensor: Tensor,
    gather_list: list[Tensor] | None = None,
    dst: int = 0,
    group: Group | None = None,
    sync_op: bool = True,
    use_calc_stream: bool = False,
) -> Task | None:
    if not (group := _group(group, sync_op, use_calc_stream)):
        return None
    is_root = group._index_of(dst, "dst") == group.rank
    parts = gather_list if is_root and gather_list is not None else []
    if _uses_ops(group):
        return all_gather(parts, tensor, group)
    pieces = _pieces(parts, group, [tensor] * group.nranks) if is_root else None
    return Task(dist.gather(_data(tensor), pieces, dst, group.process_group, True), sync_op)


def scatter(
    tensor: Tensor,
    tensor_or_tensor_list: Parts | None = None,
    src: int = 0,
    group: Group | None = None,
    sync_op: bool = True,
    use_calc_stream: bool = False,
) -> Task | None:
    if not (group := _group(group, sync_op, use_calc_stream)):
        return None
    root = group._index_of(src, "src")
    if _uses_ops(group):
        whole = _whole(tensor_or_tensor_list if root == group.rank else [tensor] * group.nranks, group)
        return _store(tensor, ops.c_scatter(whole, ring_id=group.id, root=root, nranks=group.nranks))
    pieces = (
        [x.view(tensor._t.shape) for x in _pieces(tensor_or_tensor_list, group)]
        if root == group.rank
        else None
    )
    return Task(dist.scatter(_data(tensor), pieces, src, group.process_group, True), sync_op)


def reduce_scatter(
    tensor: Tensor,
    tensor_or_tensor_list: Parts,
    op: int = ReduceOp.SUM,
    group: Group | None = None,
    sync_op: bool = True,
    use_calc_stream: bool = False,
) -> Task | None:
    if not (group := _group(group, sync_op, use_calc_stream)):
        return None
    (name, kind), whole = reduction(op), _whole(tensor_or_tensor_list, group)
    if _uses_ops(group):
        part = ops.c_reducescatter(whole, ring_id=group.id, nranks=group.nranks, reduction=name)
        return _store(tensor, _mean(part, op, group))
    data = _data(tensor).view(-1)
    work = dist.reduce_scatter(
        data, list(_data(whole).view(group.nranks, -1)), kind, group.process_group, True
    )
    return Task(work, sync_op, _dividing(data, op, group))


def alltoall(
    out_tensor_or_tensor_list: Parts,
    in_tensor_or_tensor_list: Parts,
    group: Group | None = None,
    sync_op: bool = True,
    use_calc_stream: bool = False,
) -> Task | None:
    if not (group := _group(group, sync_op, use_calc_stream)):
        return None
    outs, ins = out_tensor_or_tensor_list, in_tensor_or_tensor_list
    if _uses_ops(group):
        whole = ops.alltoall(_whole(ins, group), ring_id=group.id)
        return _deal(outs, whole, group, not isinstance(ins, Tensor) and not ins[0].ndim)
    sent = _pieces(ins, group)
    received = _pieces(outs, group, [wrap(x) for x in sent])
    # gloo's list form needs equal sizes, so the parts travel in one flat buffer.
    sizes = [x.numel() for x in received]
    flat, given = sent[0].new_empty(sum(sizes)), torch.cat([x.reshape(-1) for x in sent])
    work = dist.all_to_all_single(flat, given, sizes, [x.numel() for x in sent], group.process_group, True)
    return Task(
        work, sync_op, lambda: [x.view(-1).copy_(part) for x, part in zip(received, flat.split(sizes))]
    )


def alltoall_single(
    out_tensor: Tensor,
    in_tensor: Tensor,
    out_split_sizes: list[int] | None = None,
    in_split_sizes: list[int] | None = None,
    group: Group | None = None,
    sync_op: bool = True,
    use_calc_stream: bool = False,
) -> Task | None:
    if not (group := _group(group, sync_op, use_calc_stream)):
        return None
    if state.static and (out_split_sizes or in_split_sizes):
        raise NotImplementedError("out_split_sizes and in_split_sizes work in dygraph mode only.")
    if _uses_ops(group):
        return alltoall(out_tensor, in_tensor, group)
    sizes = out_split_sizes, in_split_sizes
    return Task(
        dist.all_to_all_single(_data(out_tensor), _data(in_tensor), *sizes, group.process_group, True),
        sync_op,
    )


def send(
    tensor: Tensor,
    dst: int = 0,
    group: Group | None = None,
    sync_op: bool = True,
    use_calc_stream: bool = False,
) -> Task | None:
    if not (group := _group(group, sync_op, use_calc_stream)):
        return None
    peer = group._index_of(dst, "dst")
    if state.static:
        ops.send_v2(tensor, ring_id=group.id, peer=peer, wait=True)
        return Task()
    return Task(dist.isend(_data(tensor), dst, group.process_group), sync_op)


def recv(
    tensor: Tensor,
    src: int = 0,
    group: Group | None = None,
    sync_op: bool = True,
    use_calc_stream: bool = False,
) -> Task | None:
    if not (group := _group(group, sync_op, use_calc_stream)):
        return None
    peer = group._index_of(src, "src")
    if state.static:
        return _store(
            tensor, ops.recv_v2(ring_id=group.id, peer=peer, dtype=tensor.dtype, out_shape=tensor.shape)
        )
    return Task(dist.irecv(_data(tensor), src, group.process_group), sync_op)
