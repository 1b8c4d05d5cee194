"""Running a predictor's model through torch-tensorrt."""

import importlib.metadata
import threading
import warnings
from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any

import torch

from .._core.dtype import TO_TORCH
from .._formats.models import Model
from .._formats.shape_ranges import Shape, ShapeRange, read_ranges
from .config import Config

__all__ = ["get_trt_compile_version", "get_trt_runtime_version"]

Feeds = dict[str, Any]
Runner = Callable[[Feeds], list[Any]]
Ranges = tuple[ShapeRange, ...]
#: Each engine holds a copy of the weights on the GPU.
MOST_ENGINES = 8


def get_trt_runtime_version() -> tuple[int, ...]:
    """Zeros if TensorRT isn't installed, as in a Paddle built without it."""
    for name in ("tensorrt-cu13", "tensorrt-cu12", "tensorrt"):
        try:
            return tuple(map(int, importlib.metadata.version(name).split(".")[:3]))
        except importlib.metadata.PackageNotFoundError:
            continue
    return 0, 0, 0


get_trt_compile_version = get_trt_runtime_version


def _warn(why: str) -> None:
    warnings.warn(f"The model runs on torch, not TensorRT: {why}.", stacklevel=1)


def load_compiler(device: torch.device) -> Any:
    """The package `torch_tensorrt`, or None, with a warning, where it can't be used."""
    if device.type != "cuda":
        _warn("the model isn't on a GPU")
        return None
    try:
        import torch_tensorrt
    except Exception as error:  # It raises a plain Exception when it can't load TensorRT's libraries.
        _warn(f"torch-tensorrt can't be imported ({error}). Install paddle_compat[tensorrt]")
        return None
    return torch_tensorrt


class _FixedSize(Exception):
    """Tracing tied the model to one size of a range."""


class Engines:
    """A Runner. One engine serves a range of shapes, and an input without a range gets one for each shape."""

    def __init__(
        self, model: Model, config: Config, device: torch.device, compiler: Any, plain: Callable[[], Runner]
    ) -> None:
        """`model` has no unused input. `plain` makes the Runner for what TensorRT can't take."""
        self._model, self._device, self._compiler, self._plain = model, device, compiler, cache(plain)
        self._names, settings = model.feeds, config._settings
        self._options = {"workspace_size": settings["workspace"], "min_block_size": settings["min_subgraph"]}
        ranges = read_ranges(config._tuned_file) if config._tuned_file else {}
        ranges |= config._shape_ranges
        self._ranges = {name: ranges[name] for name in self._names if name in ranges}
        for name, sizes in self._ranges.items():
            if not sizes.holds(sizes.usual):
                shown = ", ".join(str(list(shape)) for shape in sizes)
                raise ValueError(
                    f"The least, usual and greatest shapes of {name!r} are out of order: {shown}."
                )
        self._grows, self._takes_ranges = config.trt_allow_build_at_runtime(), True
        self._engine, self._lock = lru_cache(MOST_ENGINES)(self._built), threading.Lock()

    def __call__(self, feeds: Feeds) -> list[Any]:
        shapes = [tuple(feeds[name].shape) for name in self._names]
        with self._lock, torch.no_grad():  # An engine has one execution context.
            ranges = tuple(map(self._range, self._names, shapes))
            if self._takes_ranges:
                try:
                    return self._engine(ranges)(feeds)
                except _FixedSize:
                    self._takes_ranges = False
            return self._engine(tuple(ShapeRange(shape, shape, shape) for shape in shapes))(feeds)

    def _range(self, name: str, shape: Shape) -> ShapeRange:
        known = self._ranges.get(name, ShapeRange(shape, shape, shape))
        if self._grows:
            if not known.holds(shape):
                self._engine.cache_clear()  # The wider engine serves all that the others did.
            known = self._ranges[name] = known.widened(shape)
        if not known.holds(shape):
            raise ValueError(
                f"{name!r} has shape {list(shape)}, "
                f"outside TensorRT's range {list(known.least)} to {list(known.most)}."
            )
        return known

    def _built(self, ranges: Ranges) -> Runner:
        from ..interop.exporting import exported_program

        shapes = {name: sizes.most for name, sizes in zip(self._names, ranges)}
        try:
            program = exported_program(self._model, shapes, self._device, ranges)
        except Exception as error:
            if any(sizes.least != sizes.most for sizes in ranges):
                raise _FixedSize from error
            _warn(f"it can't be traced ({str(error).strip().partition(chr(10))[0].rstrip('.')})")
            return self._plain()
        _check_free(program, ranges)
        # The graph states each op's precision, and TensorRT follows it.
        engine = self._compiler.dynamo.compile(
            program,
            arg_inputs=list(map(self._input, self._names, ranges)),
            device=self._device,
            truncate_double=True,
            **self._options,
        )
        names = self._names

        def run(feeds: Feeds) -> list[Any]:
            results = engine(*(feeds[name] for name in names))
            return list(results) if isinstance(results, list | tuple) else [results]

        return run

    def _input(self, name: str, sizes: ShapeRange) -> Any:
        dtype = TO_TORCH[self._model.program.global_block().var(name).dtype]
        least, usual, most = sizes
        if least == most:
            return self._compiler.Input(shape=most, dtype=dtype)
        return self._compiler.Input(min_shape=least, opt_shape=usual, max_shape=most, dtype=dtype)


def _check_free(program: torch.export.ExportedProgram, ranges: Ranges) -> None:
    inputs = program.graph.find_nodes(op="placeholder")[-len(ranges) :] if ranges else []
    for node, (least, _, most) in zip(inputs, ranges):
        if any(a < b and not _is_free(size) for size, a, b in zip(node.meta["val"].shape, least, most)):
            raise _FixedSize


def _is_free(size: int | torch.SymInt) -> bool:
    return not str(size).isdecimal()
