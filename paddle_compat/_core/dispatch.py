"""The one point through which every call to an op passes. It runs the op, or has it recorded."""

from collections.abc import Callable, Sequence
from keyword import iskeyword
from typing import Any, NoReturn

import numpy as np
import torch
from torch.compiler import is_exporting

from .. import _torch_private as private
from .aliases import link
from .dtype import VarType
from .errors import ArgumentTypeError, OpError
from .lod import carry_lod, flattened, share_lod
from .op_table import Op, parameter_name
from .place import current_place
from .state import state
from .tensor import Tensor, wrap

_SCALARS = frozenset({int, float, bool, str, type(None), VarType})
_LISTS = (list, tuple)


def call(op: Op, inputs: Sequence[Any], attrs: dict[str, Any]) -> Any:
    """Call an op with a Tensor, a list or None for each input slot, under every mode that is on."""
    try:
        _check_inputs(op, inputs)
    except ArgumentTypeError:
        if firsts := _out_of_tuples(op, inputs):
            return call(op, firsts, attrs)
        raise
    if state.cast_inputs:
        inputs = state.cast_inputs(op, inputs, attrs)
        with private.autocast_off():  # It is on for torch modules, and would choose precisions again.
            results = (state.record if state.static else _run)(op, inputs, attrs)
    else:
        results = (state.record if state.static else _run)(op, inputs, attrs)
    return results[0] if len(results) == 1 else tuple(results) or None


def _run(op: Op, inputs: Sequence[Any], attrs: dict[str, Any]) -> list[Any]:
    overwritten, level = op.overwritten, state.level
    try:
        values = [_unwrap(x, slot.name in overwritten) for slot, x in zip(op.inputs, inputs)]
        attrs = {name: x if type(x) in _SCALARS else plain(x, op.attrs[name]) for name, x in attrs.items()}
        result = state.run_entry(op, values, attrs) if state.run_entry else op.fn(*values, **attrs)
    except Exception as error:
        if moved := _on_one_device(op, inputs):
            return _run(op, moved, attrs)
        _explain(op, inputs, error)
    outputs = _finished(op, values, as_slots(op, result))
    for observer in state.observers:
        observer(op, values, outputs)
    first = values[0] if values else None
    results = [
        inputs[op.positions[slot.overwrites]] if slot.overwrites else _wrap_slot(op, out, first)
        for slot, out in zip(op.outputs, outputs)
    ]
    if op.view:
        _link_all(results, inputs[0])
    if level.results_keep_gradients:
        _keep_gradients(results)
    if state.virtual_gpus:
        place = next((x.place for x in flattened(inputs)), None) or current_place()
        for tensor in flattened([r for slot, r in zip(op.outputs, results) if not slot.overwrites]):
            tensor._place = place
    return results


def _finished(op: Op, values: list[Any], outputs: list[Any]) -> list[Any]:
    """An entry's results with the level's shapes, and their inputs' LoD."""
    if not state.level.zero_dim:
        outputs = [with_one_axis(out) for out in outputs]
    if not op.own_lod:
        share_lod(values, outputs)
    return outputs


def _keep_gradients(results: list[Any]) -> None:
    """torch holds the results weakly, so only those that the program still has take memory for it."""
    for result in flattened(results):
        if getattr(result._t, "requires_grad", False) and not torch.compiler.is_compiling():
            result._t.retain_grad()


def _link_all(results: list[Any], source: Any) -> None:
    """Note a view op's results, or make them the copies that Paddle 1 gave."""
    for result in flattened(results):
        if isinstance(result._t, torch.Tensor) and isinstance(source._t, torch.Tensor):  # Not a tensor array.
            if state.level.has_views:
                link(result, source)
            else:
                result._t = carry_lod(result._t, result._t.clone(memory_format=torch.contiguous_format))


def as_slots(op: Op, result: Any) -> list[Any]:
    """An entry's return value as one item for each output slot."""
    return [result] if len(op.outputs) == 1 else list(result or ())


def with_one_axis(out: Any) -> Any:
    """A 0-D result as the `[1]` that Paddle gave before 2.5."""
    if isinstance(out, _LISTS):
        return [with_one_axis(x) for x in out]
    return out.unsqueeze(0) if isinstance(out, torch.Tensor) and out.ndim == 0 else out


def plain(value: Any, default: Any = None) -> Any:
    """An attribute as Python numbers. A one-element tensor is a scalar unless the attribute is a list."""
    if type(value) in _SCALARS:
        return value
    if isinstance(value, _LISTS):
        for x in value:
            if type(x) not in _SCALARS:
                return [plain(x) for x in value]
        return [*value]
    if isinstance(value, Tensor):
        value = value._t
    if isinstance(value, torch.Tensor | np.generic):
        items = value.reshape(-1).tolist()
        return items[0] if len(items) == 1 and not isinstance(default, tuple) else items
    return value


