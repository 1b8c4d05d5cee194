"""What the dygraph optimizers of a split model share: one global norm, and one verdict on an overflow."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
import torch.distributed as dist

from .. import _torch_private as private
from .._core.dtensors import local_part
from .._core.place import current_device
from .._graph.program import default_main_program
from ..amp.grad_scaler import parameters_of
from ..nn.clip import ClipGradByGlobalNorm, Pairs
from ..optimizer.base import gradients_of
from .communication import Group

#: A group that gradients are spread over, and whether this rank is the one that counts a parameter's.
Spread = tuple[Group, Callable[[Any], bool]]


def innermost(optimizer: Any) -> Any:
    while isinstance(optimizer, OptimizerWrapper):
        optimizer = optimizer._inner_opt
    return optimizer


def make_state(optimizer: Any, parameters: Sequence[Any]) -> None:
    """Make the accumulators now, and not at the first step, so that a checkpoint has somewhere to load."""
    inner, wanted = innermost(optimizer), {id(p) for p in parameters if not p.stop_gradient}
    with torch.no_grad():
        for group in inner._param_groups if inner._has_groups() else [{"params": inner._parameters()}]:
            own = [p for p in inner._update_param_group(group) if id(p) in wanted]
            inner._create_accumulators(default_main_program().global_block(), own)


class HybridParallelClipGrad(ClipGradByGlobalNorm):
    """Clips by the norm of the whole model's gradient, in which each element counts once."""

    def __init__(self, clip: ClipGradByGlobalNorm, spreads: Sequence[Spread]) -> None:
        super().__init__(clip.clip_norm, clip.group_name)
        self._spreads: list[Spread] = [*getattr(clip, "_spreads", ()), *spreads]

    def _clip(self, pairs: Pairs) -> Pairs:
        """A rank with no gradient still takes part."""
        chosen = [(p, local_part(g._t)) for p, g in pairs if getattr(p, "need_clip", True)]
        total = torch.zeros((), dtype=torch.float64, device=current_device())
        if counted := [g for p, g in chosen if g.numel() and all(counts(p) for _, counts in self._spreads)]:
            counted = [g.coalesce().values() if g.is_sparse else g for g in counted]
            wide = torch.float64 if any(g.dtype is torch.float64 for g in counted) else torch.float32
            total += torch.stack(private.foreach_norm(counted, 2, wide)).double().square().sum()
        for group, _ in self._spreads:
            dist.all_reduce(total, group=group.process_group)
        factor = self.clip_norm / total.sqrt().clamp(min=self.clip_norm)
        if chosen:
            private.foreach_mul_([g for _, g in chosen], factor)
        return pairs


def clip_across(optimizer: Any, *spreads: Spread) -> None:
    """Make the optimizer's global-norm clips span these groups too."""
    wide = [spread for spread in spreads if spread[0].nranks > 1]

    def widened(clip: Any) -> Any:
        return HybridParallelClipGrad(clip, wide) if wide and isinstance(clip, ClipGradByGlobalNorm) else clip

    inner = innermost(optimizer)
    inner._grad_clip = widened(inner._grad_clip)
    for group in [inner._default_dict, *(inner._param_groups if inner._has_groups() else ())]:
        group["grad_clip"] = widened(group.get("grad_clip"))


class OptimizerWrapper:
    """Stands in for an optimizer. A field that the class doesn't declare is the wrapped optimizer's."""

    _inner_opt: Any = None

    def __init__(self, optimizer: Any) -> None:
        if getattr(optimizer, "_parameter_list", None) is None:
            raise TypeError(f"optimizer must be a dygraph optimizer, not {type(optimizer).__name__}.")
        self._inner_opt = optimizer

    def __getattr__(self, name: str) -> Any:
        return getattr(self._inner_opt, name)

    def __setattr__(self, name: str, value: Any) -> None:
        if hasattr(type(self), name):
            object.__setattr__(self, name, value)
        else:
            setattr(self._inner_opt, name, value)

    def step(self) -> None:
        self._update_inner()

    def _update_inner(self) -> None:
        """1.x's optimizers have no `step`."""
        inner = self._inner_opt
        inner.step() if hasattr(inner, "step") else inner.apply_gradients(gradients_of(parameters_of(inner)))

    def minimize(
        self, loss: Any, startup_program: Any = None, parameters: Any = None, no_grad_set: Any = None
    ) -> Any:
        """`step`, for these parameters alone if they are given."""
        own = parameters_of(self)
        chosen = set(parameters or own)
        self._step_without([p for p in own if p not in chosen], self.step)
        return [], gradients_of(p for p in own if p in chosen)

    @staticmethod
    def _step_without(parameters: Sequence[Any], step: Callable[[], Any]) -> None:
        """An optimizer keeps no state for a parameter that has no gradient, and leaves it alone."""
        hidden = [(p._t, p._t.grad) for p in parameters]
        for value, _ in hidden:
            value.grad = None
        try:
            step()
        finally:
            for value, grad in hidden:
                value.grad = grad
