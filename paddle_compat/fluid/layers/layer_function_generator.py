"""Layer functions made from an op's type, and the decorators that Paddle writes their docstrings with."""

import re
from collections.abc import Callable
from typing import Any, TypeVar

from ..._core.tensor import Tensor
from ..._graph.by_slots import call_by_slots
from ..._graph.storage import write_to
from ..._ops import find_op
from ...nn.named_activation import activate
from ..legacy import legacy
from ..op_protos import OpProtoHolder as OpProtoHolder

__all__ = ["autodoc", "generate_activation_fn", "generate_layer_fn", "templatedoc"]

F = TypeVar("F", bound=Callable[..., Any])


def _convert_(name: str) -> str:
    """A slot's name as a keyword."""
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", name).lower()


def generate_layer_fn(op_type: str) -> Callable[..., Tensor]:
    """Inputs go by position or by their slots' names in snake case. Other keywords are attributes."""
    entry = find_op(op_type)

    def layer(*args: Any, name: str | None = None, act: str | None = None, **attrs: Any) -> Tensor:
        rest, result = iter(args), entry.outputs[0].name
        inputs = {
            slot.name: attrs.pop(key) if (key := _convert_(slot.name)) in attrs else next(rest, None)
            for slot in entry.inputs
        }
        target = attrs.pop(_convert_(result), None)
        out = call_by_slots(op_type, inputs, attrs)[result]
        return activate(out if target is None else write_to(target, out), act)

    layer.__name__ = layer.__qualname__ = op_type
    return legacy(layer)


generate_activation_fn = generate_layer_fn


def autodoc(comment: str = "") -> Callable[[F], F]:
    def decorate(func: F) -> F:
        func.__doc__ = f"The op `{func.__name__}` as a layer. {comment}"
        return func

    return decorate


def templatedoc(op_type: str | None = None) -> Callable[[F], F]:
    """Paddle fills a docstring's `${...}` with the op's own comments. Ours have none, so they are dropped."""

    def decorate(func: F) -> F:
        func.__doc__ = func.__doc__ and re.sub(r"\$\{\w+\}", "", func.__doc__)
        return func

    return decorate
