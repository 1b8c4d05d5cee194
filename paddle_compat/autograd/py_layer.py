"""PyLayer: an operation whose backward pass the user writes."""

from collections.abc import Iterator, Sequence
from itertools import repeat
from types import MethodType
from typing import Any

import torch

from .._core.errors import OpError
from .._core.state import state
from .._core.tensor import Tensor, wrap

__all__ = ["EagerPyLayer", "EagerPyLayerContext", "Function", "PyLayer", "PyLayerContext"]


#: Stands for a saved tensor, while torch holds its value.
_PLACEHOLDER = wrap(torch.empty(0))


class PyLayerContext:
    """What `forward` leaves for `backward`. It takes any attribute."""

    container: Sequence[Any] = ()
    not_inplace_tensors: Sequence[Tensor] = ()
    non_differentiable: Sequence[Tensor] = ()
    materialize_grads = True

    def save_for_backward(self, *tensors: Any) -> None:
        self.container = tensors

    def saved_tensor(self) -> Any:
        return self.container

    @property
    def saved_tensors(self) -> Any:
        return self.container

    def mark_not_inplace(self, *args: Tensor) -> None:
        """Inputs that `forward` returns unchanged. Any other that it returns counts as written in place."""
        self.not_inplace_tensors = args

    def mark_non_differentiable(self, *args: Tensor) -> None:
        self.non_differentiable = args

    def set_materialize_grads(self, value: bool) -> None:
        """Whether an unused output's gradient arrives as zeros, or as None."""
        self.materialize_grads = value


def _tensors_in(value: Any) -> list[Tensor]:
    """The tensors that an argument or a result stands for: itself, or those in a list."""
    return [x for x in (value if isinstance(value, list | tuple) else [value]) if isinstance(x, Tensor)]


def _refilled(value: Any, supply: Iterator[Any]) -> Any:
    """`value`, with the next of `supply` for each of its tensors."""
    if isinstance(value, list | tuple) and _tensors_in(value):
        return type(value)(next(supply) if isinstance(x, Tensor) else x for x in value)
    return next(supply) if isinstance(value, Tensor) else value


class _Call:
    """One use of a PyLayer. After `forward` it holds no result, as that would tie the graph in a cycle."""

    def __init__(self, layer: type["PyLayer"], args: Sequence[Any], kwargs: dict[str, Any]) -> None:
        self.layer, self.context = layer, PyLayerContext()
        self.arguments: Any = args, kwargs
        groups = [found for value in (*args, *kwargs.values()) if (found := _tensors_in(value))]
        self.inputs = [x for group in groups for x in group]
        self.needs = [[x._t.requires_grad for x in group] for group in groups]
        self.results: Any = None

    def forward(self, node: Any) -> tuple[torch.Tensor, ...]:
        context, (args, kwargs) = self.context, self.arguments
        self.results = self.layer.forward(context, *args, **kwargs)
        results = self.results if isinstance(self.results, list | tuple) else [self.results]
        outputs = [x for result in results for x in _tensors_in(result)]
        if not outputs:
            raise OpError(f"{self.layer.__name__}.forward must return at least one Tensor.")
        #: For each result that takes a gradient: the length of its list, or None for one tensor.
        self.lengths = [
            None if isinstance(r, Tensor) else len(_tensors_in(r)) for r in results if _tensors_in(r)
        ]
        node.save_for_backward(*(x._t for value in context.container for x in _tensors_in(value)))
        node.mark_non_differentiable(*(x._t for x in context.non_differentiable))
        node.set_materialize_grads(context.materialize_grads)
        self.saved = [_refilled(value, repeat(_PLACEHOLDER)) for value in context.container]
        context.container = context.non_differentiable = ()
        return tuple(x._t for x in outputs)

    def backward(self, node: Any, grads: Sequence[torch.Tensor | None]) -> list[torch.Tensor | None]:
        saved = map(wrap, node.saved_tensors)
        self.context.container = tuple(_refilled(value, saved) for value in self.saved)
        # `backward` may write to a gradient, and torch shares them among tensors.
        supply = (None if grad is None else wrap(grad.clone()) for grad in grads)
        given = [next(supply) if n is None else tuple(next(supply) for _ in range(n)) for n in self.lengths]
        try:
            results = self.layer.backward(self.context, *given)
        finally:
            self.context.container = ()
        return self._checked(list(results) if isinstance(results, list | tuple) else [results])

    def _checked(self, results: list[Any]) -> list[torch.Tensor | None]:
        name, count = f"{self.layer.__name__}.backward", len(self.needs)
        if not any(map(any, self.needs[len(results) :])):  # The last inputs need none, and may be left out.
            results += [None] * (count - len(results))
        if len(results) != count:
            if len(results) != sum(map(len, self.needs)):
                raise OpError(f"{name} must return {count} gradients, one for each tensor given to forward.")
            flat = results
        else:
            flat = [
                grad
                for result, needs in zip(results, self.needs)
                for grad in (result if isinstance(result, list | tuple) else [result] * len(needs))
            ]
        for grad, needed in zip(flat, (need for needs in self.needs for need in needs), strict=True):
            if grad is not None and not isinstance(grad, Tensor):
                raise OpError(f"{name} must return Tensors or None, not {type(grad).__name__}.")
            if grad is not None and not needed:
                raise OpError(f"{name} must return None for an input whose stop_gradient is True.")
        return [None if grad is None else grad._t for grad in flat]


