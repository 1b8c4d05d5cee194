"""The ops of loss scaling, for a program that does its own."""

from collections.abc import Sequence

from ..._core.checks import check_type
from ..._core.tensor import Tensor
from ..._graph.storage import write_to
from ..._ops import ops

__all__ = ["check_finite_and_unscale", "update_loss_scaling"]


def check_finite_and_unscale(
    x: Sequence[Tensor], scale: Tensor, name: str | None = None
) -> tuple[list[Tensor], Tensor]:
    """Divide the tensors by `scale` in place. Returns them, and whether any holds a NaN or an infinity."""
    check_type(x, "x", (list, tuple))
    return ops.check_finite_and_unscale(list(x), scale)


def update_loss_scaling(
    x: Sequence[Tensor],
    found_inf: Tensor,
    prev_loss_scaling: Tensor,
    num_good_steps: Tensor,
    num_bad_steps: Tensor,
    incr_every_n_steps: int,
    decr_every_n_nan_or_inf: int,
    incr_ratio: float,
    decr_ratio: float,
    stop_update: bool | Tensor = False,
    name: str | None = None,
) -> tuple[list[Tensor], Tensor]:
    """Move the scale and its counters on, and zero the tensors if `found_inf`, all in place."""
    check_type(x, "x", (list, tuple))
    results, scale, *_ = ops.update_loss_scaling(
        *(list(x), found_inf, prev_loss_scaling, num_good_steps, num_bad_steps),
        incr_every_n_steps=incr_every_n_steps,
        decr_every_n_nan_or_inf=decr_every_n_nan_or_inf,
        incr_ratio=incr_ratio,
        decr_ratio=decr_ratio,
        stop_update=stop_update,
    )
    return [write_to(target, result) for target, result in zip(x, results)], scale
