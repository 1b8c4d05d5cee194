"""The Python variables, attributes and containers that a traced branch or loop changes."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, NoReturn, TypeVar

from ..._core.errors import UserLine

T = TypeVar("T")


class _Unset:
    def __repr__(self) -> str:
        return "no value"


UNSET = _Unset()


class ConversionError(TypeError):
    """Python code depends on a tensor in a way that a static program can't express."""


Dygraph2StaticException = ConversionError


class Unusable:
    """Stands in a variable whose value can't be expressed. It is an error only if something uses it."""

    def __init__(self, why: str, line: UserLine) -> None:
        self.message = f"This value can't be converted to static mode: {why}\n  {line}"

    def refuse(self, *_: object, **__: object) -> NoReturn:
        raise ConversionError(self.message)

    __getattr__ = __call__ = __bool__ = __len__ = __iter__ = __getitem__ = __setitem__ = __contains__ = refuse
    __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = __int__ = __float__ = __index__ = __str__ = refuse
    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __truediv__ = __rtruediv__ = __neg__ = (
        refuse
    )
    __hash__ = object.__hash__


class Changes(NamedTuple):
    """What the rewriter saw a statement change. Each lambda reads one name or owner."""

    #: Assigned names, and whether any other statement reads each.
    names: list[tuple[Callable[[], object], bool]]
    #: Containers: a name, or an owner and its attribute.
    containers: list[tuple[Callable[[], object], str | None]]


def snapshot(value: Any) -> object:
    """A copy of nested lists, tuples and dicts that shares their leaves."""
    if type(value) in (list, tuple):
        return type(value)(map(snapshot, value))
    return {key: snapshot(item) for key, item in value.items()} if type(value) is dict else value


class Place:
    """Somewhere that holds a value, and what it held before the statement."""

    #: Something outside the statement may read it.
    is_live = True
    #: It keeps its list or dict, and only the contents change.
    is_container = False
    label: str

    def __init__(self) -> None:
        self._entered = self.get()
        self.original: Any = self._entered
        self._is_rebound = False

    def get(self) -> object:
        raise NotImplementedError

    def set(self, value: object) -> None:
        raise NotImplementedError

    def enter(self, value: object) -> None:
        """Start a trace. It gets a copy of a list or dict, which any function that it calls may change."""
        self._entered = snapshot(value)
        self.set(self._entered)

    def leave(self) -> object:
        """The value at the end of a trace."""
        value = self.get()
        self._is_rebound |= value is not self._entered
        return value

    def finish(self, value: Any) -> None:
        """Store the statement's result, in the original container if others may hold that too."""
        is_kept = (self.is_container or not self._is_rebound) and isinstance(value, list | dict)
        if is_kept and type(value) is type(self.original) and value is not self.original:
            self.original.clear()
            (self.original.extend if isinstance(value, list) else self.original.update)(value)
            value = self.original
        self.set(value)


class _Name(Place):
    def __init__(self, reader: Callable[[], object]) -> None:
        self.cell = reader.__closure__[0] if reader.__closure__ else None
        self.label = (reader.__code__.co_freevars or reader.__code__.co_names)[0]
        self.globals = reader.__globals__
        super().__init__()

    def get(self) -> object:
        try:
            return self.globals.get(self.label, UNSET) if self.cell is None else self.cell.cell_contents
        except ValueError:
            return UNSET

    def set(self, value: object) -> None:
        if self.cell is None:
            self.globals.pop(self.label, None) if value is UNSET else self.globals.update({self.label: value})
        elif value is UNSET:
            del self.cell.cell_contents
        else:
            self.cell.cell_contents = value


class Attribute(Place):
    def __init__(self, owner: object, name: str) -> None:
        self.owner, self.label = owner, name
        super().__init__()

    def get(self) -> object:
        return getattr(self.owner, self.label, UNSET)

    def set(self, value: object) -> None:
        if value is not UNSET:
            if value is not self.get():
                setattr(self.owner, self.label, value)
        elif self.get() is not UNSET:
            delattr(self.owner, self.label)


#: The places of each statement being traced, outermost first. An attribute joins them when it is first set.
_open: list[dict[Hashable, Place]] = []


def touch(owner: T, name: str) -> T:
    """Note that an attribute is about to be set, in this function or any that it calls. Returns `owner`."""
    if not hasattr(type(owner), "_is_variable"):  # A tensor's flags describe it, and aren't state.
        for places in _open:
            if (id(owner), name) not in places:
                places[id(owner), name] = Attribute(owner, name)
    return owner


@contextmanager
def watching(changes: Changes) -> Iterator[dict[Hashable, Place]]:
    places: dict[Hashable, Place] = {}
    for reader, is_live in changes.names:
        place = places[reader] = _Name(reader)
        place.is_live = is_live or place.original is not UNSET
    for reader, attribute in changes.containers:
        try:
            found: Place = (
                _Name(reader) if attribute is None else Attribute(touch(reader(), attribute), attribute)
            )
        except (NameError, AttributeError):  # Its owner is made inside the statement.
            continue
        if type(found.original) in (list, dict):
            found.is_container = True
            places[reader if attribute is None else (id(reader()), attribute)] = found
    _open.append(places)
    try:
        yield places
    finally:
        _open.pop()
