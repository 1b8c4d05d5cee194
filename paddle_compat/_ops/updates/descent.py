"""Gradient descent, plain and with momentum."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor

from ... import _torch_private as private
from ..._core.op_table import op
from ..._core.place import follows_gpu_kernel
from .operands import (
    DTYPE,
    IS_SPARSE,
    Tensors,
    are_alike,
    batches,
    dense_like,
    editing,
    listed,
    number,
    numbers,
    skipped,
    weights_for,
    write_back,
)
from .packs import in_packs, part_norms, scale_parts, sizes_in


@op(
    "merged_sgd",
    "Param* LearningRate* Grad* MasterParam*? SkipUpdate*? -> ParamOut*=Param MasterParamOut*?=MasterParam",
    differentiable=False,
)
def merged_sgd(
    params: Tensors,
    rates: Tensors,
    grads: Tensors,
    masters: Tensors | None,
    skip: Tensors | None,
    *,
    multi_precision: bool = False,
) -> Any:
    if not skipped(skip):
        weights = weights_for(params, masters if multi_precision else None)
        for rate, some, slopes in batches(numbers(rates, len(params)), weights, grads):
            if any(map(IS_SPARSE, slopes)):
                for w, g in zip(some, slopes):
                    w.add_(g.to(w.dtype) if g.is_sparse else dense_like(g, w), alpha=-rate)
            else:
                fit = all(map(Tensor.is_same_size, some, slopes))
                fit = fit and [*map(DTYPE, some)] == [*map(DTYPE, slopes)]
                private.foreach_add_(some, slopes if fit else [*map(dense_like, slopes, some)], alpha=-rate)
        write_back(params, weights)
    return params, masters


@op(
    "sgd",
    "Param LearningRate Grad MasterParam? SkipUpdate? -> ParamOut=Param MasterParamOut?=MasterParam",
    differentiable=False,
)
def sgd(
    param: Tensor,
    rate: Tensor,
    grad: Tensor,
    master: Tensor | None,
    skip: Tensor | None,
    *,
    multi_precision: bool = False,
) -> Any:
    merged_sgd([param], [rate], [grad], listed(master), listed(skip), multi_precision=multi_precision)
    return param, master


def _for_each(value: Any, default: Any, count: int) -> Sequence[Any]:
    """An attribute that is one value for all the parameters, or a list with a value for each."""
    if not isinstance(value, list | tuple):
        return [value] * count
    return value if len(value) > 1 else [value[0] if value else default] * count


@op(
    "merged_momentum",
    "Param* Grad* Velocity* LearningRate* MasterParam*? SkipUpdate*?"
    " -> ParamOut*=Param VelocityOut*=Velocity MasterParamOut*?=MasterParam",
    differentiable=False,
)
def merged_momentum(
    params: Tensors,
    grads: Tensors,
    velocities: Tensors,
    rates: Tensors,
    masters: Tensors | None,
    skip: Tensors | None,
    *,
    mu: float,
    use_nesterov: bool = False,
    regularization_method: Any = (),
    regularization_coeff: Any = (),
    multi_precision: bool = False,
    rescale_grad: float = 1.0,
) -> Any:
    if skipped(skip):
        return params, velocities, masters
    count = len(params)
    methods, coeffs = _for_each(regularization_method, "", count), _for_each(regularization_coeff, 0.0, count)
    decays = [coeff if method == "l2_decay" else 0.0 for method, coeff in zip(methods, coeffs)]
    weights, speeds = weights_for(params, masters if multi_precision else None), velocities
    if not (alike := mu > 0 and are_alike(weights, grads, speeds)):
        grads = list(map(dense_like, grads, weights))
        speeds = [v.to(w.dtype) for v, w in zip(velocities, weights)]
    for (rate, decay), w, g, v in batches(zip(numbers(rates, count), decays), weights, grads, speeds):
        if rescale_grad != 1 and follows_gpu_kernel(w[0]):  # Paddle's CPU kernel ignores it.
            g = private.foreach_mul(g, rescale_grad)
        if mu > 0 and not w[0].is_meta and (alike or are_alike(w, g, v)):
            options: dict[str, Any] = {"dampening": 0.0, "maximize": False, "is_first_step": False}
            private.fused_sgd_(
                w, g, v, weight_decay=decay, momentum=mu, lr=rate, nesterov=use_nesterov, **options
            )
            continue
        if decay:
            g = private.foreach_add(g, w, alpha=decay)
        private.foreach_mul_(v, mu)
        private.foreach_add_(v, g)
        private.foreach_add_(w, private.foreach_add(g, v, alpha=mu) if use_nesterov else v, alpha=-rate)
    write_back([*params, *velocities], [*weights, *speeds])
    return params, velocities, masters


_MOMENTUM_OUTPUTS = " -> ParamOut=Param VelocityOut=Velocity MasterParamOut?=MasterParam"


@op(
    "momentum",
    "Param Grad Velocity LearningRate MasterParam? SkipUpdate?" + _MOMENTUM_OUTPUTS,
    differentiable=False,
)
def momentum(
    param: Tensor,
    grad: Tensor,
    velocity: Tensor,
    rate: Tensor,
    master: Tensor | None,
    skip: Tensor | None,
    *,
    mu: float,
    use_nesterov: bool = False,
    regularization_method: str = "",
    regularization_coeff: float = 0.0,
    multi_precision: bool = False,
    rescale_grad: float = 1.0,
) -> Any:
    merged_momentum(
        *map(listed, (param, grad, velocity, rate, master, skip)),
        mu=mu,
        use_nesterov=use_nesterov,
        regularization_method=regularization_method,
        regularization_coeff=regularization_coeff,
        multi_precision=multi_precision,
        rescale_grad=rescale_grad,
    )
    return param, velocity, master


@op(
    "sparse_momentum",
    "Param Grad Velocity Index LearningRate MasterParam?" + _MOMENTUM_OUTPUTS,
    attr_slots={"axis": "Axis"},
    differentiable=False,
)
def sparse_momentum(
    param: Tensor,
    grad: Tensor,
    velocity: Tensor,
    index: Tensor,
    rate: Tensor,
    master: Tensor | None,
    *,
    mu: float,
    use_nesterov: bool = False,
    regularization_method: str = "",
    regularization_coeff: float = 0.0,
    multi_precision: bool = False,
    rescale_grad: float = 1.0,
    axis: int = 0,
) -> Any:
    """Momentum, with a gradient only for the rows or columns in `index`."""
    whole = grad.new_zeros(param.shape).index_add_(axis, index.reshape(-1), grad)
    return momentum(
        *(param, whole, velocity, rate, master, None),
        mu=mu,
        use_nesterov=use_nesterov,
        regularization_method=regularization_method,
        regularization_coeff=regularization_coeff,
        multi_precision=multi_precision,
        rescale_grad=rescale_grad,
    )


@op(
    "lars_momentum",
    "Param* Grad* Velocity* LearningRate* MasterParam*? SkipUpdate?"
    " -> ParamOut*=Param VelocityOut*=Velocity MasterParamOut*?=MasterParam",
    differentiable=False,
)
def lars_momentum(
    params: Tensors,
    grads: Tensors,
    velocities: Tensors,
    rates: Tensors,
    masters: Tensors | None,
    skip: Tensor | None,
    *,
    mu: float,
    lars_coeff: float = 0.001,
    lars_weight_decay: Any = (0.0005,),
    epsilon: float = 0.0,
    multi_precision: bool = False,
    rescale_grad: float = 1.0,
) -> Any:
    def update(
        param: Tensor, grad: Tensor, velocity: Tensor, rate: Tensor, master: Any, decay: float
    ) -> None:
        with editing(param, master, grad, velocity) as (w, g, v):
            g, sizes = g * rescale_grad, sizes_in(param)
            size, slope = part_norms(w, sizes), part_norms(g, sizes)
            ratio = lars_coeff * size / (slope + decay * size + epsilon)
            local = number(rate) * torch.where((size > 0) & (slope > 0) & (decay > 0), ratio, 1.0)
            w.sub_(v.mul_(mu).add_(scale_parts(g.add_(w, alpha=decay), local, sizes)))

    if not skipped(skip):
        count = len(params)
        columns = [
            params,
            grads,
            velocities,
            _for_each(list(rates), None, count),
            masters if multi_precision else None,
        ]
        for decay, rows in batches(_for_each(lars_weight_decay, 0.0, count), range(count)):
            some = [column and [column[i] for i in rows] for column in columns]
            in_packs(partial(update, decay=decay), some, grad=1, scalars=[3], written=[0, 2, 4])
    return params, velocities, masters
