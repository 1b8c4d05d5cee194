"""Made-up inputs for a model, at several of the sizes that it leaves free."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from .._core.dtype import TO_TORCH
from .._formats.models import Model

Shapes = Mapping[str, Sequence[int]]
#: A size for each axis of each feed. The first size of a LoD feed counts its sequences.
Sizes = dict[str, list[int]]

#: A LoD feed or result is followed by its sequences' lengths, under its name and this.
LENGTHS = "_lengths"
#: Free sizes to start from: the batch, and then by axis. They differ, or a tracer would tie them together.
_USUAL = (2, 64, 96, 128, 32), (2, 224, 224, 224, 224), (2, 3, 48, 320, 8), (2, 640, 640, 640, 8)


class Style(NamedTuple):
    """How values are drawn. Nothing in a model says which it takes, so several are tried."""

    is_positive: bool
    least: int
    most: int


STYLES = Style(False, 1, 40), Style(False, 0, 1), Style(True, 2, 2), Style(True, 1, 1), Style(True, 0, 0)


class Feed(NamedTuple):
    name: str
    #: With -1 for a free size.
    shape: tuple[int, ...]
    dtype: torch.dtype
    has_lod: bool


def feeds_of(model: Model) -> list[Feed]:
    variables = map(model.program.global_block().var, model.feeds)
    return [Feed(var.name, tuple(var.shape), TO_TORCH[var.dtype], var.lod_level > 0) for var in variables]


def input_names(model: Model) -> list[str]:
    """What a converted model takes, in order."""
    return [name for feed in feeds_of(model) for name in [feed.name, feed.name + LENGTHS][: 1 + feed.has_lod]]


def check_shapes(feeds: Sequence[Feed], shapes: Shapes) -> None:
    declared = {feed.name: feed.shape for feed in feeds}
    for name, shape in shapes.items():
        if name not in declared:
            raise ValueError(f"The model has no input {name!r}, only {', '.join(declared)}.")
        if len(shape) != len(declared[name]) or any(0 <= a != b for a, b in zip(declared[name], shape)):
            raise ValueError(f"The input {name!r} has shape {list(declared[name])}, so not {list(shape)}.")


def first_sizes(feeds: Sequence[Feed], shapes: Shapes) -> Iterator[Sizes]:
    """Guesses at sizes that the model takes, likeliest first."""
    given_batch = next((shape[0] for shape in shapes.values() if shape), None)
    for usual in _USUAL:
        for batch in (given_batch or usual[0], 1):
            by_axis = [batch, *usual[1:]]
            guess = {
                feed.name: [n if n >= 0 else by_axis[min(axis, 4)] for axis, n in enumerate(feed.shape)]
                for feed in feeds
            }
            yield guess | {name: list(shape) for name, shape in shapes.items()}


def other_sizes(feeds: Sequence[Feed], first: Sizes) -> Iterator[list[Sizes]]:
    """Groups of sizes, of which the first that the model takes will do.

    Odd sizes and a batch of 1 come first, since that is where code takes another path.
    """

    def changed(batch: int | None, steps: Sequence[int]) -> Sizes:
        sizes = {name: list(shape) for name, shape in first.items()}
        for feed in feeds:
            for axis in (axis for axis, size in enumerate(feed.shape) if size < 0):
                size = sizes[feed.name][axis]
                if axis:
                    sizes[feed.name][axis] += steps[axis % len(steps)]
                elif batch:
                    sizes[feed.name][axis] = batch + (size == batch)
        return sizes

    for batch, choices in (
        (1, ([-13, -7], [5, 3], [-32], [32])),
        (3, ([10, 22], [8, 16], [32], [64], [128])),
    ):
        whole = [changed(batch, steps) for steps in choices] + [changed(None, steps) for steps in choices]
        partial = [changed(batch, steps) for steps in ([32, 0], [0, 32], [0])]
        yield [sizes for sizes in whole + partial if all(n > 0 for shape in sizes.values() for n in shape)]


def drawn(feeds: Sequence[Feed], sizes: Sizes, style: Style, seed: int) -> list[Tensor]:
    """The inputs. Their mean changes sign with the seed, to reach both sides of a branch."""
    generator, inputs = torch.Generator().manual_seed(seed), []
    for feed in feeds:
        shape = sizes[feed.name]
        lengths = [(5, 2, 9, 1)[(seed + i) % 4] for i in range(shape[0])] if feed.has_lod else []
        shape = [sum(lengths), *shape[1:]] if feed.has_lod else shape
        if feed.dtype is torch.bool:
            values = torch.rand(shape, generator=generator) < 0.7
        elif not (feed.dtype.is_floating_point or feed.dtype.is_complex):
            least = (
                max(style.least, min(style.most, 1)) if math.prod(shape) == 1 else style.least
            )  # It may be a size.
            values = torch.randint(least, style.most + 1, shape, generator=generator)
        elif style.is_positive:
            values = torch.rand(shape, generator=generator) * 0.8 + 0.1
        else:
            values = torch.randn(shape, generator=generator) + 0.5 * (-1) ** seed
        inputs += [values.to(feed.dtype), torch.tensor(lengths)][: 1 + feed.has_lod]
    return inputs
