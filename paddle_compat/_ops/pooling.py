"""Pooling and unpooling."""

import math
from collections.abc import Sequence
from functools import partial, reduce
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from .._core.dtype import FLOAT, FLOAT32_64, HALF, INT32_64
from .._core.op_table import UNKNOWN, Meta, op
from .native import shortcut
from .peeking import is_large, is_plain, wants_gradient
from .reduction import REDUCERS
from .shape_rules import sizes as known_sizes
from .sliding import combined, spread
from .windows import (
    Pairs,
    channels_first,
    image_meta,
    in_layout,
    padded,
    padding_pairs,
    split_shape,
    window_count,
)

#: From this many values for each place along a window's sides, whole-tensor calls beat torch's CPU kernels.
_MANY = 1024


def _kernel(name: str, x: Tensor) -> Any:
    """torch's function of that name for the number of spatial axes of `x`."""
    return getattr(F, f"{name}{x.ndim - 2}d")


class _Windows:
    """Where the windows of a pooling lie."""

    def __init__(
        self,
        sizes: Sequence[int],
        kernel: Sequence[int],
        strides: Sequence[int],
        pairs: Pairs,
        ceil_mode: bool,
    ) -> None:
        if min(kernel) < 1:
            raise ValueError(f"The kernel's sizes must be positive, not {list(kernel)}.")
        self.kernel, self.strides, self.ceil_mode = kernel, strides, ceil_mode
        #: For each axis: its size, the kernel's, the stride, the paddings and the number of windows.
        self.axes = [
            (n, k, s, *pair, window_count(n, k, s, pair, ceil_mode))
            for n, k, s, pair in zip(sizes, kernel, strides, pairs)
        ]

    def torch_arguments(self) -> tuple[Any, ...] | None:
        """None where torch can't: it pads both sides alike, and by little, and drops a window of only padding."""
        for n, k, s, before, after, count in self.axes:
            if (
                before != after
                or 2 * before > k
                or k > n
                or (self.ceil_mode and (count - 1) * s >= n + before)
            ):
                return None
        return self.kernel, self.strides, [axis[3] for axis in self.axes]

    def covered(self, x: Tensor, value: Any) -> Tensor:
        """`x`, padded or cropped to exactly what the windows cover."""
        pairs = [(before, (count - 1) * s + k - n - before) for n, k, s, before, _, count in self.axes]
        return padded(x, pairs, value) if any(map(any, pairs)) else x

    def are_many(self, x: Tensor) -> bool:
        return x.numel() >= _MANY * sum(self.kernel) and x.dtype in FLOAT32_64

    def divisors(self, exclusive: bool) -> Tensor:
        """The size of each window. Where padding counts, Paddle takes the far side's to equal the near side's."""
        lengths = []
        for n, k, s, before, _, count in self.axes:
            starts = torch.arange(count) * s - before
            if exclusive:
                lengths.append(((starts + k).clamp(max=n) - starts.clamp(min=0)).clamp(min=0))
            else:
                lengths.append((starts + k).clamp(max=n + before) - starts)
        return reduce(lambda a, b: a.unsqueeze(-1) * b, lengths)


def _lowest(x: Tensor) -> float:
    return torch.finfo(x.dtype if x.dtype in HALF else torch.float32).min


def _max(x: Tensor, windows: _Windows) -> Tensor:
    if is_plain(x) and windows.are_many(x):
        if wants_gradient(x):
            if windows.torch_arguments():
                return _max_with_index(x, windows)[0]
        else:
            x = windows.covered(x, -math.inf if windows.torch_arguments() else _lowest(x))
            return combined(x, windows.kernel, windows.strides, torch.maximum)
    if arguments := windows.torch_arguments():
        return _kernel("max_pool", x)(x, *arguments, ceil_mode=windows.ceil_mode)
    return _kernel("max_pool", x)(windows.covered(x, _lowest(x)), windows.kernel, windows.strides)


def _sliding_sum(windows: _Windows, x: Tensor) -> Any:
    sizes, window = x.shape[2:], (windows.kernel, windows.strides)
    return [combined(x, *window, torch.add)], lambda grad: [spread(grad, sizes, *window)]


def _sum(x: Tensor, windows: _Windows) -> Tensor:
    x = windows.covered(x, 0.0)
    plain = partial(
        _kernel("avg_pool", x), kernel_size=windows.kernel, stride=windows.strides, divisor_override=1
    )
    if is_plain(x) and windows.are_many(x):
        return shortcut(partial(_sliding_sum, windows), lambda x: [plain(x)], x)[0]
    return plain(x)


