"""TracedLayer: the 1.x way to export a dygraph Layer."""

from collections.abc import Sequence
from typing import Any

from .._core.arrays import to_numpy
from .._core.checks import check_type
from .._core.scalar_array import convertible
from .._core.state import state
from .._core.tensor import Tensor
from .._formats import models, parameters
from .._formats.files import together
from .._graph.program import Program
from .._graph.scope import Scope
from ..nn import Layer
from ..static import BuildStrategy, ExecutionStrategy, InputSpec
from ..tensor import to_tensor
from .saving import trace
from .tracing import ConcreteProgram, in_port_order

__all__ = ["TracedLayer"]


class TracedLayer:
    """Made by `trace`. It shares the layer's parameters, and keeps the branches that depend on its inputs."""

    def __init__(self, traced: ConcreteProgram) -> None:
        self._traced = traced

    @property
    def program(self) -> Program:
        return self._traced.main_program

    @staticmethod
    def trace(layer: Layer, inputs: Any) -> tuple[Any, "TracedLayer"]:
        """The layer's result for `inputs`, and the traced layer."""
        if not isinstance(layer, Layer):
            raise AssertionError(f"layer must be a paddle.nn.Layer, not {type(layer).__name__}.")
        inputs = list(inputs) if isinstance(inputs, list | tuple) else [inputs]
        for x in inputs:
            check_type(x, "each element of inputs", Tensor)
        # As in Paddle, the batch size of the example doesn't bind later calls.
        specs = [InputSpec([-1, *x.shape[1:]][: x.ndim], x.dtype, f"feed_{i}") for i, x in enumerate(inputs)]
        return layer(*inputs), TracedLayer(trace(layer, specs))

    def set_strategy(self, build_strategy: object = None, exec_strategy: object = None) -> None:
        """The strategies only tune Paddle's executor."""
        check_type(build_strategy, "build_strategy", (BuildStrategy, type(None)))
        check_type(exec_strategy, "exec_strategy", (ExecutionStrategy, type(None)))

    def __call__(self, inputs: Sequence[object]) -> list[Any]:
        """The results, as arrays."""
        if not isinstance(inputs, list | tuple) or len(inputs) != len(self._traced.inputs):
            raise AssertionError(f"inputs must be a list of {len(self._traced.inputs)} tensors.")
        results = in_port_order(self._traced([x if isinstance(x, Tensor) else to_tensor(x) for x in inputs]))
        return [convertible(to_numpy(x._t)) for x in results if isinstance(x, Tensor)]

    def save_inference_model(
        self, path: Any = None, feed: Any = None, fetch: Any = None, **kwargs: Any
    ) -> None:
        """`feed` and `fetch` are positions among the inputs and results. Paddle 1.8 calls `path` `dirname`."""
        path = kwargs.pop("dirname", path)
        check_type(path, "path", str)
        ends = []
        for name, chosen, variables in (
            ("feed", feed, self._traced.inputs),
            ("fetch", fetch, self._traced.outputs),
        ):
            check_type(chosen, name, (list, type(None)))
            for position in chosen or ():
                check_type(position, f"each element of {name}", int)
            ends.append(
                [var.name for var in (variables if chosen is None else [variables[i] for i in chosen])]
            )
        program = models.for_inference(self.program, ends[0], ends[1])
        values = parameters.values_of(parameters.persistables(program), Scope())
        if state.level.exports_to_folders:
            with together():
                models.write_program(f"{path}/__model__", program)
                parameters.write_separate(path, values)
        elif not path or path.endswith(("/", "\\")):
            raise ValueError(f"path must end in a prefix for the files' names, but is {path!r}.")
        else:
            models.write_model(path, program, values)
