"""TranslatedLayer: an exported model as a Layer, which can be trained further."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import torch

from .._core import unique_name
from .._core.lod import each_tensor
from .._core.parameter import Parameter
from .._core.place import current_device
from .._core.state import state
from .._core.tensor import Tensor, wrap
from .._executor.executor import Storage, compiled
from .._formats.ends import feed_names, fetch_names
from .._formats.models import Model, in_mode
from .._graph.inlining import inline
from .._graph.program import Program
from .._graph.scope import Scope
from ..nn import Layer
from ..static import InputSpec
from ..tensor import to_tensor
from .dy2static.calls import ConversionOptions

__all__ = ["TranslatedLayer"]

INFER_MODEL_SUFFIX, INFER_PARAMS_SUFFIX, INFER_PARAMS_INFO_SUFFIX = (
    ".pdmodel",
    ".pdiparams",
    ".pdiparams.info",
)


class _Method:
    """One of the saved functions."""

    def __init__(self, layer: "TranslatedLayer", name: str) -> None:
        self.layer, self.__name__ = layer, name

    def __call__(self, *inputs: object) -> object:
        return self.layer._run(self.__name__, inputs)


class TranslatedLayer(Layer):
    """`details` maps a variable's name to what `jit.save` noted of it, such as whether it is trainable."""

    def __init__(self, models: Mapping[str, Model], details: Mapping[str, Mapping[str, object]]) -> None:
        super().__init__()
        #: Each tensor's key in this layer, by its name in the programs.
        self._keys: dict[str, str] = {}
        self._programs = {name: model.program for name, model in models.items()}
        self._by_mode: dict[tuple[str, bool], Program] = {}
        for method, model in models.items():
            updated = {name for op in model.program._all_ops() for name in op.output_arg_names}
            for name, value in model.values.items():
                if name not in self._keys:
                    is_weight = value.is_floating_point() and name not in updated
                    usual = {"trainable": True} if is_weight else {}
                    self._add(name, value.to(current_device()), details.get(name, usual))
            if method != "forward":
                if hasattr(self, method):
                    raise ValueError(f"A saved function can't be called {method!r}, which every Layer has.")
                setattr(self, method, _Method(self, method))
        self.eval()

    def _add(self, name: str, value: torch.Tensor, details: Mapping[str, object]) -> None:
        own_name = unique_name.generate(name)
        if details.get("trainable") is not None:
            key = self._keys[name] = f"param_{len(self._parameters)}"
            trainable = value.is_floating_point() and not details.get("stop_gradient", False)
            self.add_parameter(key, Parameter(value, own_name, trainable))
        else:
            key = self._keys[name] = f"buffer_{len(self._buffers)}"
            buffer = wrap(value)
            buffer.name, buffer.persistable = own_name, True
            self.register_buffer(key, buffer)

    def program(self, method_name: str = "forward") -> Program:
        """The saved function's program, in the layer's present mode."""
        if method_name not in self._programs:
            raise ValueError(f"The model has no function {method_name!r}, only {', '.join(self._programs)}.")
        training = self.training and state.level.loaded_model_follows_mode
        if (method_name, training) not in self._by_mode:
            self._by_mode[method_name, training] = in_mode(self._programs[method_name], training)
        program = self._by_mode[method_name, training]
        program._captured = {name: getattr(self, key) for name, key in self._keys.items()}
        return program

    def _specs(self, method_name: str, ends: Callable[[Program], list[str]]) -> list[InputSpec]:
        program = self.program(method_name)
        return [InputSpec.from_tensor(program.global_block().var(name)) for name in ends(program)]

    def _input_spec(self, method_name: str = "forward") -> list[InputSpec]:
        return self._specs(method_name, feed_names)

    def _output_spec(self, method_name: str = "forward") -> list[InputSpec]:
        return self._specs(method_name, fetch_names)

    def forward(self, *inputs: Any) -> Any:
        return self._run("forward", inputs)

    def _run(self, method_name: str, inputs: Sequence[object]) -> object:
        program = self.program(method_name)
        names, fetches = feed_names(program), fetch_names(program)
        if len(inputs) != len(names):
            raise ValueError(f"The model takes {len(names)} inputs ({', '.join(names)}), not {len(inputs)}.")
        if not all(isinstance(x, Tensor | np.ndarray) for x in inputs):
            raise TypeError("The model's inputs must be Tensors or arrays.")
        tensors = {name: x if isinstance(x, Tensor) else to_tensor(x) for name, x in zip(names, inputs)}
        if state.static:
            results = inline(program, tensors, fetches)
        else:
            feeds = {name: x._t for name, x in tensors.items()}
            function = compiled(program, feeds, fetches, connected=True)
            values = function(list(feeds.values()), Storage(program, Scope(), current_device()))
            results = [each_tensor(wrap, value) for value in values]
        return results[0] if len(results) == 1 else results


for _function in (TranslatedLayer.forward, TranslatedLayer._run, _Method.__call__):
    ConversionOptions(not_convert=True).attach(_function)