def _average(x: Tensor, windows: _Windows, exclusive: bool) -> Tensor:
    if x.ndim == 5 and x.is_cpu and x.dtype in HALF:  # torch has no such kernel.
        return _average(x.float(), windows, exclusive).to(x.dtype)
    is_slow = is_plain(x) and windows.are_many(x) and x.is_contiguous()
    if not is_slow and (arguments := windows.torch_arguments()):
        if x.is_cuda and x.requires_grad and any(arguments[2]):
            # With padding, torch's channels-last CUDA kernel gives a wrong gradient (seen in 2.11).
            x = x.to(memory_format=torch.contiguous_format)
        return _kernel("avg_pool", x)(x, *arguments, windows.ceil_mode, not exclusive)
    return _sum(x, windows) / windows.divisors(exclusive).to(x)


def _pooled(x: Tensor, windows: _Windows, pooling_type: str, exclusive: bool) -> Tensor:
    if pooling_type not in ("max", "avg"):
        raise ValueError(f"pooling_type must be 'max' or 'avg', not {pooling_type!r}.")
    return _max(x, windows) if pooling_type == "max" else _average(x, windows, exclusive)


def _positions(x: Tensor) -> Tensor:
    """The flat index of each place in one channel."""
    return torch.arange(math.prod(x.shape[2:]), dtype=torch.int32, device=x.device).reshape(x.shape[2:])


def _at(x: Tensor, index: Tensor) -> Tensor:
    """The values at flat places in each channel."""
    return x.flatten(2).gather(2, index.flatten(2)).view(index.shape)


def _over_all(x: Tensor, pooling_type: str) -> Tensor:
    """Pools each channel of a plain tensor whole."""
    if pooling_type == "avg":
        return REDUCERS["reduce_mean"](x, list(range(2, x.ndim)), True)
    index = x.flatten(2).numpy(force=True).argmax(2)
    return _at(x, torch.from_numpy(index.reshape(*index.shape, *[1] * (x.ndim - 2))))


def _max_with_index(x: Tensor, windows: _Windows) -> tuple[Tensor, Tensor]:
    pool = _kernel("max_pool", x)
    if arguments := windows.torch_arguments():
        if is_plain(x) and windows.are_many(x) and x.is_contiguous() and x.shape[1] >= 8:
            # torch's kernel uses vectors only along channels that lie side by side.
            turned = x.detach().movedim(1, -1).contiguous().movedim(-1, 1)
            index = pool(turned, *arguments, ceil_mode=windows.ceil_mode, return_indices=True)[1].contiguous()
            return _at(x, index), index
        return pool(x, *arguments, ceil_mode=windows.ceil_mode, return_indices=True)
    out, index = pool(windows.covered(x, _lowest(x)), windows.kernel, windows.strides, return_indices=True)
    return out, windows.covered(_positions(x), -1).flatten()[index]


def _pool_rule(x: Meta, *, ksize: Sequence[Any], strides: Sequence[int], paddings: Any, **attrs: Any) -> Meta:
    layout = attrs.get("data_format", "NCHW")
    _, channels, sizes = split_shape(x, layout)
    if len(ksize) != len(sizes):
        raise ValueError(f"The kernel {list(ksize)} doesn't fit an input with {len(sizes)} spatial axes.")
    if attrs["global_pooling"] or attrs["adaptive"] or UNKNOWN in ksize:
        spatial = known_sizes(ksize) if attrs["adaptive"] else [-1] * len(sizes)
        return image_meta(x, channels, [1] * len(sizes) if attrs["global_pooling"] else spatial, layout)
    pairs = padding_pairs(paddings, attrs.get("padding_algorithm", "EXPLICIT"), sizes, ksize, strides)
    windows = _Windows(sizes, ksize, strides, pairs, attrs["ceil_mode"])
    return image_meta(x, channels, [axis[-1] for axis in windows.axes], layout)


def _with_index_rule(x: Meta, **attrs: Any) -> tuple[Meta, Meta]:
    out = _pool_rule(x, **attrs)
    return out, out._replace(dtype=torch.int32)


def _unpooled_size(
    sizes: Sequence[int], ksize: Any, strides: Any, paddings: Any, output_size: Any
) -> list[int]:
    if any(output_size):
        return list(known_sizes(output_size[-len(sizes) :]))
    return [-1 if n < 0 else (n - 1) * s + k - 2 * p for n, k, s, p in zip(sizes, ksize, strides, paddings)]


