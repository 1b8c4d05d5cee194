"""Program rewriters of 1.x."""

import warnings
from typing import Any

from .._core.namespace import lazy_names as _lazy_names


def memory_optimize(
    input_program: Any,
    skip_opt_set: Any = None,
    print_log: bool = False,
    level: int = 0,
    skip_grads: bool = True,
) -> None:
    """Does nothing, as in Paddle since 1.6. The executor frees each value after its last use."""
    warnings.warn("memory_optimize is deprecated and has no effect.", DeprecationWarning, stacklevel=2)


def release_memory(input_program: Any, skip_opt_set: Any = None) -> None:
    """Does nothing, as in Paddle since 1.6."""
    warnings.warn("release_memory is deprecated and has no effect.", DeprecationWarning, stacklevel=2)


__getattr__ = _lazy_names(
    __name__,
    {"fluid.distribute_transpiler": "DistributeTranspiler DistributeTranspilerConfig HashName RoundRobin"},
)
