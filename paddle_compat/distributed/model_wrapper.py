"""The base of the layers that make a model one rank's part of a job."""

from typing import Any

from .._core.checks import check_type
from .._core.state import state
from ..nn import Layer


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
