"""`jit.save` and `jit.load`."""

import inspect
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from .._core.checks import check_type
from .._core.parameter import Trainable
from .._core.tensor import Tensor
from .._formats import models, parameters
from .._formats.derivatives import has_derivatives
from .._formats.functions import Details, read_functions, write_functions
from .._graph.program import Program
from .._graph.scope import Scope
from ..nn import Layer
from ..static import InputSpec
from .dy2static.calls import forward_only
from .dy2static.values import each_leaf
from .static_function import StaticFunction
from .tracing import ConcreteProgram, in_port_order
from .translated_layer import TranslatedLayer

__all__ = ["load", "save"]

#: A function's arguments, with an InputSpec in place of each tensor.
Specs = Sequence[object]

_SAVE_OPTIONS = """output_spec with_hook combine_params clip_extra skip_forward input_names_after_prune
    skip_prune_program separate_parameters""".split()


def _check_options(given: Mapping[str, object], known: Sequence[str], function: str) -> None:
    if unknown := given.keys() - set(known):
        raise ValueError(f"{function} has no option {min(unknown)!r}. It has {', '.join(known)}.")


def save(layer: Any, path: str, input_spec: Sequence[object] | None = None, **configs: Any) -> None:
    """Write `path.pdmodel`, or Paddle 3's `path.json`, with `path.pdiparams`. Each other static method gets a pair."""
    _check_options(configs, _SAVE_OPTIONS, "jit.save")
    if not StaticFunction.enabled:
        raise RuntimeError("jit.save needs to_static, which enable_to_static(False) has turned off.")
    if not (isinstance(layer, Layer | StaticFunction) or inspect.isroutine(layer)):
        raise TypeError(f"jit.save takes a Layer or a function, not {type(layer).__name__}.")
    if not os.path.basename(path):
        raise ValueError(f"path must end in a prefix for the files' names, but is {path!r}.")
    check_type(input_spec, "input_spec", (list, tuple, type(None)))
    check_type(configs.get("output_spec"), "output_spec", (list, tuple, type(None)))
    if configs.get("separate_parameters"):
        raise NotImplementedError("jit.save does not support separate_parameters.")
    if type(layer).__name__ == "DataParallel":
        layer = layer._layers  # type: ignore[union-attr]
    members = (inspect.getattr_static(layer, name, None) for name in dir(layer))
    if configs.get("combine_params") and any(
        inspect.isfunction(f) and hasattr(f, "is_property") for f in members
    ):
        raise NotImplementedError(
            "jit.save can't write property=True values, which only Paddle's C++ loader reads."
        )
    specs = as_specs(input_spec)
    programs = {
        name: _exported(traced, specs, configs)
        for name, traced in _traces(layer, specs, configs.get("skip_forward"))
    }
    write_functions(os.fspath(path), programs, _details(layer, programs), bool(configs.get("combine_params")))


def model_of(
    layer: Callable[..., object], input_spec: Sequence[object] | None, configs: dict[str, Any]
) -> models.Model:
    """What `save` would write for `forward`, in memory."""
    specs = as_specs(input_spec)
    return model_from(trace(layer, specs), specs, configs)


def model_from(
    traced: ConcreteProgram, specs: Specs | None = None, configs: dict[str, Any] | None = None
) -> models.Model:
    program = _exported(traced, specs, configs or {})
    return models.Model(program, parameters.values_of(parameters.persistables(program), Scope()))


def as_specs(input_spec: Sequence[object] | None) -> Specs | None:
    return each_leaf(_as_spec, input_spec)


def _as_spec(value: object) -> object:
    return InputSpec.from_tensor(value) if isinstance(value, Tensor) else value


def _traces(
    layer: Callable[..., object], specs: Specs | None, skip_forward: bool | None
) -> Iterator[tuple[str, ConcreteProgram]]:
    if not isinstance(layer, Layer):
        yield "forward", trace(layer, specs)
        return
    members = {name: inspect.getattr_static(layer, name, None) for name in dir(layer) if name != "forward"}
    others = sorted(name for name, member in members.items() if isinstance(member, StaticFunction))
    if others and specs is not None:
        raise ValueError(
            f"input_spec must be None, since {others[0]} is a static function too. Give each its own."
        )
    if not skip_forward:
        yield "forward", trace(layer, specs)
    for name in others:
        yield name, getattr(layer, name).concrete_program_specify_input_spec()
    for name in layer._programs.keys() - {"forward"} if isinstance(layer, TranslatedLayer) else ():
        yield name, trace(getattr(layer, name).__call__, layer._input_spec(name))


