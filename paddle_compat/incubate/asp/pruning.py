"""Pruning a Layer's or a program's weights, and an optimizer that applies their masks after each update."""

import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import torch

from ..._core.checks import check_choice, check_type
from ..._core.state import state
from ..._core.tensor import Tensor
from ..._graph.program import Program, default_main_program, program_guard
from ..._graph.scope import global_scope
from ..._graph.storage import new_state, write_to
from ...nn import Layer
from ...nn.base_layer import _snake_case
from .masks import MaskAlgo, create_mask

__all__ = [
    "ASPHelper",
    "OptimizerWithSparsityGuarantee",
    "add_supported_layer",
    "decorate",
    "prune_model",
    "reset_excluded_layers",
    "set_excluded_layers",
]

#: From a weight, m, n, the algorithm and the weight's name, the pruned weight and its mask.
Pruner = Callable[[np.ndarray, int, int, MaskAlgo, str], tuple[np.ndarray, np.ndarray]]
_MASK = "asp_mask"


def _default_pruning(
    weight_nparray: np.ndarray, m: int, n: int, func_name: MaskAlgo, param_name: str
) -> tuple[np.ndarray, np.ndarray]:
    """The groups run along the axis that a product sums over."""
    weight = weight_nparray
    if weight.ndim in (2, 4) and weight.shape[weight.ndim == 4] < m:
        warnings.warn(f"{param_name} is not pruned, since it has fewer than {m} inputs.", stacklevel=3)
        return weight.copy(), np.ones_like(weight)
    mask = create_mask(weight.T, func_name, n, m).T
    return weight * mask, mask


supported_layers_and_prune_func_map: dict[str, Pruner] = dict.fromkeys(
    ("fc", "linear", "conv2d"), _default_pruning
)


@dataclass
class _Sparsity:
    """What is known of a program. In dygraph mode that is the default one."""

    mask_vars: dict[str, Tensor] = field(default_factory=dict)
    masks: dict[str, np.ndarray] = field(default_factory=dict)
    excluded_layers: list[str] = field(default_factory=list)


_programs: WeakKeyDictionary[Program, _Sparsity] = WeakKeyDictionary()


class ASPHelper:
    @staticmethod
    def _get_program_asp_info(main_program: Program | None = None) -> _Sparsity:
        return _programs.setdefault(main_program or default_main_program(), _Sparsity())

    @staticmethod
    def _get_mask_name(param_name: str) -> str:
        return f"{param_name}.{_MASK}"

    @staticmethod
    def _get_prune_func_by_name(param_name: str) -> Pruner | None:
        """That for the parameter, for its layer or for its kind of layer. Of a layer's, only weights have one."""
        layer, _, part = param_name.partition(".")
        names = (
            [param_name, layer, layer.rpartition("_")[0]] if "w_" in part.partition(".")[0] else [param_name]
        )
        return next(filter(None, map(supported_layers_and_prune_func_map.get, names)), None)

    @staticmethod
    def _is_supported_layer(main_program: Program, param_name: str) -> bool:
        excluded = any(name in param_name for name in _known(main_program).excluded_layers)
        is_mask = _MASK in param_name.split(".")
        return not (excluded or is_mask) and ASPHelper._get_prune_func_by_name(param_name) is not None


_known = ASPHelper._get_program_asp_info


def add_supported_layer(layer: str | Layer | type[Layer], pruning_func: Pruner | None = None) -> None:
    if not isinstance(layer, str):
        layer = _snake_case((layer if isinstance(layer, type) else type(layer)).__name__)
    supported_layers_and_prune_func_map[layer] = pruning_func or _default_pruning


def set_excluded_layers(param_names: Sequence[str], main_program: Program | None = None) -> None:
    """A parameter is left alone if its name holds one of these."""
    _known(main_program).excluded_layers += param_names


def reset_excluded_layers(main_program: Program | None = None) -> None:
    for known in [_known(main_program)] if main_program else _programs.values():
        known.excluded_layers.clear()


