"""Pickles that any NumPy can read, and an unpickler that builds only data.

Both extend pickle's Python classes: the C ones can't rename a module, or check a size before they allocate it.
"""

import math
import os
import pickle
import random
import re
import struct
import uuid
from collections.abc import Callable
from typing import IO, Any, NamedTuple

import numpy as np

from .._core.random import GeneratorState
from . import pickled_objects as objects
from .files import FormatError, Source
from .pickled_values import VALUES, WITH_ATTRIBUTES, UntrustedPickleError, latin1

TRUST_SWITCH = "PADDLE_COMPAT_TRUST_PICKLES"
_LARGE = 1 << 20


class _Elements(NamedTuple):
    """Pickles as the bytes of a C-ordered array."""

    array: np.ndarray


class _Pickler(pickle._Pickler):
    dispatch = dict(pickle._Pickler.dispatch)
    proto: int
    _write_large_bytes: Callable[[bytes, memoryview], None]

    def __init__(self, file: IO[bytes], protocol: int, reduce: Callable[[Any], Any]) -> None:
        super().__init__(file, protocol)
        self._reduce, self._file = reduce, file

    def reducer_override(self, obj: Any) -> Any:
        is_large = type(obj) is np.ndarray and obj.nbytes > _LARGE and obj.dtype.kind in "biufc"
        if is_large and obj.flags.c_contiguous and self.proto >= (3 if obj.nbytes < 2**32 else 4):
            # NumPy would copy the elements into bytes, which the memo keeps to the end.
            make, arguments, (version, _, dtype, *_) = np.empty(0, obj.dtype).__reduce__()  # type: ignore[str-unpack]
            return make, arguments, (version, obj.shape, dtype, False, _Elements(obj))
        if found := objects.global_for(obj):
            return found.name
        own = objects.reduce(obj)
        return self._reduce(obj) if own is NotImplemented else own

    def _save_elements(self, elements: _Elements) -> None:
        data = elements.array.reshape(-1).view("uint8").data
        code, size = (pickle.BINBYTES, "<I") if len(data) < 2**32 else (pickle.BINBYTES8, "<Q")
        self._write_large_bytes(code + struct.pack(size, len(data)), data)

    dispatch[_Elements] = _save_elements  # type: ignore[assignment]

    def save_global(self, obj: Any, name: str | None = None) -> None:
        module = getattr(obj, "__module__", None) or ""
        # NumPy 2 still reads the old module's name, and NumPy 1 doesn't know the new one.
        portable = re.sub(r"^numpy\._core", "numpy.core", re.sub(r"^paddle_compat\b", "paddle", module))
        portable = portable.replace("pathlib._local", "pathlib")  # Only Python 3.13 has that module.
        if found := objects.global_for(obj):
            portable, name = found
        if portable == module:
            super().save_global(obj, name)  # type: ignore[misc]
        else:
            self.write(pickle.GLOBAL + f"{portable}\n{name or obj.__qualname__}\n".encode())  # type: ignore[attr-defined]
            self.memoize(obj)  # type: ignore[attr-defined]


def write_pickle(
    file: IO[bytes], obj: Any, protocol: int, reduce: Callable[[Any], Any] = lambda _: NotImplemented
) -> None:
    """`reduce(x)` says how to pickle `x`, or gives NotImplemented for the usual way."""
    if not isinstance(protocol, int) or not 2 <= protocol <= 4:
        raise ValueError(f"protocol must be 2, 3 or 4, not {protocol!r}.")
    _Pickler(file, protocol, reduce).dump(obj)


