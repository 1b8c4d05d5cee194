"""Updates that scale each element's step by the history of its gradient."""

from functools import partial
from typing import Any

import torch
from torch import Tensor

from ... import _torch_private as private
from ..._core.op_table import op
from ..constants import operand
from .operands import Tensors, batches, editing, listed, number, numbers, skipped
from .packs import in_packs, merged

Optional = Tensor | None
_TAIL = " MasterParam? SkipUpdate?"
_MASTER_OUT = " MasterParamOut?=MasterParam"


def _shrunk(x: Tensor, rate: Any, l1: float, l2: float) -> Tensor:
    """The proximal step for L1 and L2 penalties."""
    return x.sign() * (x.abs() - rate * l1).clamp(min=0) / (1 + rate * l2)


@op(
    "adagrad",
    f"Param Grad Moment LearningRate{_TAIL} -> ParamOut=Param MomentOut=Moment{_MASTER_OUT}",
    differentiable=False,
)
def adagrad(
    param: Tensor,
    grad: Tensor,
    moment: Tensor,
    rate: Tensor,
    master: Optional,
    skip: Optional,
    *,
    epsilon: float = 1e-6,
    multi_precision: bool = False,
) -> Any:
    if not skipped(skip):
        with editing(param, master if multi_precision else None, grad, moment, lazy=True) as (w, g, squares):
            w.addcdiv_(g, squares.addcmul_(g, g).sqrt().add_(epsilon), value=-number(rate))
    return param, moment, master


@op(
    "decayed_adagrad",
    "Param Grad Moment LearningRate SkipUpdate? -> ParamOut=Param MomentOut=Moment",
    differentiable=False,
)
def decayed_adagrad(
    param: Tensor,
    grad: Tensor,
    moment: Tensor,
    rate: Tensor,
    skip: Optional,
    *,
    decay: float = 0.95,
    epsilon: float = 1e-6,
) -> Any:
    if not skipped(skip):
        with editing(param, None, grad, moment) as (w, g, squares):
            squares.mul_(decay).addcmul_(g, g, value=1 - decay)
            w.addcdiv_(g, squares.sqrt().add_(epsilon), value=-number(rate))
    return param, moment


@op(
    "adadelta",
    f"Param Grad AvgSquaredGrad AvgSquaredUpdate LearningRate?{_TAIL} -> ParamOut=Param"
    f" AvgSquaredGradOut=AvgSquaredGrad AvgSquaredUpdateOut=AvgSquaredUpdate{_MASTER_OUT}",
    differentiable=False,
)
def adadelta(
    param: Tensor,
    grad: Tensor,
    grad_squares: Tensor,
    step_squares: Tensor,
    rate: Optional,
    master: Optional,
    skip: Optional,
    *,
    rho: float = 0.95,
    epsilon: float = 1e-6,
    multi_precision: bool = False,
    step_counts_itself: bool = False,
) -> Any:
    """With `step_counts_itself`, the step is sized again by the average that now includes it."""
    if not skipped(skip):
        with editing(param, master if multi_precision else None, grad, grad_squares, step_squares) as (
            w,
            g,
            a,
            b,
        ):
            a.mul_(rho).addcmul_(g, g, value=1 - rho)
            step = ((b + epsilon) / (a + epsilon)).sqrt_().mul_(g)
            b.mul_(rho).addcmul_(step, step, value=1 - rho)
            if step_counts_itself:
                step = ((b + epsilon) / (a + epsilon)).sqrt_().mul_(g)
            w.sub_(step, alpha=1 if rate is None else number(rate))
    return param, grad_squares, step_squares, master


