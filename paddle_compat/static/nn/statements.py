"""Loops and branches written as `with` blocks, which communicate by assigning to outer variables."""

from contextlib import AbstractContextManager
from typing import Any

from ..._core.checks import check_type
from ..._core.tensor import Tensor
from ..._graph.sub_blocks import conditional_block, while_block
from ..._ops import ops
from ...tensor.loops import check_condition

__all__ = ["ConditionalBlock", "Switch", "While"]


class While:
    """`with While(cond).block():` repeats until its ops write False to `cond`."""

    def __init__(self, cond: Tensor, is_test: bool = False, name: str | None = None) -> None:
        check_condition(cond, "cond")
        self.cond_var = cond

    def block(self) -> AbstractContextManager[Any]:
        return while_block(self.cond_var)


class ConditionalBlock:
    """Runs if its scalar condition holds, or else if none of `inputs` is empty."""

    def __init__(
        self, inputs: list[Tensor], is_scalar_condition: bool = False, name: str | None = None
    ) -> None:
        for item in inputs:
            check_type(item, "Each item of inputs", Tensor)
        self.inputs, self.is_scalar_condition = list(inputs), is_scalar_condition

    def block(self) -> AbstractContextManager[Any]:
        return conditional_block(self.inputs, self.is_scalar_condition)


class Switch:
    """`with Switch() as switch:` holds `with switch.case(c):` blocks, of which the first true one runs."""

    def __init__(self, name: str | None = None) -> None:
        self.inside_scope = False
        self._none_yet: Tensor | None = None

    def __enter__(self) -> "Switch":
        self.inside_scope = True
        return self

    def __exit__(self, *_: Any) -> None:
        self.inside_scope = False

    def case(self, condition: Tensor) -> AbstractContextManager[Any]:
        if not self.inside_scope:
            raise ValueError("case must be used inside `with Switch()`.")
        check_condition(condition, "condition")
        earlier, self._none_yet = self._none_yet, ops.logical_not(condition)
        if earlier is not None:
            condition, self._none_yet = (
                ops.logical_and(earlier, condition),
                ops.logical_and(earlier, self._none_yet),
            )
        return conditional_block([condition])

    def default(self) -> AbstractContextManager[Any]:
        if self._none_yet is None:
            raise ValueError("default must follow at least one case.")
        return conditional_block([self._none_yet])
