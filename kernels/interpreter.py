"""Runs the kernel on CPU tensors in Triton's interpreter, and leaves the rest of the process compiling.

`TRITON_INTERPRET=1` decides at import what every `triton.jit` function is, Inductor's included. This
module instead makes interpreted copies of our own functions, in a namespace of their own.
"""

import functools
import threading
from collections.abc import Callable
from types import FunctionType
from typing import Any

import triton.language as tl
from triton.runtime import interpreter
from triton.runtime.jit import JITFunction

from . import triton_gemm

# The interpreter keeps the grid in a global, and patches `triton.language` for the length of a launch.
_lock = threading.Lock()


def interpret(programs: int, arguments: dict[str, Any]) -> None:
    # A GPU overflows in silence, and the interpreter's NumPy should too.
    with _lock, interpreter.np.errstate(all="ignore"):
        _interpreted_kernel()[(programs,)](**arguments)


def _multiply_add(a: tl.tensor, b: tl.tensor, total: tl.tensor, precision: str) -> tl.tensor:
    """The interpreter would multiply the bit patterns of bf16 operands as integers."""
    return tl.dot(a.to(tl.float32), b.to(tl.float32), total, input_precision=precision)


def _store_rounded(pointers: tl.tensor, values: tl.tensor, mask: tl.tensor) -> None:
    """The interpreter would truncate to bf16, where a GPU rounds to nearest even."""
    if pointers.dtype.element_ty == tl.bfloat16:
        bits = values.to(tl.uint32, bitcast=True)
        rounded = tl.where(values != values, 0x7FC0, (bits + 0x7FFF + ((bits >> 16) & 1)) >> 16)
        values = rounded.to(tl.uint16).to(tl.bfloat16, bitcast=True)
    tl.store(pointers, values.to(pointers.dtype.element_ty), mask=mask)


def _range(*bounds: Any, **hints: object) -> range:
    """Triton 3.6 holds a scalar in a vector, which NumPy 2.4 refuses as a bound."""
    return range(*(x.handle.data.item() if isinstance(x, tl.tensor) else x for x in bounds))


@functools.cache
def _interpreted_kernel() -> Any:
    namespace = dict(vars(triton_gemm))
    for name, value in vars(triton_gemm).items():
        if isinstance(value, JITFunction | interpreter.InterpretedFunction):
            ours = value.fn.__module__ == triton_gemm.__name__
            copy = _with_globals(value.fn, namespace if ours else dict(value.fn.__globals__))
            # Plain functions: calling an InterpretedFunction patches the language and never restores it.
            namespace[name] = interpreter.InterpretedFunction(copy).rewrite()
    namespace.update(multiply_add=_multiply_add, store_rounded=_store_rounded, range=_range, loop=_range)
    namespace.update(power_of_two=lambda x: tl.exp2(x), reciprocal=lambda x: 1.0 / x)  # It has no assembler.
    return interpreter.InterpretedFunction(_with_globals(triton_gemm.gemm_kernel.fn, namespace))


def _with_globals(function: FunctionType, namespace: dict[str, Any]) -> Callable[..., Any]:
    copy = FunctionType(function.__code__, namespace, function.__name__, function.__defaults__)
    copy.__annotations__ = function.__annotations__
    return copy
