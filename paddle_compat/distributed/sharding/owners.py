"""Sharding stages 1 and 2: each parameter has one owner, which keeps its optimizer state and updates it."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from torch.autograd.graph import get_gradient_edge

from ... import _torch_private as private
from ...amp.grad_scaler import any_rank, parameters_of
from ..buckets import average_gradients, broadcast_values, in_buckets, sum_bucket
from ..communication import Group
from ..optimizer_wrapper import OptimizerWrapper, clip_across, make_state


def partition(parameters: Sequence[Any], count: int) -> dict[int, list[Any]]:
    """The largest first, each to the rank that has least so far. Checkpoints depend on this rule, Paddle's."""
    shares: dict[int, list[Any]] = {rank: [] for rank in range(count)}
    sizes = [0] * count
    for parameter in sorted(parameters, key=lambda p: -p._t.numel()):
        rank = sizes.index(min(sizes))
        shares[rank].append(parameter)
        sizes[rank] += parameter._t.numel()
    return shares


class OwnedOptimizer(OptimizerWrapper):
    _group: Any = None
    _rank2params: Any = None
    _param2rank: Any = None
    _reduce_found_inf = staticmethod(any_rank)

    def __init__(self, optimizer: Any, group: Group) -> None:
        super().__init__(optimizer)
        self._group, self._rank2params = group, partition(parameters_of(optimizer), group.nranks)
        self._param2rank = {p.name: rank for rank, share in self._rank2params.items() for p in share}
        clip_across(optimizer, (group, lambda _: True))

    def _update_own(self) -> None:
        others = [p for rank, share in self._rank2params.items() if rank != self._group.rank for p in share]
        self._step_without(others, self._update_inner)
        for rank, share in self._rank2params.items():
            broadcast_values(share, self._group, rank)

    def state_dict(self) -> dict[str, Any]:
        """The state of this rank's parameters."""
        make_state(self, self._rank2params[self._group.rank])
        return self._inner_opt.state_dict()

    def set_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Takes this rank's state, or its part of the whole optimizer's."""

        def is_foreign(key: str) -> bool:
            """A key is a parameter's name, then what the tensor is."""
            while key and key not in self._param2rank:
                key = key.rpartition("_")[0]
            return self._param2rank.get(key, self._group.rank) != self._group.rank

        own = {key: value for key, value in state_dict.items() if not is_foreign(key)}
        if "master_weights" in own:
            own["master_weights"] = {k: v for k, v in own["master_weights"].items() if not is_foreign(k)}
        self._inner_opt.set_state_dict(own)

    load_state_dict = set_state_dict


class DygraphShardingOptimizer(OwnedOptimizer):
    """Stage 1 of a fleet job. `HybridParallelOptimizer` calls `reduce_gradients` before `step`."""

    _hcg: Any = None

    def __init__(self, optimizer: Any, hcg: Any) -> None:
        super().__init__(optimizer, hcg.get_sharding_parallel_group())
        self._hcg = hcg

    def reduce_gradients(self, parameter_list: Sequence[Any], hcg: Any = None) -> None:
        average_gradients(parameter_list, self._group)

    def filter_parameters(self, parameter_list: Sequence[Any], hcg: Any = None) -> list[Any]:
        return [p for p in parameter_list if self._param2rank[p.name] == self._group.rank]

    def step(self) -> None:
        self._update_own()


class GradientSender:
    """During the backward pass, moves each full bucket of gradients to its owner.

    Each new gradient is divided by the number of ranks as it arrives, and only the owner holds earlier ones. So
    a plain sum adds the new mean to them. Buckets go in one order on every rank, whichever were used.
    """

    def __init__(self, shares: Mapping[int, Sequence[Any]], order: Sequence[Any], group: Group, limit: int):
        position = {parameter: index for index, parameter in enumerate(reversed(order))}
        self.buckets = [
            (owner, bucket)
            for owner, share in shares.items()
            for bucket in in_buckets(sorted(share, key=position.__getitem__), limit)
        ]
        self.buckets.sort(key=lambda item: position[item[1][-1]])
        self.group, self.sent, self.ready = group, 0, set[Any]()
        #: Autograd drops a leaf's node, and its hooks, unless something holds it.
        self.nodes = {p: get_gradient_edge(p._t).node for _, bucket in self.buckets for p in bucket}
        for parameter, node in self.nodes.items():
            node.register_prehook(lambda grads: tuple(g if g is None else g / group.nranks for g in grads))
            node.register_hook(partial(self._arrived, parameter))

    def watches(self, parameter: Any) -> bool:
        """False for one that was frozen at first, or has been cast since."""
        return (
            parameter._t.requires_grad and self.nodes.get(parameter) is get_gradient_edge(parameter._t).node
        )

    def _arrived(self, parameter: Any, *_: Any) -> None:
        if not self.ready:
            private.after_backward(self._finish)
        self.ready.add(parameter)
        while self.sent < len(self.buckets) and self.ready.issuperset(self.buckets[self.sent][1]):
            self._send_next()

    def _send_next(self) -> None:
        owner, bucket = self.buckets[self.sent]
        if watched := list(filter(self.watches, bucket)):
            sum_bucket(watched, self.group, owner=owner)
        self.sent += 1

    def _finish(self) -> None:
        while self.sent < len(self.buckets):
            self._send_next()
        self.sent, self.ready = 0, set()


class GroupShardedOptimizerStage2(OwnedOptimizer):
    """The optimizer of the levels `os` and `os_g`."""

    _dp_group: Any = None
    _sender: GradientSender | None = None
    #: Paddle's Trainer reads these. Updates are sent before `step` returns, and master gradients need no switch.
    _broadcast_overlap = use_main_grad = False

    def __init__(
        self,
        params: Any,
        optim: Any,
        group: Group | None = None,
        offload: bool = False,
        device: str = "gpu",
        pertrain_sync_models: bool = True,
        dp_group: Group | None = None,
    ) -> None:
        if offload:
            raise NotImplementedError("Sharding does not support offload.")
        super().__init__(optim, group or Group(0))
        self._dp_group = dp_group
        for each in filter(None, (self._group, dp_group)) if pertrain_sync_models else ():
            broadcast_values(parameters_of(optim), each, 0)

    @property
    def _optim(self) -> Any:
        return self._inner_opt

    def _shard_gradients(self, bucket_bytes: int) -> None:
        if self._group.nranks > 1 and self._sender is None:
            self._sender = GradientSender(self._rank2params, parameters_of(self), self._group, bucket_bytes)

    def _set_broadcast_overlap(
        self, broadcast_overlap: bool, layers: Any = None, num_groups: Any = None
    ) -> None:
        """A tuning hint."""

    def step(self) -> None:
        unsent = (p for p in parameters_of(self) if not (self._sender and self._sender.watches(p)))
        average_gradients(unsent, self._group)
        if self._dp_group is not None:
            average_gradients(self._rank2params[self._group.rank], self._dp_group)
        self._update_own()
