"""Variable: a named value of a static program. It has Tensor's methods, which record ops."""

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeGuard

import numpy as np

from .._core import unique_name
from .._core.checks import check_type
from .._core.dtype import TO_TORCH, VarType, as_dtype, dtype_name
from .._core.errors import at_user_line
from .._core.op_table import Meta
from .._core.parameter import Trainable
from .._core.place import no_place
from .._core.state import state
from .._core.tensor import Tensor
from .scope import LoDTensor, Scope, global_scope

if TYPE_CHECKING:
    from .block import Block
    from .operator import Operator


class Described:
    """What programs, blocks, ops and variables share: a view from `desc.py`, and a text."""

    desc: Any
    to_string: Callable[..., str]

    def _to_readable_code(self, skip_op_callstack: bool = True) -> str:
        return self.to_string()

    def __repr__(self) -> str:
        return self.to_string()

    __str__ = __repr__


class _AdmitsTensors(type):
    def __instancecheck__(cls, instance: Any) -> bool:
        """In dygraph mode Paddle counts every Tensor as a Variable. Our own code asks `is_variable`."""
        if cls is Variable and not state.static:
            return isinstance(instance, Tensor)
        return super().__instancecheck__(instance)


def is_variable(value: object) -> TypeGuard["Variable"]:
    return isinstance(value, Tensor) and value._is_variable


def name_of(given: Any) -> str:
    """That of a variable, which may be given by its name."""
    return given if isinstance(given, str) else given.name


class Variable(Described, Tensor, metaclass=_AdmitsTensors):
    _is_variable = True
    #: The op that last wrote this variable.
    op: "Operator | None" = None
    #: The number that the variable always holds, if it stands for a constant in a list of sizes.
    _constant: Any = None
    #: In a traced function, some path leaves it None.
    _may_be_unset = False
    #: The program's version when a recorded op made this variable. Until the next edit no other op names it.
    _made_at = -1
    #: In traced dygraph code: how it is a view of another, and how often it has been changed in place.
    _view: Any = None
    _changes = 0

    def __init__(
        self,
        block: "Block",
        type: VarType = VarType.LOD_TENSOR,
        name: str | None = None,
        shape: Sequence[int | None] | None = None,
        dtype: Any = None,
        lod_level: int | None = None,
        capacity: int | None = None,
        persistable: bool | None = None,
        error_clip: Any = None,
        stop_gradient: bool = False,
        is_data: bool = False,
        need_check_feed: bool = False,
        belong_to_optimizer: bool = False,
    ) -> None:
        self.block, self.type = block, type
        self._name = name or unique_name.generate("_generated_var")
        self._shape = None if shape is None else tuple(-1 if n is None else int(n) for n in shape)
        self._dtype = None if dtype is None else as_dtype(dtype)
        self.lod_level = lod_level or 0
        self._persistable, self._stop_gradient = bool(persistable), stop_gradient
        self.capacity, self.error_clip, self.belong_to_optimizer = capacity, error_clip, belong_to_optimizer
        self.is_data, self.need_check_feed = is_data, need_check_feed
        block._add_var(self)

    @property
    def _t(self) -> Any:
        raise TypeError(
            at_user_line(
                f"The variable {self.name!r} has no value while the program is being built. "
                "Fetch it with Executor.run, or branch on it with paddle.static.nn.cond."
            )
        )

    @_t.setter
    def _t(self, value: Any) -> None:
        raise TypeError(f"The variable {self.name!r} takes its value from a scope or a feed.")

    @property
    def name(self) -> str:
        return str(self._name)

    @name.setter
    def name(self, name: str) -> None:
        self.block._rename_var(self.name, name)

    @property
    def shape(self) -> Any:
        return self._shape or ()

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> Any:
        """A method in Paddle's static mode, where it records an op."""
        return self.numel

    @property
    def dtype(self) -> VarType:
        return self._dtype or VarType.FP32

    @property
    def place(self) -> Any:
        """A method, as in Paddle, which gives None: the executor places a program's values."""
        return no_place

    @property
    def stop_gradient(self) -> bool:
        return self._stop_gradient

    @stop_gradient.setter
    def stop_gradient(self, stop: bool) -> None:
        self._stop_gradient, self._wants_gradient = stop, not stop
        self.block.program._edited()

    @property
    def persistable(self) -> bool:
        return self._persistable

    @persistable.setter
    def persistable(self, persistable: bool) -> None:
        self._persistable = persistable
        self.block.program._edited()

    @property
    def grad_name(self) -> str:
        return grad_var_name(self.name)

    @property
    def _meta(self) -> Meta:
        is_array = self.type is VarType.LOD_TENSOR_ARRAY
        return Meta(self.shape, TO_TORCH[self.dtype], self.lod_level, is_array)

    def _set_meta(self, meta: Meta) -> None:
        self._shape, self._dtype, self.lod_level = tuple(meta.shape), as_dtype(meta.dtype), meta.lod_level
        if meta.is_array:
            self.type = VarType.LOD_TENSOR_ARRAY

    def _copy_to(self, block: "Block", name: str | None = None) -> "Variable":
        """The same declaration in another block, or under another name."""
        twin = object.__new__(self.__class__)
        vars(twin).update(vars(self), block=block, op=None, _name=name or self.name)
        block._add_var(twin)
        return twin

    def get_value(self, scope: Scope | None = None) -> LoDTensor:
        """The holder of the variable's value."""
        check_type(scope, "scope", (Scope, type(None)))
        if self.name in self.block.program._captured:
            return LoDTensor(self.block.program._captured[self.name]._t.detach())
        found = (scope or global_scope()).find_var(self.name)
        if found is None:
            raise ValueError(f"{self.name!r} is not in the scope. Run the startup program first.")
        return found.get_tensor()

    def set_value(self, value: Any, scope: Scope | None = None) -> None:
        """Replace the variable's value with another of the same shape."""
        check_type(value, "value", (np.ndarray, LoDTensor, Tensor))
        holder, array = self.get_value(scope), np.array(value)
        if (shape := holder.shape()) != list(array.shape):
            raise ValueError(
                f"{self.name} expected a shape {shape}, but the received shape is {list(array.shape)}."
            )
        holder.set(array, holder._place())
        if self.name in self.block.program._captured:
            self.block.program._captured[self.name]._t.data = holder._t

    def _set_error_clip(self, error_clip: Any) -> None:
        self.error_clip = error_clip

    def _byte_size(self) -> int:
        return abs(math.prod(self.shape)) * TO_TORCH[self.dtype].itemsize

    def to_string(self, throw_on_error: bool = False, with_details: bool = False) -> str:
        kind = "var"
        if isinstance(self, Trainable):
            kind = "trainable param" if self.trainable else "param"
        text = f"{'persist ' * bool(self.persistable)}{kind} {self.name} : {self.type.name}"
        if self.type in (VarType.LOD_TENSOR, VarType.SELECTED_ROWS):
            text += f".shape{self.shape}.dtype({dtype_name(self.dtype)}).stop_gradient({self.stop_gradient})"
        if with_details:
            fields = ("lod_level", "error_clip", "optimize_attr", "regularizer", "need_clip")
            text += "".join(f".{field}({getattr(self, field)})" for field in fields if hasattr(self, field))
        return text


