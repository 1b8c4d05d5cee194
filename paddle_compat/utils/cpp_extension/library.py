"""Entering a built library's ops in the op table, and giving each its Python function."""

import ctypes
import inspect
import os
import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

from ..._core.dtype import FROM_TORCH, torch_dtype
from ..._core.op_table import Meta, Op, Slot, parameter_name
from ..._core.tensor import Tensor
from ..._graph.operator import as_list
from ..._graph.storage import write_to
from ..._ops import load_all, ops
from .host import HOST
from .kernels import Kernel, each, run

#: The function of each op that a library has entered. A later library may replace one.
_entered: dict[str, Callable[..., Any]] = {}


def _slots(names: Sequence[str]) -> tuple[Slot, ...]:
    return tuple(Slot(_bare(name), "@VECTOR" in name, "@OPTIONAL" in name, "") for name in names)


def _bare(name: str) -> str:
    return re.sub("@VECTOR|@OPTIONAL|@NEW", "", name)


def _default(attr_type: str) -> object:
    """The op table tells a list and a string by its default."""
    return () if "vector" in attr_type else "" if "string" in attr_type else None


def _opened(path: str) -> ctypes.PyDLL:
    """As in Paddle, functions are found at their first call, so those for a GPU may be missing."""
    system = ctypes.CDLL(None)  # ctypes itself always binds at once.
    system.dlopen.restype, system.dlerror.restype = ctypes.c_void_p, ctypes.c_char_p
    if not (handle := system.dlopen(os.fsencode(os.path.abspath(path)), os.RTLD_LAZY)):
        raise OSError(os.fsdecode(system.dlerror()))
    return ctypes.PyDLL(path, handle=handle)


def _kernels_in(path: str) -> dict[str, Kernel]:
    entry_point = _opened(path).paddle_compat_ops
    entry_point.argtypes, entry_point.restype = [ctypes.py_object], ctypes.py_object
    found: dict[tuple[str, int], Kernel] = {}
    for name, order, inputs, outputs, attrs, in_place, *functions in entry_point(HOST):
        declared = (attr.partition(":") for attr in attrs)
        defaults = {attr.strip(): _default(attr_type) for attr, _, attr_type in declared}
        sources = {_bare(output): _bare(source) for output, source in in_place}
        found[name, order] = Kernel(name, _slots(inputs), _slots(outputs), defaults, sources, *functions)
    for (name, order), kernel in found.items():
        if gradient := found.get((name, order + 1)):
            kernel.link(gradient)
    return {name: kernel for (name, order), kernel in found.items() if not order}


def _shape_rule(kernel: Kernel, *metas: Any, **attrs: Any) -> Any:
    """Without the library's own functions, a result is like the first input."""
    first = next((meta[0] if isinstance(meta, list) else meta for meta in metas if meta), None)
    count, values = len(kernel.outputs), [attrs[name] for name in kernel.attrs]
    if first is None and not (kernel.shapes and kernel.types):
        raise ValueError(f"{kernel.name} has no input, so it needs SetInferShapeFn and SetInferDtypeFn.")
    shapes = [each(lambda meta: list(meta.shape), meta) for meta in metas]
    types = [each(lambda meta: FROM_TORCH[meta.dtype], meta) for meta in metas]
    shapes = kernel.shapes(shapes + values) if kernel.shapes else [first.shape] * count  # type: ignore[union-attr]
    types = kernel.types(types + values) if kernel.types else [first.dtype] * len(shapes)  # type: ignore[union-attr]
    made = [Meta(tuple(shape), torch_dtype(dtype)) for shape, dtype in zip(shapes, types)]
    results = kernel.arranged(made, metas)
    return results[0] if count == 1 else tuple(results)


def _entry(kernel: Kernel, *inputs: Any, **attrs: Any) -> Any:
    results = run(kernel, inputs, attrs)
    return results[0] if len(results) == 1 else tuple(results)


def _written_back(kernel: Kernel, args: Sequence[Any], made: Any) -> Any:
    given = dict(zip((slot.name for slot in kernel.inputs), args))
    results = [made] if len(kernel.outputs) == 1 else list(made)
    for i, slot in enumerate(kernel.outputs):
        if isinstance(target := given.get(kernel.in_place.get(slot.name, "")), Tensor):
            results[i] = write_to(target, results[i])
        elif target:
            results[i] = list(map(write_to, target, results[i]))
    return results[0] if len(results) == 1 else results


def _function(kernel: Kernel) -> Callable[..., Any]:
    """It takes the inputs and then the attributes, in lower case. The entry itself changes no input."""
    names = [parameter_name(name.lower()) for name in (*(slot.name for slot in kernel.inputs), *kernel.attrs)]
    signature = inspect.Signature(
        [inspect.Parameter(name, inspect.Parameter.POSITIONAL_OR_KEYWORD) for name in names]
    )
    count, attr_names = len(kernel.inputs), [*map(parameter_name, kernel.attrs)]

    def function(*args: Any, **kwargs: Any) -> Any:
        args = signature.bind(*args, **kwargs).args if kwargs or len(args) != len(names) else args
        dispatch = getattr(ops, kernel.name)
        made = (
            dispatch(*args[:count], **dict(zip(attr_names, args[count:]))) if attr_names else dispatch(*args)
        )
        if kernel.in_place:
            return _written_back(kernel, args, made)
        return list(made) if type(made) is tuple else made

    function.__name__ = function.__qualname__ = kernel.name
    vars(function)["__signature__"] = signature
    return function


def functions_of(path: str) -> dict[str, Callable[..., Any]]:
    """Enter the ops of the library at `path`, and give their functions by name."""
    table, kernels = load_all(), _kernels_in(path)
    if taken := sorted(kernels.keys() & table.keys() - _entered.keys()):
        raise ValueError(f"{path} defines the op {taken[0]!r}, which exists already. Give it another name.")
    for name, kernel in kernels.items():
        rule, has_gradient = partial(_shape_rule, kernel), kernel.gradient is not None
        slots = kernel.inputs, kernel.outputs
        table[name] = Op(
            name, partial(_entry, kernel), *slots, kernel.attrs, infer=rule, differentiable=has_gradient
        )
        vars(ops).pop(name, None)
    functions = {name: _function(kernel) for name, kernel in kernels.items()}
    _entered.update(functions)
    return functions


def run_custom_op(op_type: str, *args: Any) -> list[Any]:
    """All the results of a loaded op, in one flat list. Toolkits' own stubs call their ops so."""
    if op_type not in _entered:
        raise ValueError(f"No library with the custom op {op_type!r} has been loaded.")
    results = _entered[op_type](*args)
    return [x for slot in as_list(results) for x in (slot if isinstance(slot, list) else [slot])]


def module_of(name: str, path: str) -> ModuleType:
    module = ModuleType(name)
    vars(module).update(functions_of(path), __file__=path)
    return module


def load_op_meta_info_and_register_op(lib_filename: str) -> list[str]:
    """For a program that only loads a model with these ops. Returns their names."""
    return list(functions_of(lib_filename))


def _import_module_from_library(module_name: str, build_directory: str, verbose: bool = False) -> ModuleType:
    """The library that `load` or a `setup.py` last built under the folder."""
    found = [path for end in ("", "_pd_") for path in Path(build_directory).rglob(f"{module_name}{end}.so")]
    if not found:
        raise FileNotFoundError(f"There is no library {module_name}.so under {build_directory}.")
    return module_of(module_name, str(max(found, key=os.path.getmtime)))
