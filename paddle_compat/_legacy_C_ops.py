"""`paddle._legacy_C_ops`: ops by type. Inputs go by position, and then attributes as name, value, name, value."""

from collections.abc import Callable
from typing import Any

from ._core.flat_storage import coalesce_tensor as coalesce_tensor
from ._core.namespace import missing_name
from ._core.signatures import legacy_order
from ._core.state import state
from ._graph.by_slots import call_by_slots, run_into
from ._graph.operator import as_list
from ._graph.storage import write_to
from ._ops import load_all


def _function(type: str, in_place: bool) -> Callable[..., Any]:
    entry = load_all()[type]
    own_order = [[s.name for s in entry.inputs], [], [s.name for s in entry.outputs if not s.optional]]

    def function(*args: Any) -> Any:
        inputs, passed, outputs = legacy_order(type, state.level.name) or own_order
        split = next((i for i, arg in enumerate(args) if isinstance(arg, str)), len(args))
        if split > len(inputs) + len(passed) or (len(args) - split) % 2:
            raise TypeError(
                f"{type} takes {', '.join(inputs + passed)}, and then attributes' names and values."
            )
        given, attrs = dict(zip(inputs, args[:split])), dict(zip(args[split::2], args[split + 1 :: 2]))
        after_inputs = zip(passed, args[len(inputs) : split])
        targets = {slot: arg for slot, arg in after_inputs if as_list(arg) and not isinstance(arg, int)}
        if targets:
            slots = run_into(type, given, targets, attrs, outputs) | targets
        else:
            slots = call_by_slots(type, given, attrs, outputs)
        results: list[Any] = [slots.get(slot) for slot in outputs]
        if in_place and not entry.overwritten:
            results[0] = write_to(args[0], results[0])
        return results[0] if len(results) == 1 else tuple(results)

    function.__name__ = function.__qualname__ = type + "_" * in_place
    return function


def __getattr__(name: str) -> Callable[..., Any]:
    if name.startswith("__"):
        raise AttributeError(name)
    if name.removesuffix("_") not in load_all():
        raise missing_name(__name__, name, list(load_all()))
    return _function(name.removesuffix("_"), name.endswith("_"))
