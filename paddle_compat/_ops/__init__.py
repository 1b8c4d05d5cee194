"""The op table's entries, a file a family. They see torch objects only, and never read the API level."""

import importlib
import pkgutil
from collections.abc import Callable
from functools import cache
from types import ModuleType
from typing import TYPE_CHECKING, Any

import torch

from .._core.dispatch import dispatcher
from .._core.errors import nearest
from .._core.op_table import TABLE, Op


@cache
def load_all() -> dict[str, Op]:
    """The whole table. It loads at the first call to an op, which keeps `import paddle` quick."""
    for module in pkgutil.walk_packages(__path__, f"{__name__}."):
        importlib.import_module(module.name)
    return TABLE


def find_op(type: str) -> Op:
    if type not in load_all():
        raise NotImplementedError(
            f"The op {type!r} is not supported.{nearest(type, TABLE)} "
            "You can add it in Python with paddle_compat.register_op."
        )
    return TABLE[type]


#: Dispatchers first wanted under `torch.compile`, which can't trace their making and guards that `ops` lacks them.
_for_dynamo = ModuleType("dispatchers")


def _make_for_dynamo(type: str) -> None:
    if not hasattr(_for_dynamo, type):
        setattr(_for_dynamo, type, dispatcher(find_op(type)))


# Dynamo runs it and doesn't trace it. `assume_constant_result` sets the same mark, but imports dynamo.
_make_for_dynamo._dynamo_marked_constant = True  # type: ignore[attr-defined]


class _Dispatchers:
    """`ops.matmul_v2(x, y, trans_y=True)` runs that op on Tensors, or records it in static mode."""

    def __getattr__(self, type: str) -> Callable[..., Any]:
        if type.startswith("__"):
            raise AttributeError(type)
        if torch.compiler.is_dynamo_compiling():
            _make_for_dynamo(type)
            return getattr(_for_dynamo, type)
        function = vars(self)[type] = dispatcher(find_op(type))
        return function


if TYPE_CHECKING:
    from .._editor._ops import Ops

    ops: Ops
else:
    ops = _Dispatchers()
