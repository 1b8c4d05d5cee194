"""At a chosen level, Tensor and Layer lack the members that later releases added. Our own code still has them."""

import inspect
import sys
from collections.abc import Sequence
from types import FrameType

from ..errors import is_ours
from .inventory import Release
from .lookup import later_names, too_new

_FRAMEWORK = "paddle.fluid.framework"
#: For a module of ours: its class, and all the classes of Paddle's that it stands for.
CLASSES = {
    "paddle_compat": (
        "Tensor",
        ["paddle.Tensor", "paddle.fluid.core.VarBase"]
        + [f"{_FRAMEWORK}.{name}" for name in ("Variable", "Parameter", "ParamBase", "EagerParamBase")],
    ),
    "paddle_compat.nn": ("Layer", ["paddle.nn.Layer", "paddle.fluid.dygraph.Layer"]),
}


def _is_for_us(caller: FrameType) -> bool:
    """Layer's `__getattr__` and `__setattr__` act for whoever called them."""
    while caller.f_back and caller.f_code.co_name in ("__getattr__", "__setattr__"):
        caller = caller.f_back
    return is_ours(caller.f_code.co_filename) or str(caller.f_globals.get("__name__")).startswith("torch.")


class _LaterMethod:
    def __init__(self, owner: type, name: str, path: str) -> None:
        self.name, self.path = name, path
        self.member, self.was_own = inspect.getattr_static(owner, name), name in vars(owner)

    def __get__(self, instance: object, owner: type) -> object:
        if _is_for_us(sys._getframe(1)):
            return self.member.__get__(instance, owner) if hasattr(self.member, "__get__") else self.member
        if instance is not None and self.name in vars(instance):
            return vars(instance)[self.name]
        raise too_new(self.path, self.name)


class _LaterProperty(_LaterMethod):
    """To a program it is an ordinary attribute, so `x.requires_grad = False` does nothing more."""

    def __set__(self, instance: object, value: object) -> None:
        if _is_for_us(sys._getframe(1)):
            self.member.__set__(instance, value)
        else:
            vars(instance)[self.name] = value

    def __delete__(self, instance: object) -> None:
        vars(instance).pop(self.name, None)


def _labels(known: Release, paths: Sequence[str]) -> list[str]:
    entries = (
        known.entries(module).get(name) for module, _, name in (path.rpartition(".") for path in paths)
    )
    return [entry.label for entry in entries if entry]


def later_members(paths: Sequence[str]) -> set[str]:
    return {name for name in later_names(lambda known: _labels(known, paths)) if not name.startswith("_")}


def hide_later_members(owner: type, paths: Sequence[str]) -> None:
    for name, hidden in list(vars(owner).items()):
        if isinstance(hidden, _LaterMethod) and hidden.was_own:
            setattr(owner, name, hidden.member)
        elif isinstance(hidden, _LaterMethod):
            delattr(owner, name)
    for name in later_members(paths) & set(dir(owner)):
        is_property = inspect.isdatadescriptor(inspect.getattr_static(owner, name))
        setattr(owner, name, (_LaterProperty if is_property else _LaterMethod)(owner, name, paths[0]))
