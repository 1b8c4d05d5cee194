"""Ops that draw random numbers."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .. import _torch_private as private
from .._core.dtype import COMPLEX, FLOAT, torch_dtype
from .._core.op_table import Meta, op
from .._core.place import current_device
from .._core.random import generator_for
from .basic import SHAPE_SLOTS, from_shape_attr
from .creation import batch_shape, batch_shape_rule, overwritten
from .elementwise import broadcast_rule
from .shape_rules import like_first, sizes


def _fill_uniform(
    out: Tensor, low: float, high: float, seed: int, diag_num: int, diag_step: int, diag_val: float
) -> Tensor:
    out.uniform_(*sorted((low, high)), generator=generator_for(seed, out.device))
    if diag_num:
        if (diag_num - 1) * (diag_step + 1) >= out.numel():
            raise ValueError(f"{diag_num} diagonal elements don't fit in the shape {list(out.shape)}.")
        out.view(-1)[: diag_num * (diag_step + 1) : diag_step + 1] = diag_val
    return out


@op("uniform_random", "-> Out", attr_slots=SHAPE_SLOTS, infer=from_shape_attr, differentiable=False)
def uniform_random(
    *,
    shape: Sequence[int] = (),
    dtype: int = 5,
    min: float = -1.0,
    max: float = 1.0,
    seed: int = 0,
    diag_num: int = 0,
    diag_step: int = 0,
    diag_val: float = 1.0,
) -> Tensor:
    out = torch.empty(shape, dtype=torch_dtype(dtype), device=current_device())
    return _fill_uniform(out, min, max, seed, diag_num, diag_step, diag_val)


@op("gaussian_random", "-> Out", attr_slots=SHAPE_SLOTS, infer=from_shape_attr, differentiable=False)
def gaussian_random(
    *, shape: Sequence[int] = (), dtype: int = 5, mean: float = 0.0, std: float = 1.0, seed: int = 0
) -> Tensor:
    out = torch.empty(shape, dtype=torch_dtype(dtype), device=current_device())
    return out.normal_(mean, std, generator=generator_for(seed, out.device))


@op("truncated_gaussian_random", "-> Out", infer=from_shape_attr, differentiable=False)
def truncated_gaussian_random(
    *,
    shape: Sequence[int] = (),
    dtype: int = 5,
    mean: float = 0.0,
    std: float = 1.0,
    seed: int = 0,
    a: float | None = None,
    b: float | None = None,
) -> Tensor:
    """The values lie in `[a, b]`, which by default is two standard deviations either side of the mean."""
    target = torch_dtype(dtype)
    if std == 0:
        return torch.full(shape, mean, dtype=target, device=current_device())
    low, high = -2.0 if a is None else (a - mean) / std, 2.0 if b is None else (b - mean) / std
    out = torch.empty(shape, dtype=torch.promote_types(target, torch.float32), device=current_device())
    root = math.sqrt(2)
    out.uniform_(math.erf(low / root), math.erf(high / root), generator=generator_for(seed, out.device))
    return out.erfinv_().mul_(root).clamp_(low, high).mul_(std).add_(mean).to(target)


_BATCH_SIZED: dict[str, Any] = {"infer": batch_shape_rule, "differentiable": False, "passes_lod": True}


@op("uniform_random_batch_size_like", "Input -> Out", **_BATCH_SIZED)
def uniform_random_batch_size_like(
    x: Tensor,
    *,
    shape: Sequence[int] = (),
    input_dim_idx: int = 0,
    output_dim_idx: int = 0,
    dtype: int = 5,
    min: float = -1.0,
    max: float = 1.0,
    seed: int = 0,
    diag_num: int = 0,
    diag_step: int = 0,
    diag_val: float = 1.0,
) -> Tensor:
    out = x.new_empty(batch_shape(x, shape, input_dim_idx, output_dim_idx), dtype=torch_dtype(dtype))
    return _fill_uniform(out, min, max, seed, diag_num, diag_step, diag_val)


@op("gaussian_random_batch_size_like", "Input -> Out", **_BATCH_SIZED)
def gaussian_random_batch_size_like(
    x: Tensor,
    *,
    shape: Sequence[int] = (),
    input_dim_idx: int = 0,
    output_dim_idx: int = 0,
    dtype: int = 5,
    mean: float = 0.0,
    std: float = 1.0,
    seed: int = 0,
) -> Tensor:
    out = x.new_empty(batch_shape(x, shape, input_dim_idx, output_dim_idx), dtype=torch_dtype(dtype))
    return out.normal_(mean, std, generator=generator_for(seed, out.device))


@op("uniform_random_inplace", "X -> Out", dtypes=FLOAT | COMPLEX, infer=like_first)
def uniform_like(
    x: Tensor,
    *,
    min: float = -1.0,
    max: float = 1.0,
    seed: int = 0,
    diag_num: int = 0,
    diag_step: int = 0,
    diag_val: float = 1.0,
) -> Tensor:
    return overwritten(x, _fill_uniform(x.new_empty(x.shape), min, max, seed, diag_num, diag_step, diag_val))


@op("gaussian_inplace", "X -> Out", dtypes=FLOAT | COMPLEX, infer=like_first)
def gaussian_like(x: Tensor, *, mean: float = 0.0, std: float = 1.0, seed: int = 0) -> Tensor:
    return overwritten(x, x.new_empty(x.shape).normal_(mean, std, generator=generator_for(seed, x.device)))


@op("exponential", "X -> Out", dtypes=FLOAT, infer=like_first)
def exponential(x: Tensor, *, lambda_: float = 1.0) -> Tensor:
    return overwritten(x, torch.empty_like(x).exponential_(lambda_))


@op("randint", "-> Out", attr_slots=SHAPE_SLOTS, infer=from_shape_attr, differentiable=False)
def randint(*, low: int, high: int, shape: Sequence[int] = (), dtype: int = 3, seed: int = 0) -> Tensor:
    device = current_device()
    generator = generator_for(seed, device)
    return torch.randint(
        int(low), int(high), shape, dtype=torch_dtype(dtype), device=device, generator=generator
    )


def _randperm_rule(*, n: int, dtype: int, **_: Any) -> Meta:
    return Meta(sizes([n]), torch_dtype(dtype))


@op("randperm", "-> Out", infer=_randperm_rule, differentiable=False)
def randperm(*, n: int, dtype: int = 3, seed: int = 0) -> Tensor:
    device = current_device()
    return torch.randperm(n, device=device, generator=generator_for(seed, device)).to(torch_dtype(dtype))


@op("bernoulli", "X -> Out", dtypes=FLOAT, infer=like_first, differentiable=False)
def bernoulli(x: Tensor) -> Tensor:
    return torch.bernoulli(x)


@op("poisson", "X -> Out", dtypes=FLOAT, infer=like_first)
def poisson(x: Tensor) -> Tensor:
    return torch.poisson(x.clamp(min=0))


def _binomial_rule(count: Meta, prob: Meta) -> Meta:
    return broadcast_rule(count, prob)._replace(dtype=torch.int64)


@op("binomial", "count prob -> out", infer=_binomial_rule, differentiable=False)
def binomial(count: Tensor, prob: Tensor) -> Tensor:
    return torch.binomial(*torch.broadcast_tensors(count.double(), prob.double())).long()


@op("standard_gamma", "x -> out", dtypes=FLOAT, infer=like_first)
def standard_gamma(x: Tensor) -> Tensor:
    return private.standard_gamma(x.to(torch.promote_types(x.dtype, torch.float32))).to(x.dtype)


def _multinomial_rule(x: Meta, *, num_samples: int, **_: Any) -> Meta:
    if len(x.shape) not in (1, 2):
        raise ValueError(f"x must have 1 or 2 dimensions, not {len(x.shape)}.")
    count = sizes([num_samples])
    if count == (0,) or count[0] < -1:
        raise ValueError(f"num_samples must be positive, not {num_samples}.")
    return Meta(x.shape[:-1] + count, torch.int64)


@op("multinomial", "X -> Out", dtypes=FLOAT, infer=_multinomial_rule, differentiable=False)
def multinomial(x: Tensor, *, num_samples: int = 1, replacement: bool = False) -> Tensor:
    if not replacement and num_samples > 1 and x.is_cpu and ((x > 0).sum(-1) < num_samples).any():
        raise ValueError(f"There are too few possible categories to draw {num_samples} without replacement.")
    return torch.multinomial(x, num_samples, replacement)


@op("sampling_id", "X -> Out", infer=lambda x, **_: Meta(x.shape[:1], torch.int64), differentiable=False)
def sampling_id(x: Tensor, *, min: float = 0.0, max: float = 1.0, seed: int = 0) -> Tensor:
    """For each row, the first column at which the running sum passes a uniform draw."""
    draws = x.new_empty(len(x), 1).uniform_(min, max, generator=generator_for(seed, x.device))
    return (x.cumsum(1) <= draws).sum(1).clamp(max=x.shape[1] - 1)


@op(
    "seed",
    "-> Out",
    infer=lambda **_: Meta((1,), torch.int32),
    differentiable=False,
)
def seed_(*, seed: int = 0) -> Tensor:
    """The given seed, or for 0 a new one from the global stream."""
    low, high = (seed, seed + 1) if seed else (1, 2**31 - 1)
    return torch.randint(low, high, (1,), dtype=torch.int32, device=current_device())
