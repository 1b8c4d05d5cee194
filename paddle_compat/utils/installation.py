"""Checks of what is installed, and warnings about what is going away."""

import functools
import importlib
import re
import warnings
from collections.abc import Callable
from types import ModuleType
from typing import Any

import torch

from .._core.checks import check_choice, check_type
from .._core.place import current_place
from .._core.state import state
from .._core.tensor import Tensor
from .._ops import ops

__all__ = ["deprecated", "disable_signal_handler", "require_version", "run_check", "try_import"]


def try_import(module_name: str, err_msg: str | None = None) -> ModuleType:
    try:
        return importlib.import_module(module_name)
    except ImportError as error:
        package = "opencv-python" if module_name == "cv2" else module_name.partition(".")[0]
        raise ImportError(err_msg or f"{module_name} is needed here. Try `pip install {package}`.") from error


def _numbers(version: str, name: str) -> list[int]:
    check_type(version, name, str)
    if not re.fullmatch(r"\d+(\.\d+){0,3}", version):
        raise ValueError(f"{name} must look like '2.4' or '2.4.1', not {version!r}.")
    return [*map(int, version.split(".")), 0, 0, 0][:4]


def require_version(min_version: str, max_version: str | None = None) -> None:
    """Raise unless the API level's release lies between the two versions."""
    ours = _numbers(state.level.version, "The version")
    low = _numbers(min_version, "min_version")
    high = ours if max_version is None else _numbers(max_version, "max_version")
    if not low <= ours <= high:
        wanted = f"{min_version} or later" if max_version is None else f"{min_version} to {max_version}"
        raise RuntimeError(
            f"This program needs Paddle {wanted}, but the API level is {state.level.version}. "
            "Choose another with PADDLE_COMPAT_API or --api."
        )


def deprecated(update_to: str = "", since: str = "", reason: str = "", level: int = 0) -> Callable[..., Any]:
    """Mark a function. Level 0 notes it in the docstring, 1 warns at each call, and 2 raises, from Paddle 3."""
    check_choice(level, "level", (0, 1, 2))

    def mark(function: Callable[..., Any]) -> Callable[..., Any]:
        message = f'API "{function.__module__}.{function.__name__}" is deprecated'
        message += f" since {since.strip()}." if since else "."
        message += f' Please use "{update_to.strip()}" instead.' if update_to else ""
        message += f" {reason.strip()}" if reason else ""
        if function.__doc__:
            function.__doc__ = f"Warning: {message}\n\n{function.__doc__}"

        @functools.wraps(function)
        def complain(*args: Any, **kwargs: Any) -> Any:
            if level == 2:
                raise RuntimeError(message)
            if _numbers(state.level.version, "The version") >= _numbers(since.strip() or "0", "since"):
                warnings.warn(message, DeprecationWarning, stacklevel=2)
            return function(*args, **kwargs)

        return complain if level and state.level.deprecated_acts else function

    return mark


def run_check() -> None:
    """Compute a product and its gradient on the current device, and say whether they are right."""
    with state.changed(static=False), torch.enable_grad():
        x = Tensor(torch.tensor([[1.0, 2.0]]), stop_gradient=False)
        square = ops.matmul_v2(x, x, trans_y=True)._t
        (slope,) = torch.autograd.grad(square, x._t)
    if (square.tolist(), slope.tolist()) != ([[5.0]], [[2.0, 4.0]]):
        raise RuntimeError(f"torch {torch.__version__} gives wrong results on {current_place()}.")
    print(f"paddle_compat works on {current_place()}, as Paddle {state.level.version}.")


def disable_signal_handler() -> None:
    """Leave signals to other libraries. That always holds, as paddle_compat installs no handler."""
