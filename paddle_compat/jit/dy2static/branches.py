"""An `if` on a tensor: both branches are traced, and what they change is selected at run time."""

from collections.abc import Callable, Hashable
from typing import Any, cast

from ..._core.dtype import FLOAT, TO_TORCH, VarType
from ..._core.errors import user_line
from ..._core.tensor import Tensor
from ..._graph.block import Block
from ..._graph.program import default_main_program
from ..._graph.sub_blocks import conditional_block
from ..._graph.variable import Variable, is_variable
from ..._ops import ops
from .places import UNSET, Changes, Unusable, watching
from .values import (
    NUMBERS,
    as_array,
    as_condition,
    as_tensor,
    children,
    copy_into,
    each_leaf,
    is_same,
    is_same_nest,
    rebuilt,
)

_RESULT = object()


def branch(
    test: Tensor, if_true: Callable[[], object], if_false: Callable[[], object], changes: Changes
) -> object:
    """Record both functions under the condition, and return the result of the one that runs."""
    chosen = as_condition(test)
    conditions, mask = [chosen, ops.logical_not(chosen)], ops.cast(chosen, out_dtype=VarType.INT32)
    parent = default_main_program().current_block()
    outcomes: list[dict[Hashable, object]] = []
    with watching(changes) as places:
        for condition, function in zip(conditions, (if_true, if_false)):
            for place in places.values():
                place.enter(place.original)
            with conditional_block([condition]) as block:

                def exported(value: Any, block: Block = block) -> object:
                    return (
                        copy_into(parent, value)
                        if getattr(value, "__dict__", {}).get("block") is block
                        else value
                    )

                values = {_RESULT: function()} | {key: p.leave() for key, p in places.items() if p.is_live}
                outcomes.append({key: each_leaf(exported, value) for key, value in values.items()})
    selector = _Selector(conditions, mask)
    for key, place in places.items():
        pair = (outcome.get(key, place.original) for outcome in outcomes)
        place.finish(selector.merged(*pair) if place.is_live else UNSET)
    return selector.merged(*(outcome[_RESULT] for outcome in outcomes))


class _Selector:
    def __init__(self, conditions: list[Tensor], mask: Tensor) -> None:
        self.conditions, self.mask = conditions, mask

    def merged(self, a: Any, b: Any) -> object:
        """One value that is `a` after the true branch and `b` after the false one."""
        if is_same(a, b) or isinstance(a, Unusable):
            return a
        if isinstance(b, Unusable):
            return b
        if is_same_nest(a, b):
            items = {key: self.merged(item, b[key]) for key, item in (children(a) or {}).items()}
            return a if all(item is a[key] for key, item in items.items()) else rebuilt(a, items)
        for taken, (value, other) in enumerate(((a, b), (b, a))):
            if other is UNSET or other is None:
                return self._only_if(self.conditions[taken], value, other)
        pair: list[object]
        if isinstance(a, list) or isinstance(b, list):
            pair = [as_array(a), as_array(b)]
        else:
            pair = [x if isinstance(x, (Tensor, *NUMBERS)) else None for x in (a, b)]
        if any(x is None for x in pair):
            return Unusable(f"it is {a!r:.80} after one branch and {b!r:.80} after the other.", user_line())
        return self._select(*pair)

    def _select(self, a: Any, b: Any) -> Variable:
        like = next((x for x in (a, b) if isinstance(x, Tensor)), None)
        if like is not None and like.type is VarType.LOD_TENSOR_ARRAY:
            a, b = (x if x._shape is not None else _declared_like(x, other) for x, other in ((a, b), (b, a)))
        is_float = any(isinstance(x, float) for x in (a, b))
        dtype = like.dtype if like is not None and (TO_TORCH[like.dtype] in FLOAT or not is_float) else None
        pair = [as_tensor(x, "float32" if is_float and dtype is None else dtype) for x in (b, a)]
        selected = cast(Variable, ops.select_input(pair, self.mask))
        selected._may_be_unset = any(getattr(x, "_may_be_unset", False) for x in pair)
        return selected

    def _only_if(self, condition: Tensor, value: object, otherwise: object) -> object:
        """A value that the other branch lacks. If that leaves None, `is None` must tell at run time."""
        if otherwise is UNSET or value is UNSET:
            found = otherwise if value is UNSET else value
            return each_leaf(_marked, found)
        if isinstance(value, (Tensor, *NUMBERS)):
            parent = default_main_program().current_block()
            with conditional_block([condition]):
                return _marked(copy_into(parent, as_tensor(value)))
        return Unusable(f"it is {value!r:.80} after one branch and None after the other.", user_line())


def _declared_like(empty: Variable, other: Variable) -> Variable:
    empty._set_meta(other._meta)
    return empty


def _marked(value: object) -> object:
    if is_variable(value) and value.name.startswith("carried"):
        value._may_be_unset = True
    return value
