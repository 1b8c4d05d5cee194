"""Stand-ins for the names that Paddle has and we lack: they import, and raise an error when they are used."""

import operator
from collections.abc import Callable
from functools import cache
from typing import NoReturn

from .inventory import Entry, Release

_READINGS = """abs add and contains delitem enter exit float floordiv fspath ge getitem gt index int invert iter le len
    lt matmul mod mul neg next pow radd rand rfloordiv rmatmul rmod rmul rpow rsub rtruediv setitem sub truediv xor
    array bool format str""".split()
_PLAIN = (bool, int, float, str, bytes, tuple, list, set, dict)


class NoSuchMember(NotImplementedError, AttributeError):
    """Also an AttributeError, so that `hasattr` answers no."""


def _message(stand_in: "StandIn") -> str:
    return (
        f"{stand_in._stands_for} is not supported: paddle_compat has the name only so that imports succeed."
    )


def _refuse(stand_in: "StandIn", /, *_: object, **__: object) -> NoReturn:
    raise NotImplementedError(_message(stand_in))


class StandIn(type):
    """Each stand-in is a class, so that it can be annotated with, subclassed and given to `isinstance`."""

    _stands_for: str
    _entry: Entry
    _release: Release

    __call__ = _refuse

    def __getattr__(cls, name: str) -> "StandIn":
        if name.startswith("__") or not is_stand_in(cls):
            raise AttributeError(f"type object {cls.__name__!r} has no attribute {name!r}")
        if member := cls._release.entries(cls._entry.label).get(name):
            return stand_in(f"{cls._stands_for}.{name}", Entry(member.label), cls._release)
        if cls._entry.label == "v" and not name.startswith("_"):  # Such as an enum member's `value`.
            return stand_in(f"{cls._stands_for}.{name}", cls._entry, cls._release)
        raise NoSuchMember(_message(cls))

    def __repr__(cls) -> str:
        return f"<stand-in for {cls._stands_for}>" if is_stand_in(cls) else super().__repr__()


class _ValueStandIn(StandIn):
    """For a flag, a table or an instance. Whatever reads or changes it is refused."""

    __hash__ = StandIn.__hash__

    def __eq__(cls, other: object) -> bool:
        return _refuse(cls) if type(other) in _PLAIN else operator.is_(cls, other)

    def __setattr__(cls, name: str, value: object) -> None:
        if not name.startswith("__"):
            _refuse(cls)
        super().__setattr__(name, value)


for _name in _READINGS:
    setattr(_ValueStandIn, f"__{_name}__", _refuse)


def is_stand_in(value: object) -> bool:
    return isinstance(value, StandIn) and "_stands_for" in vars(value)


@cache
def stand_in(path: str, entry: Entry, release: Release) -> StandIn:
    module, _, name = path.rpartition(".")
    refuse: Callable[..., NoReturn] = lambda *_, **__: _refuse(made)  # noqa: E731
    fields = {
        "_stands_for": path,
        "_entry": entry,
        "_release": release,
        "__module__": module,
        "__new__": refuse,
        "__class_getitem__": classmethod(lambda cls, _: cls),
    }
    metaclass = _ValueStandIn if entry.kind in "vx" else StandIn
    made: StandIn = metaclass(name, (Exception,) if entry.kind == "e" else (), fields)
    return made