class _Node(torch.autograd.Function):
    @staticmethod
    def forward(node: Any, call: _Call, *values: torch.Tensor) -> Any:
        node.call, node.shapes = call, [value.shape for value in values]
        return call.forward(node)

    @staticmethod
    def backward(node: Any, *grads: Any) -> Any:
        results = zip(node.call.backward(node, grads), node.shapes)
        # Before 2.5 a scalar's gradient has the shape [1].
        return None, *(
            g.reshape(s) if g is not None and g.numel() == s.numel() == 1 else g for g, s in results
        )


class PyLayer:
    """Subclass this with the static methods `forward(ctx, ...)` and `backward(ctx, *grads)`, then call `apply`."""

    @staticmethod
    def forward(ctx: Any, *args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError("A PyLayer must define forward.")

    @staticmethod
    def backward(ctx: Any, *args: Any) -> Any:
        raise NotImplementedError("A PyLayer must define backward.")

    @classmethod
    def apply(cls, *args: Any, **kwargs: Any) -> Any:
        if state.static and state.tracing and state.convert:
            return state.convert(MethodType(vars(PyLayer)["apply"].__func__, cls))(*args, **kwargs)
        if state.static:
            raise NotImplementedError(f"The PyLayer {cls.__name__} can't be recorded in a static program.")
        call = _Call(cls, args, kwargs)
        values = iter(_Node.apply(call, *(x._t for x in call.inputs)))
        results, inputs, unchanged = call.results, call.inputs, call.context.not_inplace_tensors
        call.results, call.arguments, call.inputs, call.context.not_inplace_tensors = None, None, [], ()
        in_place = set(map(id, inputs)) - set(map(id, unchanged))

        def connected(result: Any) -> Any:
            return _refilled(
                result, (_output(x, next(values), id(x) in in_place) for x in _tensors_in(result))
            )

        if not isinstance(results, list | tuple):
            return connected(results)
        return (
            connected(results[0])
            if len(results) == 1 and isinstance(results, tuple)
            else type(results)(map(connected, results))
        )


def _output(result: Tensor, value: torch.Tensor, in_place: bool) -> Tensor:
    if not in_place:
        out = wrap(value)
        out._place = result._place
        return out
    if value.requires_grad and torch.is_grad_enabled():
        if result._t.requires_grad and result._t.is_leaf:
            raise ValueError(
                f"The leaf tensor {result.name!r} needs a gradient, so forward can't return it as changed in "
                "place. Call ctx.mark_not_inplace on it, or return a copy."
            )
        result._t = value
    return result


Function = EagerPyLayer = PyLayer
EagerPyLayerContext = PyLayerContext
