"""The part of Layer that reads, loads and moves its tensors."""

import warnings
from collections import OrderedDict
from collections.abc import Callable, Iterator
from operator import methodcaller
from typing import Any

import numpy as np
import torch

from .._core import unique_name
from .._core.arrays import from_numpy
from .._core.dtensors import overwrite
from .._core.dtype import FLOAT, VarType, as_dtype, dtype_name, torch_dtype
from .._core.place import Place, as_place, current_device
from .._core.state import state
from .._core.tensor import Tensor, wrap
from .._graph.program import default_main_program
from .._graph.scope import global_scope
from ..tensor._torch_orders import or_torchs_order
from .hooks import HookRemoveHelper
from .lazy import allocate


def _as_torch(value: Any) -> torch.Tensor:
    if isinstance(value, Tensor) and not value._is_variable:
        return value._t.detach()
    return value if isinstance(value, torch.Tensor) else from_numpy(np.array(value))


def _load(target: Any, value: torch.Tensor) -> None:
    if target._is_variable:
        global_scope().var(target.name).get_tensor().set(wrap(value).numpy(), as_place(None))
    else:
        allocate(target)
        overwrite(target._t, value)


def _convert(tensor: Any, place: Place | None, dtype: torch.dtype | None) -> None:
    """Change a tensor's device or type in place, so that optimizers and tied layers follow."""
    value = tensor._t
    device = value.device if place is None else place.device
    grad = value.grad if value.is_leaf else None
    if value.is_leaf:
        value.grad = None
        value.data = value.data.to(device, dtype)
        value.grad = None if grad is None else grad.to(device, dtype)
    else:
        tensor._t = value.to(device, dtype)
    if place is not None:
        tensor._place = place


