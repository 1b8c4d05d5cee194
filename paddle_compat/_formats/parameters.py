"""The values of a program's variables in binary files: all in one, in order of name, or one file each."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

import torch

from .._core.dtype import VarType
from .._core.split_rows import joined_rows
from .._graph.program import Program
from .._graph.scope import Scope
from .._graph.variable import Variable
from .files import FormatError, Location, Source, reading, together, writing
from .tensor_stream import read_tensor, write_tensor

Values = dict[str, torch.Tensor]
_NO_VALUE = (VarType.FEED_MINIBATCH, VarType.FETCH_LIST, VarType.READER, VarType.RAW, VarType.STEP_SCOPES)


class MismatchError(FormatError, RuntimeError):
    """Saved values don't fit a program's variables."""


def is_persistable(var: Variable) -> bool:
    return var.persistable and var.type not in _NO_VALUE


def persistables(program: Program) -> list[Variable]:
    return list({var.name: var for var in program.list_vars() if is_persistable(var)}.values())


def values_of(variables: Iterable[Variable], scope: Scope) -> Values:
    values = {}
    for var in variables:
        captured = var.block.program._captured.get(var.name)
        value = joined_rows(scope.load(var.name)) if captured is None else captured._t
        if not isinstance(value, torch.Tensor):
            raise RuntimeError(f"{var.name!r} has no value to save. Run the startup program first.")
        values[var.name] = value.to_dense() if value.is_sparse else value
    return values


def file_of(folder: Location, name: str) -> str:
    """A name may have folders in it, but must stay inside `folder`."""
    parts = name.replace("\\", "/").split("/")
    if ".." in parts or not parts[0] or "\0" in name or os.path.splitdrive(name)[0]:
        raise FormatError(f"The variable name {name!r} can't be used as a file inside {os.fspath(folder)}.")
    return os.path.join(folder, name)


def write_combined(location: Location, values: Mapping[str, torch.Tensor]) -> None:
    with writing(location) as file:
        for name in sorted(values):
            write_tensor(file, values[name])


def write_separate(folder: Location, values: Mapping[str, torch.Tensor]) -> None:
    with together():
        for name, value in values.items():
            with writing(file_of(folder, name)) as file:
                write_tensor(file, value)


def read_combined(location: Location, variables: Iterable[Variable]) -> Values:
    ordered = sorted({var.name: var for var in variables}.items())
    values: dict[str, Any] = {}
    if not ordered:
        return {}
    with reading(location) as source:
        if source.peek(1) in (b"\n", b"{"):
            raise source.error(
                "holds a program, not parameters. The model and parameter paths may be swapped"
            )
        if source.peek(1) == b"\x80":
            raise source.error("is a pickled checkpoint, not a model's parameters. Read it with paddle.load")
        for name, var in ordered:
            if not source.remaining:
                raise _mismatch(source, f"it holds {len(values)} tensors, and the program has {len(ordered)}")
            values[name] = _fitted(source, var)
        if source.remaining:
            raise _mismatch(source, f"it holds more than the program's {len(ordered)} tensors")
    return values


def read_separate(folder: Location, variables: Iterable[Variable]) -> Values:
    paths = {var.name: (file_of(folder, var.name), var) for var in variables}
    if missing := [name for name, (path, _) in paths.items() if not os.path.isfile(path)]:
        raise MismatchError(
            f"{os.fspath(folder)} has no file for {len(missing)} of the {len(paths)} variables, such as "
            f"{missing[0]!r}. If they are all in one file, give its name."
        )
    values = {}
    for name, (path, var) in paths.items():
        with reading(path) as source:
            values[name] = _fitted(source, var)
    return values


def _fitted(source: Source, var: Variable) -> torch.Tensor:
    value = read_tensor(source)
    if var.shape == (1,) and value.ndim == 0:
        return value.reshape(1)
    if var.name.endswith("scale") and value.shape == (1, *var.shape):  # As Paddle's calibration stores it.
        return value[0]
    if var.shape and min(var.shape) > 0 and tuple(value.shape) != var.shape:
        raise _mismatch(
            source, f"{var.name!r} has shape {list(var.shape)}, and the file's {list(value.shape)}"
        )
    return value


def _mismatch(source: Source, why: str) -> MismatchError:
    return MismatchError(f"{source.name} doesn't fit the program: {why}.")