def prune_model(
    model: Layer | Program, n: int = 2, m: int = 4, mask_algo: str = "mask_1d", with_mask: bool = True
) -> dict[str, np.ndarray]:
    """Returns each weight's mask. With `with_mask`, the optimizer that `decorate` gave keeps to them."""
    check_type(model, "model", (Layer, Program))
    check_choice(mask_algo, "mask_algo", [algo.name.lower() for algo in MaskAlgo])
    if isinstance(model, Layer) and state.static:
        model = model.parameters()[0].block.program
    program = model if isinstance(model, Program) else default_main_program()
    parameters = model.all_parameters() if isinstance(model, Program) else model.parameters()
    known = _known(program)
    chosen = [p for p in parameters if ASPHelper._is_supported_layer(program, p.name)]
    if with_mask and (lacking := [p.name for p in chosen if p.name not in known.mask_vars]):
        raise AssertionError(
            f"{lacking[0]} has no mask. Call asp.decorate on the optimizer first, and in static mode its minimize."
        )
    for parameter in chosen:
        weight = np.array(_in_scope(parameter) if parameter._is_variable else parameter.numpy())
        prune = ASPHelper._get_prune_func_by_name(parameter.name) or _default_pruning
        pruned, known.masks[parameter.name] = prune(weight, m, n, MaskAlgo[mask_algo.upper()], parameter.name)
        parameter.set_value(pruned.astype(weight.dtype))
        if with_mask:
            known.mask_vars[parameter.name].set_value(known.masks[parameter.name].astype(weight.dtype))
    return dict(known.masks)


def _in_scope(parameter: Tensor) -> Any:
    if (found := global_scope().find_var(parameter.name)) is None:
        raise RuntimeError(f"{parameter.name!r} has no value to prune. Run the startup program first.")
    return found.get_tensor()


class OptimizerWithSparsityGuarantee:
    def __init__(self, optimizer: Any) -> None:
        self._optimizer = optimizer
        self._masked: list[tuple[Tensor, Tensor]] = []
        if not state.static:
            groups = optimizer._parameter_list
            self._add_masks(
                p for item in groups for p in (item["params"] if isinstance(item, dict) else [item])
            )

    def __getattr__(self, name: str) -> Any:
        return getattr(self._optimizer, name)

    def _add_masks(self, parameters: Iterable[Tensor]) -> None:
        masks = _known().mask_vars
        for p in (p for p in parameters if ASPHelper._is_supported_layer(default_main_program(), p.name)):
            if p.name not in masks or list(masks[p.name].shape) != list(p.shape):
                masks[p.name] = new_state(ASPHelper._get_mask_name(p.name), p.shape, p.dtype, 1.0)
            self._masked.append((p, masks[p.name]))

    def _apply_masks(self) -> None:
        with torch.no_grad():
            for parameter, mask in self._masked:
                write_to(parameter, parameter * mask.astype(parameter.dtype))

    def step(self) -> None:
        self._optimizer.step()
        self._apply_masks()

    def minimize(
        self,
        loss: Any,
        startup_program: Program | None = None,
        parameter_list: Any = None,
        no_grad_set: Any = None,
    ) -> Any:
        result = self._optimizer.minimize(loss, startup_program, parameter_list, no_grad_set)
        if not state.static:
            self._apply_masks()
            return result
        with program_guard(loss.block.program, startup_program), loss.block.program._optimized_guard():
            self._masked = []
            self._add_masks(parameter for parameter, _ in result[1])
            self._apply_masks()
        return result

    def state_dict(self) -> dict[str, Any]:
        return dict(self._optimizer.state_dict()) | {mask.name: mask for _, mask in self._masked}

    def set_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        if lacking := [mask.name for _, mask in self._masked if mask.name not in state_dict]:
            raise AssertionError(f"The state has no mask {lacking[0]}.")
        self._optimizer.set_state_dict({k: v for k, v in state_dict.items() if not k.endswith(f".{_MASK}")})
        for parameter, mask in self._masked:
            mask.set_value(state_dict[mask.name])
            _known().masks[parameter.name] = mask.numpy()


def decorate(optimizer: Any) -> OptimizerWithSparsityGuarantee:
    return OptimizerWithSparsityGuarantee(optimizer)
