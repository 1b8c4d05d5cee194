"""Dygraph recompute, on torch's activation checkpointing."""

import random
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, nullcontext
from typing import Any

import numpy as np

from ...._core.state import state
from ...._core.tensor import Tensor, wrap
from ....nn import Sequential
from ....nn.twin import to_paddle, to_torch
from ..random_streams import get_rng_state_tracker, set_rng_state, streams_restored

__all__ = ["recompute", "recompute_hybrid", "recompute_sequential"]


def recompute(
    function: Callable[..., Any],
    *args: Any,
    preserve_rng_state: bool = True,
    use_reentrant: bool = True,
    **kwargs: Any,
) -> Any:
    """Call `function` without keeping its activations. The backward pass calls it again.

    In a static program it is a plain call, and the strategy `recompute` saves the memory.
    """
    from torch.utils.checkpoint import checkpoint, set_checkpoint_early_stop

    if state.static:
        return (state.convert(function) if state.convert else function)(*args, **kwargs)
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
    # As in Paddle, all of it runs again, so running statistics move twice.
    with set_checkpoint_early_stop(False):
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


# For toolkits that write their own recomputation.


def detach_variable(inputs: Iterable[Any]) -> tuple[Any, ...]:
    """Each tensor, also inside a tuple, as a new leaf that needs a gradient if it did."""

    def detached(item: Any) -> Any:
        if type(item) is tuple:
            return detach_variable(item)
        return (
            wrap(item._t.detach().requires_grad_(item._t.requires_grad)) if isinstance(item, Tensor) else item
        )

    return tuple(map(detached, inputs))


def check_recompute_necessary(inputs: Iterable[Any]) -> None:
    items = (item for given in inputs for item in (given if type(given) is tuple else [given]))
    if all(item.stop_gradient for item in items if isinstance(item, Tensor)):
        warnings.warn("No input of this block needs a gradient, so it won't be recomputed.", stacklevel=2)


@contextmanager
def switch_rng_state_tracker(
    rng_state: Any,
    tracker: dict[str, Any],
    numpy_state: Any = None,
    random_state: Any = None,
    custom_state: Any = None,
    custom_get_state_func: Any = None,
    custom_set_state_func: Any = None,
) -> Iterator[None]:
    """Inside, each random stream is in the given state."""
    others: tuple[tuple[Any, Any, Any], ...] = (
        (numpy_state, np.random.get_state, np.random.set_state),
        (random_state, random.getstate, random.setstate),
        (custom_state, custom_get_state_func, custom_set_state_func),
    )
    with streams_restored(), ExitStack() as stack:
        set_rng_state(rng_state)
        get_rng_state_tracker().set_states_tracker(tracker)
        for given, read, write in others:
            if given is not None:
                stack.callback(write, read())
                write(given)
        yield
