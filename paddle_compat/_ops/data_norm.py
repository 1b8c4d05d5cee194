"""Normalization by accumulated sums, as click-through models use it."""

from typing import Any

import torch
from torch import Tensor

from .._core.dtype import FLOAT32_64
from .._core.op_table import op


class _Summarized(torch.autograd.Function):
    """Passes `y` on. The "gradients" of the three sums are the batch's own, which a parameter server adds up."""

    @staticmethod
    def forward(ctx: Any, y: Tensor, summary: Tensor, *sums: Tensor) -> Tensor:
        ctx.save_for_backward(summary)
        return y.clone()

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Any:
        return grad, None, *ctx.saved_tensors[0]


def _summary(x: Tensor, means: Tensor, shown: Tensor | None, epsilon: float) -> Tensor:
    """The count, the sum and the sum of squared deviations. With slots, they are means over the rows shown."""
    terms = torch.stack([torch.ones_like(x), x, (x - means).square()])
    totals = (terms if shown is None else terms * shown).sum(1)
    count = totals[0].clone()
    if shown is not None:
        totals /= count.clamp(min=1)
    totals[2] += count * epsilon
    return totals


@op(
    "data_norm",
    "X BatchSize BatchSum BatchSquareSum scale_w? bias? -> Y Means Scales",
    dtypes=FLOAT32_64,
    ignores="data_layout summary_decay_rate sync_stats",
)
def data_norm(
    x: Tensor,
    size: Tensor,
    total: Tensor,
    squares: Tensor,
    scale: Any,
    bias: Any,
    *,
    epsilon: float = 1e-4,
    slot_dim: int = -1,
    enable_scale_and_shift: bool = False,
) -> tuple[Tensor, Tensor, Tensor]:
    """With `slot_dim`, each run of that many columns is zeroed where its first, the show count, is zero."""
    if x.ndim != 2 or not x.shape[1]:
        raise ValueError(f"The input must be a matrix with some columns, not {list(x.shape)}.")
    means, scales = (total / size).detach(), (size / squares).sqrt().detach()
    y = (x - means) * scales
    y = y * scale + bias if enable_scale_and_shift else y
    shown = (x[:, ::slot_dim].abs() >= 1e-7).repeat_interleave(slot_dim, 1) if slot_dim > 0 else None
    if shown is not None:
        zeroed = y * shown
        y = (
            zeroed if enable_scale_and_shift else y + (zeroed - y).detach()
        )  # Paddle's gradient has no gaps there.
    return (
        _Summarized.apply(y, _summary(x.detach(), means, shown, epsilon), size, total, squares),
        means,
        scales,
    )
