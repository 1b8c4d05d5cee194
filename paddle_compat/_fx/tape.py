"""Autograd tapes: what a forward op saves at run time, and its grad op replays."""

from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import Any, NamedTuple

import torch
from torch.autograd.graph import GradientEdge, get_gradient_edge

from .. import _torch_private as private
from .._core.lod import carry_lod, each_tensor
from .._core.op_table import Slot
from .nodes import Position

_LARGE = 1 << 12


class _Gate:
    """Where a grad op's seeds join an enclosing autograd graph.

    A seed depends on the forward op's results, and so on its inputs. The program has ops of its own for that
    path, so it is shut while the grad op is differentiated. Otherwise it would count twice.
    """

    is_shut = False


class _ThroughGate(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, gate: _Gate, value: torch.Tensor) -> torch.Tensor:
        ctx.gate = gate
        ctx.set_materialize_grads(False)
        return value.detach()

    @staticmethod
    def backward(ctx: Any, *grads: Any) -> Any:
        return None, None if ctx.gate.is_shut else grads[0]


class Tape(NamedTuple):
    """An op's inputs as autograd leaves, and its outputs connected to them. A tensor array is a list of either."""

    inputs: dict[Position, Any]
    outputs: dict[Position, Any]
    gates: tuple[_Gate, ...] = ()


class _Edge(NamedTuple):
    """A large output's place in the autograd graph. Its values go after their last reader, as in dygraph."""

    edge: GradientEdge
    shape: torch.Size
    dtype: torch.dtype
    requires_grad: bool = True


def _for_tape(output: Any) -> Any:
    if type(output) is torch.Tensor and output.numel() >= _LARGE and output.grad_fn is not None:
        return _Edge(get_gradient_edge(output), output.shape, output.dtype)
    return output


def detached(value: torch.Tensor) -> torch.Tensor:
    return carry_lod(value, value.detach()) if value.requires_grad else value


def _leaf(value: torch.Tensor) -> torch.Tensor:
    return carry_lod(value, value.detach().requires_grad_(value.is_floating_point() or value.is_complex()))


def _branch(value: torch.Tensor) -> torch.Tensor:
    """Like a leaf, but an enclosing autograd graph goes on through it."""
    return carry_lod(value, value.view_as(value)) if value.requires_grad else _leaf(value)


def _gated(gate: _Gate, value: torch.Tensor) -> torch.Tensor:
    return carry_lod(value, _ThroughGate.apply(gate, value)) if value.requires_grad else _leaf(value)


def taped(
    function: Callable[..., Any],
    inputs: Sequence[Slot],
    outputs: Sequence[Slot],
    wanted: Collection[Position],
    connected: bool,
    /,
    *values: Any,
    **attrs: object,
) -> tuple[Any, Tape]:
    """Run an op, and also give its tape for the `wanted` inputs."""
    watch = _branch if connected else _leaf
    tape, arguments = Tape({}, {}), []
    with torch.enable_grad():
        for (slot, many, _, _), given in zip(inputs, values):
            items = list(given or ()) if many else [given]
            for i, item in enumerate(items):
                if (slot, i) in wanted:
                    items[i] = tape.inputs[slot, i] = each_tensor(watch, item)
                elif not connected:
                    items[i] = each_tensor(detached, item)
            arguments.append((None if given is None else items) if many else items[0])
        results = function(*arguments, **attrs)
    for (slot, many, _, _), result in zip(outputs, [results] if len(outputs) == 1 else results or ()):
        for i, x in enumerate(result or () if many else [result]):
            tape.outputs[slot, i] = _for_tape(x)
    return results if connected else each_tensor(detached, results), tape


def replay(
    seeded: Sequence[tuple[Slot, str]],
    asked: Sequence[tuple[Slot, str, int]],
    wanted: Collection[Position] | None,
    connected: bool,
    tape: Tape,
    *given: Any,
) -> Any:
    """A grad op, as a function of its forward op's tape and the output gradients. It gives each output slot.

    Args:
        seeded: Each of the grad op's gradient slots, and the forward output that it belongs to.
        asked: Each of its output slots, the forward input whose gradient it is, and its length.
        wanted: If it has a grad op itself, the inputs that are differentiated. It then gives a tape too.
        connected: An enclosing autograd graph must see through it.
    """
    higher = wanted is not None
    own = Tape(dict(tape.inputs), {}, (*tape.gates, _Gate()) if connected else ()) if higher else None
    pairs: list[tuple[torch.Tensor, torch.Tensor]] = []
    with torch.set_grad_enabled(higher or connected):
        for (slot, output), seeds in zip(seeded, given):
            for i, seed in enumerate(seeds or () if slot.many else [seeds]):
                if own is not None and seed is not None and (connected or (slot.name, i) in (wanted or ())):
                    watch = partial(_gated, own.gates[-1]) if connected else _leaf
                    seed = own.inputs[slot.name, i] = each_tensor(watch, seed)
                _pair_up(tape.outputs.get((output, i)), seed, pairs)
        leaves = [[tape.inputs.get((source, i)) for i in range(count)] for _, source, count in asked]
        for gate in tape.gates:
            gate.is_shut = True
        try:
            grads = _differentiate(pairs, leaves, create_graph=higher or connected)
        finally:
            for gate in tape.gates:
                gate.is_shut = False
    if own is not None:
        own.outputs.update({(s.name, i): x for (s, _, _), xs in zip(asked, grads) for i, x in enumerate(xs)})
        grads = grads if connected else each_tensor(detached, grads)
    slots = [xs if slot.many else xs[0] if xs else None for (slot, _, _), xs in zip(asked, grads)]
    return slots if own is None else (slots, own)


def _pair_up(output: Any, seed: Any, pairs: list[tuple[Any, torch.Tensor]]) -> None:
    if isinstance(output, list):
        for item, item_seed in zip(output, seed or ()):
            _pair_up(item, item_seed, pairs)
    elif output is not None and seed is not None and output.requires_grad:
        if seed.is_sparse:
            seed = seed.to_dense()
        if seed.shape != output.shape or seed.dtype != output.dtype:
            seed = seed.reshape(output.shape).to(output.dtype)
        pairs.append((output.edge if isinstance(output, _Edge) else output, seed))


def _differentiate(
    pairs: list[tuple[torch.Tensor, torch.Tensor]], leaves: list[Any], create_graph: bool
) -> Any:
    flat: list[torch.Tensor] = []
    each_tensor(flat.append, leaves)
    flat = [leaf for leaf in flat if leaf.requires_grad]
    found = {}
    if pairs and flat:
        outputs, seeds = zip(*pairs)
        # The graph lives as long as the tape, which the graph drops after its last use.
        grads = private.differentiate(outputs, seeds, flat, True, create_graph)
        found = {id(leaf): grad for leaf, grad in zip(flat, grads) if grad is not None}

    def gradient_of(leaf: torch.Tensor) -> torch.Tensor:
        return carry_lod(leaf, found[id(leaf)] if id(leaf) in found else torch.zeros_like(leaf))

    return each_tensor(gradient_of, leaves)
