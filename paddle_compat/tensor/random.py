"""Random tensors, and the state of the generators."""

import math
import numbers
from collections.abc import Sequence
from typing import Any

import torch

from .._core.checks import check_dtype, check_type
from .._core.dtype import (
    BOOL,
    COMPLEX,
    FLOAT,
    FLOAT32_64,
    INT,
    INT32_64,
    REAL,
    VarType,
    as_dtype,
    torch_dtype,
)
from .._core.place import as_place, gpu_count
from .._core.random import (
    DeviceGenerator,
    GeneratorState,
    default_cpu_generator,
    default_cuda_generator,
    seed,
)
from .._core.state import state
from .._core.tensor import Tensor
from .._graph.storage import change_to
from .._ops import ops
from ._keywords import creator, with_out
from ._methods import method
from ._operands import check_tensors, in_dtype
from .creation import Scalar, Shape, checked_shape, full_like

__all__ = """bernoulli bernoulli_ binomial cauchy_ exponential_ gaussian gaussian_ geometric_ get_cuda_rng_state
    get_rng_state log_normal log_normal_ manual_seed multinomial normal normal_ poisson rand rand_like randint
    randint_like randn randn_like randperm set_cuda_rng_state set_rng_state standard_gamma standard_normal uniform
    uniform_ uniform_random_batch_size_like""".split()


manual_seed = seed


def _shape_of(x: Tensor) -> Shape:
    check_tensors(x)
    return ops.shape(x) if -1 in x.shape else x.shape


def _float_dtype(dtype: Any) -> VarType:
    narrow = dtype is None and not state.level.random_takes_half_default
    return check_dtype(dtype, "the result", FLOAT32_64 if narrow else FLOAT | COMPLEX)


@creator
def uniform(
    shape: Shape,
    dtype: Any = None,
    min: Scalar = -1.0,
    max: Scalar = 1.0,
    seed: int = 0,
    name: str | None = None,
) -> Tensor:
    """A `seed` other than 0 gives the same values at each call."""
    check_type(min, "min", (numbers.Real, Tensor))
    check_type(max, "max", (numbers.Real, Tensor))
    return ops.uniform_random(
        shape=checked_shape(shape), dtype=_float_dtype(dtype), min=min, max=max, seed=seed
    )


@creator
def gaussian(
    shape: Shape,
    mean: float = 0.0,
    std: float = 1.0,
    seed: int = 0,
    dtype: Any = None,
    name: str | None = None,
) -> Tensor:
    return ops.gaussian_random(
        shape=checked_shape(shape), dtype=_float_dtype(dtype), mean=mean, std=std, seed=seed
    )


@creator
def rand(shape: Shape, dtype: Any = None, name: str | None = None) -> Tensor:
    return uniform(shape, dtype, 0.0, 1.0)


@creator
def standard_normal(shape: Shape, dtype: Any = None, name: str | None = None) -> Tensor:
    return gaussian(shape, dtype=dtype)


randn = standard_normal


@creator
def rand_like(input: Tensor, name: str | None = None, *, dtype: Any = None) -> Tensor:
    return rand(_shape_of(input), input.dtype if dtype is None else dtype)


@creator
def randn_like(x: Tensor, dtype: Any = None, name: str | None = None) -> Tensor:
    return randn(_shape_of(x), x.dtype if dtype is None else dtype)


@with_out
def normal(
    mean: Scalar = 0.0, std: Scalar = 1.0, shape: Shape | None = None, name: str | None = None
) -> Tensor:
    """Where `mean` or `std` is a tensor, it gives the shape, with a distribution for each element."""
    for key, value in (("mean", mean), ("std", std)):
        check_type(value, key, (numbers.Real, Tensor))
        if isinstance(value, Tensor):
            check_dtype(value.dtype, key, FLOAT)
    if shape is not None:
        checked_shape(shape)
    if isinstance(mean, Tensor):
        if isinstance(std, Tensor):
            std = in_dtype(std, mean.dtype).reshape(_shape_of(mean))
        return randn_like(mean) * std + mean
    return randn_like(std) * std + mean if isinstance(std, Tensor) else gaussian(shape, mean, std)


def log_normal(
    mean: Scalar = 1.0, std: Scalar = 2.0, shape: Shape | None = None, name: str | None = None
) -> Tensor:
    """`mean` and `std` are those of the logarithm."""
    return ops.exp(normal(mean, std, shape))


def uniform_random_batch_size_like(
    input: Tensor,
    shape: Sequence[int],
    dtype: Any = "float32",
    input_dim_idx: int = 0,
    output_dim_idx: int = 0,
    min: float = -1.0,
    max: float = 1.0,
    seed: int = 0,
) -> Tensor:
    check_type(shape, "shape", (list, tuple))
    axes = {"input_dim_idx": input_dim_idx, "output_dim_idx": output_dim_idx}
    return ops.uniform_random_batch_size_like(
        input, shape=shape, dtype=_float_dtype(dtype), min=min, max=max, seed=seed, **axes
    )


@creator
def randint(
    low: int = 0, high: int | None = None, shape: Shape = (1,), dtype: Any = None, name: str | None = None
) -> Tensor:
    """Integers from `low` up to, but without, `high`. A single bound is `high`."""
    if high is None:
        low, high = 0, low
    shape = checked_shape(shape)
    dtype = check_dtype(VarType.INT64 if dtype is None else dtype, "the result", INT32_64)
    if not (isinstance(low, Tensor) or isinstance(high, Tensor)) and low >= high:
        raise ValueError(f"low must be less than high, but they are {low} and {high}.")
    return ops.randint(low=low, high=high, shape=shape, dtype=dtype)


