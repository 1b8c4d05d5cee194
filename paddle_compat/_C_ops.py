"""`paddle._C_ops`: the kernels, each with the arguments and results that it has in the API level's release."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from functools import cache
from typing import Any

import numpy as np

from . import _legacy_C_ops
from ._core.dtype import as_dtype
from ._core.level import LEVELS
from ._core.namespace import missing_name
from ._core.place import as_place, on_place
from ._core.signatures import REQUIRED, Argument, Kernel, kernels_near, legacy_order, rows
from ._core.state import state
from ._core.tensor import Tensor
from ._graph.binding import Binding, bind, bind_to, own_kernel
from ._graph.by_slots import call_by_slots
from ._graph.composed_kernels import COMPOSED, linear
from ._graph.storage import write_to
from ._ops import load_all, ops

__all__ = ["linear"]


def _lookup(name: str, release: str) -> tuple[Kernel, Binding | None] | None:
    """The kernel, if we serve it. A few have a function only for static programs, and so only a row for PIR."""
    for kernel in (*kernels_near(name, "call", release), *kernels_near(name, "pir", "3.3"))[:1]:
        if (binding := bind(kernel)) or name.removesuffix("_") in COMPOSED:
            return binding.kernel if binding else kernel, binding
    entry = load_all().get(name)
    if entry and not legacy_order(name, release) and not kernels_near(name, "call", release):
        return own_kernel(entry), bind_to(own_kernel(entry), entry)
    return None


def _converted(argument: Argument, value: Any) -> Any:
    """One spelling for each kind of argument."""
    if argument.kind in ("dtype", "DataType"):
        return None if value is None or getattr(value, "name", "") == "UNDEFINED" else as_dtype(value)
    if argument.kind == "scalar" and isinstance(value, str):
        return float(value)
    if argument.kind in ("ints", "list") and not isinstance(value, Tensor):
        many = isinstance(value, Sequence | np.ndarray)
        return list(value) if many else [] if value is None else [value]
    return None if argument.optional and isinstance(value, list | tuple) and not value else value


def _count(kernel: Kernel) -> int:
    return len(kernel.arguments) + len(kernel.attrs)


def _named(kernel: Kernel, args: Sequence[Any], keywords: Mapping[str, Any]) -> dict[str, Any]:
    arguments = (*kernel.arguments, *kernel.attrs)
    names = [argument.name for argument in arguments]
    # Paddle doesn't look past its last argument, so callers still pass options that it has dropped.
    if any(isinstance(arg, Tensor) for arg in args[len(names) :]):
        raise TypeError(f"_C_ops.{kernel.name} takes {', '.join(names)}, but has {len(args)} arguments.")
    if unknown := keywords.keys() - names[len(args) :]:
        raise TypeError(f"_C_ops.{kernel.name} takes {', '.join(names)}, and can't be given {min(unknown)}=.")
    given = dict(zip(names, args)) | dict(keywords)
    for x in arguments:
        if x.name not in given and x.default is REQUIRED and not x.optional:
            raise TypeError(f"_C_ops.{kernel.name} takes {', '.join(names)}, and has no {x.name}.")
        given[x.name] = _converted(x, given.get(x.name, None if x.default is REQUIRED else x.default))
    return given


def _run(binding: Binding, given: Mapping[str, Any]) -> list[Any]:
    if unsupported := binding.unsupported(given):
        raise NotImplementedError(f"_C_ops.{binding.kernel.name} does not support {unsupported[0]}.")
    inputs, attrs = binding.arguments(given, state.level)
    for slot, value in inputs.items():
        if isinstance(value, int):  # A position in an array.
            inputs[slot] = ops.fill_constant(shape=[1], value=value, dtype=as_dtype("int64"))
    wanted = () if "all_outputs" in attrs else binding.outputs.values()
    slots = call_by_slots(binding.entry.type, inputs, attrs, wanted)
    # Paddle's caches for a backward pass come as lists, with an item for each input.
    unused = [None] * max((len(x) for x in inputs.values() if isinstance(x, list | tuple)), default=0)
    return [
        slots[binding.outputs[x.name]]
        if x.name in binding.outputs
        else unused
        if x.kind == "tensors"
        else None
        for x in binding.kernel.results
    ]


def _call(kernel: Kernel, binding: Binding | None, given: Mapping[str, Any]) -> Any:
    compose = COMPOSED.get(kernel.name.removesuffix("_"))
    with nullcontext() if given.get("place") is None else on_place(as_place(given["place"])):
        composed = compose(given) if compose else None
        if composed is None and binding:
            results = _run(binding, given)
        else:
            results = list(composed) if isinstance(composed, tuple) else [composed]
    updated = {slot.name for slot in binding.entry.outputs if slot.overwrites} if binding else set()
    for i, result in enumerate(kernel.results):
        if binding and binding.outputs.get(result.name) in updated:
            continue
        target = given.get(kernel.in_place.get(result.name, ""))
        if isinstance(target, Tensor) and results[i] is not None:
            results[i] = write_to(target, results[i])
        elif target and results[i]:
            results[i] = list(map(write_to, target, results[i]))
    return results[0] if len(results) == 1 else tuple(results) or None


def _is_legacy(name: str, kernel: Kernel, args: Sequence[Any]) -> bool:
    """Until 2.4 this module held the legacy functions, whose callers name an attribute after the inputs, or omit it."""
    entry = load_all().get(name.removesuffix("_"))
    first_text = next((arg for arg in args if isinstance(arg, str)), None)
    if entry is None or first_text is not None:
        return entry is not None and (first_text in entry.attrs or first_text in entry.ignores)
    omits = any(x.default is REQUIRED and not x.is_tensor for x in kernel.arguments[len(args) :])
    return omits and len(args) == len(entry.inputs) and state.level.kernels_take_legacy_calls


@cache
def __getattr__(name: str) -> Callable[..., Any]:
    if name.startswith("__"):
        raise AttributeError(name)
    kernel_name = name.removeprefix("final_state_")
    lookup = cache(lambda release: _lookup(kernel_name, release))
    if lookup(state.level.name) is None and name.removesuffix("_") not in load_all():
        raise missing_name(__name__, name, [*rows("call", "3.3"), *load_all()])

    def function(*args: Any, name: str | None = None, out: Tensor | None = None, **keywords: Any) -> Any:
        found = lookup(state.level.name)
        if found is None or (not keywords and _is_legacy(function.__name__, found[0], args)):
            return getattr(_legacy_C_ops, kernel_name)(*args, **keywords)
        if len(args) > _count(found[0]):  # The caller was written for another release.
            others = filter(None, (lookup(release) for release in LEVELS if release > state.level.name))
            found = next((other for other in others if len(args) <= _count(other[0])), found)
        result = _call(*found, _named(found[0], args, keywords))
        return result if out is None else write_to(out, result)

    function.__name__ = function.__qualname__ = name
    return function