class LayerState:
    """A base of Layer, which supplies the tables and the walks over them."""

    @or_torchs_order(2, str, "prefix keep_vars")
    def state_dict(
        self: Any,
        destination: Any = None,
        include_sublayers: bool = True,
        structured_name_prefix: str = "",
        use_hook: bool = True,
        keep_vars: bool | None = None,
        *,
        prefix: str | None = None,
    ) -> Any:
        """The parameters and persistable buffers, by their dotted attribute names.

        A call with torch's `prefix` detaches them unless it sets `keep_vars`, as in torch.
        """
        keep_vars = prefix is None if keep_vars is None else keep_vars
        structured_name_prefix = prefix or structured_name_prefix
        found = self._state_dict_impl(destination, include_sublayers, structured_name_prefix, False, use_hook)
        return found if keep_vars else OrderedDict((key, value.detach()) for key, value in found.items())

    def sharded_state_dict(self: Any, structured_name_prefix: str = "") -> dict[str, Any]:
        """The state dict, with each tensor's place in the whole that ranks share, for `dist.save_state_dict`."""
        from ..distributed.flex_checkpoint.dcp.sharded_weight import build_sharded_state_dict

        own = self.state_dict(structured_name_prefix="", include_sublayers=False)
        axes = {key: value.split_axis for key, value in own.items() if hasattr(value, "_split_group")}
        found = build_sharded_state_dict(own, axes, structured_name_prefix)
        for name, layer in self._sub_layers.items():
            if layer is not None:
                found |= layer.sharded_state_dict(structured_name_prefix=f"{structured_name_prefix}{name}.")
        return found

    def full(self, aoa_config: dict[str, Any] | None = None, **kwargs: Any) -> Iterator[tuple[str, Tensor]]:
        """Each name and whole tensor, gathered from the ranks and converted as `aoa_config` says."""
        from ..distributed.flex_checkpoint.dcp.full_param import full_param

        return full_param(self.sharded_state_dict(), aoa_config, **kwargs)

    def to_static_state_dict(
        self: Any,
        destination: Any = None,
        include_sublayers: bool = True,
        structured_name_prefix: str = "",
        use_hook: bool = True,
        keep_vars: bool = True,
    ) -> Any:
        """The state dict, with the buffers that aren't persistable too."""
        found = self._state_dict_impl(destination, include_sublayers, structured_name_prefix, True, use_hook)
        return found if keep_vars else OrderedDict((key, value.detach()) for key, value in found.items())

    def _state_dict_impl(
        self: Any,
        destination: Any = None,
        include_sublayers: bool = True,
        structured_name_prefix: str = "",
        include_non_persistable_buffer: bool = False,
        use_hook: bool = True,
    ) -> Any:
        found, prefix = OrderedDict() if destination is None else destination, structured_name_prefix
        hidden = () if include_non_persistable_buffer else self._non_persistable_buffer_names_set
        for key, value in self._parameters.items():
            if value is not None:
                found[prefix + key] = value
        for key, value in self._buffers.items():
            if value is not None and key not in hidden:
                found[prefix + key] = value
        for name, layer in self._sub_layers.items() if include_sublayers else ():
            if layer is not None:
                found = layer._state_dict_impl(
                    found, True, f"{prefix}{name}.", include_non_persistable_buffer, use_hook
                )
        for hook in self._state_dict_hooks.values() if use_hook else ():
            if (changed := hook(found)) is not None:
                found = changed
        return found

    def register_state_dict_hook(self: Any, hook: Callable[..., Any]) -> HookRemoveHelper:
        """`hook(state_dict)` runs on each new state dict, and may return another."""
        return HookRemoveHelper(self._state_dict_hooks, hook)

    def set_state_dict(
        self: Any,
        state_dict: Any = None,
        use_structured_name: bool = True,
        *,
        stat_dict: Any = None,
        include_sublayers: bool = True,
    ) -> tuple[list[str], list[str]]:
        """Load values, and return the missing keys and the unexpected ones.

        A value that is absent, or has the wrong shape, is skipped with a warning. 1.x spelt the argument `stat_dict`.
        """
        state_dict = stat_dict if state_dict is None else state_dict
        if state_dict is None:
            raise TypeError("set_state_dict needs a state_dict.")
        if hasattr(type(state_dict), "_load_into"):
            return state_dict._load_into(self)
        missing, matched = [], self._load_later(state_dict) if use_structured_name else set()
        for path, target in self._state_dict_impl(use_hook=False).items():
            key = path if use_structured_name else target.name
            value = None if state_dict.get(key) is None else _as_torch(state_dict[key])
            if value is None or tuple(value.shape) != tuple(target.shape):
                # PaddleNLP loads a shard at a time, and knows by these words which warnings are no error.
                found = "is not found in the provided dict"
                if value is not None:
                    found = f"has shape {list(value.shape)}, not {list(target.shape)}"
                warnings.warn(f"Skip loading for {path}. {key} {found}.", stacklevel=2)
                missing.append(key)
                continue
            _load(target, value if value.dtype is (dtype := torch_dtype(target.dtype)) else value.to(dtype))
            matched.add(key)
        return missing, [key for key in state_dict if key not in matched]

    def _load_later(self: Any, state_dict: Any) -> set[str]:
        """Keeps the values of the layers that make their weights at their first call, and returns their keys."""
        kept: set[str] = set()
        for path, layer in self.named_sublayers(include_self=True):
            if layer._unbuilt:
                prefix = f"{path}." if path else ""
                keys = [key for key in state_dict if key.startswith(prefix)]
                if len(keys) == len(layer._state_dict_impl(use_hook=False)):
                    continue
                own = {key.removeprefix(prefix): _as_torch(state_dict[key]).clone() for key in keys}
                layer._when_built = methodcaller("set_state_dict", own)
                kept.update(keys)
        return kept

    set_dict = load_dict = set_state_dict

    def clear_gradients(self: Any, set_to_zero: bool = True) -> None:
        for parameter in self.parameters():
            if parameter.trainable:
                parameter.clear_gradient(set_to_zero)

    def create_variable(
        self: Any, name: str | None = None, persistable: bool | None = None, dtype: Any = None
    ) -> Any:
        """An empty tensor named after this layer, for `assign` to fill."""
        name = (
            f"{self._full_name}.{name}" if name else unique_name.generate(f"{self._full_name}._generated_var")
        )
        if state.static:
            block = default_main_program().current_block()
            return block.create_var(name=name, persistable=bool(persistable), dtype=as_dtype(dtype))
        tensor = wrap(torch.empty(0, dtype=torch_dtype(dtype), device=current_device()))
        tensor.name, tensor.persistable = name, bool(persistable)
        return tensor

    create_tensor = create_variable

    def to(
        self: Any,
        device: Any = None,
        dtype: Any = None,
        blocking: bool | None = None,
        non_blocking: bool | None = None,
    ) -> Any:
        """Move or cast every parameter and buffer, in place."""
        if isinstance(device, VarType) or (isinstance(device, str) and "float" in device):
            device, dtype = None, device
        if not isinstance(device, str | Place | None):
            raise ValueError(f"device must be a str or a Place, not {type(device).__name__}.")
        assert isinstance(blocking, bool | None), "blocking must be True, False or None."
        return self._to_impl(device, dtype)

    def _to_impl(
        self: Any,
        device: Any = None,
        dtype: Any = None,
        blocking: bool | None = None,
        include_sublayers: bool = True,
        floating_only: bool = False,
    ) -> Any:
        place = None if device is None else as_place(device)
        target = None if dtype is None else torch_dtype(dtype)
        for tensor in self.parameters(include_sublayers) + self.buffers(include_sublayers):
            keeps_type = floating_only and target in FLOAT and not tensor._t.is_floating_point()
            _convert(tensor, place, None if keeps_type else target)
        if dtype is not None:
            for layer in self.sublayers(include_self=True) if include_sublayers else [self]:
                layer._dtype = dtype_name(dtype)
        return self

    def astype(self: Any, dtype: Any = None) -> Any:
        return self._to_impl(dtype=as_dtype(dtype), floating_only=not state.level.astype_casts_integers)

    def _cast_except(self: Any, dtype: str, excluded_layers: Any) -> Any:
        kinds = excluded_layers if isinstance(excluded_layers, list | tuple) else [excluded_layers]
        for layer in self.sublayers(include_self=True):
            if excluded_layers is None or not isinstance(layer, tuple(kinds)):
                layer._to_impl(dtype=dtype, include_sublayers=False, floating_only=True)
        return self

    def float(self, excluded_layers: Any = None) -> Any:
        return self._cast_except("float32", excluded_layers)

    def float16(self, excluded_layers: Any = None) -> Any:
        """Cast to float16, except for `excluded_layers`, which are BatchNorm unless told."""
        from . import BatchNorm

        return self._cast_except("float16", BatchNorm if excluded_layers is None else excluded_layers)

    def bfloat16(self, excluded_layers: Any = None) -> Any:
        """Cast to bfloat16, except for `excluded_layers`, which are BatchNorm unless told."""
        from . import BatchNorm

        return self._cast_except("bfloat16", BatchNorm if excluded_layers is None else excluded_layers)
