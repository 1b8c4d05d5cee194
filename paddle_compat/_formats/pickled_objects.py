"""Paddle's own objects in a checkpoint: types, schedules, clips and the like, under Paddle's names and fields.

They are rebuilt from their attributes alone. No constructor runs.
"""

import copyreg
import importlib
import itertools
from typing import Any, NamedTuple

from .._core.dtype import TO_TORCH, VarType, as_dtype, dtype_name
from .._core.place import CPUPlace, Place
from .._core.random import GeneratorState
from .._core.size import ElementCount, Size
from .._core.state import state
from .pickled_values import UntrustedPickleError

_SCHEDULES = """CosineAnnealingDecay CosineAnnealingWarmRestarts CyclicLR ExponentialDecay InverseTimeDecay
    LambdaDecay LinearLR LinearWarmup MultiStepDecay MultiplicativeDecay NaturalExpDecay NoamDecay OneCycleLR
    PiecewiseDecay PolynomialDecay ReduceOnPlateau StepDecay"""
#: Each class's public module, which every release from 2.0 has, wherever it defines the class.
_HOMES = {
    **dict.fromkeys(_SCHEDULES.split(), "optimizer.lr"),
    **dict.fromkeys(("ClipGradByGlobalNorm", "ClipGradByNorm", "ClipGradByValue"), "nn"),
    **dict.fromkeys(("L1Decay", "L2Decay"), "regularizer"),
    "InputSpec": "static",
    **dict.fromkeys(
        ("LocalTensorIndex", "LocalTensorMetadata", "Metadata"), "distributed.flex_checkpoint.dcp.metadata"
    ),
}
#: The codes of Paddle 3's DataType, which has the name `paddle.dtype` there.
_DATA_TYPES = {
    1: "bool",
    2: "uint8",
    3: "int8",
    5: "int16",
    7: "int32",
    9: "int64",
    10: "float32",
    11: "float64",
}
_DATA_TYPES |= {12: "complex64", 13: "complex128", 15: "float16", 16: "bfloat16"}
#: The methods that Paddle's schedules keep in their fields.
_METHODS = {"cos": "_cos_annealing", "linear": "_linear_annealing"}
_METHODS |= {mode: f"_{mode}_scale_fn" for mode in ("triangular", "triangular2", "exp_range")}


class Global(NamedTuple):
    """Pickles as a reference to this name."""

    module: str
    name: str


class _Method(NamedTuple):
    owner: object
    name: str


class PendingType:
    """A type whose code is yet to be read."""

    def resolved(self, code: int) -> VarType:
        is_data_type = code in _DATA_TYPES and (state.level.pickles_as_paddle_3 or code not in TO_TORCH)
        return as_dtype(_DATA_TYPES[code]) if is_data_type else VarType(code)


class _PendingVarType(PendingType):
    def resolved(self, code: int) -> VarType:
        return VarType(code)


def member(owner: Any, name: str) -> Any:
    """`getattr`, for the two things that Paddle pickles through it."""
    if owner is _PendingVarType and name == "VarType":
        return owner
    if _is_listed(type(owner)) and name in _METHODS.values():
        return _Method(None, name)
    raise UntrustedPickleError("builtins.getattr")


def find(module: str, name: str) -> Any:
    """What stands for a name in a module of Paddle's, or None."""
    if module.partition(".")[0] not in ("paddle", "paddle_compat"):
        return None
    if name in _HOMES:
        return _class(name)
    others = {dtype_name(VarType(code)): VarType(code) for code in TO_TORCH} | {
        **dict.fromkeys(("VarDesc", "VarDesc.VarType"), _PendingVarType),
        **{kind.__name__: kind for kind in (GeneratorState, Size, VarType, CPUPlace, Place)},
        "dtype": PendingType,
    }
    return others.get(name)


def _class(name: str) -> type:
    kind: type = getattr(importlib.import_module(f"paddle_compat.{_HOMES[name]}"), name)
    return kind


def _is_listed(kind: type) -> bool:
    return kind.__name__ in _HOMES and kind is _class(kind.__name__)


def is_never_called(function: Any) -> bool:
    return _is_listed(function if isinstance(function, type) else type(function))


def global_for(obj: Any) -> Global | None:
    """A type is written by its name, since releases disagree on its code."""
    if type(obj) is VarType and obj in TO_TORCH:
        return Global("paddle", dtype_name(obj))
    if isinstance(obj, type) and _is_listed(obj):
        return Global(f"paddle.{_HOMES[obj.__name__]}", obj.__name__)
    return None


def reduce(obj: Any) -> Any:
    """How to pickle `obj` so that Paddle can use it, or NotImplemented."""
    if type(obj) is _Method:
        return getattr, tuple(obj)
    if type(obj) in (Size, ElementCount):
        return (list, (list(obj),)) if type(obj) is Size else (int, (int(obj),))
    if not _is_listed(type(obj)):
        return NotImplemented
    return copyreg.__newobj__, (type(obj),), vars(obj) | _paddles_fields(obj)  # type: ignore[attr-defined]


def _paddles_fields(obj: Any) -> dict[str, Any]:
    match type(obj).__name__:
        case "OneCycleLR":
            steps, rates = map(list, zip(*obj._corners))
            sizes = [b - a for a, b in itertools.pairwise(steps)]
            return {
                "_step_config": [*steps, steps[-1]],
                "_steps_size": [*sizes, sizes[-1]],
                "_lr_config": rates,
                "anneal_func": _Method(obj, _METHODS[obj._strategy]),
                "_var_name": None,
            }
        case "CyclicLR":
            size = float(obj._up + obj._down)
            fields = {
                "amplitude": obj.max_lr - obj.base_lr,
                "cycle_size": size,
                "step_up_pct": obj._up / size,
            }
            if obj.scale_fn is None:
                fields["scale_fn"] = _Method(obj, _METHODS[obj.mode])
                fields["scale_mode"] = "iterations" if obj.mode == "exp_range" else "cycle"
            return fields | {"_var_name": None}
        case "ClipGradByGlobalNorm":
            return {"_async_add_n": None, "should_comm_on_shard_dim": False}
        case "L1Decay" | "L2Decay":
            return {"_regularization_coeff": obj._coeff}
    return {"_var_name": None} if hasattr(obj, "_var_name") else {}


def restore(obj: Any, fields: dict[str, Any]) -> bool:
    """Give `obj` its attributes, if it is one of these objects."""
    if not _is_listed(type(obj)):
        return False
    own = vars(obj)
    own.update(fields)
    if "anneal_func" in own:
        own["_corners"] = list(zip(own["_step_config"], own["_lr_config"]))
        own["_strategy"] = "cos" if own.pop("anneal_func").name == _METHODS["cos"] else "linear"
    if "step_up_pct" in own:
        own["_up"] = round(own["step_up_pct"] * own["cycle_size"])
        own["_down"] = round(own["cycle_size"]) - own["_up"]
        own["scale_fn"] = None if isinstance(own["scale_fn"], _Method) else own["scale_fn"]
    if "_regularization_coeff" in own:
        own["_coeff"] = own.pop("_regularization_coeff")
    if type(obj).__name__ == "InputSpec":
        own.setdefault("stop_gradient", False)
    return True