def _unwrap(slot: Any, in_place: bool) -> Any:
    if isinstance(slot, _LISTS):
        return [_unwrap(x, in_place) for x in slot]
    return None if slot is None else _unwatched(slot._t) if in_place else slot._t


def _unwatched(x: torch.Tensor) -> torch.Tensor:
    """`.data` hides a write from autograd: Paddle allows `backward` after a weight has been updated.

    It would hide a layer's statistics from `torch.export` too.
    """
    return x if is_exporting() else x.data


def _wrap_slot(op: Op, out: Any, first_input: Any) -> Any:
    if isinstance(out, _LISTS):
        return [_wrap_slot(op, x, first_input) for x in out]
    if out is None:
        return None
    result = object.__new__(Tensor)
    result._t = _separate(op, out, first_input) if out is first_input or out.requires_grad else out
    return result


def _separate(op: Op, out: torch.Tensor, first_input: Any) -> torch.Tensor:
    """A result whose `stop_gradient` is its own, and right."""
    if out.requires_grad and not (op.differentiable and torch.is_grad_enabled()):
        return carry_lod(out, out.detach() if op.view or out is not first_input else out.detach().clone())
    if out is first_input:
        return carry_lod(out, out.view_as(out) if op.view else out.clone())
    return out


def _check_inputs(op: Op, inputs: Sequence[Any]) -> None:
    for slot, given in zip(op.inputs, inputs):
        if (given is None and slot.optional) or (type(given) is Tensor and not slot.many):
            continue
        if slot.many and not isinstance(given, _LISTS):
            raise ArgumentTypeError(
                f"{op.type}: input {slot.name} must be a list of Tensors, not {type(given).__name__}."
            ) from None
        for x in given if slot.many else (given,):
            if not isinstance(x, Tensor):
                raise ArgumentTypeError(
                    f"{op.type}: input {slot.name} must be a Tensor, not {type(x).__name__}."
                ) from None
            if x._is_variable and not state.static:
                raise ArgumentTypeError(
                    f"{op.type}: input {slot.name} is the static variable {x.name!r}, but dygraph mode is on."
                ) from None


def _out_of_tuples(op: Op, inputs: Sequence[Any]) -> list[Any] | None:
    """The inputs with each tuple in a slot for one tensor replaced by its first item, or None if there is none."""
    if state.static or not state.level.tuple_stands_for_first_item:
        return None
    firsts = [
        x[0] if isinstance(x, tuple) and x and isinstance(x[0], Tensor) and not slot.many else x
        for slot, x in zip(op.inputs, inputs)
    ]
    return firsts if any(a is not b for a, b in zip(firsts, inputs)) else None


def _on_one_device(op: Op, inputs: Sequence[Any]) -> list[Any] | None:
    """The inputs with those on the CPU copied to the others' GPU, as Paddle does, or None if there is no such mix.

    It is asked only after a failure, which keeps the check off the common path. An op that writes in place may
    have begun to, and never runs twice.
    """
    _check_inputs(op, inputs)
    devices = {x._t.device for x in flattened(inputs)}
    others = [device for device in devices if device.type != "cpu"]
    if op.overwritten or len(devices) != 2 or len(others) != 1:
        return None

    def moved(slot: Any) -> Any:
        if isinstance(slot, _LISTS):
            return [moved(x) for x in slot]
        return None if slot is None else wrap(carry_lod(slot._t, slot._t.to(others[0])))

    return [moved(slot) for slot in inputs]


#: What torch raises when an op refuses its inputs. Users get an OpError in their place.
REFUSALS = (RuntimeError, IndexError, torch.linalg.LinAlgError)


def _explain(op: Op, inputs: Sequence[Any], error: Exception) -> NoReturn:
    if type(error) in REFUSALS:
        given = ", ".join(f"{x.dtype!r}{list(x.shape)}".removeprefix("paddle.") for x in flattened(inputs))
        raise OpError(f"{op.type}({given}): {error}") from error
    raise error