@op(
    "rmsprop",
    f"Param MeanSquare Grad Moment LearningRate MeanGrad?{_TAIL} -> ParamOut=Param MomentOut=Moment"
    f" MeanSquareOut=MeanSquare MeanGradOut?=MeanGrad{_MASTER_OUT}",
    differentiable=False,
)
def rmsprop(
    param: Tensor,
    mean_square: Tensor,
    grad: Tensor,
    moment: Tensor,
    rate: Tensor,
    mean_grad: Optional,
    master: Optional,
    skip: Optional,
    *,
    epsilon: float = 1e-10,
    decay: float = 0.9,
    momentum: float = 0.0,
    centered: bool = False,
    multi_precision: bool = False,
) -> Any:
    if centered and mean_grad is None:
        raise ValueError("A centered update needs the input MeanGrad.")
    if not skipped(skip):
        state: list[Any] = [mean_square, moment, *[mean_grad] * centered]
        with editing(param, master if multi_precision else None, grad, *state) as parts:
            w, g, squares, velocity, *mean = parts
            squares.mul_(operand(decay, g)).addcmul_(g, g, value=1 - decay)
            # Without momentum the old velocity isn't needed, and its memory serves.
            spread = torch.add(squares, operand(epsilon, g), out=None if momentum else velocity)
            if centered:
                spread -= mean[0].lerp_(g, 1 - decay).square()
            kept = velocity.mul_(operand(momentum, g)) if momentum else g.new_zeros(())
            w.sub_(torch.addcmul(kept, g, spread.rsqrt_(), value=number(rate), out=velocity))
    return param, moment, mean_square, mean_grad, master


@op(
    "ftrl",
    "Param SquaredAccumulator LinearAccumulator Grad LearningRate SkipUpdate?"
    " -> ParamOut=Param SquaredAccumOut=SquaredAccumulator LinearAccumOut=LinearAccumulator",
    differentiable=False,
)
def ftrl(
    param: Tensor,
    squared: Tensor,
    linear: Tensor,
    grad: Tensor,
    rate: Tensor,
    skip: Optional,
    *,
    l1: float = 0.0,
    l2: float = 0.0,
    lr_power: float = -0.5,
) -> Any:
    if not skipped(skip):
        l1, l2, lr = l1 + 1e-10, l2 + 1e-10, number(rate)
        with editing(param, None, grad, squared, linear, lazy=True) as (w, g, squares, z):
            before, after = squares.pow(-lr_power), squares.addcmul_(g, g).pow(-lr_power)
            z += g - (after - before) / lr * w
            w.copy_(torch.where(z.abs() > l1, (l1 * z.sign() - z) / (after / lr + 2 * l2), 0))
    return param, squared, linear


@op("proximal_gd", "Param Grad LearningRate -> ParamOut=Param", differentiable=False)
def proximal_gd(param: Tensor, grad: Tensor, rate: Tensor, *, l1: float = 0.0, l2: float = 0.0) -> Tensor:
    with editing(param, None, grad) as (w, g):
        w.copy_(_shrunk(w - number(rate) * g, number(rate), l1, l2))
    return param


@op(
    "proximal_adagrad",
    "Param Moment Grad LearningRate -> ParamOut=Param MomentOut=Moment",
    differentiable=False,
)
def proximal_adagrad(
    param: Tensor, moment: Tensor, grad: Tensor, rate: Tensor, *, l1: float = 0.0, l2: float = 0.0
) -> Any:
    with editing(param, None, grad, moment) as (w, g, squares):
        w.copy_(_shrunk(w - number(rate) * g / squares.addcmul_(g, g).sqrt(), number(rate), l1, l2))
    return param, moment


@op("dpsgd", "Param Grad LearningRate SkipUpdate? -> ParamOut=Param", differentiable=False)
def dpsgd(
    param: Tensor,
    grad: Tensor,
    rate: Tensor,
    skip: Optional,
    *,
    clip: float = 10.0,
    batch_size: float = 16.0,
    sigma: float = 1.0,
    seed: int = 0,
) -> Tensor:
    """Descent with a clipped gradient, and one draw of Gaussian noise for all of its elements."""
    if not skipped(skip):
        noise = (
            sigma * torch.randn((), generator=torch.Generator().manual_seed(seed) if seed else None).item()
        )
        with editing(param, None, grad) as (w, g):
            w.sub_(g / (g.norm() / clip).clamp(min=1) + noise / batch_size, alpha=number(rate))
    return param