def _unpool_rule(x: Meta, _: Meta, *, ksize: Any, strides: Any, paddings: Any, output_size: Any) -> Meta:
    return image_meta(
        x, x.shape[1], _unpooled_size(x.shape[2:], ksize, strides, paddings, output_size), "NCHW"
    )


def _check_rank(x: Tensor, rank: int) -> None:
    if x.ndim != rank + 2 or 0 in x.shape[1:]:
        raise ValueError(f"The input must have {rank + 2} dimensions and some values, not {list(x.shape)}.")


def _suit_torch(x: Tensor, kernel: Sequence[int], strides: Sequence[int], paddings: Sequence[int]) -> bool:
    """`torch_arguments` for a small image, whose pooling takes less time than making its `_Windows`."""
    if not len(kernel) == len(strides) == len(paddings) == 2:
        return False
    _, _, height, width = x.shape
    fits = 0 <= 2 * paddings[0] < kernel[0] <= height and 0 <= 2 * paddings[1] < kernel[1] <= width
    return fits and strides[0] > 0 and strides[1] > 0


def _fractional_windows(size: int, count: int, kernel: int, u: float) -> np.ndarray:
    """The indices in each window along an axis. A short window repeats its last. The arithmetic is float32."""
    if not 0 < count <= size - max(kernel - 1, 0):
        raise ValueError(f"A size of {size} can't give {count} windows.")
    alpha, shift = np.float32(size - kernel) / np.float32(max(count - (kernel > 0), 1)), np.float32(u)
    if not kernel:
        base = size // count
        shift *= min(np.float32(base + 2) / alpha - 1, np.float32(size + 1 - base) / alpha - (count - 1))
    edges = ((np.arange(count + 1, dtype=np.float32) + shift) * alpha).astype(np.int64) - int(shift * alpha)
    starts, ends = edges[:-1], np.minimum(edges[:-1] + kernel if kernel else edges[1:], size)
    return np.minimum(starts[:, None] + np.arange((ends - starts).max()), ends[:, None] - 1)


