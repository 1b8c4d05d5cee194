"""`paddle._C_ops`: ops under their kernels' names, with every argument by position."""

from collections.abc import Callable
from typing import Any

from . import _legacy_C_ops
from ._core.argument_order import KERNEL_TYPES, ArgumentOrder, argument_order, parse_order
from ._core.namespace import missing_name
from ._core.place import Place, current_place, on_place
from ._core.state import state
from ._graph.by_slots import call_by_slots
from ._graph.storage import write_to
from ._ops import load_all

#: Kernels whose arguments are not in their op's usual order. `-` is an argument that isn't used.
_ORDERS = {
    "arange": "Start End Step | dtype | Out",
    "embedding": "Ids W | padding_idx is_sparse | Out",
    "ones": "| shape dtype | Out",
    "ones_like": "X | dtype | Out",
    "prod": "X | dim keep_dim reduce_all | Out",
    "prior_box": """Input Image | min_sizes max_sizes aspect_ratios variances flip clip step_w step_h offset
        min_max_aspect_ratios_order | Boxes Variances""",
    "rnn": """Input PreState WeightList SequenceLength - | dropout_prob is_bidirec input_size hidden_size
        num_layers mode seed is_test | Out DropoutState State""",
    "split_with_num": "X | num axis | Out",
    "tril": "X | diagonal | Out",
    "triu": "X | diagonal | Out",
    "zeros": "| shape dtype | Out",
    "zeros_like": "X | dtype | Out",
}
_FIXED_ATTRS: dict[str, dict[str, Any]] = {
    "ones": {"value": 1},
    "ones_like": {"value": 1},
    "tril": {"lower": True},
    "triu": {"lower": False},
    "unique": {"is_sorted": True},
}
#: Kernels that return only one of their op's outputs, the first.
_ONE_RESULT = (
    "group_norm huber_loss instance_norm nanmedian roi_pool rrelu segment_pool warpctc warprnnt yolo_loss"
)


def _function(name: str, type: str, in_place: bool) -> Callable[..., Any]:
    entry = load_all()[type]

    def order() -> ArgumentOrder | None:
        if name in _ORDERS:
            return parse_order(_ORDERS[name])
        return argument_order(type, lambda condition: condition == "old" and state.level.old_op_signatures)

    def function(*args: Any) -> Any:
        inputs, attrs, outputs = order() or (
            [s.name for s in entry.inputs],
            [],
            [s.name for s in entry.outputs],
        )
        place = next((arg for arg in args if isinstance(arg, Place)), None)
        args = tuple(arg for arg in args if arg is not place or arg is None)
        if len(args) > len(inputs) + len(attrs):
            raise TypeError(
                f"_C_ops.{name} takes {', '.join(inputs + attrs)}, but has {len(args)} arguments."
            )
        outputs = [slot for slot in outputs if slot != "XShape"][: 1 if name in _ONE_RESULT.split() else None]
        given = {slot: arg for slot, arg in zip(inputs, args) if slot != "-"}
        with on_place(place or current_place()):
            slots = call_by_slots(type, given, dict(zip(attrs, args[len(inputs) :])) | fixed, outputs)
        results: list[Any] = [slots.get(slot) for slot in outputs]
        if in_place and not entry.overwritten:
            results[0] = write_to(args[0], results[0])
        return results[0] if len(results) == 1 else tuple(results)

    fixed = _FIXED_ATTRS.get(name, {})
    function.__name__ = function.__qualname__ = name + "_" * in_place
    return function


def __getattr__(name: str) -> Callable[..., Any]:
    if name.startswith("__"):
        raise AttributeError(name)
    kernel = name.removeprefix("final_state_").removesuffix("_")
    type = KERNEL_TYPES.get(kernel, kernel)
    by_position = _function(kernel, type, name.endswith("_")) if type in load_all() else None
    if name.startswith("final_state_") and by_position:
        return by_position
    by_pairs = getattr(_legacy_C_ops, name, None)
    if by_position is None and by_pairs is None:
        raise missing_name(__name__, name, [*KERNEL_TYPES, *load_all()])
    return _either(by_position, by_pairs, load_all().get(name.removesuffix("_")))


def _either(by_position: Any, by_pairs: Any, entry: Any) -> Callable[..., Any]:
    """Until 2.4 this module held the legacy functions, whose callers name an attribute after the inputs."""

    def function(*args: Any) -> Any:
        first_text = next((arg for arg in args if isinstance(arg, str)), None)
        is_legacy = entry is not None and (first_text in entry.attrs or first_text in entry.ignores)
        return (by_pairs if is_legacy or by_position is None else by_position)(*args)

    return function
