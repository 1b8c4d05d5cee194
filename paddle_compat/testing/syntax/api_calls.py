"""Recognising calls of `fluid.dygraph` in a syntax tree."""

import ast
from typing import Any

from ..._core.checks import check_type
from ..._core.names.lookup import resolve
from ...autograd import enable_grad, is_grad_enabled, set_grad_enabled
from ...fluid import dygraph

#: The modules in which a call's first name is looked for, as programs import them.
_HOMES = ("paddle", "paddle.fluid", "paddle.fluid.dygraph")
#: By 2.5, Paddle had moved what these packages hold out of `fluid.dygraph`, and had the switches in it.
_MOVED_OUT = tuple(f"paddle_compat.{name}" for name in ("jit", "nn", "distributed"))
_GRAD_SWITCHES = (enable_grad, is_grad_enabled, set_grad_enabled)


def is_dygraph_api(node: ast.Call) -> bool:
    """Whether the call names a function or class of `fluid.dygraph`."""
    check_type(node, "node", ast.Call)
    callee = node.func
    while isinstance(callee, ast.Call):
        callee = callee.func
    text = ast.unparse(callee)
    path = text.removeprefix("paddle.").split(".")
    own = [*(getattr(dygraph, name) for name in dir(dygraph)), *_GRAD_SWITCHES]
    for home in _HOMES[:1] if text.startswith("paddle.") else _HOMES:
        found: Any = resolve(home)
        for name in path:
            found = getattr(found, name, None)
        if callable(found) and any(found is member for member in own):
            return not found.__module__.startswith(_MOVED_OUT)
    return False
