"""Layers that sample and rearrange the pixels of images."""

from collections.abc import Sequence

import torch

from ..._core.checks import check_choice, check_type
from ..._core.tensor import Tensor
from ..._graph.storage import write_to
from ..._ops import ops
from ...nn import functional
from ...nn.functional.window_args import per_axis
from ...static.variables import seed_variable
from ...tensor.creation import Shape
from ..legacy import legacy
from ._families import FLOATS, REALS, expect

__all__ = """affine_grid fsp_matrix grid_sampler im2sequence pixel_shuffle random_crop shuffle_channel
    similarity_focus space_to_depth temporal_shift unfold""".split()

Sizes = int | Sequence[int]

temporal_shift, unfold = legacy(functional.temporal_shift), legacy(functional.unfold)


@legacy
def affine_grid(theta: Tensor, out_shape: Shape, name: str | None = None) -> Tensor:
    return functional.affine_grid(theta, out_shape, align_corners=True)


@legacy
def grid_sampler(x: Tensor, grid: Tensor, name: str | None = None) -> Tensor:
    expect(FLOATS, x=x, grid=grid)
    return ops.grid_sampler(x, grid)


@legacy
def pixel_shuffle(x: Tensor, upscale_factor: int) -> Tensor:
    return functional.pixel_shuffle(x, upscale_factor)


@legacy
def shuffle_channel(x: Tensor, group: int, name: str | None = None) -> Tensor:
    check_type(group, "group", int)
    return ops.shuffle_channel(x, group=group)


@legacy
def space_to_depth(x: Tensor, blocksize: int, name: str | None = None) -> Tensor:
    check_type(blocksize, "blocksize", int)
    expect(REALS, x=x)
    return ops.space_to_depth(x, blocksize=blocksize)


@legacy
def im2sequence(
    input: Tensor,
    filter_size: Sizes = 1,
    stride: Sizes = 1,
    padding: Sizes = 0,
    input_image_size: Tensor | None = None,
    out_stride: Sizes = 1,
    name: str | None = None,
) -> Tensor:
    """A sequence of flattened windows for each image. Four paddings are top, left, bottom, right."""
    expect(FLOATS, input=input)
    if isinstance(padding, int) or len(padding) != 4:
        padding = per_axis(padding, 2, "padding") * 2
    return ops.im2sequence(
        input,
        input_image_size,
        kernels=per_axis(filter_size, 2, "filter_size"),
        strides=per_axis(stride, 2, "stride"),
        paddings=padding,
        out_stride=per_axis(out_stride, 2, "out_stride"),
    )


@legacy
def fsp_matrix(x: Tensor, y: Tensor) -> Tensor:
    """The mean over pixels of the product of each channel of `x` with each of `y`."""
    expect(FLOATS, x=x, y=y)
    return ops.fsp(x, y)


@legacy
def similarity_focus(input: Tensor, axis: int, indexes: list[int], name: str | None = None) -> Tensor:
    expect(FLOATS, input=input)
    check_type(axis, "axis", int)
    check_type(indexes, "indexes", list)
    check_choice(axis, "axis", (1, 2, 3))
    if not indexes:
        raise ValueError("indexes must not be empty.")
    return ops.similarity_focus(input, axis=axis, indexes=indexes)


@legacy
def random_crop(x: Tensor, shape: Sequence[int], seed: int | Tensor | None = None) -> Tensor:
    """Each sample's last axes, cut to `shape` at a random place."""
    expect(REALS - {torch.float16} | {torch.uint8, torch.int16}, x=x)
    check_type(shape, "shape", (list, tuple))
    state = seed_variable(seed, "random_crop")
    out, following = ops.random_crop(x, state, shape=shape)
    write_to(state, following)
    return out
