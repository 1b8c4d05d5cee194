"""Views in traced dygraph code. A program's variables share no memory, and the code expects that they do.

So a change in place to a view is written back to its source, and a view whose source has changed is taken again
where it is next read.
"""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any, cast

import torch

from .._core.aliases import root_of
from .._core.dtype import VarType
from .._core.errors import at_user_line
from .._core.lod import flattened
from .._core.op_table import Op
from .._core.state import state
from .._core.tensor import Tensor
from .._ops import find_op, ops
from .variable import Variable

#: These copy, unless the strides allow a view.
_RESHAPES = frozenset("reshape2 flatten_contiguous_range flatten2 view_shape".split())
#: These keep the elements and their order.
_IN_ORDER = _RESHAPES | {"squeeze2", "unsqueeze2", "share_data", "assign"}
_VIEWS = _IN_ORDER | {"slice", "strided_slice", "transpose2", "diagonal", "unbind", "tensor_unfold"}


@dataclass(eq=False)
class View:
    """How a variable came from its source."""

    result: Variable
    source: Variable
    entry: Op
    attrs: dict[str, Any]
    #: Which of the op's results it is, if there is a list of them.
    position: int | None
    #: The source's count of changes, and the writers of the variables among the attributes, when it was taken.
    changes: int
    writers: list[Any]
    differentiable: bool

    def __deepcopy__(self, memo: dict[int, Any]) -> None:
        return None

    def of(self, source: Tensor) -> Any:
        """The same view of another variable of the source's shape."""
        if _writers(self.attrs) != self.writers:
            message = (
                "A view can't be used with a change in place after the tensor that indexed it has changed."
            )
            raise NotImplementedError(at_user_line(message))
        with torch.set_grad_enabled(self.differentiable):
            return self._picked(getattr(ops, self.entry.type)(source, **self.attrs))

    def shadow(self) -> torch.Tensor:
        """A tensor without values that has the strides that dygraph mode would give."""
        above = _view_of(self.source)
        sizes = [6 if size < 0 else size for size in self.source.shape]
        source = above.shadow() if above else torch.empty(sizes, device="meta")
        return source if self.entry.type == "assign" else self.of_shadow(source)

    def of_shadow(self, source: torch.Tensor) -> Any:
        if self.writers:  # torch would take a variable for a sequence, and index it without end.
            raise ValueError("The view depends on values that are known only at run time.")
        return self._picked(self.entry.fn(source, **self.attrs))

    def _picked(self, result: Any) -> Any:
        return result if self.position is None else result[self.position]


def _writers(attrs: dict[str, Any]) -> list[Any]:
    return [id(x.op) for x in flattened(list(attrs.values())) if isinstance(x, Tensor) and x._is_variable]


def note_views(entry: Op, source: Variable, attrs: dict[str, Any], result: Any) -> None:
    """The op gave `result`, a variable or a list of them."""
    if entry.type not in _VIEWS or source.type is not VarType.LOD_TENSOR or not state.level.has_views:
        return
    facts = owner_of(source)._changes, _writers(attrs), torch.is_grad_enabled()
    for position, var in enumerate(result) if isinstance(result, list) else [(None, result)]:
        var._view = View(var, source, entry, dict(attrs), position, *facts)
        if entry.type in _RESHAPES and _copies(var._view):
            var._view = None


def note_alias(source: Variable, result: Variable) -> None:
    """`result` is an `assign` of `source` that stands for the whole of it."""
    note_views(find_op("assign"), source, {}, result)


def _copies(reshape: View) -> bool:
    above = _view_of(reshape.source)
    if above is None:
        return False
    with suppress(RuntimeError, TypeError, ValueError, IndexError):  # Some sizes are known only at run time.
        shadow = above.shadow()
        return root_of(reshape.of_shadow(shadow)) is not root_of(shadow)
    while above and (
        above.entry.type in _IN_ORDER or (above.entry.type, above.attrs.get("axes")) == ("slice", [0])
    ):
        above = _view_of(above.source)
    return above is not None


def _view_of(var: Variable) -> View | None:
    view: View | None = var._view
    return view if view is not None and view.result is var else None


def owner_of(var: Variable) -> Variable:
    while view := _view_of(var):
        var = view.source
    return var


def up_to_date(var: Variable) -> Variable:
    """`var`, or if it is a view whose source has changed, the same view taken anew."""
    view = _view_of(var)
    if view is None or view.changes == owner_of(var)._changes:
        return var
    fresh: Variable = view.of(view.source)
    return fresh


def written_back(var: Variable, value: Tensor) -> Tensor:
    """The value of `owner_of(var)` once `var` holds `value`."""
    while view := _view_of(var):
        var = view.source
        if view.entry.type == "share_data":  # What a detached form leaves as it is keeps its gradient.
            value = ops.where(ops.equal(value, var), var, value)
        elif view.entry.type in _IN_ORDER:
            value = _shaped_like(value, var)
        else:
            flat = ops.reshape2(var, shape=[-1])
            ones = ops.fill_any_like(flat, value=1, dtype=VarType.INT64)
            places = view.of(_shaped_like(ops.cumsum(ones, axis=0, exclusive=True), var))
            places, value = (ops.reshape2(x, shape=[-1]) for x in (places, value))
            value = _shaped_like(ops.index_put(flat, [places], value), var)
    return value


def _shaped_like(value: Tensor, like: Variable) -> Variable:
    shape = list(like.shape)
    out = cast(
        Variable, ops.reshape2(value, shape=ops.shape(like) if shape.count(-1) > 1 or 0 in shape else shape)
    )
    out._shape = like._shape
    return out
