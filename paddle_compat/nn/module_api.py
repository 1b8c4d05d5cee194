"""The methods that Paddle 3 gave Layer after torch's Module."""

from collections.abc import Iterator, Mapping
from functools import reduce
from typing import Any, NamedTuple

from .._core.dtype import as_dtype
from .._core.parameter import Trainable
from .._core.state import state

#: The attributes that Paddle 3 took from torch. For each, the classes that have it, and their field that it stands for.
TORCHS_NAMES = {
    "_modules": {"Layer": "_sub_layers"},
    "_non_persistent_buffers_set": {"Layer": "_non_persistable_buffer_names_set"},
    "dilation": {"Fold": "dilations"},
    "dim": {"CosineSimilarity": "_axis", "GLU": "_axis"},
    "eps": {"PairwiseDistance": "epsilon"},
    "kernel_size": {"Fold": "kernel_sizes"},
    "lambd": {"Hardshrink": "_threshold", "Softshrink": "_threshold"},
    "norm": {"PairwiseDistance": "p"},
    "output_size": {
        "Fold": "output_sizes",
        "AdaptiveAvgPool2D": "_output_size",
        "AdaptiveAvgPool3D": "_output_size",
    },
    "padding": {"Fold": "paddings"},
    "padding_idx": {"Embedding": "_padding_idx"},
    "return_indices": {
        "AdaptiveMaxPool1D": "return_mask",
        "AdaptiveMaxPool2D": "_return_mask",
        "AdaptiveMaxPool3D": "_return_mask",
    },
    "stride": {"Fold": "strides"},
}


def field_of(layer: object, name: str) -> str:
    """The field that one of `TORCHS_NAMES` stands for in this layer, or else the name itself."""
    for kind in type(layer).__mro__ if state.level.sizes_as_in_torch else ():
        if kind.__name__ in TORCHS_NAMES[name] and kind.__module__.startswith("paddle_compat.nn."):
            return TORCHS_NAMES[name][kind.__name__]
    return name


class IncompatibleKeys(NamedTuple):
    missing_keys: list[str]
    unexpected_keys: list[str]


class ModuleApi:
    """A base of Layer."""

    #: `amp.decorate` leaves a layer that has cleared this in float32, as the gate of a mixture of experts does.
    _cast_to_low_precision = True

    def modules(self: Any) -> Iterator[Any]:
        return iter(self.sublayers(include_self=True))

    def named_modules(
        self: Any, memo: Any = None, prefix: str = "", remove_duplicate: bool = True
    ) -> Iterator[Any]:
        return self.named_sublayers(prefix, True, memo, remove_duplicate)

    def add_module(self: Any, name: str, module: Any) -> None:
        self.add_sublayer(name, module)

    register_module = add_module

    def register_forward_hook(self: Any, hook: Any, **options: bool) -> Any:
        return self.register_forward_post_hook(hook, **options)

    def register_parameter(self: Any, name: str, param: Any) -> None:
        self.add_parameter(name, param)

    def get_sublayer(self: Any, target: str) -> Any:
        """The layer at a dotted path."""
        layer = reduce(getattr, target.split("."), self) if target else self
        if not isinstance(layer, ModuleApi):
            raise AttributeError(f"{target!r} is not a layer.")
        return layer

    def set_sublayer(self: Any, target: str, layer: Any, strict: bool = False) -> None:
        if strict:
            self.get_sublayer(target)
        path, _, name = target.rpartition(".")
        self.get_sublayer(path).add_sublayer(name, layer)

    get_submodule, set_submodule = get_sublayer, set_sublayer

    def get_parameter(self: Any, target: str) -> Any:
        if not isinstance(parameter := reduce(getattr, target.split("."), self), Trainable):
            raise AttributeError(f"{target!r} is not a parameter.")
        return parameter

    def get_buffer(self: Any, target: str) -> Any:
        path, _, name = target.rpartition(".")
        if name not in (buffers := self.get_sublayer(path)._buffers):
            raise AttributeError(f"{target!r} is not a buffer.")
        return buffers[name]

    def load_state_dict(
        self: Any, state_dict: Mapping[str, Any], strict: bool = True, assign: bool = False
    ) -> IncompatibleKeys:
        if assign:
            raise NotImplementedError("assign=True is not supported: values are copied.")
        keys = IncompatibleKeys(*self.set_state_dict(state_dict))
        if strict and any(keys):
            raise RuntimeError(f"The state dict doesn't fit {type(self).__name__}: {keys}.")
        return keys

    def requires_grad_(self: Any, requires_grad: bool = True) -> Any:
        for parameter in self.parameters():
            parameter.stop_gradient = not requires_grad
        return self

    def zero_grad(self: Any, set_to_none: bool = True) -> None:
        self.clear_gradients(not set_to_none)

    def type(self: Any, dst_type: Any) -> Any:
        """Cast every parameter and buffer, those of integers too."""
        return self._to_impl(dtype=as_dtype(dst_type), floating_only=False)

    def double(self: Any) -> Any:
        return self.astype("float64")

    def half(self: Any) -> Any:
        return self.astype("float16")

    def cpu(self: Any) -> Any:
        return self.to("cpu")

    def cuda(self: Any, device: Any = None) -> Any:
        return self.to(f"gpu:{device}" if isinstance(device, int) else device or "gpu")