def trace(target: Callable[..., object], specs: Specs | None) -> ConcreteProgram:
    """The program of a function, or of a Layer with its hooks. It leaves the target as it was."""
    function: Callable[..., object] = target.forward if isinstance(target, Layer) else target
    if isinstance(target, TranslatedLayer):
        specs = target._input_spec() if specs is None else specs
    if not isinstance(function, StaticFunction):
        if specs is None and any(
            p.default is p.empty for p in inspect.signature(function).parameters.values()
        ):
            raise ValueError(
                "The model has no program yet. Give input_spec, or use to_static and call it once."
            )
        function = StaticFunction(function, specs or [])
    specs = _completed(specs, function._input_spec)
    if isinstance(target, Layer) and (target._forward_pre_hooks or target._forward_post_hooks):
        specs = specs or [InputSpec.from_tensor(x) for x in function.inputs]
        return StaticFunction(lambda *inputs: target(*inputs), specs).concrete_program
    if specs and (last := function._last_arguments) and _is_part_of(specs, last):
        return function._current_program()
    return function.concrete_program_specify_input_spec(specs)


def _completed(specs: Specs | None, own: Specs | None) -> Specs | None:
    """A function's own specs win, since those given to `save` may be examples, or only the inputs to keep."""
    if specs is None or own is None:
        return own if specs is None else specs
    given, declared = ([x for x in in_port_order(nest) if isinstance(x, InputSpec)] for nest in (specs, own))
    if len(given) > len(declared):
        raise ValueError(f"input_spec has {len(given)} tensors, and the function's own has {len(declared)}.")
    for a, b in zip(given, declared) if len(given) == len(declared) else ():
        differ = len(a.shape) != len(b.shape) or any(
            m != n and -1 not in (m, n) for m, n in zip(a.shape, b.shape)
        )
        if differ or a.dtype != b.dtype:
            raise ValueError(f"input_spec has {a}, where the function's own has {b}.")
    return own


def _is_part_of(specs: Specs, arguments: inspect.BoundArguments) -> bool:
    given, taken = (
        sum(isinstance(x, InputSpec) for x in in_port_order(nest))
        for nest in (specs, dict(arguments.arguments))
    )
    return given < taken


def _exported(traced: ConcreteProgram, specs: Specs | None, configs: dict[str, Any]) -> Program:
    """A PyLayer is saved as its forward pass, unless the model returns a derivative, which may need the other."""
    program = _pruned(traced, specs, configs)
    calls_python = any(op.type == "call_python" for op in program._all_ops())
    if not calls_python or has_derivatives(program):
        return program
    token = forward_only.set(True)
    try:
        return _pruned(ConcreteProgram(traced.function, traced.arguments), specs, configs)
    finally:
        forward_only.reset(token)


def _pruned(traced: ConcreteProgram, specs: Specs | None, configs: dict[str, Any]) -> Program:
    feeds, fetches = [var.name for var in traced.inputs], [var.name for var in traced.outputs]
    if (kept := configs.get("input_names_after_prune")) is not None:
        feeds = [name for name in feeds if name in kept]
    elif specs is not None:
        feeds = _subset([x for x in in_port_order(specs) if isinstance(x, InputSpec)], feeds, "input_spec")
    if configs.get("output_spec") is not None:
        fetches = _subset(configs["output_spec"], fetches, "output_spec")
    if not fetches:
        raise ValueError("The function returns no tensor, so there is nothing to save.")
    return models.for_inference(traced.main_program, feeds, fetches, not configs.get("skip_prune_program"))


def _subset(chosen: Sequence[InputSpec | Tensor], names: list[str], what: str) -> list[str]:
    """All the names, unless fewer are chosen, which must then be chosen by name."""
    if len(chosen) == len(names):
        return names
    kept = []
    for x in chosen:
        name = dict(enumerate(names)).get(getattr(x, "_result_position", -1), x.name)
        if name not in names:
            raise ValueError(f"{what} has {name!r}, but to leave some out it must use the names {names}.")
        kept.append(name)
    return kept


def _details(layer: object, programs: dict[str, Program]) -> Details:
    owner = (
        layer if isinstance(layer, Layer) else getattr(getattr(layer, "_function", layer), "__self__", None)
    )
    keys = {id(x): key for key, x in owner.to_static_state_dict().items()} if isinstance(owner, Layer) else {}
    details: Details = {}
    for program in programs.values():
        for name, x in program._captured.items():
            details[name] = {"stop_gradient": bool(x.stop_gradient)}
            details[name] |= {"structured_name": keys[id(x)]} if id(x) in keys else {}
            details[name] |= {"trainable": x.trainable} if isinstance(x, Trainable) else {}
    return details


def load(path: str, **configs: Any) -> TranslatedLayer:
    """Read a model that `jit.save` or `save_inference_model` wrote. It starts in evaluation mode."""
    _check_options(configs, ("model_filename", "params_filename"), "jit.load")
    return TranslatedLayer(
        *read_functions(path, configs.get("model_filename"), configs.get("params_filename"))
    )
