"""Scope: where the values of a program's persistable variables live between runs."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
import torch.utils.dlpack

from .. import _torch_private as private
from .._core.arrays import from_numpy, to_numpy
from .._core.dtype import FROM_TORCH, VarType, torch_dtype
from .._core.lod import carry_lod, is_valid_lod, lengths_to_offsets, lod_of, offsets_to_lengths, with_lod
from .._core.place import Place, as_place, place_of
from .._core.split_rows import joined_rows


class LoDTensor:
    """A holder of one value: a torch tensor with its LoD, a list of them for a tensor array, or nothing yet."""

    def __init__(self, value: Any = None) -> None:
        self._t = value

    def _is_initialized(self) -> bool:
        return self._t is not None

    def _value(self) -> torch.Tensor:
        return torch.empty(0) if self._t is None else joined_rows(self._t)

    def set(self, array: Any, place: Any = None, zero_copy: bool = False) -> None:
        """Take the values of an array, and keep the LoD."""
        self._t = carry_lod(self._t, from_numpy(array, copy=not zero_copy).to(as_place(place).device))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        array = to_numpy(self._value())
        return array if dtype is None else array.astype(dtype)

    def shape(self) -> list[int]:
        return list(self._value().shape)

    _get_dims = shape

    def __getitem__(self, key: Any) -> "LoDTensor":
        """A copy of a part. An integer keeps its axis."""
        parts = key if isinstance(key, tuple) else (key,)
        parts = tuple(slice(i, i + 1 or None) if isinstance(i, int) else i for i in parts)
        return LoDTensor(from_numpy(to_numpy(self._value())[parts]).to(self._value().device))

    __iter__ = None

    def _ptr(self) -> int:
        return self._value().data_ptr()

    def _set_dims(self, dims: Sequence[int]) -> None:
        """Change the shape. The values are kept if their number is."""
        value = self._value()
        same = value.numel() == torch.Size(dims).numel()
        self._t = carry_lod(value, value.reshape(list(dims)) if same else value.new_zeros(list(dims)))

    def _get_float_element(self, index: int) -> float:
        return self._value().reshape(-1)[index].item()

    def _set_float_element(self, index: int, value: float) -> None:
        changed = self._value().clone(memory_format=torch.contiguous_format)
        changed.view(-1)[index] = float(value)
        self._t = carry_lod(self._t, changed)

    _get_double_element, _set_double_element = _get_float_element, _set_float_element

    def _copy(self, place: Any) -> "LoDTensor":
        return LoDTensor(carry_lod(self._t, self._value().to(as_place(place).device, copy=True)))

    def _copy_from(self, other: "LoDTensor", place: Any, batch_size: int = -1) -> None:
        """Copy the values, or only the first `batch_size` rows."""
        rows = other._value() if batch_size < 0 else other._value()[:batch_size]
        self._t = rows.to(as_place(place).device, copy=True)

    def _as_type(self, dtype: Any) -> "LoDTensor":
        return LoDTensor(carry_lod(self._t, self._value().to(torch_dtype(dtype), copy=True)))

    def _share_data_with(self, other: "LoDTensor") -> "LoDTensor":
        self._t = other._t
        return self

    def _to_dlpack(self) -> object:
        return torch.utils.dlpack.to_dlpack(self._value().detach())

    def _clear(self) -> None:
        self._t = None

    def _dtype(self) -> VarType:
        return FROM_TORCH[self._value().dtype]

    def _place(self) -> Place:
        return place_of(self._value().device)

    def lod(self) -> list[list[int]]:
        return [list(level) for level in lod_of(self._t)]

    def set_lod(self, lod: Sequence[Sequence[int]]) -> None:
        self._t = with_lod(self._value(), lod)

    def recursive_sequence_lengths(self) -> list[list[int]]:
        return offsets_to_lengths(lod_of(self._t))

    def set_recursive_sequence_lengths(self, recursive_sequence_lengths: Sequence[Sequence[int]]) -> None:
        self.set_lod(lengths_to_offsets(recursive_sequence_lengths))

    def has_valid_recursive_sequence_lengths(self) -> bool:
        return is_valid_lod(lod_of(self._t), len(self._value()))

    def __repr__(self) -> str:
        return f"LoDTensor(lod={self.lod()}, shape={self.shape()},\n{np.array(self)})"


class SelectedRows(LoDTensor):
    """A holder of some rows of a tall matrix. Ops see it as a torch COO tensor."""

    def __init__(self, rows: Sequence[int] = (), height: int = 0) -> None:
        self._rows, self._height, self._values = list(rows), height, LoDTensor()

    @property
    def _t(self) -> Any:
        values = self._values._t
        if values is None:
            return None
        size = (max(self._height, max(self._rows, default=-1) + 1), *values.shape[1:])
        rows = torch.tensor([self._rows], dtype=torch.int64, device=values.device)
        values = values if self._rows else values[:0]
        return torch.sparse_coo_tensor(rows, values, size, check_invariants=True)

    @_t.setter
    def _t(self, value: Any) -> None:
        if value is not None:
            self._rows = (
                private.sparse_indices(value)[0].tolist() if value.is_sparse else list(range(len(value)))
            )
            self._height, value = len(value), private.sparse_values(value) if value.is_sparse else value
        self._values._t = value

    def get_tensor(self) -> LoDTensor:
        return self._values

    def rows(self) -> list[int]:
        return list(self._rows)

    def set_rows(self, rows: Sequence[int]) -> None:
        self._rows = [int(row) for row in rows]

    def height(self) -> int:
        return self._height

    def set_height(self, height: int) -> None:
        self._height = height

    def numel(self) -> int:
        return self._values._value().numel()


class LoDTensorArray(list[LoDTensor]):
    """A holder of a tensor array."""

    @property
    def _t(self) -> Any:
        return [item._t for item in self]

    @_t.setter
    def _t(self, values: Any) -> None:
        self[:] = map(LoDTensor, values or ())

    def _is_initialized(self) -> bool:
        return True


class ScopeVariable:
    """What `Scope.var` and `Scope.find_var` return."""

    def __init__(self) -> None:
        self.holder: Any = LoDTensor()

    def get_tensor(self) -> LoDTensor:
        return self.holder

    def get_selected_rows(self) -> SelectedRows:
        return self._held_as(SelectedRows)

    def get_lod_tensor_array(self) -> LoDTensorArray:
        return self._held_as(LoDTensorArray)

    def _held_as(self, kind: type) -> Any:
        if not isinstance(self.holder, kind):
            value, self.holder = self.holder._t, kind()
            self.holder._t = value
        return self.holder

    def is_initialized(self) -> bool:
        return self.holder._is_initialized()


class Scope:
    def __init__(self, parent: "Scope | None" = None) -> None:
        self._parent = parent
        self._vars: dict[str, ScopeVariable] = {}
        self._kids: list[Scope] = []

    def var(self, name: str) -> ScopeVariable:
        """This scope's own variable of that name, made if need be."""
        if name not in self._vars:
            self._vars[name] = ScopeVariable()
        return self._vars[name]

    def find_var(self, name: str) -> ScopeVariable | None:
        """The variable in this scope or one that encloses it, or None."""
        found = self._vars.get(name)
        return self._parent.find_var(name) if found is None and self._parent else found

    def local_var_names(self) -> list[str]:
        return list(self._vars)

    def size(self) -> int:
        return len(self._vars)

    def erase(self, names: Sequence[str]) -> None:
        for name in names:
            self._vars.pop(name, None)

    def new_scope(self) -> "Scope":
        self._kids.append(Scope(self))
        return self._kids[-1]

    def drop_kids(self) -> None:
        self._kids.clear()

    def load(self, name: str) -> Any:
        """The torch value of a variable, or None."""
        found = self.find_var(name)
        return None if found is None else found.holder._t

    def store(self, name: str, value: Any) -> None:
        (self.find_var(name) or self.var(name)).holder._t = value


_current = Scope()


def global_scope() -> Scope:
    return _current


@contextmanager
def scope_guard(scope: Scope) -> Iterator[None]:
    """Make `scope` the one that `global_scope` gives and that executors use."""
    global _current
    before, _current = _current, scope
    try:
        yield
    finally:
        _current = before
