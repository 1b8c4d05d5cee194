"""An update whose parameters are spread over ranks, which must agree on the global norm and on an overflow."""

import copy
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from ..._core.dtype import VarType
from ..._core.errors import at_user_line
from ..._graph.updating import updating
from ..._ops import ops
from ...nn.clip import ClipGradByGlobalNorm, Pairs
from ...static.amp.optimizer import OptimizerWithMixedPrecision


@contextmanager
def agreeing(optimizer: Any, everything: Pairs, repeated: Collection[str], ring_id: int) -> Iterator[None]:
    """Inside, `apply_gradients` takes this rank's pairs, which may be none, and communicates over the ring.

    Args:
        everything: The pairs of the whole model.
        repeated: Parameters that another rank of the ring holds too, and counts in the norm.
    """
    if any(isinstance(getattr(p, "gradient_clip_attr", None), ClipGradByGlobalNorm) for p, _ in everything):
        message = "With a model split over ranks, give the optimizer grad_clip in place of set_gradient_clip."
        raise NotImplementedError(at_user_line(message))
    dtype = VarType.FP64 if any(grad.dtype is VarType.FP64 for _, grad in everything) else VarType.FP32

    def any_overflow(found: Any) -> Any:
        flag = ops.c_allreduce_max(ops.cast(found, out_dtype=VarType.INT32), ring_id=ring_id)
        return ops.cast(flag, out_dtype=VarType.BOOL)

    with ExitStack() as undo:
        for layer in _nested(optimizer):
            if isinstance(layer, OptimizerWithMixedPrecision):
                layer.reduce_found_inf = any_overflow
            groups = [group for group in vars(layer).get("_param_groups") or () if isinstance(group, dict)]
            for holder, key in [(vars(layer), "_grad_clip"), *((group, "grad_clip") for group in groups)]:
                if isinstance(clip := holder.get(key), ClipGradByGlobalNorm):
                    undo.callback(holder.update, {key: clip})
                    holder[key] = _spanning(clip, repeated, ring_id, dtype)
        yield


def _nested(optimizer: Any) -> Iterator[Any]:
    """An optimizer, and those that it wraps."""
    while optimizer is not None:
        yield optimizer
        fields = vars(optimizer)
        optimizer = fields.get("_optimizer") or fields.get("inner_optimizer") or fields.get("inner_opt")


def _spanning(clip: ClipGradByGlobalNorm, repeated: Collection[str], ring_id: int, dtype: VarType) -> Any:
    twin: Any = copy.copy(clip)
    counted: list[bool] = []

    def total(squares: list[Any]) -> Any:
        own = [square for square, counts in zip(squares, counted, strict=True) if counts]
        local = ops.sum(own) if own else ops.fill_constant(shape=[1], value=0.0, dtype=dtype)
        everyone = ops.c_allreduce_sum(ops.cast(local, out_dtype=dtype), ring_id=ring_id)
        return ops.cast(everyone, out_dtype=squares[0].dtype) if squares else everyone

    def clipped(pairs: Pairs) -> Pairs:
        counted[:] = [p.name not in repeated for p, _ in pairs if getattr(p, "need_clip", True) is not False]
        if not counted:  # The other ranks wait for this one's share.
            with updating():
                total([])
        return type(clip)._clip(twin, pairs)

    twin._total, twin._clip = total, clipped
    return twin
