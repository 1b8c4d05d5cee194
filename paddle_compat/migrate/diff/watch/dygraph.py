"""Watches layers in dygraph mode: what goes in and out of each, forwards and backwards, and its weights."""

from __future__ import annotations

import contextlib
import weakref
from typing import Any

import numpy as np

from .chance import share_tensor
from .framework import (
    Layer,
    Tensor,
    as_array,
    called_by_user,
    find,
    in_dygraph,
    leaves,
    paddle,
    paused,
    rounding_of,
    unwatched,
    user_line,
    wrap,
)
from .names import LayerNames
from .tape import BACKWARD, FORWARD, UPDATE, Call, Spot, Tape

#: Layers whose insides are the framework's own affair.
_SEALED = ("nn.RNN", "nn.BiRNN", "nn.LSTM", "nn.GRU", "nn.SimpleRNN", "jit.TranslatedLayer")
_TRACERS = (
    "jit.dy2static.program_translator.StaticFunction",
    "fluid.dygraph.dygraph_to_static.program_translator.StaticFunction",
    "jit.dy2static.StaticFunction",
)


class DygraphWatcher:
    def __init__(self, tape: Tape, names: LayerNames) -> None:
        self.tape, self.names = tape, names
        self.sealed = tuple(filter(None, map(find, _SEALED)))
        self.stack: list[Call] = []
        self.in_backward = False
        #: The weights that both sides have been given, by id.
        self.shared: Any = weakref.WeakValueDictionary()
        #: By a parameter's id: it, its name, and the first call in the latest step that used it.
        self.owners: dict[int, tuple[Any, str, Call]] = {}
        #: The ids of the weights that have been compared in this step, and of those given an owner in it.
        self.compared: set[int] = set()
        self.owned: set[int] = set()
        #: The gradients that this step's backward pass may bring.
        self.awaited: dict[str, Spot] = {}
        wrap(Layer, "__call__", self._call)
        wrap(Tensor, "backward", self._backward)
        wrap(find("autograd"), "backward", self._backward)
        wrap(find(*_TRACERS), "__call__", self._traced)
        # These call layers on made-up inputs.
        for owner, name in (
            (paddle, "summary"),
            (paddle, "flops"),
            (find("Model"), "summary"),
            (find("jit"), "save"),
        ):
            wrap(owner, name, unwatched)

    def _call(self, original: Any, args: Any, kwargs: Any) -> Any:
        if not in_dygraph():
            return original(*args, **kwargs)
        layer = args[0]

        def run(inputs: Any, named: Any) -> Any:
            with paused() if isinstance(layer, self.sealed) else contextlib.nullcontext():
                return original(layer, *inputs, **named)

        if not self.stack:
            self.tape.start_round()
        if self.names.path(layer) is None:
            self._share_weights(*self.names.adopt(layer))
        call = self.names.call(layer, self.stack[-1] if self.stack else None)
        self.stack.append(call)
        try:
            if not self.tape.in_detail:
                return run(args[1:], kwargs)
            if called_by_user():
                self.tape.see_call(call)
            if call.parent is None:
                self._see_weights(call, layer)
            return self._call_in_detail(call, layer, run, list(args[1:]), kwargs)
        finally:
            self.stack.pop()

    def _traced(self, original: Any, args: Any, kwargs: Any) -> Any:
        """`to_static` may trace its layers or run them, as it sees fit, so they can't be matched up."""
        if in_dygraph() and not self.stack:
            for layer in self.names.made():
                if self.names.path(layer) is None:
                    self._share_weights(*self.names.adopt(layer))
        return unwatched(original, args, kwargs)

    def _call_in_detail(
        self, call: Call, layer: Any, run: Any, args: list[Any], kwargs: dict[str, Any]
    ) -> Any:
        call.entered = self.tape.tick()
        inputs = [*leaves(args, Tensor), *leaves(kwargs, Tensor)]
        for label, tensor in inputs:
            self._see(Spot(call, "input", label, False, self.tape.step, FORWARD), tensor)
        # A tensor's gradient is the sum over its readers. A copy's is this layer's part alone.
        copies: dict[int, Any] = {}
        swapped = []
        for label, holder, key in _slots(args, kwargs):
            tensor = holder[key]
            if id(tensor) not in copies and hasattr(tensor, "register_hook"):
                copies[id(tensor)] = tensor if tensor.stop_gradient or tensor.persistable else tensor.clone()
                self._await_gradient(call, "input", label, copies[id(tensor)])
            holder[key] = copies.get(id(tensor), tensor)
            swapped.append((holder, key, tensor, holder[key]))
        result = run(args, kwargs)
        for holder, key, tensor, copy in swapped:
            is_there = key in holder if isinstance(holder, dict) else key < len(holder)
            if is_there and holder[key] is copy and holder is not result:
                holder[key] = tensor
        call.left = self.tape.tick()
        for label, tensor in leaves(result, Tensor):
            self._see(Spot(call, "output", label, False, self.tape.step, FORWARD), tensor)
            self._await_gradient(call, "output", label, tensor)
        for name, parameter in layer.named_parameters():
            if id(parameter) not in self.owned:
                self.owned.add(id(parameter))
                self.owners[id(parameter)] = parameter, name, call
        return result

    def _see(self, spot: Spot, tensor: Any) -> None:
        if tensor._is_initialized() if hasattr(tensor, "_is_initialized") else True:
            theirs = self.tape.see(spot, as_array(tensor), rounding_of(tensor))
            if theirs is not None:
                self.tape.overwrite(tensor, theirs)

    def _await_gradient(self, call: Call, role: str, label: str, tensor: Any) -> None:
        if tensor.persistable or not hasattr(tensor, "register_hook"):
            return

        def on_gradient(gradient: Any) -> None:
            if self.in_backward and self.tape.in_detail and gradient is not None:
                spot = Spot(call, role, label, True, self.tape.step, BACKWARD)
                self.awaited.pop(spot.key, None)
                self._see(spot, gradient)

        # A graph that is cut on one side shows first in the forward pass, at the layer that cut it.
        spot = Spot(call, role, label, True, self.tape.step, FORWARD if tensor.stop_gradient else BACKWARD)
        self.awaited[spot.key] = spot
        if not tensor.stop_gradient:
            tensor.register_hook(on_gradient)

    def _share_weights(self, name: str, model: Any) -> None:
        for path, tensor in [*model.named_parameters(), *_buffers(model)]:
            if id(tensor) not in self.shared:
                self.shared[id(tensor)] = tensor
                share_tensor(self.tape, f"weight {name}.{path}", tensor)

    def _see_weights(self, call: Call, model: Any) -> None:
        """At a model's first call in a step, its weights show what the optimizer did in the step before."""
        for layer in (model, *model.sublayers()):
            owner = self.names.call(layer, None, numbered=False)
            owner.line = call.line
            tensors: list[Any] = [
                ("parameter", *item) for item in layer.named_parameters(include_sublayers=False)
            ]
            tensors += [("buffer", *item) for item in _buffers(layer, include_sublayers=False)]
            for role, name, tensor in tensors:
                if id(tensor) not in self.compared:
                    self.compared.add(id(tensor))
                    role = "buffer" if tensor.stop_gradient else role
                    self._see(Spot(owner, role, name, False, self.tape.step, UPDATE), tensor)

    def _backward(self, original: Any, args: Any, kwargs: Any) -> Any:
        loss = next((tensor for _, tensor in leaves([args, kwargs], Tensor)), None)
        if loss is None or not in_dygraph():
            return original(*args, **kwargs)
        value, step = as_array(loss), self.tape.step
        if self.tape.in_detail:
            call = Call("loss", "the loss", "", None, user_line(), None)
            call.entered = call.left = self.tape.tick()
            self.tape.see(Spot(call, "loss", "", False, step, FORWARD), value, rounding_of(loss))
        self.in_backward = True
        try:
            result = unwatched(original, args, kwargs)  # Recomputation calls layers again.
        finally:
            self.in_backward = False
        if self.tape.in_detail:
            for spot in self.awaited.values():
                self.tape.see(spot, None)
            for parameter, name, call in self.owners.values():
                self._see_parameter_gradient(Spot(call, "parameter", name, True, step, BACKWARD), parameter)
        self.awaited, self.compared, self.owned = {}, set(), set()
        self.tape.end_step(value)
        return result

    def _see_parameter_gradient(self, spot: Spot, parameter: Any) -> None:
        gradient = None if parameter.stop_gradient else parameter._grad_ivar()
        if gradient is None:
            self.tape.see(spot, None)
            return
        held = parameter.gradient()
        if isinstance(held, tuple):  # Sparse: values, and their rows.
            dense = np.zeros(parameter.shape, held[0].dtype)
            np.add.at(dense, held[1], held[0])
            self.tape.see(spot, dense)
        else:
            self._see(spot, gradient)


def _buffers(layer: Any, **options: Any) -> list[tuple[str, Any]]:
    named = layer.named_buffers(**options) if hasattr(layer, "named_buffers") else ()
    return [(name, tensor) for name, tensor in named if tensor._is_initialized()]


def _slots(args: list[Any], kwargs: dict[str, Any]) -> list[tuple[str, Any, Any]]:
    """Each argument that is a tensor, or a tensor in a list or a dict: its label, its holder and its key there."""
    slots = []
    for holder in (args, kwargs):
        for key, value in enumerate(holder) if isinstance(holder, list) else holder.items():
            if isinstance(value, Tensor):
                slots.append((str(key), holder, key))
            elif type(value) in (list, dict):
                items = enumerate(value) if isinstance(value, list) else value.items()
                slots += [
                    (f"{key}.{inner}", value, inner) for inner, item in items if isinstance(item, Tensor)
                ]
    return slots