class StaticParameter(Variable, Trainable):
    #: The call, such as `conv2d_0`, that has made the parameter and has yet to record the op that reads it.
    _made_by: str | None = None

    def __init__(
        self,
        block: "Block",
        shape: Sequence[int],
        dtype: Any,
        *,
        trainable: bool = True,
        optimize_attr: dict[str, Any] | None = None,
        regularizer: Any = None,
        need_clip: bool = True,
        do_model_average: bool | None = None,
        **fields: Any,
    ) -> None:
        if shape is None or dtype is None or any(size < 0 for size in shape):
            raise ValueError(f"A parameter needs a dtype and a fully known shape, not {dtype} and {shape}.")
        fields = {"stop_gradient": not trainable, **fields, "persistable": True}
        super().__init__(block, shape=shape, dtype=dtype, **fields)
        self.optimize_attr = optimize_attr or {"learning_rate": 1.0}
        self.regularizer, self.need_clip, self.do_model_average = regularizer, need_clip, do_model_average


GRAD = "@GRAD"
#: Holds the place of a gradient that isn't wanted, in a slot with several variables.
EMPTY = "@EMPTY@"


def grad_var_name(name: str) -> str:
    return name + GRAD


def bucket_layout(parts: Sequence[Variable]) -> dict[str, list[int]]:
    """The attributes with which `unpack_bucket` gives these variables back."""
    return {"ndims": [len(x.shape) for x in parts], "sizes": [size for x in parts for size in x.shape]}