def dispatcher(op: Op) -> Callable[..., Any]:
    """The function that API code calls. It is generated, because `*args` and `**kwargs` double a small op's cost."""
    inputs = [f"in{i}" for i in range(len(op.inputs))]
    required = max((i + 1 for i, slot in enumerate(op.inputs) if not slot.optional), default=0)
    parameters = [name if i < required else f"{name}=None" for i, name in enumerate(inputs)]
    if op.attrs:
        parameters += ["*", *(f"{parameter_name(name)}=_op.attrs[{name!r}]" for name in op.attrs)]
    packed = f"[{', '.join(inputs)}]"
    general = f"return _call(_op, {packed}, {{{', '.join(f'{name!r}: {parameter_name(name)}' for name in op.attrs)}}})"
    lines = [f"def dispatch({', '.join(parameters)}):"]
    if not op.outputs or any(map(iskeyword, op.attrs)):
        lines.append(f" {general}")
    else:
        arguments = [f"(_v{i} := {_unwrapping(op, i)})" for i in range(len(inputs))]
        arguments += [_plain_attr(name, default) for name, default in op.attrs.items()]
        results = ", ".join(f"_r{i}" for i in range(len(op.outputs)))
        lines += [
            f" if _state.detour: {general}",
            f" try: {results} = _fn({', '.join(arguments)})",
            " except Exception as _error:",
            f"  if _out_of_tuples(_op, {packed}) or _on_one_device(_op, {packed}): {general}",
            f"  _explain(_op, {packed}, _error)",
            f" if _state.old_level and ({_is_unfinished(op)}):",
            f"  {results}, = _finished(_op, [{', '.join(f'_v{i}' for i in range(len(inputs)))}], [{results}])",
            *(line for i in range(len(op.outputs)) for line in _wrapping(op, i)),
            f" return {', '.join(f'_o{i}' for i in range(len(op.outputs)))}",
        ]
    names = {"_op": op, "_fn": op.fn, "_state": state, "_call": call, "_explain": _explain, "_plain": plain}
    names |= {"_type": type, "_SCALARS": _SCALARS, "_Tensor": Tensor, "_object": object}
    names |= {"_wrap_slot": _wrap_slot, "_separate": _separate, "_on_one_device": _on_one_device}
    names |= {
        "_out_of_tuples": _out_of_tuples,
        "_link": link,
        "_unwatched": _unwatched,
        "_finished": _finished,
    }
    names |= {"_has": hasattr, "_get": getattr, "_any_lod": _any_lod, "_any_scalar": _any_scalar}
    exec(compile("\n".join(lines), f"<paddle_compat dispatch {op.type}>", "exec"), names)
    function: Any = names["dispatch"]
    function.__name__ = function.__qualname__ = op.type
    return function


def _unwrapping(op: Op, at: int) -> str:
    slot, name = op.inputs[at], f"in{at}"
    if not slot.many:
        value = f"_unwatched({name}._t)" if slot.name in op.overwritten else f"{name}._t"
    elif slot.name in op.overwritten and (at == 0 or op.differentiable):
        value = f"[_x._t.data for _x in {name}]"
    else:  # No graph holds an optimizer's state.
        value = f"[_x._t for _x in {name}]"
    return f"None if {name} is None else {value}" if slot.optional else value


def _is_unfinished(op: Op) -> str:
    """Source that says whether `_finished` has anything to do."""
    tests = [
        f"_any_scalar(_r{i})" if slot.many else f"not _get(_r{i}, 'ndim', _r{i} is None)"
        for i, slot in enumerate(op.outputs)
        if not slot.overwrites
    ]
    for i, slot in enumerate(op.inputs if tests and not op.own_lod else ()):
        tests.append(f"_any_lod(_v{i})" if slot.many else f"_has(_v{i}, 'paddle_lod')")
    return " or ".join(tests) or "False"


def _any_scalar(values: Sequence[object] | None) -> bool:
    for value in values or ():
        if not getattr(value, "ndim", 0):
            return True
    return False


def _any_lod(values: Sequence[object] | None) -> bool:
    for value in values or ():
        if hasattr(value, "paddle_lod"):
            return True
    return False


def _plain_attr(name: str, default: Any) -> str:
    if isinstance(default, str):
        return f"{name}={name}"
    return f"{name}={name} if _type({name}) in _SCALARS else _plain({name}, _op.attrs[{name!r}])"


def _wrapping(op: Op, at: int) -> list[str]:
    """Source that makes the Tensor `_o<at>` of the entry's result `_r<at>`."""
    slot, raw, out, first = op.outputs[at], f"_r{at}", f"_o{at}", "_v0" if op.inputs else "None"
    if slot.overwrites:
        return [f" {out} = in{op.positions[slot.overwrites]}"]
    if slot.many:
        linking = [f" for _x in {out} or (): _link(_x, in0)"] if op.view else []
        return [f" {out} = _wrap_slot(_op, {raw}, {first})", *linking]
    is_alone = len(op.outputs) == 1 and not slot.optional
    is_fresh = is_alone and op.differentiable and not op.view
    suspect = f"{raw} is {first}" + ("" if is_fresh else f" or {raw}.requires_grad")
    lines = [
        f"if {suspect}: {raw} = _separate(_op, {raw}, {first})",
        f"{out} = _object.__new__(_Tensor)",
        f"{out}._t = {raw}",
        *([f"_link({out}, in0)"] if op.view else []),
    ]
    if not is_alone:
        return [f" if {raw} is None: {out} = None", " else:", *(f"  {line}" for line in lines)]
    return [f" {line}" for line in lines]
