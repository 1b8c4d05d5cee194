"""Random ops whose seed is a tensor, which each run advances."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .._core.op_table import Meta, op

_SEED = Meta((1,), torch.int64)


def _generator(seed: Tensor | None, startup_seed: int) -> torch.Generator:
    given = seed is not None and seed.numel()
    return torch.Generator().manual_seed(
        int(seed.reshape(-1)[0]) if seed is not None and given else startup_seed
    )


def _next_seed(generator: torch.Generator, like: Tensor) -> Tensor:
    return torch.randint(2**31, [1], generator=generator).to(like.device)


def _crop_rule(x: Meta, _: Any, *, shape: Sequence[int], **__: Any) -> Any:
    return x._replace(shape=(*x.shape[: len(x.shape) - len(shape)], *shape)), _SEED


@op("random_crop", "X Seed? -> Out SeedOut", differentiable=False, infer=_crop_rule)
def random_crop(x: Tensor, seed: Tensor | None, *, shape: Sequence[int] = (), startup_seed: int = 0) -> Any:
    """Each sample's last axes, cut to `shape` at its own random place."""
    generator, batch = _generator(seed, startup_seed), x.shape[: x.ndim - len(shape)]
    windows = x.reshape(-1, *x.shape[len(batch) :])
    places = [torch.arange(len(windows))]
    for axis, size in enumerate(shape, 1):
        windows = windows.unfold(axis, size, 1)
        places.append(torch.randint(windows.shape[axis], [len(windows)], generator=generator))
    return windows[tuple(places)].reshape(*batch, *shape), _next_seed(generator, x)


def _shuffle_rule(x: Meta, *_: Any, **__: Any) -> Any:
    rows = -1 if -1 in x.shape[:-1] else math.prod(x.shape[:-1])
    return x, Meta((rows,), torch.int64), _SEED


@op("shuffle_batch", "X Seed? -> Out ShuffleIdx SeedOut", infer=_shuffle_rule)
def shuffle_batch(x: Tensor, seed: Tensor | None, *, startup_seed: int = 0) -> Any:
    """The vectors along the last axis in a random order, and where each went."""
    generator, rows = _generator(seed, startup_seed), x.reshape(-1, x.shape[-1])
    targets = torch.randperm(len(rows), generator=generator).to(x.device)
    return rows[targets.argsort()].reshape(x.shape), targets, _next_seed(generator, x)