@creator
def randint_like(
    x: Tensor, low: int = 0, high: int | None = None, dtype: Any = None, name: str | None = None
) -> Tensor:
    values = randint(low, high, _shape_of(x))
    return in_dtype(values, check_dtype(x.dtype if dtype is None else dtype, "the result", REAL | BOOL))


@creator
def randperm(n: int, dtype: Any = "int64", name: str | None = None) -> Tensor:
    if state.static and n < 1:
        raise ValueError(f"n must be positive, not {n}.")
    return ops.randperm(n=n, dtype=check_dtype(dtype, "the result", REAL))


@with_out
def bernoulli(x: Tensor, p: float | None = None, name: str | None = None) -> Tensor:
    """Ones with the probabilities in `x`, or with `p` everywhere, and otherwise zeros."""
    return ops.bernoulli(x if p is None or isinstance(p, str) else full_like(x, p))


def binomial(count: Tensor, prob: Tensor, name: str | None = None) -> Tensor:
    return ops.binomial(count, prob)


def poisson(x: Tensor, name: str | None = None) -> Tensor:
    return ops.poisson(x)


def standard_gamma(x: Tensor, name: str | None = None) -> Tensor:
    return ops.standard_gamma(x)


@method
@with_out
def multinomial(
    x: Tensor, num_samples: int = 1, replacement: bool = False, name: str | None = None
) -> Tensor:
    """Indices drawn with the weights in each row of `x`."""
    return ops.multinomial(x, num_samples=num_samples, replacement=replacement)


@method
def uniform_(
    x: Tensor, min: float = -1.0, max: float = 1.0, seed: int = 0, name: str | None = None
) -> Tensor:
    return change_to(x, ops.uniform_random_inplace(x, min=min, max=max, seed=seed))


def gaussian_(
    x: Tensor, mean: float = 0.0, std: float = 1.0, seed: int = 0, name: str | None = None
) -> Tensor:
    return change_to(x, ops.gaussian_inplace(x, mean=mean, std=std, seed=seed))


@method
def normal_(x: Tensor, mean: float = 0.0, std: float = 1.0, name: str | None = None) -> Tensor:
    return gaussian_(x, mean, std)


@method
def log_normal_(x: Tensor, mean: float = 1.0, std: float = 2.0, name: str | None = None) -> Tensor:
    return change_to(x, ops.exp(ops.gaussian_inplace(x, mean=mean, std=std)))


@method
def exponential_(x: Tensor, lam: float = 1.0, name: str | None = None) -> Tensor:
    return change_to(x, ops.exponential(x, lambda_=lam))


def _unit_draws(x: Tensor) -> Tensor:
    return ops.uniform_random_inplace(x, min=0.0, max=1.0)


@method
def bernoulli_(x: Tensor, p: Scalar = 0.5, name: str | None = None) -> Tensor:
    draws = _unit_draws(x)
    return change_to(x, draws * 0 + in_dtype(draws < p, x.dtype))


@method
def cauchy_(x: Tensor, loc: Scalar = 0, scale: Scalar = 1, name: str | None = None) -> Tensor:
    return change_to(x, ops.tan((_unit_draws(x) - 0.5) * math.pi) * scale + loc)


@method
def geometric_(x: Tensor, probs: Scalar, name: str | None = None) -> Tensor:
    """Waiting times for a success of probability `probs`. As in Paddle, they are not rounded to whole trials."""
    rate = -ops.log1p(-in_dtype(probs, x.dtype)) if isinstance(probs, Tensor) else -math.log1p(-probs)
    return change_to(x, ops.exponential(x) / rate)


@method
def random_(x: Tensor, from_: int = 0, to: int | None = None) -> Tensor:
    """Fill with whole numbers below `to`, which by default is as far as the type holds them all."""
    dtype = torch_dtype(x.dtype)
    if to is None and from_:
        from_, to = 0, from_
    if to is None:
        to = (
            torch.iinfo(dtype).max
            if dtype in INT
            else 2
            if dtype in BOOL
            else int(2 / torch.finfo(dtype).eps)
        )
    return change_to(x, in_dtype(randint(from_, to, _shape_of(x)), as_dtype(dtype)))


def _generators(kind: str) -> list[DeviceGenerator]:
    if kind != "gpu":
        return [default_cpu_generator()]
    return [default_cuda_generator(index) for index in range(gpu_count())]


def _restore(kind: str, states: Sequence[GeneratorState]) -> None:
    generators = _generators(kind)
    if len(states) != len(generators):
        raise ValueError(f"state_list must have {len(generators)} states, one a device, not {len(states)}.")
    for generator, saved in zip(generators, states):
        generator.set_state(saved)


def get_rng_state(device: Any = None) -> list[GeneratorState]:
    """The state of each generator of the device's kind, for `set_rng_state`."""
    return [generator.get_state() for generator in _generators(as_place(device).kind)]


def set_rng_state(state_list: Sequence[GeneratorState], device: Any = None) -> None:
    _restore(as_place(device).kind, state_list)


def get_cuda_rng_state() -> list[GeneratorState]:
    return [generator.get_state() for generator in _generators("gpu")]


def set_cuda_rng_state(state_list: Sequence[GeneratorState]) -> None:
    if gpu_count():
        _restore("gpu", state_list)
