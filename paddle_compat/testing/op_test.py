"""`op_test`: OpTest under the name that Paddle used before 2.5, and again from 2.6."""

from typing import Any

from .._core.place import Place
from .._core.state import state
from . import eager_op_test
from .eager_op_test import *  # noqa: F403


class OldOpTest(eager_op_test.OpTest):
    """Before 2.5 there was no `rtol`, `check_dygraph` ran the op itself, and `check_eager` ran `python_api`."""

    _old = True

    def check_output(self, atol: float = 1e-5, *args: Any, **kwargs: Any) -> None:
        for place in self._get_places():
            self.check_output_with_place(place, atol, *args, **kwargs)

    def check_output_with_place(  # type: ignore[override]
        self,
        place: Place,
        atol: float = 0,
        no_check_set: Any = None,
        equal_nan: bool = False,
        check_dygraph: bool = True,
        inplace_atol: Any = None,
        check_eager: bool = False,
    ) -> None:
        ways = self._dygraph_ways(check_dygraph, check_eager)
        self._check_outputs(place, atol, no_check_set or (), equal_nan, ways)

    def _dygraph_ways(self, check_dygraph: bool, check_eager: bool) -> list[bool]:
        return [False] * bool(check_dygraph) + [True] * bool(check_eager)


def __getattr__(name: str) -> Any:
    if name == "OpTest":
        return OldOpTest if state.level.old_op_signatures else eager_op_test.OpTest
    raise AttributeError(f"op_test has no {name!r}.")


__all__ = eager_op_test.__all__
del globals()["OpTest"]  # It depends on the API level.
