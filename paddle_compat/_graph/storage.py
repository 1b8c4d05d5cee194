"""Tensors that outlive a call, in either mode: making them, and writing to them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any

import torch

from .._core import in_place, unique_name
from .._core.aliases import same_memory
from .._core.dtensors import is_dtensor, overwrite
from .._core.dtype import VarType, as_dtype
from .._core.lod import carry_lod
from .._core.parameter import Parameter
from .._core.state import state
from .._core.tensor import Tensor
from .._ops import ops
from .block import Block
from .program import block_guard, default_main_program, default_startup_program
from .recorder import variable_in
from .traced_views import owner_of, written_back
from .variable import StaticParameter, Variable

#: Gives a first value, by calling ops, from a shape and a dtype.
Maker = Callable[[Sequence[int], Any], Tensor]


def write_to(target: Tensor, value: Tensor) -> Tensor:
    """Make `target` hold `value`, a fresh result that the caller doesn't use again. Returns `target`.

    This is how state is updated, in both modes. Unless a gradient is involved, autograd doesn't see the write.
    """
    return _write(target, value, seen=False)


def change_to(target: Tensor, value: Tensor) -> Tensor:
    """`write_to` for an in-place function. A backward pass that needs the old values never takes the new ones."""
    if state.static and state.convert and value is not target:
        return _change_variable(target, value)
    return _write(target, value, seen=state.level.counts_writes)


def _change_variable(target: Any, value: Tensor) -> Tensor:
    block = default_main_program().current_block()
    var = target if target._is_variable and target._view else variable_in(block, target)
    if var._shape is None:
        return _write_variable(target, value)
    sizes = zip(var.shape, value.shape)
    fits = var.ndim == value.ndim and all(m == n or -1 in (m, n) for m, n in sizes)
    if var.type is not VarType.LOD_TENSOR or var.dtype is not value.dtype or not fits:
        return _write_variable(target, value)
    owner = owner_of(var)
    _write_variable(owner, written_back(var, value))
    owner._changes += 1
    return var


def _write(target: Tensor, value: Tensor, seen: bool) -> Tensor:
    if value is target:
        return target
    if state.static:
        return _write_variable(target, value)
    if seen and not state.run_entry and in_place.replace_constant(target, value):
        return target
    old, new = target._t, value._t
    tracked = in_place.is_tracked(target, new.requires_grad)
    alike = (old.shape, old.dtype) == (new.shape, new.dtype)
    on_mesh = state.run_entry and any(map(is_dtensor, (old, new)))
    fits = alike and not on_mesh and old.device == new.device and _takes_elements(target, value)
    if fits and (tracked or seen):
        in_place.replace(target, new)
    elif fits:
        old.data.copy_(new)
        carry_lod(new, old)
    elif alike and on_mesh and not tracked:
        overwrite(old, new)
    else:
        in_place.rebind_changed(target, new, tracked)
    return target


def _takes_elements(target: Tensor, value: Tensor) -> bool:
    """Whether the value can be copied in. Another view of the same memory, as from `transpose_`, can't."""
    old, new = target._t, value._t
    if old.is_sparse or new.is_sparse or (0 in old.stride() and old.numel() > 1):
        return False
    return value._family is None or torch.compiler.is_dynamo_compiling() or not same_memory(old, new)


def assign_to(target: Tensor, value: Tensor) -> Tensor:
    """`change_to`, but as in Paddle's `assign` and loops, a static variable that stops gradients goes on doing so."""
    stopped = target._is_variable and target.stop_gradient
    written = change_to(target, value)
    if stopped:
        written.stop_gradient = True
    return written


def _write_variable(target: Tensor, value: Any) -> Variable:
    block = default_main_program().current_block()
    if isinstance(target, Variable):
        target._view = None
    var = variable_in(block, target)
    last = getattr(value, "op", None)
    if last is None or block.ops[-1:] != [last] or value.name in last.input_arg_names or value.persistable:
        value = ops.assign(value)
    last = block.ops[-1]
    last._rename_output(value.name, var.name)
    block._remove_var(value.name)
    var.op = last
    if var._shape is None or not (var.persistable or var.is_data):
        if var.block is block or var._shape is None:
            var._set_meta(value._meta)
        reads = [block._var_recursive(name) for name in last.input_arg_names]
        if not value.stop_gradient and not all(x.stop_gradient for x in reads):
            var.stop_gradient = False
    return var


@contextmanager
def initializing(block: Block | None = None) -> Iterator[None]:
    """Ops make first values: they go to the startup program, without AMP, and take no gradient."""
    with state.changed(cast_inputs=None) if state.cast_inputs else nullcontext(), torch.no_grad():
        if state.static:
            with block_guard(block or default_startup_program().global_block()):
                yield
        else:
            yield


def new_parameter(name: str, shape: Sequence[int], dtype: Any, initializer: Callable[..., Any]) -> Any:
    """A parameter of the current mode, set by `initializer(parameter, block)`."""
    if state.tracing and state.static:  # With no startup program, it captures dygraph tensors.
        with state.changed(static=False):
            return new_parameter(name, shape, dtype, initializer)
    if not state.static:
        with initializing():
            parameter = Parameter(ops.empty(shape=shape, dtype=as_dtype(dtype))._t.reshape(list(shape)), name)
        initializer(parameter, None)
        return parameter
    main, startup = default_main_program().global_block(), default_startup_program().global_block()
    if isinstance(shared := main.vars.get(name), StaticParameter) and shared.shape != tuple(shape):
        raise ValueError(f"The parameter {name!r} already has shape {list(shared.shape)}, not {list(shape)}.")
    if name not in startup.vars:
        initializer(StaticParameter(startup, shape, dtype, name=name), startup)
    return shared if isinstance(shared, StaticParameter) else StaticParameter(main, shape, dtype, name=name)


def new_state(name: str | None, shape: Sequence[int], dtype: Any, first: float | Maker = 0.0) -> Tensor:
    """A persistable tensor without a gradient, such as an optimizer's moment.

    `first` is a constant or a Maker. In static mode the startup program sets it.
    """
    name, dtype = name or unique_name.generate("global_var"), as_dtype(dtype)
    with state.changed(static=state.static and not state.tracing), initializing():
        value = (
            first(shape, dtype)
            if callable(first)
            else ops.fill_constant(shape=shape, value=first, dtype=dtype)
        )
        if not state.static:
            value.name, value.persistable = name, True
            return value
        fields = {"name": name, "shape": shape, "dtype": dtype, "persistable": True, "stop_gradient": True}
        write_to(default_startup_program().global_block().create_var(**fields), value)
    return default_main_program().global_block().create_var(**fields)
