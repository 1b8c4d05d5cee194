"""Sharding stage 3, on FSDP2: between uses, a rank has only its slice of each parameter."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import torch

from ..._core.dtensors import is_dtensor, overwrite, whole
from ..._core.place import current_device
from ...amp.grad_scaler import any_rank, parameters_of
from ...nn import Layer, LayerList, Sequential
from ..buckets import average_gradients
from ..communication import Group
from ..model_wrapper import ModelWrapper, hidden_tensors, may_be_statistic
from ..optimizer_wrapper import OptimizerWrapper, clip_across, make_state


def _blocks(root: Layer) -> list[Layer]:
    """The layers that are gathered one at a time: the outermost items of lists, if they share no parameter.

    The rest are gathered for the whole pass, since models read such weights outside their layers, as tied logits do.
    """

    def uses(layer: Layer) -> Counter[Any]:
        return Counter(p for _, p in layer.named_parameters(remove_duplicate=False))

    def within(layer: Layer) -> Iterator[Layer]:
        for child in layer.children():
            is_item = isinstance(layer, LayerList | Sequential) and not isinstance(child, LayerList)
            if is_item and (own := uses(child)) and all(everywhere[p] == n for p, n in own.items()):
                yield child
            else:
                yield from within(child)

    everywhere = uses(root)
    return list(dict.fromkeys(within(root)))


def _kept_whole(root: Layer, exclude_layer: Sequence[Any]) -> list[Any]:
    """FSDP2 takes no scalars and only one type, and loses what a pass writes, as to running statistics."""
    excluded = {
        parameter
        for layer in root.sublayers(include_self=True)
        if type(layer).__name__ in exclude_layer or id(layer) in exclude_layer
        for parameter in layer.parameters()
    }
    sizes: Counter[torch.dtype] = Counter()
    for parameter in root.parameters():
        sizes[parameter._t.dtype] += parameter._t.numel()
    usual = max(sizes, key=sizes.__getitem__, default=None)
    excluded.update(filter(may_be_statistic, root.parameters()))
    return [p for p in root.parameters() if p in excluded or not p.ndim or p._t.dtype is not usual]


class _FrozenWatch:
    """Refuses a pass that changes a sliced frozen parameter. Looking stalls a GPU, so it looks in the first few."""

    def __init__(self, unit: Layer) -> None:
        self.frozen = [p for p in unit.parameters() if p.stop_gradient and is_dtensor(p._t)]
        self.passes_left, self.before = 4, dict[Any, float]()
        if self.frozen:
            unit._twin.register_forward_pre_hook(self.start)
            unit._twin.register_forward_hook(self.finish, prepend=True)

    def _sums(self) -> dict[Any, float]:
        gathered = (p for p in self.frozen if self.passes_left and not is_dtensor(p._t))
        return {p: p._t.detach().sum(dtype=torch.float64).nan_to_num().item() for p in gathered}

    def start(self, *_: Any) -> None:
        self.before = self._sums()

    def finish(self, *_: Any) -> None:
        if changed := [p.name for p, total in self._sums().items() if total != self.before.get(p, total)]:
            raise NotImplementedError(
                f"The pass changed the frozen parameter {changed[0]!r}, which the level p_g_os would lose. "
                "Name its layer in exclude_layer."
            )
        self.passes_left = max(self.passes_left - 1, 0)


class GroupShardedStage3(ModelWrapper):
    def __init__(
        self, layer: Layer, *, group: Group | None = None, exclude_layer: Sequence[Any] | None = None
    ) -> None:
        super().__init__(layer, "group_sharded")
        self._group, self._slices = group or Group(0), dict[Any, Any]()
        if self._group.nranks == 1:
            return
        from torch.distributed.device_mesh import DeviceMesh
        from torch.distributed.fsdp import fully_shard

        if any(p._t.grad_dtype is not p._t.dtype for p in layer.parameters()):
            raise NotImplementedError("The level p_g_os does not support master_grad.")
        mesh = DeviceMesh.from_group(self._group.process_group, current_device().type)
        kept = {parameter._t for parameter in _kept_whole(layer, exclude_layer or ())}
        for unit in (*_blocks(layer), layer):
            fully_shard(unit._twin, mesh=mesh, reshard_after_forward=True, ignored_params=kept)
            # FSDP2's own hook runs between these two, and gathers again when a gradient reaches what it saw.
            unit._twin.register_forward_hook(lambda _, __, out: (out, hidden_tensors(out)), prepend=True)
            unit._twin.register_forward_hook(lambda _, __, pair: pair[0])
            unit._twin.register_forward_pre_hook(lambda *_: self._release(), prepend=True)
            _FrozenWatch(unit)

    @property
    def _layer(self) -> Layer:
        return self._layers

    def __getattr__(self, name: str) -> Any:
        return self._own_or_wrapped(name)

    def get_all_parameters(self, convert2cpu: bool = False) -> list[Any]:
        """Every rank calls this. The parameters are then whole until the next pass or update."""
        for parameter in self._layers.parameters():
            if is_dtensor(part := parameter._t):
                value = whole(part.detach()).to("cpu" if convert2cpu else part.device)
                self._slices[parameter], parameter._t = part, torch.nn.Parameter(value, part.requires_grad)
        return self._layers.parameters()

    def _release(self) -> None:
        """Undo `get_all_parameters`, and keep what has been written to the parameters since."""
        for parameter, part in self._slices.items():
            overwrite(part, parameter._t.detach())
            parameter._t = part
        self._slices.clear()


class SlicedOptimizer(OptimizerWrapper):
    """Its state is sliced as the parameters are."""

    _model: Any = None
    _dp_group: Group | None = None
    _reduce_found_inf = staticmethod(any_rank)

    def __init__(self, optimizer: Any, model: GroupShardedStage3, dp_group: Group | None) -> None:
        super().__init__(optimizer)
        if any(optimizer._accumulators.values()):
            raise ValueError("Call group_sharded_parallel before the optimizer's first step.")
        self._model, self._dp_group, group = model, dp_group, model._group
        clip_across(optimizer, (group, lambda p: is_dtensor(p._t) or group.rank == 0))

    @property
    def _optim(self) -> Any:
        return self._inner_opt

    @contextmanager
    def _on_slices(self) -> Iterator[None]:
        from ..auto_parallel.entries import dtensors_allowed

        self._model._release()
        with dtensors_allowed():
            yield

    def step(self) -> None:
        with self._on_slices():
            parameters = parameters_of(self)
            average_gradients((p for p in parameters if not is_dtensor(p._t)), self._model._group)
            if self._dp_group is not None:
                average_gradients(parameters, self._dp_group)
            self._update_inner()

    def clear_grad(self, set_to_zero: bool = True) -> None:
        with self._on_slices():
            self._inner_opt.clear_grad(set_to_zero)

    clear_gradients = clear_grad

    def state_dict(self) -> dict[str, Any]:
        if not any(self._inner_opt._accumulators.values()):
            with self._on_slices():
                make_state(self, parameters_of(self))
        return self._inner_opt.state_dict()

    def set_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Takes whole tensors, or sliced ones."""
        self.state_dict()
        self._inner_opt.set_state_dict(state_dict)
