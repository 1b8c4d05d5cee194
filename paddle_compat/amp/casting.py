"""auto_cast: choosing each op's precision at the dispatch point."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import torch

from .._core.checks import check_choice
from .._core.dtype import TO_TORCH, VarType, as_dtype, dtype_name
from .._core.op_table import Op
from .._core.place import as_place, current_place, gpu_count
from .._core.state import state
from .._core.tensor import Tensor
from .._ops import ops
from .amp_lists import NEVER_CAST, black_list, customized, listed_as, stays_wide, supports, white_list

__all__ = [
    "autocast",
    "amp_guard",
    "auto_cast",
    "get_autocast_cpu_dtype",
    "get_autocast_dtype",
    "get_autocast_gpu_dtype",
    "is_autocast_enabled",
    "is_bfloat16_supported",
    "is_float16_supported",
]

CASTABLE = frozenset({VarType.FP32, VarType.FP16, VarType.BF16})


_arguments: ContextVar[dict[str, Any] | None] = ContextVar("auto_cast", default=None)


class LastUsed:
    """The dtype that `auto_cast` was last given. GradScaler turns itself off for bfloat16."""

    dtype: str | None = None


@dataclass(frozen=True)
class Policy:
    """The hook in `state.cast_inputs`."""

    dtype: VarType
    level: str
    white: frozenset[str]
    black: frozenset[str]
    #: An op on neither list runs in float32 if any of its inputs is float32.
    promotes: bool

    def __call__(self, op: Op, inputs: Sequence[Any], attrs: dict[str, Any]) -> Any:
        written = op.overwritten
        if op.type in NEVER_CAST or op.impure or (written and not op.differentiable):
            return inputs
        floats = [
            (slot.name, x)
            for slot, given in zip(op.inputs, inputs)
            if given is not None and slot.name not in written
            for x in (given if slot.many else (given,))
            if x.dtype in CASTABLE and x.type is not VarType.LOD_TENSOR_ARRAY
        ]
        if not floats or not (state.static or state.virtual_gpus or any(x._t.is_cuda for _, x in floats)):
            return inputs
        target = self._precision(op, floats)
        cast = {
            (slot, id(x)): ops.cast(x, out_dtype=target)
            for slot, x in floats
            if x.dtype is not target and (target is VarType.FP32 or not stays_wide(op, slot))
        }
        return [
            [cast.get((slot.name, id(x)), x) for x in given]
            if slot.many and given is not None
            else cast.get((slot.name, id(given)), given)
            for slot, given in zip(op.inputs, inputs)
        ]

    def _precision(self, op: Op, floats: list[tuple[str, Tensor]]) -> VarType:
        name = listed_as(op, self.white, self.black)
        if name in self.white:
            narrow = True
        elif name in self.black or self.level == "OD":
            narrow = False
        else:
            deciding = [x.dtype for slot, x in floats if not stays_wide(op, slot)]
            narrow = not self.promotes or (bool(deciding) and VarType.FP32 not in deciding)
        return self.dtype if narrow and supports(op, TO_TORCH[self.dtype]) else VarType.FP32


def _has_capability(device: Any, major: int) -> bool:
    if not gpu_count() or not (place := as_place(device)).is_gpu_place():
        return False
    return bool(state.virtual_gpus) or torch.cuda.get_device_capability(place.device)[0] >= major


def is_float16_supported(device: Any = None) -> bool:
    return _has_capability(device, 7)


def is_bfloat16_supported(device: Any = None) -> bool:
    return _has_capability(device, 8)


def is_supported(dtype: str) -> bool:
    return is_float16_supported() if dtype == "float16" else is_bfloat16_supported()


def amp_dtype(dtype: Any) -> str:
    name = dtype.lower() if isinstance(dtype, str) else dtype_name(dtype)
    check_choice(name, "dtype", ("float16", "bfloat16"))
    return name


@contextmanager
def auto_cast(
    enable: bool = True,
    custom_white_list: Iterable[str] | None = None,
    custom_black_list: Iterable[str] | None = None,
    level: str = "O1",
    dtype: Any = "float16",
    use_promote: bool = True,
) -> Iterator[None]:
    """Run the ops that gain from it in 16 bits, on a GPU place. docs/amp.md describes the levels."""
    arguments = dict(locals())
    level = level.upper()
    check_choice(level, "level", ("O0", "OD", "O1", "O2"))
    policy, place = None, current_place()
    if enable and level != "O0":
        dtype = LastUsed.dtype = amp_dtype(dtype)
        lists = white_list()[dtype][level], black_list()[dtype][level]
        white, black = map(frozenset, customized(*lists, custom_white_list, custom_black_list))
        if is_supported(dtype):
            promotes = level != "O2" or (use_promote and not state.level.short_amp_lists)
            policy = Policy(as_dtype(dtype), level, white, black, promotes)
        else:
            warnings.warn(f"auto_cast has no effect: {place} has no {dtype} mixed precision.", stacklevel=3)
    # Weights change in place, unseen by torch, so it mustn't keep their casts.
    for_torch = torch.autocast(
        place.device.type, TO_TORCH[policy.dtype] if policy else None, policy is not None, cache_enabled=False
    )
    with state.changed(cast_inputs=policy), for_torch:
        outer = _arguments.set(arguments)
        try:
            yield
        finally:
            _arguments.reset(outer)


def amp_state() -> dict[str, Any] | None:
    """The arguments of the innermost `auto_cast`, whether or not it is enabled."""
    return _arguments.get()


amp_guard = auto_cast


def is_autocast_enabled(device_type: Any = None) -> bool:
    return isinstance(state.cast_inputs, Policy)


def get_autocast_dtype(device_type: Any = None) -> str:
    """The type that `auto_cast` is casting to, or outside it the default, "float16"."""
    return dtype_name(state.cast_inputs.dtype) if isinstance(state.cast_inputs, Policy) else "float16"


get_autocast_cpu_dtype = get_autocast_gpu_dtype = get_autocast_dtype


def autocast(
    device_type: str | None, dtype: Any = "float16", enabled: bool = True, cache_enabled: bool = True
) -> Any:
    """`auto_cast` at level O1, with PyTorch's arguments. As in Paddle, the current place decides the device."""
    return auto_cast(enabled, dtype=dtype)
