"""Loss scaling for mixed precision, and the search for NaN and infinity."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from .. import _torch_private as private
from .._core.op_table import Meta, op
from .updates.operands import number


def _unscale_rule(xs: Any, *_: Any) -> Any:
    return xs, Meta((1,), torch.bool)


@op("check_finite_and_unscale", "X* Scale -> Out*=X FoundInfinite", infer=_unscale_rule, differentiable=False)
def check_finite_and_unscale(xs: Sequence[Tensor], scale: Tensor) -> Any:
    inverse = scale.reshape(1).double().reciprocal().float()
    groups = defaultdict(list)
    for x in xs:
        groups[x.device, x.dtype].append(private.sparse_values(x) if x.is_sparse else x)
    found = torch.zeros(1, dtype=torch.bool, device=scale.device)
    for (device, dtype), group in groups.items():
        flag = torch.zeros(1, dtype=torch.float32, device=device)
        if dtype is torch.bfloat16 and device.type == "cuda":  # The kernel lacks this type there.
            flag += torch.stack(private.foreach_norm(group, float("inf"))).isfinite().logical_not().any()
            private.foreach_mul_(group, inverse.to(device).reshape(()))
        else:
            private.check_and_unscale_(group, flag, inverse.to(device))
        found |= flag.bool().to(found.device)
    return xs, found


def _update_rule(xs: Any, found: Meta, *counters: Meta, **_: Any) -> Any:
    return xs, *counters


def next_counts(
    good: int, bad: int, overflowed: bool, incr_every: int, decr_every: int
) -> tuple[int, int, bool]:
    """The runs of good and of bad steps after this one, and whether enough in a row agree for the scale to move."""
    good, bad = (0, bad + 1) if overflowed else (good + 1, 0)
    moves = bad >= decr_every if overflowed else good >= incr_every
    return (0, 0, True) if moves else (good, bad, False)


def moved_scale(scale: Tensor, ratio: float) -> Tensor:
    moved = scale * ratio
    return moved.where(moved.isfinite(), scale)


@op(
    "update_loss_scaling",
    "X* FoundInfinite PrevLossScaling InGoodSteps InBadSteps"
    " -> Out* LossScaling=PrevLossScaling OutGoodSteps=InGoodSteps OutBadSteps=InBadSteps",
    attr_slots={"stop_update": "StopUpdate"},
    infer=_update_rule,
    differentiable=False,
)
def update_loss_scaling(
    xs: Sequence[Tensor],
    found: Tensor,
    scale: Tensor,
    good: Tensor,
    bad: Tensor,
    *,
    incr_every_n_steps: int,
    decr_every_n_nan_or_inf: int,
    incr_ratio: float,
    decr_ratio: float,
    stop_update: bool = False,
) -> Any:
    """Zero the gradients after an overflow, and move the scale when enough steps in a row agree."""
    overflowed = bool(number(found))
    if not stop_update:
        limits = incr_every_n_steps, decr_every_n_nan_or_inf
        goods, bads, moves = next_counts(int(number(good)), int(number(bad)), overflowed, *limits)
        good.fill_(goods)
        bad.fill_(bads)
        if moves:
            scale.copy_(
                moved_scale(scale, decr_ratio).clamp(min=1) if overflowed else moved_scale(scale, incr_ratio)
            )
    return [torch.zeros_like(x) if overflowed else x for x in xs], scale, good, bad


def _numerics_rule(x: Meta, **_: Any) -> Any:
    return Meta((3,), torch.int64), Meta((3,), torch.float32)


@op(
    "check_numerics",
    "tensor -> stats values",
    ignores="stack_height_limit",
    infer=_numerics_rule,
    differentiable=False,
    impure=True,
)
def check_numerics(
    x: Tensor, *, op_type: str = "", var_name: str = "", check_nan_inf_level: int = 0, output_dir: str = ""
) -> Any:
    """The counts of NaN, infinity and zero, and the maximum, minimum and mean.

    Level 0 raises on a NaN or an infinity, 1 reports one, 2 also a value too large for float16, 3 every tensor.
    """
    flat = (private.sparse_values(x) if x.is_sparse else x).detach().reshape(-1)
    flat = flat.abs() if flat.is_complex() else flat
    stats = torch.stack([flat.isnan().sum(), flat.isinf().sum(), (flat == 0).sum()])
    wide = flat.double() if flat.numel() else flat.new_zeros(1, dtype=torch.float64)
    values = torch.stack([wide.max(), wide.min(), wide.mean()]).float()
    (nans, infs, zeros), (top, bottom, mean) = stats.tolist(), values.tolist()
    too_large = max(top, -bottom) > torch.finfo(torch.float16).max
    if nans or infs or check_nan_inf_level >= 3 or (check_nan_inf_level == 2 and too_large):
        counts = f"num_nan={nans}, num_inf={infs}, num_zero={zeros}"
        where = f"[device={x.device}, op={op_type}, tensor={var_name}, dtype={str(x.dtype)[6:]}]"
        if check_nan_inf_level == 0:
            raise RuntimeError(f"There are NAN or INF ({counts}) in {where}.")
        line = f"[PRECISION]{' [ERROR]' * bool(nans or infs)} in {where}, numel={flat.numel()}, {counts}, "
        line += f"max={top:e}, min={bottom:e}, mean={mean:e}"
        if output_dir:
            Path(output_dir).mkdir(parents=True, exist_ok=True)
            with Path(output_dir, f"worker_{x.device.type}.{x.device.index or 0}.log").open("a") as log:
                print(line, file=log)
        else:
            print(line)
    return stats, values
