"""Routing tokens to experts that are spread over ranks. Expert `e` of rank `r` has the number `r * experts + e`."""

from typing import Any

from .. import tensor as T
from .._core.tensor import Tensor
from ..autograd import PyLayer
from .communication import Group, stream


def _number_count(numbers: Tensor, upper_range: int) -> Tensor:
    """How many tokens go to each expert. A token whose number is -1 goes to none."""
    return T.bincount(numbers.flatten() + 1, minlength=upper_range + 1)[1 : upper_range + 1]


def _assign_pos(x: Tensor, cum_count: Tensor) -> Tensor:
    """The tokens' positions, grouped by expert."""
    numbers = x.flatten()
    count = numbers.shape[0]
    order = T.argsort(numbers * count - T.arange(count, dtype=numbers.dtype))
    return order[count - int(cum_count[-1]) :]


def _random_routing(topk_idx: Tensor, topk_value: Tensor, prob: Tensor, topk: int = 2) -> Tensor:
    """Drop a token's second expert, in place, where twice its score is under `prob`."""
    if topk != 2:
        raise RuntimeError(f"Random routing needs topk=2, not {topk}.")
    second = topk_idx[:, 1]
    topk_idx[:, 1] = T.where(2 * topk_value[:, 1] < prob.flatten(), T.full_like(second, -1), second)
    return topk_idx


def _limit_by_capacity(expert_count: Tensor, capacity: Tensor, n_worker: int) -> Tensor:
    """How many of each rank's tokens an expert takes. Earlier ranks come first."""
    counts = expert_count.reshape([n_worker, -1])
    room = T.clip(capacity.astype(counts.dtype) - (counts.cumsum(0).astype(counts.dtype) - counts), min=0)
    return T.minimum(counts, room).reshape(expert_count.shape)


def _prune_gate_by_capacity(gate_idx: Tensor, expert_count: Tensor, n_expert: int, n_worker: int) -> Tensor:
    """An expert keeps its first `expert_count` tokens, and the others get -1."""
    numbers = gate_idx.flatten()
    chosen = (numbers.unsqueeze(1) == T.arange(expert_count.size, dtype=numbers.dtype)).astype("int64")
    fits = (chosen * (chosen.cumsum(0) <= expert_count.flatten()).astype("int64")).sum(1) > 0
    return T.where(fits, numbers, T.full_like(numbers, -1)).reshape(gate_idx.shape)


class _Exchange(PyLayer):
    @staticmethod
    def forward(ctx: Any, x: Tensor, sent: list[int], received: list[int], group: Group) -> Tensor:
        ctx.way_back = received, sent, group
        return _exchanged(x, sent, received, group)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Tensor:
        return _exchanged(grad, *ctx.way_back)


def _exchanged(x: Tensor, sent: list[int], received: list[int], group: Group) -> Tensor:
    out = T.empty([sum(received), *x.shape[1:]], x.dtype)
    stream.alltoall_single(out, x.detach().contiguous(), received, sent, group)
    return out


def _between_ranks(x: Tensor, sent: Tensor, received: Tensor, group: Group) -> Tensor:
    if x.shape[0] != int(sent.sum()):
        raise ValueError(f"x has {x.shape[0]} rows, but the counts add up to {int(sent.sum())}.")
    sizes = [counts.reshape([group.nranks, -1]).sum(1).tolist() for counts in (sent, received)]
    return x if group.nranks == 1 else _Exchange.apply(x, *sizes, group)


def _by_expert(counts: Tensor, group: Group) -> Tensor:
    """The order that groups rows by expert, where they came grouped by rank."""
    experts = T.arange(counts.size) % (counts.size // group.nranks)
    return T.argsort(T.repeat_interleave(experts, counts.flatten()), stable=True)


def global_scatter(
    x: Tensor,
    local_count: Tensor,
    global_count: Tensor,
    group: Group | None = None,
    use_calc_stream: bool = True,
) -> Tensor | None:
    """Send `local_count` rows to each expert. This rank's experts get `global_count` from each rank."""
    if not (group := group or Group(0)).is_member():
        return None
    return T.index_select(
        _between_ranks(x, local_count, global_count, group), _by_expert(global_count, group)
    )


def global_gather(
    x: Tensor,
    local_count: Tensor,
    global_count: Tensor,
    group: Group | None = None,
    use_calc_stream: bool = True,
) -> Tensor | None:
    """The reverse of `global_scatter`."""
    if not (group := group or Group(0)).is_member():
        return None
    by_rank = T.index_select(x, T.argsort(_by_expert(global_count, group)))
    return _between_ranks(by_rank, global_count, local_count, group)
