"""Convolution and pooling."""

from collections.abc import Callable, Sequence
from typing import Any

from ..._core.checks import check_choice, check_type
from ..._core.tensor import Tensor
from ..._ops import ops
from ...nn.functional.conv import window_attrs
from ...nn.functional.window_args import per_axis
from ...static import nn
from ...static.nn import convolution
from ..legacy import legacy
from ._families import REALS, expect, named

__all__ = """adaptive_pool2d adaptive_pool3d conv2d conv2d_transpose conv3d conv3d_transpose deformable_conv pool2d
    pool3d""".split()

Sizes = int | Sequence[int]

conv2d, conv2d_transpose = legacy(nn.conv2d), legacy(nn.conv2d_transpose)
conv3d, conv3d_transpose = legacy(nn.conv3d), legacy(nn.conv3d_transpose)
deformable_conv = legacy(convolution.deformable_conv)


def _pool(rank: int, layout: str) -> Callable[..., Tensor]:
    def pool(
        input: Tensor,
        pool_size: Sizes = -1,
        pool_type: str = "max",
        pool_stride: Sizes = 1,
        pool_padding: Any = 0,
        global_pooling: bool = False,
        use_cudnn: bool = True,
        ceil_mode: bool = False,
        name: str | None = None,
        exclusive: bool = True,
        data_format: str = layout,
    ) -> Tensor:
        check_choice(pool_type, "pool_type", ("max", "avg"))
        check_type(use_cudnn, "use_cudnn", bool)
        if not global_pooling and pool_size == -1:
            raise ValueError("pool_size must be given, unless global_pooling is True.")
        window = window_attrs(rank, pool_stride, pool_padding, 1, 1, data_format)
        if ceil_mode and window["padding_algorithm"] == "VALID":
            raise ValueError("ceil_mode must be False when pool_padding is 'VALID'.")
        return getattr(ops, f"pool{rank}d")(
            input,
            ksize=per_axis(pool_size, rank, "pool_size"),
            pooling_type=pool_type,
            global_pooling=global_pooling,
            ceil_mode=ceil_mode,
            exclusive=exclusive,
            **{key: window[key] for key in ("strides", "paddings", "padding_algorithm", "data_format")},
        )

    return named(f"pool{rank}d", pool)


def _adaptive_pool(rank: int) -> Callable[..., Any]:
    def pool(
        input: Tensor,
        pool_size: Sizes,
        pool_type: str = "max",
        require_index: bool = False,
        name: str | None = None,
    ) -> Any:
        expect(REALS, input=input)
        check_type(pool_type, "pool_type", str)
        check_type(pool_size, "pool_size", (int, list, tuple))
        check_type(require_index, "require_index", bool)
        check_choice(pool_type, "pool_type", ("max", "avg"))
        window = {
            "ksize": per_axis(pool_size, rank, "pool_size"),
            "strides": [1] * rank,
            "paddings": [0] * rank,
        }
        if pool_type == "max":
            out, mask = getattr(ops, f"max_pool{rank}d_with_index")(input, adaptive=True, **window)
            return (out, mask) if require_index else out
        if require_index:
            raise ValueError("require_index needs the pool_type 'max'.")
        return getattr(ops, f"pool{rank}d")(input, pooling_type="avg", adaptive=True, **window)

    return named(f"adaptive_pool{rank}d", pool)


pool2d, pool3d = _pool(2, "NCHW"), _pool(3, "NCDHW")
adaptive_pool2d, adaptive_pool3d = _adaptive_pool(2), _adaptive_pool(3)
