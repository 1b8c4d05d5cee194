"""Holding a converted model to the original's results, before anything is written."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from .._core.dtype import HALF
from .._core.lod import carry_lod, is_valid_lod, lengths_to_offsets, lod_of, offsets_to_lengths, with_lod
from .._core.place import CPUPlace, on_place
from .._executor.executor import Storage, compiled
from .._formats.models import Model
from .._graph.scope import Scope
from .samples import (
    LENGTHS,
    STYLES,
    Shapes,
    Sizes,
    Style,
    check_shapes,
    drawn,
    feeds_of,
    first_sizes,
    input_names,
    other_sizes,
)

Run = Callable[..., Tensor | Sequence[Tensor]]

_TOLERANCE, _HALF_TOLERANCE = 1e-3, 3e-2
#: Below this, a result's size doesn't shrink the error that is allowed.
_SMALL = 1e-3


class ConversionError(ValueError):
    """A model can't be converted. The message names the cause and the way round."""


class Sample(NamedTuple):
    inputs: list[Tensor]
    #: The original's results, with their LoD.
    results: list[Tensor]


def first_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0].rstrip(".")[:300] or type(error).__name__


class Reference:
    """The original's results at up to three sizes of input.

    Args:
        shapes: Sizes to start from. A free size that is given as 1 is fixed at that.
        fixed: Every size in `shapes` and `example` is fixed.
        example: Real inputs by name, for a model that refuses made-up ones.
    """

    def __init__(
        self,
        model: Model,
        shapes: Shapes | None = None,
        fixed: bool = False,
        example: Mapping[str, Tensor] | None = None,
    ) -> None:
        for name in model.feeds:
            if (levels := model.program.global_block().var(name).lod_level) > 1:
                raise ConversionError(
                    f"The input {name!r} has {levels} levels of LoD, and a converted model takes one. "
                    "Run the model with paddle.inference, or export it with padded inputs."
                )
        self._model, self._failure = model, ""
        self.names, self.feeds, shapes = input_names(model), feeds_of(model), dict(shapes or {})
        given = self._ordered(example) if example is not None else None
        check_shapes(self.feeds, shapes | (self._sizes(given) if given else {}))
        pinned = shapes | (self._sizes(given) if given and fixed else {})
        for i, feed in enumerate(self.feeds):
            if feed.name in pinned:
                pairs = zip(feed.shape, pinned[feed.name])
                self.feeds[i] = feed._replace(shape=tuple(b if fixed or b == 1 else a for a, b in pairs))
        self._styles = list(STYLES)
        first = self._sample(given) if given else self._found(first_sizes(self.feeds, shapes), 0)
        if given and first is None:
            raise ConversionError(f"The original model doesn't run on these inputs: {self._failure}.")
        #: Empty if the model refuses all made-up inputs, as one may whose integer inputs are sizes.
        self.samples = [first] if first else []
        #: Inputs to trace with.
        self.inputs = (
            first.inputs if first else drawn(self.feeds, next(first_sizes(self.feeds, shapes)), STYLES[0], 0)
        )
        groups = other_sizes(self.feeds, self._sizes(self.inputs)) if first else ()
        for seed, group in enumerate(groups, 1):
            seen = [self._sizes(sample.inputs) for sample in self.samples]
            group = [sizes for sizes in group if sizes not in seen] + seen[:1] * (seed == 1)
            self.samples += filter(None, [self._found(group, seed)])

    @property
    def why_unchecked(self) -> str:
        return (
            f"The original model doesn't run on made-up inputs: {self._failure}.\n"
            "Give sizes that it takes with --shape, or real inputs with --inputs."
        )

    def varies(self, position: int, axis: int) -> bool:
        """Whether the original was seen to take more than one size there."""
        return len({sample.inputs[position].shape[axis] for sample in self.samples}) > 1

    def check(self, run: Run) -> str:
        """A line for each sample with the error of `run`, which takes the inputs in order.

        It gives the results, and then perhaps the lengths of each that has LoD.
        """
        if not self.samples:
            return f"NOT CHECKED. {self.why_unchecked}"
        lines = []
        for sample in self.samples:
            where = ", ".join(f"{name}={list(x.shape)}" for name, x in zip(self.names, sample.inputs))
            where = where if len(where) < 100 else f"{where[:100].rpartition('], ')[0]}], ..."
            try:
                with torch.no_grad():
                    got = run(*(x.clone() for x in sample.inputs))
            except Exception as error:
                raise ConversionError(
                    f"The converted model fails at {where}, where the original runs: {first_line(error)}.\n"
                    f"{self._way_round(sample)}"
                ) from error
            lines.append(f"Checked at {where}: {self._verdict(sample, got, where)}")
        return "\n".join(lines)

    def _verdict(self, sample: Sample, got: Tensor | Sequence[Tensor], where: str) -> str:
        results = [got] if isinstance(got, Tensor) else list(got)
        wanted, names = sample.results, self._model.fetches
        if len(results) > len(wanted):
            names = names + [name + LENGTHS for name, x in zip(names, wanted) if lod_of(x)]
            wanted = _with_lengths(wanted)
        if len(results) != len(wanted):
            raise ConversionError(f"The converted model gives {len(results)} results, not {len(wanted)}.")
        errors = list(map(_error, results, wanted))
        is_half = any(x.dtype in HALF for x in (*self._model.values.values(), *sample.inputs, *wanted))
        wrong = [i for i, e in enumerate(errors) if e > (_HALF_TOLERANCE if is_half else _TOLERANCE)]
        if not wrong:
            return f"relative error {max(errors, default=0):.1e}"
        own = self._sensitivity(sample)
        for i in wrong:
            ours, theirs = results[i], wanted[i]
            if (ours.dtype, ours.ndim) != (theirs.dtype, theirs.ndim) or errors[i] > 10 * own[i]:
                kinds = [f"{str(x.dtype).removeprefix('torch.')}{list(x.shape)}" for x in (ours, theirs)]
                how = f"is off by {errors[i]:.1e}" if kinds[0] == kinds[1] else "is {}, not {}".format(*kinds)
                raise ConversionError(
                    f"The converted model doesn't match at {where}: the result {names[i]!r} {how}.\n"
                    f"{self._way_round(sample)}"
                )
        return (
            f"relative error {max(errors):.1e}, but the original's own results move by "
            f"{max(own[i] for i in wrong):.1e} with rounding or chance"
        )

    def _way_round(self, sample: Sample) -> str:
        if self._sizes(sample.inputs) != self._sizes(self.samples[0].inputs):
            return "Nothing was written. To convert it for one size, pass --shape and --fixed."
        return "Nothing was written. paddle_compat.to_torch(path) runs the model as a torch module."

    def _sensitivity(self, sample: Sample) -> list[float]:
        """How far each result moves when inputs and weights change in their last digits, as at a near tie."""
        generator, moves = torch.Generator().manual_seed(0), []

        def nudged(x: Tensor) -> Tensor:
            if not x.is_floating_point():
                return x
            change = torch.randn(x.shape, generator=generator) * 8 * torch.finfo(x.dtype).eps
            return carry_lod(x, (x * (1 + change)).to(x.dtype))

        for _ in range(4):
            values = {name: nudged(value) for name, value in self._model.values.items()}
            results = self._run(list(map(nudged, sample.inputs)), values)
            moves.append(list(map(_error, _with_lengths(results), _with_lengths(sample.results))))
        return [max(column) for column in zip(*moves)]

    def _ordered(self, example: Mapping[str, Tensor]) -> list[Tensor]:
        if example.keys() != set(self.names):
            raise ConversionError(f"The inputs must be {', '.join(self.names)}, not {', '.join(example)}.")
        types = {feed.name: feed.dtype for feed in self.feeds}
        return [example[name].to(types.get(name, torch.int64)) for name in self.names]

    def _sizes(self, inputs: Sequence[Tensor]) -> Sizes:
        by_name = dict(zip(self.names, inputs))
        sizes = {feed.name: list(by_name[feed.name].shape) for feed in self.feeds}
        for feed in self.feeds:
            if feed.has_lod:
                sizes[feed.name][:1] = [by_name[feed.name + LENGTHS].numel()]
        return sizes

    def _found(self, choices: Iterable[Sizes], seed: int) -> Sample | None:
        """The first sample that the original runs on, with finite results if some values give those."""
        tried = []
        for sizes in choices:
            if sizes in tried:
                continue
            tried.append(sizes)
            ran = None
            for style in self._distinct_styles():
                sample = self._sample(drawn(self.feeds, sizes, style, seed))
                if sample and all(x.isfinite().all() for x in sample.results):
                    self._styles.sort(key=lambda other: other != style)
                    return sample
                ran = ran or sample
            if ran:
                return ran
        return None

    def _distinct_styles(self) -> list[Style]:
        if all(feed.dtype.is_floating_point for feed in self.feeds):
            return list({style.is_positive: style for style in self._styles}.values())
        return list(self._styles)

    def _sample(self, inputs: list[Tensor]) -> Sample | None:
        try:
            results = self._run(inputs, self._model.values)
        except Exception as error:  # Each op has its own way to refuse an input.
            self._failure = self._failure or first_line(error)
            return None
        for name, result in zip(self._model.fetches, results):
            if not isinstance(result, Tensor):
                raise ConversionError(
                    f"The result {name!r} is a list of tensors, and a converted model gives only tensors. "
                    "Stack or concatenate it before you export the model."
                )
        return Sample(inputs, results)

    def _run(self, inputs: Sequence[Tensor], values: Mapping[str, Tensor]) -> list[Tensor]:
        scope, rest, fed = Scope(), iter(inputs), {}
        for name, value in values.items():
            scope.store(name, carry_lod(value, value.detach().to("cpu", copy=True)))
        for feed in self.feeds:
            x = fed[feed.name] = next(rest).clone()
            if feed.has_lod:
                lod = lengths_to_offsets([next(rest).tolist()])
                if not is_valid_lod(lod, len(x)):
                    raise ValueError(f"{feed.name}{LENGTHS} doesn't add up to its {len(x)} rows.")
                fed[feed.name] = with_lod(x, lod)
        storage = Storage(self._model.program, scope, torch.device("cpu"))
        storage.captured = {}  # A Layer's own tensors may be on a GPU, and the check must not change them.
        with on_place(CPUPlace()), torch.no_grad():
            return list(compiled(storage.program, fed, self._model.fetches)(list(fed.values()), storage))


def _with_lengths(results: Sequence[Tensor]) -> list[Tensor]:
    return [*results, *(torch.tensor(offsets_to_lengths(lod_of(x))[-1]) for x in results if lod_of(x))]


def _error(got: Tensor, wanted: Tensor) -> float:
    """The distance as a share of the result's norm or, for whole numbers, the share that differ."""
    if (got.shape, got.dtype) != (wanted.shape, wanted.dtype):
        return math.inf
    if not wanted.numel():
        return 0.0
    if not (wanted.is_floating_point() or wanted.is_complex()):
        return (got != wanted).double().mean().item()
    got, wanted = (x.to(torch.complex128 if x.is_complex() else torch.float64) for x in (got, wanted))
    # Runtimes differ in what follows from a NaN, so those places say nothing.
    difference = torch.where((got == wanted) | wanted.isnan(), 0, got - wanted)
    size = wanted[wanted.isfinite()].norm() + _SMALL * math.sqrt(wanted.numel())
    return (difference.norm() / size).nan_to_num(math.inf, math.inf).item()
