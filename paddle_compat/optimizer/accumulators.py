"""An optimizer's state: its accumulators and master weights, and saving and restoring them."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from typing import Any

import torch

from .._core import unique_name
from .._core.arrays import from_numpy
from .._core.dtensors import is_dtensor, overwrite
from .._core.dtype import HALF, TO_TORCH, VarType
from .._core.place import CPUPlace, on_place
from .._core.state import state
from .._core.tensor import Tensor, wrap
from .._graph.program import device_guard
from .._graph.storage import new_state
from .._ops import ops


def _stem(name: str) -> str:
    """A state's name without the counters that depend on how many optimizers the process has made."""
    return re.sub(r"(?<=_fp32_master)_\d+|_\d+$", "", name)


def _restore(target: Tensor, saved: Any) -> None:
    if isinstance(saved, tuple):  # `paddle.load` can give a name with the array.
        saved = saved[1]
    if not hasattr(saved, "__array__"):
        raise RuntimeError(
            f"The saved {target.name!r} must be a Tensor or an array, not {type(saved).__name__}."
        )
    value = saved._t if isinstance(saved, Tensor) else from_numpy(saved.__array__())
    have, want = (tuple(value.shape), value.dtype), (tuple(target.shape), target._t.dtype)
    fits = have == want or (have[1] == want[1] and value.numel() == target._t.numel() == 1)
    assert fits, f"The saved {target.name!r} has shape and dtype {have}, but the optimizer needs {want}."
    overwrite(target._t, value.detach().reshape(target.shape))


def _belong(value: Any, param: Any) -> None:
    """A distributed checkpoint splits and names an optimizer's tensor as it does its parameter."""
    if param is not None and not state.static:
        value._state_of = getattr(param, "_state_of", param)


class Accumulators:
    """The part of an optimizer that holds tensors for each parameter, under Paddle's names for them."""

    _multi_precision = False

    def __init__(self, name: str | None) -> None:
        self._name = name
        self._accumulators: dict[str, dict[str, Tensor]] = defaultdict(dict)
        self._master_weights: dict[str, Tensor] = {}
        self._opti_name_list: list[str] = []
        #: A subclass notes here the parameters whose accumulators it has made. Paddle 3 corrected the spelling.
        self._already_create_accumulater = self._already_create_accumulator = set[str]()
        #: Restored values that wait for their tensors to be made, at the first step.
        self._accumulators_holder: dict[str, Any] = {}
        self._held_masters: dict[str, Any] = {}
        self._held_stems: dict[str, str] = {}

    def get_opti_var_name_list(self) -> list[str]:
        return self._opti_name_list

    @staticmethod
    def _is_dtype_fp16_or_bf16(dtype: VarType) -> bool:
        return TO_TORCH[dtype] in HALF

    def _master_of(self, param: Tensor) -> Tensor | None:
        if self._multi_precision and self._is_dtype_fp16_or_bf16(param.dtype):
            return self._create_master_weight(param)
        return None

    def _gen_master_weight_var_name(self, param: Tensor) -> str:
        return unique_name.generate(f"{param.name}_fp32_master")

    def _create_master_weight(self, param: Tensor) -> Tensor:
        if param.name not in self._master_weights:
            name = self._gen_master_weight_var_name(param)
            with state.changed(observers=()):
                master = new_state(name, param.shape, "float32", lambda _, to: ops.cast(param, out_dtype=to))
            _belong(master, param)
            if param.name in self._held_masters:
                _restore(master, self._held_masters.pop(param.name))
            self._master_weights[param.name] = master
        return self._master_weights[param.name]

    def _key(self, name: str) -> str:
        return name if self._name is None else f"{self._name}_{name}"

    def _add_accumulator(
        self,
        name: str,
        param: Tensor,
        dtype: Any = None,
        fill_value: float = 0.0,
        shape: Sequence[int] | None = None,
        type: Any = None,
        device: str | None = None,
        shared: bool = False,
    ) -> Tensor:
        """A parameter's accumulator of this name, made if need be. A `shared` one serves every parameter."""
        made = self._accumulators[self._key(name)]
        owner = "" if shared else param.name
        if owner in made:
            return made[owner]
        full_name = unique_name.generate(self._key(name) if shared else f"{owner}_{self._key(name)}")
        if state.static:
            where: Any = device_guard(device) if device else nullcontext()
        else:
            where = on_place(CPUPlace() if device == "cpu" else param.place)
        with where, state.changed(observers=()):
            sizes = list(param.shape if shape is None else shape)
            first: Any = float(fill_value)
            if shape is None and not param._is_variable and is_dtensor(param._t):
                first = lambda _, to: wrap(torch.full_like(param._t, fill_value, dtype=TO_TORCH[to]))  # noqa: E731
            value = new_state(full_name, sizes, dtype or param.dtype, first)
        _belong(value, None if shared else param)
        value.belong_to_optimizer = True  # type: ignore[attr-defined]
        if self._accumulators_holder:
            _restore(value, self._take_held(full_name))
        self._opti_name_list.append(full_name)
        made[owner] = value
        return value

    def _get_accumulator(self, name: str, param: Tensor) -> Tensor:
        try:
            return self._accumulators[self._key(name)][param.name]
        except KeyError:
            raise ValueError(f"The parameter {param.name!r} has no accumulator {name!r}.") from None

    def _get_accumulator_master(self, name: str, param: Tensor) -> Tensor:
        master = self._master_of(param)
        return self._get_accumulator(name, param if master is None else master)

    def _take_held(self, name: str) -> Any:
        key = name if name in self._accumulators_holder else self._held_stems.get(_stem(name))
        assert key in self._accumulators_holder, (
            f"The optimizer's saved state has no {name!r}. Its keys come from the parameters' names, so "
            "build the model as it was built when the state was saved."
        )
        return self._accumulators_holder.pop(key)

    def _saved_tensors(self) -> dict[str, Any]:
        saved = dict(self._accumulators_holder)
        saved |= {value.name: value for made in self._accumulators.values() for value in made.values()}
        if self._master_weights or self._held_masters:
            saved["master_weights"] = self._held_masters | self._master_weights
        return saved

    @torch.no_grad()
    def _restore_tensors(self, saved: Mapping[str, Any]) -> None:
        def copied(values: Mapping[str, Any]) -> dict[str, Any]:
            """The optimizer that they came from may take more steps before this one takes its first."""
            return {
                k: Tensor(v._t.clone(), v.place) if isinstance(v, Tensor) else v for k, v in values.items()
            }

        self._held_masters = copied(saved.get("master_weights", {}))
        self._accumulators_holder = copied({k: v for k, v in saved.items() if k != "master_weights"})
        self._held_stems = {_stem(name): name for name in self._accumulators_holder}
        for name in self._master_weights.keys() & self._held_masters.keys():
            _restore(self._master_weights[name], self._held_masters.pop(name))
        for made in self._accumulators.values():
            for value in made.values():
                _restore(value, self._take_held(value.name))
