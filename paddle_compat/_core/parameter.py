"""Parameters and buffers: handles on the slots of a Layer's torch twin."""

import copy
from typing import Any

import torch

from . import unique_name
from .dtype import torch_dtype
from .place import current_device, current_place
from .state import state
from .tensor import Tensor, register_as_pytree

Store = dict[str, Any]
_FIELDS = ("optimize_attr", "regularizer", "need_clip", "do_model_average", "is_distributed")


class Handle(Tensor):
    """A tensor that looks its value up at each use. FSDP2 and `functional_call` swap a module's slots."""

    __slots__ = ()
    _store: Store
    _key: str
    #: Every slot of a twin that holds this tensor. Reads go to `_store[_key]`, the first of them.
    _slots: tuple[tuple[Store, str], ...] = ()

    @property
    def _t(self) -> torch.Tensor:
        return self._store[self._key]

    @_t.setter
    def _t(self, value: torch.Tensor) -> None:
        self._store[self._key] = value
        for store, key in self._slots:
            store[key] = value

    def _bind(self, store: Store, key: str) -> None:
        store[key] = self._t
        self._slots = (*self._slots, (store, key))
        self._store, self._key = self._slots[0]

    def _unbind(self, store: Store, key: str) -> None:
        """Leave a slot, and keep the value."""
        value = self._t
        self._slots = tuple(slot for slot in self._slots if slot[0] is not store or slot[1] != key)
        self._store, self._key = self._slots[0] if self._slots else ({"": value}, "")

    def __reduce_ex__(self, protocol: Any) -> Any:
        """Copies start unbound. A copied Layer binds its own."""
        fields = {k: v for k, v in vars(self).items() if k not in ("_store", "_key", "_slots")}
        return _unbound, (type(self), self._t), fields


def _unbound(cls: type[Handle], value: torch.Tensor) -> Handle:
    handle = object.__new__(cls)
    handle._store, handle._key = {"": value}, ""
    return handle


def as_handle(tensor: Tensor) -> Handle:
    """Turn a tensor into a handle in place, so that those who hold it see the slot too."""
    if not isinstance(tensor, Handle):
        value = tensor._t
        del tensor._t
        tensor._store, tensor._key = {"": value}, ""  # type: ignore[attr-defined]
        tensor.__class__ = Handle
    assert isinstance(tensor, Handle)
    return tensor


class Trainable:
    """The fields that dygraph and static parameters share."""

    __slots__ = ()
    stop_gradient: Any
    optimize_attr: dict[str, Any]
    regularizer: Any = None
    need_clip = True
    do_model_average: bool | None = None
    is_distributed = False
    is_parameter = True

    @property
    def trainable(self) -> bool:
        return not self.stop_gradient

    @trainable.setter
    def trainable(self, trainable: bool) -> None:
        if not isinstance(trainable, bool):
            raise ValueError(f"trainable must be a bool, not {trainable!r}.")
        self.stop_gradient = not trainable


class Parameter(Handle, Trainable):
    """A dygraph parameter. `isinstance(x, Trainable)` tests for a parameter of either mode."""

    __slots__ = ()
    persistable = True

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        """From a tensor of ours or torch's, as `(data, requires_grad)`, or as zeros from `(shape, dtype)`."""
        if "shape" in kwargs or (args and isinstance(args[0], list | tuple)):
            self._of_zeros(*args, **kwargs)
        else:
            self._adopt(*args, **kwargs)

    def _of_zeros(
        self, shape: Any, dtype: Any, name: Any = None, trainable: bool = True, **fields: Any
    ) -> None:
        if shape is None or dtype is None or any(size < 0 for size in shape):
            raise ValueError(f"A parameter needs a dtype and known sizes, not {dtype} and {shape}.")
        self._adopt(
            torch.zeros(list(shape), dtype=torch_dtype(dtype), device=current_device()), name, trainable
        )
        vars(self).update({field: fields[field] for field in _FIELDS if field in fields})

    @classmethod
    def from_tensor(cls, tensor: Tensor, **fields: Any) -> "Parameter":
        """A parameter that shares the tensor's memory."""
        parameter = cls(tensor, fields.get("name"), fields.get("trainable", True))
        vars(parameter).update({field: fields[field] for field in _FIELDS if field in fields})
        return parameter

    def _adopt(
        self, value: Any = None, name: Any = None, trainable: bool = True, *, requires_grad: bool = True
    ) -> None:
        value = torch.empty(0) if value is None else value._t.detach() if isinstance(value, Tensor) else value
        if isinstance(name, bool):
            name, requires_grad = None, name
        if not isinstance(value, torch.nn.Parameter):
            value = torch.nn.Parameter(value.detach(), requires_grad=False)
        self._store, self._key = {"": value}, ""
        if state.virtual_gpus:
            self._place = current_place()
        self._name = name or unique_name.generate("_eager_param_base")
        self.optimize_attr = {"learning_rate": 1.0}
        self.trainable = trainable and requires_grad

    def __deepcopy__(self, memo: dict[int, Any]) -> "Parameter":
        _, (cls, value), fields = self.__reduce_ex__(4)
        new = memo[id(self)] = _unbound(cls, copy.deepcopy(value, memo))
        # As in Paddle, attributes that the program added are left behind.
        known = {k: v for k, v in fields.items() if k.startswith("_") or k in _FIELDS or hasattr(cls, k)}
        vars(new).update(copy.deepcopy(known, memo))
        # Optimizers key their state on the name, so a copy needs its own.
        new.name = self.name + unique_name.generate("_deepcopy")
        assert isinstance(new, Parameter)
        return new


register_as_pytree(Handle)
register_as_pytree(Parameter)
