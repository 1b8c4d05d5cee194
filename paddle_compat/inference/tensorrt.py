"""Running a predictor's model through torch-tensorrt."""

import importlib.metadata
import threading
import warnings
from collections.abc import Callable
from typing import Any

import torch

from .._core.dtype import TO_TORCH
from .._formats.models import Model
from .config import LOW_PRECISIONS, Config

__all__ = ["get_trt_compile_version", "get_trt_runtime_version"]

Runner = Callable[[dict[str, Any]], list[Any]]


def get_trt_runtime_version() -> tuple[int, ...]:
    """Zeros if TensorRT isn't installed, as in a Paddle built without it."""
    try:
        return tuple(map(int, importlib.metadata.version("tensorrt").split(".")[:3]))
    except importlib.metadata.PackageNotFoundError:
        return 0, 0, 0


get_trt_compile_version = get_trt_runtime_version


def load_compiler(device: torch.device) -> Any:
    """The package `torch_tensorrt`, or None, with a warning, where it can't be used."""
    why = "the model isn't on a GPU"
    if device.type == "cuda":
        try:
            import torch_tensorrt
        except ImportError as error:
            why = f"torch-tensorrt can't be imported ({error}). Install paddle_compat[tensorrt]"
        else:
            return torch_tensorrt
    warnings.warn(f"The model runs on torch, not TensorRT: {why}.", stacklevel=1)
    return None


def tensorrt_runner(model: Model, config: Config, device: torch.device, compiler: Any) -> Runner:
    """With ranges of shapes, one engine serves them all. Otherwise each new shape gets its own, when first seen."""
    from ..interop.exporting import exported_program

    variables = list(map(model.program.global_block().var, model.feeds))
    settings, engines, lock = config._settings, {}, threading.Lock()
    options = {"workspace_size": settings["workspace"], "min_block_size": settings["min_subgraph"]}
    if low := LOW_PRECISIONS.get(config.tensorrt_precision_mode()):
        options |= {"enable_autocast": True, "autocast_low_precision_type": low}

    def build(ranges: list[Any]) -> Any:
        program = exported_program(
            model, dict(zip(model.feeds, (most for _, _, most in ranges))), device, ranges
        )
        inputs = []
        for var, (least, usual, most) in zip(variables, ranges):
            shapes = (
                {"shape": most}
                if least == most
                else {"min_shape": least, "opt_shape": usual, "max_shape": most}
            )
            inputs.append(compiler.Input(**shapes, dtype=TO_TORCH[var.dtype]))
        return compiler.dynamo.compile(
            program, arg_inputs=inputs, device=device, truncate_double=True, **options
        )

    def run(feeds: dict[str, Any]) -> list[Any]:
        inputs = [feeds[name] for name in model.feeds]
        ranges = [_range(config, name, tuple(x.shape)) for name, x in zip(model.feeds, inputs)]
        with lock, torch.no_grad():  # An engine has one execution context.
            if (key := tuple(ranges)) not in engines:
                engines[key] = build(ranges)
            results = engines[key](*inputs)
        return list(results) if isinstance(results, list | tuple) else [results]

    return run


def _range(config: Config, name: str, shape: tuple[int, ...]) -> tuple[tuple[int, ...], ...]:
    least, usual, most = map(tuple, config._shape_ranges.get(name, (shape, shape, shape)))
    if len(shape) != len(least) or not all(a <= n <= b for a, n, b in zip(least, shape, most)):
        raise ValueError(
            f"{name!r} has shape {list(shape)}, outside TensorRT's range {list(least)} to {list(most)}."
        )
    return least, usual, most
