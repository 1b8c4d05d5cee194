"""decorate: 16-bit parameters, with float32 master weights and gradients."""

from functools import partial
from typing import Any

import torch

from .._core.checks import check_choice
from .._core.dtype import HALF, torch_dtype
from .._core.state import state
from .._ops import ops
from .._ops.watchers.statistics import count_call
from ..nn.base_layer import Layer
from .casting import amp_dtype, is_supported

__all__ = ["amp_decorate", "decorate"]


def _keeps_float32(layer: Layer, dtype: str) -> bool:
    kinds = {cls.__name__.rstrip("123D") for cls in type(layer).__mro__}
    norms = {"BatchNorm", "SyncBatchNorm"} | ({"LayerNorm", "InstanceNorm"} if dtype == "float16" else set())
    may_narrow = layer._cast_to_low_precision and getattr(
        layer, "_cast_to_low_precison", True
    )  # 2.6's spelling.
    return bool(kinds & norms) or not may_narrow


def _excluded(models: list[Layer], given: Any) -> set[Layer]:
    found = set()
    for item in [] if given is None else given if isinstance(given, list | tuple) else [given]:
        if isinstance(item, Layer):
            found.update(item.sublayers(include_self=True))
        elif isinstance(item, type) and issubclass(item, Layer):
            found.update(x for model in models for x in model.sublayers(True) if isinstance(x, item))
        else:
            raise TypeError(f"excluded_layers must hold Layers or their classes, not {item!r}.")
    return found


def _count_widening(source: torch.dtype, grad: torch.Tensor) -> None:
    """Autograd has just cast a 16-bit gradient to the parameter's `grad_dtype`."""
    count_call("transfer_dtype", source)


def _use_master_grad(value: torch.Tensor) -> None:
    if value.dtype in HALF and value.grad_dtype is not torch.float32:
        old, value.grad = value.grad, None
        value.grad_dtype = torch.float32
        value.grad = None if old is None else old.float()
        if value.requires_grad:
            value.register_hook(torch.utils.hooks.unserializable_hook(partial(_count_widening, value.dtype)))


def _save_as(dtype: str, state_dict: dict[str, Any]) -> None:
    for key, value in state_dict.items():
        if value._t.is_floating_point():
            with torch.no_grad():
                state_dict[key] = ops.cast(value, out_dtype=dtype)
            state_dict[key].name = value.name


def _listed(given: Any, name: str, is_one: Any) -> list[Any]:
    if not (is_one(given) or isinstance(given, list)):
        raise TypeError(f"{name} must be one or a list of them, not {type(given).__name__}.")
    items = given if isinstance(given, list) else [given]
    if not all(map(is_one, items)):
        raise RuntimeError(f"{name} can't hold {next(type(x).__name__ for x in items if not is_one(x))}.")
    return items


def decorate(
    models: Any,
    optimizers: Any = None,
    level: str = "O1",
    dtype: Any = "float16",
    master_weight: bool | None = None,
    save_dtype: str | None = None,
    master_grad: bool = False,
    excluded_layers: Any = None,
) -> Any:
    """At level O2, cast the models' parameters to 16 bits. Returns the models, with the optimizers if given."""
    assert not state.static, "amp.decorate works in dygraph mode only. Use paddle.static.amp.decorate."
    check_choice(level, "level", ("O1", "O2"))
    check_choice(save_dtype, "save_dtype", (None, "float16", "bfloat16", "float32", "float64"))
    dtype = amp_dtype(dtype)
    if level == "O2" and is_supported(dtype):
        roots = _listed(models, "models", lambda x: isinstance(x, Layer))
        if any(type(root).__name__ == "DataParallel" for root in roots):
            raise RuntimeError("Call amp.decorate on the model before wrapping it in DataParallel.")
        for optimizer in _listed([] if optimizers is None else optimizers, "optimizers", _is_optimizer):
            getattr(optimizer, "_inner_opt", optimizer)._multi_precision = master_weight is not False
        excluded = _excluded(roots, excluded_layers)
        for layer in (layer for root in roots for layer in root.sublayers(include_self=True)):
            if layer not in excluded and not _keeps_float32(layer, dtype):
                _narrow(layer, dtype)
            if save_dtype is not None:
                layer.register_state_dict_hook(partial(_save_as, save_dtype))
        for parameter in (p for root in roots for p in root.parameters()) if master_grad else ():
            _use_master_grad(parameter._t)
    return models if optimizers is None else (models, optimizers)


def _is_optimizer(value: Any) -> bool:
    return hasattr(value, "_multi_precision") or hasattr(value, "_inner_opt")


def _narrow(layer: Layer, dtype: str) -> None:
    """Cast a layer's own float parameters and buffers, each in place."""
    for tensor in layer.parameters(include_sublayers=False) + layer.buffers(include_sublayers=False):
        value = tensor._t
        if value.is_floating_point() and value.dtype is not torch_dtype(dtype):
            new = value.detach().to(torch_dtype(dtype))
            is_parameter = isinstance(value, torch.nn.Parameter)
            tensor._t = torch.nn.Parameter(new, value.requires_grad) if is_parameter else new
    layer._dtype = dtype


amp_decorate = decorate
