"""Adam's relatives: Adamax, Lamb, NAdam and RAdam."""

import math
from typing import Any

import torch
from torch import Tensor

from ..._core.op_table import op
from .operands import editing, number, rounded_like, skipped
from .packs import merged, part_norms, scale_parts, sizes_in

Optional = Tensor | None


def _move_moments(first: Tensor, second: Tensor, grad: Tensor, beta1: float, beta2: float) -> None:
    first.lerp_(grad, 1 - beta1)
    second.mul_(beta2).addcmul_(grad, grad, value=1 - beta2)


def _signature(inputs: str, written: str) -> str:
    outputs = " ".join(f"{slot}Out={slot}" for slot in written.split())
    return f"{inputs} MasterParam? SkipUpdate? -> {outputs} MasterParamOut?=MasterParam"


@op(
    "adamax",
    _signature("Param Grad LearningRate Moment InfNorm Beta1Pow", "Param Moment InfNorm"),
    differentiable=False,
)
def adamax(
    param: Tensor,
    grad: Tensor,
    rate: Tensor,
    moment: Tensor,
    inf_norm: Tensor,
    pow1: Tensor,
    master: Optional,
    skip: Optional,
    *,
    beta1: float = 0.9,
    beta2: float = 0.999,
    epsilon: float = 1e-8,
    multi_precision: bool = False,
) -> Any:
    if not skipped(skip):
        with editing(param, master if multi_precision else None, grad, moment, inf_norm) as (
            w,
            g,
            mean,
            peak,
        ):
            peak.mul_(beta2).add_(epsilon).clamp_(min=g.abs())
            bias = 1 - number(pow1)
            size = number(rate) / bias if bias else number(rate) * math.inf  # Paddle divides by zero too.
            w.addcdiv_(mean.lerp_(g, 1 - beta1), peak, value=-size)
    return param, moment, inf_norm, master


@op("scale_unless_skipped", "X SkipUpdate? -> Out=X", differentiable=False)
def scale_unless_skipped(x: Tensor, skip: Optional, *, scale: float = 1.0) -> Tensor:
    return x if skipped(skip) else x.mul_(scale)


@op(
    "lamb",
    _signature(
        "Param Grad LearningRate Moment1 Moment2 Beta1Pow Beta2Pow", "Param Moment1 Moment2 Beta1Pow Beta2Pow"
    ),
    differentiable=False,
)
def lamb(
    param: Tensor,
    grad: Tensor,
    rate: Tensor,
    moment1: Tensor,
    moment2: Tensor,
    pow1: Tensor,
    pow2: Tensor,
    master: Optional,
    skip: Optional,
    *,
    weight_decay: float,
    beta1: float = 0.9,
    beta2: float = 0.999,
    epsilon: float = 1e-6,
    always_adapt: bool = True,
    multi_precision: bool = False,
    correct_bias: bool = True,
) -> Any:
    if not skipped(skip):
        beta1, beta2 = rounded_like(pow2, beta1, beta2)
        bias1, bias2 = (1 - number(pow1), 1 - number(pow2)) if correct_bias else (1.0, 1.0)
        with editing(param, master if multi_precision else None, grad, moment1, moment2) as (w, g, m, v):
            _move_moments(m, v, g, beta1, beta2)
            step = (m / bias1).div_((v / bias2).sqrt_().add_(epsilon)).add_(w, alpha=weight_decay)
            if always_adapt or weight_decay > 0:
                sizes = sizes_in(param)
                size, stride = part_norms(w, sizes), part_norms(step, sizes)
                scale_parts(step, torch.where((size > 0) & (stride > 0), size / stride, 1.0), sizes)
            w.sub_(step, alpha=number(rate))
        pow1.mul_(beta1)
        pow2.mul_(beta2)
    return param, moment1, moment2, pow1, pow2, master


_NADAM = "MomentumDecayPow Beta2Pow MuProduct Moment1 Moment2"
_RADAM = "Beta1Pow Beta2Pow Rho Moment1 Moment2"


@op("nadam", _signature(f"Param Grad LearningRate {_NADAM}", f"Param {_NADAM}"), differentiable=False)
def nadam(
    param: Tensor,
    grad: Tensor,
    rate: Tensor,
    decay_pow: Tensor,
    pow2: Tensor,
    product: Tensor,
    moment1: Tensor,
    moment2: Tensor,
    master: Optional,
    skip: Optional,
    *,
    beta1: float = 0.9,
    beta2: float = 0.999,
    epsilon: float = 1e-8,
    momentum_decay: float = 0.004,
    multi_precision: bool = False,
) -> Any:
    if not skipped(skip):
        faded = decay_pow.mul_(0.96) ** momentum_decay
        now, ahead = beta1 * (1 - faded / 2), beta1 * (1 - faded * 0.96**momentum_decay / 2)
        product.mul_(now)
        with editing(param, master if multi_precision else None, grad, moment1, moment2) as (w, g, m, v):
            _move_moments(m, v, g, beta1, beta2)
            direction = ahead * m / (1 - product * ahead) + (1 - now) * g / (1 - product)
            w.addcdiv_(direction, (v / (1 - pow2.mul_(beta2))).sqrt_().add_(epsilon), value=-number(rate))
    return param, decay_pow, pow2, product, moment1, moment2, master


@op("radam", _signature(f"Param Grad LearningRate {_RADAM}", f"Param {_RADAM}"), differentiable=False)
def radam(
    param: Tensor,
    grad: Tensor,
    rate: Tensor,
    pow1: Tensor,
    pow2: Tensor,
    rho: Tensor,
    moment1: Tensor,
    moment2: Tensor,
    master: Optional,
    skip: Optional,
    *,
    beta1: float = 0.9,
    beta2: float = 0.999,
    epsilon: float = 1e-8,
    multi_precision: bool = False,
) -> Any:
    """`Rho` holds `t * beta2**t / (1 - beta2**t)`. It and the powers repeat one number in the parameter's shape."""
    if not skipped(skip) and param.numel():
        repeated = pow1.mul_(beta1), pow2.mul_(beta2), rho
        now1, now2, old = ((x if sizes_in(param) else x.flatten()[0]).double() for x in repeated)
        rho.copy_(new := (old * (beta2 - now2) + now2) / (1 - now2))
        limit = 2 / (1 - beta2) - 1
        length, lr = limit - 2 * new, number(rate) / (1 - now1)
        spread = (length - 4) * (length - 2) * limit / ((limit - 4) * (limit - 2) * length)
        with editing(param, master if multi_precision else None, grad, moment1, moment2) as (w, g, m, v):
            _move_moments(m, v, g, beta1, beta2)
            adaptive = (spread * (1 - now2)).sqrt().to(v.dtype) / v.sqrt().add_(epsilon)
            w.addcmul_(m, adaptive.where(length > 5, 1.0).mul_(lr), value=-1)
    return param, pow1, pow2, rho, moment1, moment2, master


for _type in ("adamax", "lamb", "scale_unless_skipped"):
    merged(_type)
for _type in ("nadam", "radam"):  # Their powers have the parameter's shape.
    merged(_type, scalars=["LearningRate", "SkipUpdate"])
