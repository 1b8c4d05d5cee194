"""The base of the layers that make a model one rank's part of a job."""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any

from .._core.checks import check_type
from .._core.state import state
from .._core.tensor import Tensor
from ..nn import Layer


def may_be_statistic(parameter: Any) -> bool:
    """Paddle keeps running statistics as frozen parameters. A large one is taken to be a frozen weight."""
    return parameter.stop_gradient and parameter._t.numel() <= 2**20


def hidden_tensors(result: Any) -> list[Any]:
    """The torch values of the Tensors inside a toolkit's own result classes, where DDP and FSDP2 don't look."""
    if isinstance(result, Tensor):
        return [result._t]
    if isinstance(result, Mapping):
        result = list(result.values())
    elif is_dataclass(result) and not isinstance(result, type):
        result = [getattr(result, field.name) for field in fields(result)]
    elif not isinstance(result, list | tuple):
        result = [x for x in getattr(result, "__dict__", {}).values() if isinstance(x, Tensor)]
    return [value for item in result for value in hidden_tensors(item)]


class ModelWrapper(Layer):
    """Its state dict is the wrapped layer's, so that a checkpoint loads with or without the wrapper."""

    def __init__(self, layers: Layer, kind: str) -> None:
        check_type(layers, "layers", Layer)
        assert not state.static, (
            f"{type(self).__name__} works in dygraph mode only. A static program uses fleet."
        )
        super().__init__(f"{layers.full_name()}_{kind}")
        self._layers = layers

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        return self._layers(*inputs, **kwargs)

    def _own_or_wrapped(self, name: str) -> Any:
        """A `__getattr__` for the wrappers that show the wrapped layer's attributes."""
        try:
            return Layer.__getattr__(self, name)
        except AttributeError:
            if name.startswith("__") or "_layers" not in vars(self).get("_sub_layers", ()):
                raise
            return getattr(self._layers, name)

    def state_dict(self, *args: Any, **kwargs: Any) -> Any:
        return self._layers.state_dict(*args, **kwargs)

    def set_state_dict(self, *args: Any, **kwargs: Any) -> Any:
        return self._layers.set_state_dict(*args, **kwargs)

    def set_dict(self, *args: Any, **kwargs: Any) -> Any:
        return self.set_state_dict(*args, **kwargs)

    load_dict = set_dict
