"""Watches static programs: notes each layer's variables as it is built, and fetches them when it runs."""

from __future__ import annotations

import functools
import inspect
from typing import Any, NamedTuple

import numpy as np

from .framework import (
    Layer,
    Variable,
    as_array,
    called_by_user,
    find,
    in_dygraph,
    leaves,
    paused,
    rounding_of,
    user_line,
    wrap,
)
from .names import LayerNames
from .tape import BACKWARD, FORWARD, UPDATE, Call, Spot, Tape

_GRAD = "@GRAD"
_NOT_LAYERS = ("data", "py_reader", "create_py_reader_by_data", "read_file")
#: What these write may be left without a value.
_CONTROL_OPS = ("conditional_block", "while", "conditional_block_grad", "while_grad")


class _Watched(NamedTuple):
    call: Call
    role: str
    label: str
    variable: str


class ProgramWatcher:
    def __init__(self, tape: Tape, names: LayerNames) -> None:
        self.tape, self.names = tape, names
        self.stack: list[Call] = []
        self.watched: list[_Watched] = []
        self.shared: set[tuple[int, str]] = set()
        self.main_program = find("static.default_main_program", "fluid.default_main_program")
        self.scope = find("static.global_scope", "fluid.global_scope")
        wrap(Layer, "__call__", self._layer)
        for module in filter(None, map(find, ("fluid.layers", "static.nn"))):
            for name in (name for name in dir(module) if name[0] != "_" and name not in _NOT_LAYERS):
                if inspect.isfunction(vars(module).get(name)):
                    wrap(module, name, functools.partial(self._function, name))
        wrap(find("static.Executor", "fluid.Executor"), "run", self._run)

    def _layer(self, original: Any, args: Any, kwargs: Any) -> Any:
        if in_dygraph():
            return original(*args, **kwargs)
        layer = args[0]
        if self.names.path(layer) is None:
            self.names.adopt(layer)
        call = self.names.call(layer, self.stack[-1] if self.stack else None, prefix="build")
        return self._build(call, functools.partial(original, layer), args[1:], kwargs)

    def _function(self, name: str, original: Any, args: Any, kwargs: Any) -> Any:
        if in_dygraph() or not called_by_user():
            return original(*args, **kwargs)
        key = self.tape.numbered(name)
        call = Call(key, key, name, self.stack[-1] if self.stack else None, user_line(), None)
        return self._build(call, original, args, kwargs)

    def _build(self, call: Call, function: Any, args: Any, kwargs: Any) -> Any:
        block = self.main_program().global_block()
        if not hasattr(block, "vars"):  # Paddle 3's own form of program has no names to fetch gradients by.
            return function(*args, **kwargs)
        first, call.entered = len(block.ops), self.tape.tick()
        self.stack.append(call)
        try:
            result = function(*args, **kwargs)
        finally:
            self.stack.pop()
        call.left = self.tape.tick()
        read = dict.fromkeys(name for op in block.ops[first:] for name in op.input_arg_names)
        found = [("input", *item) for item in (*leaves(args, Variable), *leaves(kwargs, Variable))]
        found += [("output", *item) for item in leaves(result, Variable)]
        # A weight is compared as a parameter. Fetched as an input, it would already hold the run's update.
        self.watched += [
            _Watched(call, role, label, var.name) for role, label, var in found if not var.persistable
        ]
        parameters = sorted(name for name in read if name in block.vars and block.vars[name].persistable)
        self.watched += [_Watched(call, "parameter", name, name) for name in parameters]
        return result

    def _run(self, original: Any, args: Any, kwargs: Any) -> Any:
        bound = inspect.signature(original).bind(*args, **kwargs)
        given = bound.arguments
        program = self.main_program() if given.get("program") is None else given["program"]
        program = getattr(program, "_program", program)
        if not hasattr(program, "global_block") or not hasattr(program.global_block(), "vars"):
            return original(*args, **kwargs)
        self.tape.start_round()
        block = program.global_block()
        self._weights(block, given.get("scope") or self.scope(), args[0].place)
        if given.get("feed"):
            given["feed"] = self._shared_feed(given["feed"])
        loss = None if given.get("use_prune") else _loss_of(block)
        spots = self._spots(block) if self.tape.in_detail and not given.get("use_prune") else []
        wanted = given.get("fetch_list")
        wanted = [] if wanted is None else list(wanted) if isinstance(wanted, (list, tuple)) else [wanted]
        ours = sorted({name for _, name in spots} | ({loss} if loss else set()))
        if not ours:
            with paused():
                return original(*bound.args, **bound.kwargs)
        as_numpy, given["return_numpy"], given["fetch_list"] = (
            given.get("return_numpy", True),
            False,
            wanted + ours,
        )
        with paused():
            results = original(*bound.args, **bound.kwargs)
        values = {name: as_array(value) for name, value in zip(ours, results[-len(ours) :])}
        for spot, name in spots:
            self.tape.see(spot, values[name], rounding_of(block.vars[name]))
        if loss:
            self.tape.end_step(values[loss])
        return [_numpy(value) if as_numpy else value for value in results[: -len(ours)]]

    def _weights(self, block: Any, scope: Any, place: Any) -> None:
        owners = {item.variable: item.call for item in reversed(self.watched) if item.role == "parameter"}
        for parameter in block.all_parameters():
            name, found = parameter.name, scope.find_var(parameter.name)
            if found is None or not found.get_tensor()._is_initialized():
                continue
            tensor, theirs = found.get_tensor(), None
            if (id(scope), name) not in self.shared:
                self.shared.add((id(scope), name))
                theirs = self.tape.share(self.tape.numbered(f"weight {name}"), np.array(tensor))
                if theirs is not None:
                    tensor.set(theirs, place)
            if self.tape.in_detail and name in owners:
                role = "parameter" if parameter.trainable else "buffer"
                spot = Spot(owners[name], role, name, False, self.tape.step, UPDATE, self.tape.rounds)
                theirs = self.tape.see(spot, as_array(tensor), rounding_of(parameter))
                if theirs is not None and not rounding_of(parameter):
                    tensor.set(theirs, place)

    def _shared_feed(self, feed: Any) -> Any:
        if isinstance(feed, (list, tuple)):
            return [self._shared_feed(item) for item in feed]
        key, feed = self.tape.numbered("feed"), dict(feed)
        for name, value in feed.items():
            if isinstance(value, np.ndarray) or (hasattr(value, "lod") and not value.lod()):
                theirs = self.tape.share(f"{key} {getattr(name, 'name', name)}", np.array(value))
                feed[name] = value if theirs is None else theirs
        return feed

    def _spots(self, block: Any) -> list[tuple[Spot, str]]:
        """A variable has one gradient, the sum over its readers. It is laid to the first, which adds to it last."""
        written = {name for op in block.ops if op.type not in _CONTROL_OPS for name in op.output_arg_names}
        spots, seen = [], set()
        for call, role, label, name in self.watched:
            for is_gradient, fetched in ((False, name), (True, name + _GRAD)):
                is_new = (role, fetched) not in seen and (is_gradient or role != "parameter")
                if is_new and fetched in written and _is_dense(block.vars.get(fetched)):
                    seen.add((role, fetched))
                    phase = BACKWARD if is_gradient else FORWARD
                    spots.append(
                        (
                            Spot(call, role, label, is_gradient, self.tape.step, phase, self.tape.rounds),
                            fetched,
                        )
                    )
        return spots


def _is_dense(variable: Any) -> bool:
    return variable is not None and str(variable.type).endswith(("LOD_TENSOR", "DENSE_TENSOR"))


def _loss_of(block: Any) -> str | None:
    """The backward pass starts by filling the loss's gradient with ones."""
    filled = (op.output_arg_names[0] for op in block.ops if op.type in ("fill_constant", "fill_any_like"))
    return next((name[: -len(_GRAD)] for name in filled if name.endswith(_GRAD)), None)


def _numpy(value: Any) -> Any:
    return [_numpy(item) for item in value] if isinstance(value, list) else np.array(value)
