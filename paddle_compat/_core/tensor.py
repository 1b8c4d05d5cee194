"""Tensor: a thin wrapper around a torch tensor. The `tensor` package attaches its methods and operators."""

from itertools import count
from typing import TYPE_CHECKING, Any

import numpy as np
import torch

from .._torch_private import base_of, pytree
from .aliases import Family, detach_views, link
from .arrays import from_numpy, to_numpy
from .dtype import FROM_TORCH, TO_TORCH, VarType
from .freezing import freeze
from .integer_gradients import wanting_gradient
from .lod import carry_lod
from .place import Place, as_place, place_of
from .scalar_array import convertible
from .size import ElementCount, Size
from .state import state

_numbers = count()
if TYPE_CHECKING:
    from .._editor.tensor_members import Attached

    _ATTACHED: Any = None
else:
    Attached = object


class Tensor(Attached):
    # Rarely set fields are class defaults that `__dict__` overrides, so that a new tensor sets `_t` alone.
    __slots__ = ("__dict__", "__weakref__", "_t")
    _t: torch.Tensor

    #: True for the variables of a static program, which have no `_t`.
    _is_variable = False
    _name: str | None = None
    #: Set where the torch device doesn't tell: virtual GPUs and pinned memory.
    _place: Place | None = None
    #: The value as it was before `stop_gradient = True` cut it from the graph.
    _connected: torch.Tensor | None = None
    #: `stop_gradient` is False on a tensor whose type can't have a gradient, or on a `grad`.
    _wants_gradient = False
    #: For an intermediate result that keeps its gradient: an object that has it as `grad`.
    _retained: Any = None
    #: The Tensors that may share its memory, once it has had a view or been changed in place.
    _family: Family | None = None
    #: Its places in the graph before writes to other Tensors that share its memory.
    _earlier: tuple[torch.autograd.graph.GradientEdge, ...] = ()
    #: It has had a hook, or keeps its gradient.
    _is_watched = False
    #: It was given as another tensor's `grad`.
    _is_gradient = False
    #: NumPy or torch code may hold its memory too.
    _is_shared = False
    persistable = False
    type = VarType.LOD_TENSOR
    # Makes `array + tensor` call our `__radd__`.
    __array_ufunc__ = None

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        """`Tensor(value, place, ...)`, or `Tensor(dtype, dims, name, type, persistable)` for one of zeros."""
        if "dims" in kwargs or (args and isinstance(args[0], VarType)):
            self._declare(*args, **kwargs)
        elif state.level.sizes_as_in_torch:
            self._hold_as_torch(*args, **kwargs)
        else:
            self._hold(*args, **kwargs)

    def _hold_as_torch(self, *args: Any, device: Any = "cpu", data: Any = None, **kwargs: Any) -> None:
        """In Paddle 3, `Tensor([1, 2])` and `Tensor(2, 3)` are float32 and on the host, as in torch."""
        if data is not None or (len(args) == 1 and isinstance(args[0], list | tuple)):
            self._hold(np.asarray(args[0] if data is None else data, "float32"), device)
        elif not kwargs and all(isinstance(size, int) for size in args):
            self._hold(torch.zeros(args or [0], dtype=torch.float32), device)
        else:
            self._hold(*args, **kwargs)

    def _declare(
        self, dtype: VarType, dims: Any, name: str | None = None, type: Any = None, persistable: bool = False
    ) -> None:
        self._hold(torch.zeros(list(dims) or [0], dtype=TO_TORCH[dtype]), None, persistable, name=name)

    def _hold(
        self,
        value: Any = None,
        place: Any = None,
        persistable: bool = False,
        zero_copy: bool = False,
        name: str | None = None,
        stop_gradient: bool = True,
    ) -> None:
        data = getattr(value, "_t", value)
        if data is None:
            data = torch.empty(0)
        elif not isinstance(data, torch.Tensor):
            data, self._is_shared = from_numpy(data, copy=not zero_copy), zero_copy
        self._place = as_place(place)
        self._t = data.detach().to(self._place.device)
        if isinstance(value, Tensor):
            link(self, value)
        self._name, self.persistable, self.stop_gradient = name, persistable, stop_gradient

    @property
    def shape(self) -> Any:
        return Size(self._t.shape) if state.level.sizes_as_in_torch else [*self._t.shape]

    @property
    def ndim(self) -> int:
        return self._t.ndim

    @property
    def size(self) -> Any:
        return ElementCount.of(self._t.shape) if state.level.sizes_as_in_torch else self._t.numel()

    @property
    def dtype(self) -> VarType:
        return FROM_TORCH[self._t.dtype]

    @property
    def place(self) -> Place:
        device = self._t.device
        return self._place if self._place and self._place.device == device else place_of(device)

    @property
    def name(self) -> str:
        if self._name is None:
            self._name = f"generated_tensor_{next(_numbers)}"
        return self._name

    @name.setter
    def name(self, name: str) -> None:
        self._name = name

    @property
    def stop_gradient(self) -> bool:
        return not (self._t.requires_grad or self._wants_gradient)

    @stop_gradient.setter
    def stop_gradient(self, stop: bool) -> None:
        value = self._t
        if self._wants_gradient:
            self._wants_gradient = False
        if not (value.is_floating_point() or value.is_complex()):
            self._wants_gradient = not stop
            if type(self) is Tensor and (not stop or type(value) is not torch.Tensor):
                self._t = carry_lod(value, wanting_gradient(value, not stop))
        elif self._connected is not None:
            if not stop:
                self._t, self._connected = self._connected, None
        elif stop != value.requires_grad:
            return
        elif not value.is_leaf:
            self._t, self._connected = value.detach(), value
        elif stop:
            freeze(value)
        elif base_of(value) is not None:  # torch would undo a view's being a leaf, when its source changes.
            self._t = carry_lod(value, value.detach()).requires_grad_()
        else:
            if self._family:
                detach_views(self)
            value.requires_grad_()

    def numpy(self, set_to_1d: bool = True) -> np.ndarray:
        """A copy of the values. Before 2.6 a 0-D tensor gives shape `(1,)`, unless `set_to_1d` is False."""
        assert not self._is_variable, (
            f"The variable {self.name!r} has no value until Executor.run fetches it."
        )
        array = to_numpy(self._t)
        if array.ndim == 0 and set_to_1d and state.level.numpy_keeps_one_axis:
            array = array.reshape(1)
        return convertible(array)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        array = to_numpy(self._t)
        return array if dtype is None else array.astype(dtype, copy=False)

    def __hash__(self) -> int:
        return id(self)

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...

        __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __matmul__ = _ATTACHED
        __truediv__ = __rtruediv__ = __floordiv__ = __rfloordiv__ = __mod__ = __rmod__ = _ATTACHED
        __pow__ = __rpow__ = __neg__ = __abs__ = __invert__ = __and__ = __or__ = __xor__ = _ATTACHED
        __lt__ = __le__ = __gt__ = __ge__ = __eq__ = __ne__ = __getitem__ = __setitem__ = _ATTACHED
        __len__ = __iter__ = __int__ = __float__ = __index__ = _ATTACHED


def wrap(value: torch.Tensor) -> Tensor:
    """A Tensor that shares `value` and its place in the autograd graph."""
    tensor = object.__new__(Tensor)
    tensor._t = value
    return tensor


def borrow(value: torch.Tensor) -> Tensor:
    """`wrap` for memory that other code goes on using."""
    tensor = wrap(value)
    tensor._is_shared = True
    return tensor


def lend(tensor: Tensor) -> torch.Tensor:
    """The torch tensor, for other code to use."""
    tensor._is_shared = True
    return tensor._t


def register_as_pytree(cls: type[Tensor]) -> None:
    """Let torch's utilities see through the wrapper, to the torch tensor."""
    pytree.register_pytree_node(
        cls,
        lambda tensor: ([tensor._t], None),
        lambda values, _: wrap(next(iter(values))),
        serialized_type_name=f"paddle.{cls.__name__}",
        flatten_with_keys_fn=lambda tensor: ([(pytree.GetAttrKey("_t"), tensor._t)], None),
    )


register_as_pytree(Tensor)
