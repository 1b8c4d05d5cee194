"""The op table's entries, a file a family. They see torch objects only, and never read the API level."""

import importlib
import pkgutil
from collections.abc import Callable
from functools import cache
from typing import Any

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


class _Dispatchers:
    """`ops.matmul_v2(x, y, trans_y=True)` runs that op on Tensors, or records it in static mode."""

    def __getattr__(self, type: str) -> Callable[..., Any]:
        if type.startswith("__"):
            raise AttributeError(type)
        function = vars(self)[type] = dispatcher(find_op(type))
        return function


ops = _Dispatchers()