@op(
    "rprop",
    f"Param Grad Prev LearningRate{_TAIL} -> ParamOut=Param PrevOut=Prev LearningRateOut=LearningRate{_MASTER_OUT}",
    differentiable=False,
)
def rprop(
    param: Tensor,
    grad: Tensor,
    previous: Tensor,
    rates: Tensor,
    master: Optional,
    skip: Optional,
    *,
    learning_rate_range: Any = (1e-5, 50.0),
    etas: Any = (0.5, 1.2),
    multi_precision: bool = False,
) -> Any:
    if not skipped(skip):
        with editing(param, master if multi_precision else None, grad, previous, rates) as (
            w,
            g,
            last,
            steps,
        ):
            agreement = g * last
            grown = torch.where(agreement > 0, steps * etas[1], steps)
            steps.copy_(torch.where(agreement < 0, steps * etas[0], grown)).clamp_(*learning_rate_range)
            w.sub_(last.copy_(g.masked_fill(agreement < 0, 0)).sign() * steps)
    return param, previous, rates, master


def _along_mean(
    param: Tensor, grad: Tensor, total: Tensor, oldest: Tensor, master: Optional, *, size: float
) -> None:
    with editing(param, master, grad, total, oldest) as (w, g, d, y):
        w.sub_(d.sub_(y).add_(g), alpha=size)
        y.copy_(g)


@op(
    "merged_asgd",
    "Param* Grad* LearningRate* D* Y* M* MasterParam*? SkipUpdate*?"
    " -> ParamOut*=Param DOut*=D YOut*=Y MOut*=M MasterParamOut*?=MasterParam",
    differentiable=False,
)
def merged_asgd(
    params: Tensors,
    grads: Tensors,
    rates: Tensors,
    totals: Tensors,
    recents: Tensors,
    counts: Tensors,
    masters: Tensors | None,
    skip: Tensors | None,
    *,
    multi_precision: bool = False,
) -> Any:
    if not skipped(skip):
        taken, windows = [int(n) for n in numbers(counts, len(params))], [x.shape[0] for x in recents]
        oldest = [recent[n % window] for recent, n, window in zip(recents, taken, windows)]
        sizes = [rate / min(n + 1, w) for rate, n, w in zip(numbers(rates, len(params)), taken, windows)]
        kept: Any = masters if multi_precision and masters else [None] * len(params)
        for size, *columns, own in batches(sizes, params, grads, totals, oldest, kept):
            columns.append(None if own[0] is None else own)
            in_packs(partial(_along_mean, size=size), columns, grad=1, scalars=(), written=(0, 2, 3, 4))
        private.foreach_add_(counts, 1)
    return params, totals, recents, counts, masters


@op(
    "asgd",
    f"Param Grad LearningRate D Y M{_TAIL} -> ParamOut=Param DOut=D YOut=Y MOut=M{_MASTER_OUT}",
    differentiable=False,
)
def asgd(
    param: Tensor,
    grad: Tensor,
    rate: Tensor,
    total: Tensor,
    recent: Tensor,
    count: Tensor,
    master: Optional,
    skip: Optional,
    *,
    multi_precision: bool = False,
) -> Any:
    """Descent along the mean of the last few gradients. `Y` holds them, `D` their sum and `M` the step count."""
    columns = map(listed, (param, grad, rate, total, recent, count, master, skip))
    merged_asgd(*columns, multi_precision=multi_precision)
    return param, total, recent, count, master


for _type in ("adagrad", "decayed_adagrad", "adadelta", "rmsprop", "ftrl"):
    merged(_type)
merged("rprop", scalars=["SkipUpdate"])
