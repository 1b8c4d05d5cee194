"""Dropout."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .._core.checks import check_choice
from .._core.dtype import FLOAT
from .._core.op_table import Meta, op
from .._core.random import generator_for
from .constants import float32
from .peeking import is_plain

#: What SELU gives for a very negative input.
_SELU_FLOOR = -1.6732632423543772 * 1.0507009873554805


def _rule(x: Meta, *_: Any, **__: Any) -> Any:
    return x, x._replace(dtype=torch.uint8)


def _draws(x: Tensor, axes: Sequence[int], seed: int = 0) -> Tensor:
    """Uniform numbers that vary along `axes`, or along all of them if there are none."""
    shape = [size if axis in axes else 1 for axis, size in enumerate(x.shape)] if axes else x.shape
    return torch.rand(shape, device=x.device, generator=generator_for(seed, x.device))


def _is_usual(x: Tensor) -> bool:
    """Whether `rand_like` draws what `_draws` does."""
    return x.dtype is torch.float32 is torch.get_default_dtype() and x.is_contiguous()


@op("dropout dropout_nd", "X Seed? -> Out Mask?", dtypes=FLOAT, infer=_rule, ignores="rng_name")
def dropout(
    x: Tensor,
    seed_tensor: Tensor | None,
    *,
    dropout_prob: float = 0.5,
    is_test: bool = False,
    dropout_implementation: str = "downgrade_in_infer",
    fix_seed: bool = False,
    seed: int = 0,
    axis: Sequence[int] = (),
    all_outputs: bool = False,
) -> Any:
    upscale = dropout_implementation == "upscale_in_train"
    if not upscale:
        check_choice(
            dropout_implementation, "dropout_implementation", ("downgrade_in_infer", "upscale_in_train")
        )
    if not 0 <= dropout_prob <= 1:
        raise ValueError(f"dropout_prob must be in [0, 1], not {dropout_prob}.")
    if is_test:
        out = x if upscale else x * (1 - dropout_prob)
        return out, torch.ones_like(x, dtype=torch.uint8) if all_outputs else None
    if seed_tensor is not None:
        seed, fix_seed = int(seed_tensor), True
    if x.is_cuda and upscale and not (axis or fix_seed):
        out, keep = torch.native_dropout(x, dropout_prob, True)
    elif (
        is_plain(x)
        and upscale
        and dropout_prob < 1
        and not (axis or fix_seed or all_outputs)
        and _is_usual(x)
    ):
        factors = torch.rand_like(x).ge_(float32(dropout_prob)).div_(float32(1 - dropout_prob))
        return x * factors if x.requires_grad else factors.mul_(x), None
    else:
        keep = _draws(x, axis, seed + 1 if fix_seed else 0).ge_(dropout_prob)  # A fixed seed may be 0.
        factor = keep.to(x.dtype, copy=all_outputs)
        out = x * (factor.div_(1 - dropout_prob) if upscale and dropout_prob < 1 else factor)
    return out, keep.expand_as(x).to(torch.uint8) if all_outputs else None


@op("alpha_dropout", "X -> Out", dtypes=FLOAT, infer=lambda x, **_: x)
def alpha_dropout(x: Tensor, *, p: float = 0.5, axis: Sequence[int] = (), is_test: bool = False) -> Tensor:
    if is_test or p == 1:
        return x if is_test else x * 0
    gain = ((1 - p) * (1 + p * _SELU_FLOOR**2)) ** -0.5
    return gain * (torch.where(_draws(x, axis) >= p, x, _SELU_FLOOR) - _SELU_FLOOR * p)