class _DataUnpickler(pickle._Unpickler):
    dispatch = dict(pickle._Unpickler.dispatch)
    stack: list[Any]
    memo: dict[int, Any]
    read: Callable[[int], bytes]

    def __init__(self, source: Source, trusted: bool) -> None:
        super().__init__(source.file if trusted else source, encoding="latin1")
        self._trusted = trusted

    def find_class(self, module: str, name: str) -> Any:
        if (found := objects.find(module, name)) is not None:
            return found
        path = f"{module}.{name}".replace("numpy._core.", "numpy.core.").replace("__builtin__.", "builtins.")
        if path == "builtins.getattr":
            return self._member
        if self._trusted and not (path.startswith("pathlib.") and path in VALUES):
            return super().find_class(module, name)
        if path not in VALUES:
            raise UntrustedPickleError(path)
        return VALUES[path]

    def _member(self, owner: Any, name: str) -> Any:
        try:
            return objects.member(owner, name)
        except UntrustedPickleError:
            if self._trusted:
                return getattr(owner, name)
            raise

    def _build(self) -> None:
        """NumPy's `__setstate__` believes what it is told, so it is told only what has been checked."""
        fields, target = self.stack.pop(), self.stack[-1]
        if isinstance(target, objects.PendingType):
            self.stack[-1] = target.resolved(fields)
            if self.memo.get(last := len(self.memo) - 1) is target:
                self.memo[last] = self.stack[-1]
        elif objects.restore(target, fields):
            pass
        elif self._trusted:
            self.stack.append(fields)
            pickle._Unpickler.dispatch[pickle.BUILD[0]](self)  # type: ignore[arg-type]
        elif isinstance(target, np.dtype) and not target.isbuiltin:
            checked = target
            if target.kind in "Mm":
                unit, count, *_ = fields[-1][1]
                checked = np.dtype(f"{target.kind}8[{count:d}{unit.decode()}]")
            target.__setstate__(checked.newbyteorder(fields[1]).__reduce__()[2])  # type: ignore[attr-defined]
        elif isinstance(target, np.ndarray) and target.size == 0:
            _, shape, dtype, _, data = fields
            if len(data) != math.prod(shape) * (1 if dtype.hasobject else dtype.itemsize):
                raise ValueError(f"an array of shape {list(shape)} has {len(data)} bytes")
            target.__setstate__(fields)
        elif isinstance(target, GeneratorState | uuid.UUID | random.Random):
            target.__setstate__(fields)  # type: ignore[union-attr]
        elif type(target) in WITH_ATTRIBUTES:
            vars(target).update(fields)
        else:
            raise ValueError(f"it sets the state of a {type(target).__name__}")

    def _call(self) -> None:
        arguments, function = self.stack.pop(), self.stack.pop()
        if objects.is_never_called(function) and not self._trusted:
            raise UntrustedPickleError(f"a call of {function!r}")
        self.stack.append(function(*arguments))
        if function is latin1 and len(arguments[0]) > _LARGE:
            # Protocol 2 spells bytes as text, and the memo would keep every array's text to the end.
            for key in range(len(self.memo) - 4, len(self.memo)):
                if self.memo.get(key) is arguments or self.memo.get(key) is arguments[0]:
                    self.memo[key] = None

    def _bytearray(self) -> None:
        self.stack.append(bytearray(self.read(struct.unpack("<Q", self.read(8))[0])))

    def _instantiate(self, kind: Any, arguments: list[Any]) -> None:
        if not self._trusted:
            raise UntrustedPickleError("an instance of a class of Python 2's old style")
        super()._instantiate(kind, arguments)  # type: ignore[misc]

    dispatch[pickle.BUILD[0]] = _build  # type: ignore[assignment]
    dispatch[pickle.REDUCE[0]] = _call  # type: ignore[assignment]
    dispatch[pickle.BYTEARRAY8[0]] = _bytearray  # type: ignore[assignment]


def read_pickle(source: Source, trusted: bool = False) -> Any:
    """The next object. Unless the file is trusted, it may hold only the listed values and objects."""
    if trusted or os.environ.get(TRUST_SWITCH) == "1":
        try:
            return _DataUnpickler(source, trusted=True).load()
        except (EOFError, KeyError, struct.error, pickle.UnpicklingError) as error:
            raise source.error(f"is truncated or damaged: {error!r}") from error
    try:
        return _DataUnpickler(source, trusted=False).load()
    except UntrustedPickleError as error:
        raise UntrustedPickleError(
            f"{source.name} refers to {error}, and loading that could run code from the file. If you trust "
            f"the file, pass trusted=True to paddle.load, or set {TRUST_SWITCH}=1."
        ) from None
    except (FormatError, OSError, MemoryError):
        raise
    except Exception as error:
        raise source.error(f"is damaged, or is not a Paddle checkpoint ({error!r})") from error
