"""Adam and AdamW, for one parameter or many, on torch's fused kernel."""

import math
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import torch
from torch import Tensor

from ... import _torch_private as private
from ..._core.op_table import op
from ..._core.place import follows_gpu_kernel
from .operands import (
    are_alike,
    batches,
    dense_like,
    editing,
    listed,
    multiply_all,
    numbers,
    rounded_like,
    skipped,
    weights_for,
    write_back,
)

_INPUTS = "Param Grad LearningRate Moment1 Moment2 Beta1Pow Beta2Pow MasterParam? SkipUpdate? Moment2Max?"
_WRITTEN = "Param Moment1 Moment2 Beta1Pow? Beta2Pow? MasterParam? Moment2Max?"


def _signature(many: str) -> str:
    def slot(word: str, suffix: str = "") -> str:
        return word.rstrip("?") + suffix + many + "?" * word.endswith("?")

    outputs = (f"{slot(word, 'Out')}={word.rstrip('?')}" for word in _WRITTEN.split())
    return f"{' '.join(map(slot, _INPUTS.split()))} -> {' '.join(outputs)}"


@cache
def _late_step(device: torch.device) -> Tensor:
    """A step count at which torch's kernel corrects no bias. Paddle's state holds powers, not a count."""
    return torch.full((), 1e30, dtype=torch.float32, device=device)


def _fused(
    tensors: list[list[Tensor]],
    rate: float,
    pows: Any,
    betas: Any,
    epsilon: float,
    decay: float,
    plain: bool,
    are_contiguous: bool = False,
) -> None:
    """Update weights, given with their gradients, two moments and perhaps the second moments' maxima."""
    root = math.sqrt(1 - pows[1])
    corrected = rate * root / (1 - pows[0])
    if decay and not corrected:
        private.foreach_mul_(tensors[0], 1 - rate * decay)
    packed = tensors if are_contiguous else [[x.contiguous() for x in column] for column in tensors]
    weights, grads, first, second, *peaks = packed
    private.fused_adamw_(
        *(weights, grads, first, second, peaks[0] if peaks else []),
        [_late_step(weights[0].device)] * len(weights),
        lr=corrected,
        beta1=betas[0],
        beta2=betas[1],
        weight_decay=rate * decay / corrected if corrected else 0.0,
        eps=epsilon if plain else epsilon * root,
        amsgrad=bool(peaks),
        maximize=False,
    )
    for i, (column, values) in enumerate(zip(tensors, packed)):
        if i != 1 and values is not column:
            write_back(column, values)


def _update(
    slots: list[Any],
    betas: Sequence[float],
    epsilon: float,
    lazy_mode: bool,
    multi_precision: bool,
    use_global_beta_pow: bool,
    amsgrad: bool,
    lr_ratio: float = 1.0,
    decay: float = 0.0,
    plain_epsilon: bool = False,
    in_place: bool = True,
) -> None:
    params, grads, rates, first, second, pows1, pows2, masters, skip, peaks = slots
    if skipped(skip):
        return
    count, state = len(params), [first, second, peaks] if amsgrad else [first, second]
    betas = rounded_like(pows2[0], *betas)
    masters = masters if multi_precision else None
    keys, rows = [], []
    steps = list(zip(numbers(rates, count), numbers(pows1, count), numbers(pows2, count)))
    if not masters and are_alike(params, grads, *state):
        for (rate, *pows), *tensors in batches(steps, params, grads, *state):
            _fused(tensors, rate * lr_ratio, pows, betas, epsilon, decay, plain_epsilon, True)
        steps = []
    for i, (rate, *pows) in enumerate(steps):
        if grads[i].is_sparse and in_place and not (use_global_beta_pow or follows_gpu_kernel(params[i])):
            # Paddle's kernel writes the next powers first, so it reads them where they replace the old ones.
            pows = [power * beta for power, beta in zip(pows, betas)]
        master, own = masters[i] if masters else None, [column[i] for column in state]
        (weight,) = weights_for([params[i]], listed(master))
        if (lazy_mode and grads[i].is_sparse) or own[0].dtype is not weight.dtype:
            if decay:
                write_back([params[i]], [weight.mul_(1 - rate * lr_ratio * decay)])
            with editing(params[i], master, grads[i], *own, lazy=lazy_mode) as parts:
                _fused([[x] for x in parts], rate * lr_ratio, pows, betas, epsilon, 0.0, plain_epsilon)
        else:
            keys.append((rate * lr_ratio, *pows, weight.dtype, weight.device))
            rows.append((params[i], weight, dense_like(grads[i], weight), *own))
    for (rate, pow1, pow2, *_), some, *tensors in batches(keys, *zip(*rows)):
        _fused(tensors, rate, (pow1, pow2), betas, epsilon, decay, plain_epsilon)
        write_back(some, tensors[0])
    if not use_global_beta_pow:
        multiply_all(pows1, betas[0])
        multiply_all(pows2, betas[1])


def _entries(many: bool) -> tuple[Callable[..., Any], Callable[..., Any]]:
    def run(slots: list[Any], *attrs: Any) -> Any:
        _update(slots if many else list(map(listed, slots)), *attrs)
        return tuple(slots[i] for i in (0, 3, 4, 5, 6, 7, 9))

    def adam(
        param: Any,
        grad: Any,
        rate: Any,
        moment1: Any,
        moment2: Any,
        pow1: Any,
        pow2: Any,
        master: Any,
        skip: Any,
        peak: Any,
        *,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-8,
        lazy_mode: bool = False,
        min_row_size_to_use_multithread: int = 1000,
        multi_precision: bool = False,
        use_global_beta_pow: bool = False,
        amsgrad: bool = False,
        plain_epsilon: bool = False,
        in_place: bool = True,
    ) -> Any:
        slots = [param, grad, rate, moment1, moment2, pow1, pow2, master, skip, peak]
        switches = lazy_mode, multi_precision, use_global_beta_pow, amsgrad
        return run(slots, (beta1, beta2), epsilon, *switches, 1.0, 0.0, plain_epsilon, in_place)

    def adamw(
        param: Any,
        grad: Any,
        rate: Any,
        moment1: Any,
        moment2: Any,
        pow1: Any,
        pow2: Any,
        master: Any,
        skip: Any,
        peak: Any,
        *,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-8,
        lr_ratio: float = 1.0,
        coeff: float = 0.01,
        with_decay: bool = False,
        lazy_mode: bool = False,
        min_row_size_to_use_multithread: int = 1000,
        multi_precision: bool = False,
        use_global_beta_pow: bool = False,
        amsgrad: bool = False,
    ) -> Any:
        slots = [param, grad, rate, moment1, moment2, pow1, pow2, master, skip, peak]
        switches = lazy_mode, multi_precision, use_global_beta_pow, amsgrad
        return run(slots, (beta1, beta2), epsilon, *switches, lr_ratio, coeff if with_decay else 0.0)

    return adam, adamw


for _prefix, _many in (("", ""), ("merged_", "*")):
    for _entry in _entries(bool(_many)):
        op(
            _prefix + _entry.__name__,
            _signature(_many),
            attr_slots={"beta1": "Beta1Tensor", "beta2": "Beta2Tensor", "epsilon": "EpsilonTensor"},
            differentiable=False,
        )(_entry)
