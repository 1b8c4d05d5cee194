"""Dygraph recompute, on torch's activation checkpointing."""

from collections.abc import Callable, Mapping
from contextlib import nullcontext
from typing import Any

from ...._core.state import state
from ....nn import Sequential
from ....nn.twin import to_paddle, to_torch
from ..random_streams import get_rng_state_tracker, streams_restored

__all__ = ["recompute", "recompute_hybrid", "recompute_sequential"]


def recompute(
    function: Callable[..., Any],
    *args: Any,
    preserve_rng_state: bool = True,
    use_reentrant: bool = True,
    **kwargs: Any,
) -> Any:
    """Call `function` without keeping its activations. The backward pass calls it again."""
    from torch.utils.checkpoint import checkpoint

    if state.static:
        raise NotImplementedError("recompute works in dygraph mode only. Use the strategy `recompute`.")
    modes = {"cast_inputs": state.cast_inputs, "training": state.training}

    tracker = get_rng_state_tracker()
    streams, has_run = tracker.get_states_tracker(), False

    def run(given: Any) -> Any:
        nonlocal has_run
        inputs, options = to_paddle(given)
        repeats, has_run = has_run and preserve_rng_state and bool(streams), True
        with state.changed(**modes), streams_restored() if repeats else nullcontext():
            if repeats:
                tracker.set_states_tracker(streams)
            return to_torch(function(*inputs, **options))

    given = to_torch((args, kwargs))
    return to_paddle(checkpoint(run, given, use_reentrant=False, preserve_rng_state=preserve_rng_state))


def recompute_hybrid(ctx: Mapping[str, Any], function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """`recompute`. `ctx` only says where Paddle keeps the inputs meanwhile."""
    return recompute(function, *args, **kwargs)


def recompute_sequential(ctx: Mapping[str, Any], functions: Any, *args: Any, **kwargs: Any) -> Any:
    """Run layers in turn, in `ctx["segments"]` parts. All parts but the last are recomputed."""
    steps = list(functions.children() if isinstance(functions, Sequential) else functions)
    segments = ctx.get("segments", 1)
    if not 1 <= segments <= len(steps):
        raise ValueError(f"segments must be from 1 to {len(steps)}, not {segments}.")
    size, (value,) = len(steps) // segments, args

    def run(part: list[Any], x: Any) -> Any:
        for step in part:
            x = step(x)
        return x

    for start in range(0, size * (segments - 1), size):
        keep = ctx.get("preserve_rng_state", True)
        value = recompute(run, steps[start : start + size], value, preserve_rng_state=keep, **kwargs)
    return run(steps[size * (segments - 1) :], value)