def _register(rank: int, unpool_type: str) -> None:
    ones, zeros = (1,) * rank, (0,) * rank

    @op(f"pool{rank}d", "X -> Out", dtypes=FLOAT, infer=_pool_rule)
    def pool(
        x: Tensor,
        *,
        ksize: Sequence[int] = (),
        strides: Sequence[int] = ones,
        paddings: Sequence[int] = zeros,
        ceil_mode: bool = False,
        exclusive: bool = True,
        data_format: str = "NCHW",
        pooling_type: str = "",
        global_pooling: bool = False,
        adaptive: bool = False,
        padding_algorithm: str = "EXPLICIT",
    ) -> Tensor:
        if is_plain(x) and pooling_type == "max" and rank == 2 and x.ndim == 4 and 0 < x.numel() < 2 * _MANY:
            is_usual = data_format == "NCHW" and padding_algorithm == "EXPLICIT"
            if (
                is_usual
                and not (global_pooling or adaptive or ceil_mode)
                and _suit_torch(x, ksize, strides, paddings)
            ):
                return torch.max_pool2d(x, ksize, strides, paddings)  # type: ignore[arg-type]
        _check_rank(x, rank)
        x = channels_first(x, data_format)
        if pooling_type == "avg" and (global_pooling or (adaptive and tuple(ksize) == ones)):
            if is_large(x, 1) and x.dtype is torch.float32 and not x.requires_grad:
                return in_layout(_over_all(x, "avg"), data_format)
        if is_large(x, 4 * _MANY) and x.dtype in FLOAT32_64 and x.is_contiguous():
            is_unpadded = padding_algorithm == "EXPLICIT" and list(paddings) == list(zeros)
            fills = is_unpadded and x.shape[2:] == tuple(ksize) and len(strides) == rank and min(strides) > 0
            if global_pooling or (tuple(ksize) == ones if adaptive else fills):
                if pooling_type in ("max", "avg"):
                    return in_layout(_over_all(x, pooling_type), data_format)
        if global_pooling or adaptive:
            out = _kernel(f"adaptive_{pooling_type}_pool", x)(x, ones if global_pooling else ksize)
        else:
            pairs = padding_pairs(paddings, padding_algorithm, x.shape[2:], ksize, strides)
            out = _pooled(x, _Windows(x.shape[2:], ksize, strides, pairs, ceil_mode), pooling_type, exclusive)
        return in_layout(out, data_format)

    @op(f"max_pool{rank}d_with_index", "X -> Out Mask", dtypes=FLOAT, infer=_with_index_rule)
    def max_pool_with_index(
        x: Tensor,
        *,
        ksize: Sequence[int] = (),
        strides: Sequence[int] = ones,
        paddings: Sequence[int] = zeros,
        global_pooling: bool = False,
        adaptive: bool = False,
        ceil_mode: bool = False,
    ) -> tuple[Tensor, Tensor]:
        _check_rank(x, rank)
        if global_pooling or adaptive:
            out, index = _kernel("adaptive_max_pool", x)(
                x, ones if global_pooling else ksize, return_indices=True
            )
        else:
            pairs = padding_pairs(paddings, "EXPLICIT", x.shape[2:], ksize, strides)
            out, index = _max_with_index(x, _Windows(x.shape[2:], ksize, strides, pairs, ceil_mode))
        return out, index.int()

    @op(f"fractional_max_pool{rank}d", "x -> out mask", dtypes=FLOAT, ignores="return_mask")
    def fractional_max_pool(
        x: Tensor,
        *,
        output_size: Sequence[int] = (),
        kernel_size: Sequence[int] = zeros,
        random_u: float = 0.0,
    ) -> tuple[Tensor, Tensor]:
        u = random_u or torch.rand(()).item()
        positions, widths = _positions(x), []
        for axis, (size, count, kernel) in enumerate(zip(x.shape[2:], output_size, kernel_size)):
            index = torch.from_numpy(_fractional_windows(size, count, kernel, u)).to(x.device)
            x, positions = (
                x.index_select(axis + 2, index.flatten()),
                positions.index_select(axis, index.flatten()),
            )
            widths.append(index.shape[1])
        out, index = _kernel("max_pool", x)(x, widths, return_indices=True)
        return out, positions.flatten()[index]

    @op(
        unpool_type,
        "X Indices -> Out",
        dtypes={"X": FLOAT | INT32_64, "Indices": INT32_64},
        ignores="unpooling_type data_format",
        infer=_unpool_rule,
    )
    def unpool(
        x: Tensor,
        indices: Tensor,
        *,
        ksize: Sequence[int] = (),
        strides: Sequence[int] = ones,
        paddings: Sequence[int] = zeros,
        output_size: Sequence[int] = zeros,
    ) -> Tensor:
        if x.shape != indices.shape:
            raise ValueError(
                f"The indices must have the input's shape {list(x.shape)}, not {list(indices.shape)}."
            )
        sizes = _unpooled_size(x.shape[2:], ksize, strides, paddings, output_size)
        out = x.new_zeros(*x.shape[:2], math.prod(sizes))
        return out.scatter(2, indices.flatten(2).long(), x.flatten(2)).unflatten(2, sizes)


_register(2, "unpool")
_register(3, "unpool3d")


@op("lp_pool2d", "x -> out", dtypes=FLOAT, spellings="kernel_size=ksize", ignores="pooling_type")
def lp_pool2d(
    x: Tensor,
    *,
    ksize: Sequence[int] = (),
    strides: Sequence[int] = (1, 1),
    paddings: Sequence[int] = (0, 0),
    ceil_mode: bool = False,
    data_format: str = "NCHW",
    padding_algorithm: str = "EXPLICIT",
    norm_type: float = 2.0,
) -> Tensor:
    """The root of a sum of powers. No absolute value is taken, as in Paddle and torch."""
    x = channels_first(x, data_format)
    pairs = padding_pairs(paddings, padding_algorithm, x.shape[2:], ksize, strides)
    windows = _Windows(x.shape[2:], ksize, strides, pairs, ceil_mode)
    out = _max(x, windows) if norm_type == math.inf else _sum(x.pow(norm_type), windows).pow(1 / norm_type)
    return in_layout(out, data_format)


@op("spp", "X -> Out", dtypes=FLOAT)
def spatial_pyramid_pool(x: Tensor, *, pyramid_height: int, pooling_type: str) -> Tensor:
    levels = []
    for bins in (2**level for level in range(pyramid_height)):
        kernel = [-(-n // bins) for n in x.shape[2:]]
        pairs = [((k * bins - n + 1) // 2,) * 2 for n, k in zip(x.shape[2:], kernel)]
        pooled = _pooled(x, _Windows(x.shape[2:], kernel, kernel, pairs, False), pooling_type, True)
        levels.append(pooled[..., :bins, :bins].flatten(1))
    return torch.cat(levels, 1)
