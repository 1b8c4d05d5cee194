"""A table of a network's layers, from one trial run."""

import contextlib
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch

from .. import nn, tensor
from .._core.checks import check_type
from .._core.state import state
from .._core.tensor import Tensor
from .._graph.program import Program, program_guard
from ..utils import flatten
from ..utils.tables import table

__all__ = ["summary"]


@contextlib.contextmanager
def watching(net: nn.Layer, layers: Sequence[nn.Layer], hook: Callable[..., None]) -> Iterator[None]:
    """`net` is in eval mode, and `hook(layer, inputs, outputs)` follows each call of the layers."""
    modes = {layer: layer.training for layer in net.sublayers(include_self=True)}
    with contextlib.ExitStack() as stack, torch.no_grad():
        for layer in layers:
            stack.callback(layer.register_forward_post_hook(hook).remove)
        for layer, training in reversed(modes.items()):  # A parent's mode is set before its children's.
            stack.callback(layer.train if training else layer.eval)
        net.eval()
        yield


def shapes_of(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [shapes_of(item) for item in value]
    return list(value.shape) if isinstance(value, Tensor) else []


def _is_shape(size: Any) -> bool:
    return not any(isinstance(item, list | tuple) or hasattr(item, "shape") and item.shape for item in size)


def _random_input(size: Any, dtype: Any) -> Any:
    """A tensor for a shape or an InputSpec, and a list for a list of them. An unknown size is 1."""
    if hasattr(size, "shape"):
        size, dtype = tuple(size.shape) or (int(size),), dtype or size.dtype
    size = (size,) if isinstance(size, int) else size
    dtypes = dtype if isinstance(dtype, list | tuple) else [dtype] * len(size)
    if not _is_shape(size):
        return [_random_input(*pair) for pair in zip(size, dtypes, strict=True)]
    known = [length for length in size if length not in (None, -1)]
    for length in known:
        check_type(length, "A size", int)
    if len(size) - len(known) > 1 or min(known, default=1) <= 0:
        raise ValueError(f"A shape's sizes must be positive, with at most one None or -1, not {size}.")
    return tensor.cast(
        tensor.rand([length if length in known else 1 for length in size]), dtypes[0] or "float32"
    )


def _listed_layers(net: nn.Layer) -> list[nn.Layer]:
    """A recurrent network is one row. Containers have none, nor has a network that has sublayers."""
    recurrent = [
        x for x in net.sublayers(include_self=True) if isinstance(x, nn.SimpleRNN | nn.LSTM | nn.GRU)
    ]
    hidden = {inner for layer in recurrent for inner in layer.sublayers()}
    layers = [net] if net in recurrent else net.sublayers() or [net]
    hidden |= {x for x in layers if isinstance(x, nn.Sequential | nn.LayerList) and x not in recurrent}
    return [x for x in layers if x not in hidden]


def summary(net: nn.Layer, input_size: Any = None, dtypes: Any = None, input: Any = None) -> dict[str, int]:
    """Print each layer that runs on `input`, or on random inputs of `input_size`, and count their parameters."""
    if input_size is None and input is None:
        raise ValueError("summary needs input_size or input.")
    calls: dict[nn.Layer, Any] = {}
    scratch = program_guard(Program()) if state.static and input is None else contextlib.nullcontext()
    with (
        scratch,
        watching(net, _listed_layers(net), lambda layer, *values: calls.update({layer: shapes_of(values)})),
    ):
        inputs = [input]
        if input is None:
            sizes = input_size if isinstance(input_size, list) else [input_size]
            inputs = _random_input([(size,) if isinstance(size, int) else size for size in sizes], dtypes)
        net(*inputs)

    def count(layers: Any, trainable_only: bool = False) -> int:
        parameters = (p for layer in layers for p in layer.parameters(include_sublayers=False))
        return sum(math.prod(p.shape) for p in parameters if p.trainable or not trainable_only)

    def label(layer: nn.Layer) -> str:
        return f"{type(layer).__name__}-{int(layer.full_name().rpartition('_')[2]) + 1}"

    def elements(shapes: Any) -> int:
        return abs(math.prod(shapes)) if _is_shape(shapes) else sum(map(elements, shapes))

    total, trainable = count(calls), count(calls, trainable_only=True)
    rows = [(label(layer), *shapes, f"{count([layer]):,}") for layer, shapes in calls.items()]
    lines = table(["Layer (type)", "Input Shape", "Output Shape", "Param #"], rows)
    counts = {"Total": total, "Trainable": trainable, "Non-trainable": total - trainable}
    floats = {
        "Input size": elements(shapes_of(flatten(inputs))),
        "Forward/backward pass size": 2 * sum(elements(outputs) for _, outputs in calls.values()),
        "Params size": total,
    }
    floats["Estimated Total Size"] = sum(floats.values())
    lines += [*(f"{name} params: {number:,}" for name, number in counts.items()), lines[0]]
    lines += [*(f"{name} (MB): {4 * number / 2**20:.2f}" for name, number in floats.items()), lines[0]]
    print("\n".join(lines))
    return {"total_params": total, "trainable_params": trainable}
