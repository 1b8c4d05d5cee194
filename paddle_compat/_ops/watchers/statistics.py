"""Counting the calls to each op, by precision."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import torch

from ..._core.lod import flattened
from ..._core.op_table import Op
from ..._core.state import state

_COLUMNS = {torch.float16: 0, torch.bfloat16: 1, torch.float32: 2}
_calls: dict[str, list[int]] = defaultdict(lambda: [0, 0, 0, 0])


def column_of(dtype: torch.dtype | None) -> int:
    return _COLUMNS.get(dtype, 3)  # type: ignore[arg-type]


def count_call(name: str, dtype: torch.dtype | None) -> None:
    if is_counting():
        _calls[name][column_of(dtype)] += 1


def _observe(op: Op, inputs: Sequence[Any], outputs: Sequence[Any]) -> None:
    """An op counts under the type of its first float input, and by the name of Paddle's dygraph kernel."""
    given = [x.dtype for x in flattened(inputs)] or [x.dtype for x in flattened(outputs)]
    dtype = next((t for t in given if t.is_floating_point), None)
    count_call("transfer_dtype" if op.type == "cast" else op.type + "_" * ("Param" in op.overwritten), dtype)


def is_counting() -> bool:
    return _observe in state.observers


def set_counting(on: Any) -> None:
    others = tuple(observer for observer in state.observers if observer is not _observe)
    state.update(observers=(*others, _observe) if on else others)


def get_low_precision_op_list() -> dict[str, str]:
    """For each op, its calls in float16, bfloat16, float32 and other types, as in "4,0,2,0"."""
    return {name: ",".join(map(str, counts)) for name, counts in _calls.items()}


def clear_low_precision_op_list() -> None:
    _calls.clear()


def print_table(counts: Mapping[str, Any]) -> None:
    titles = [f"{f' {kind} Calls ':-^17}" for kind in ("FP16", "BF16", "FP32", "Other")]
    print(f"<{' op list ':-^120}>\n<{' Op Name ':-^40} | {' | '.join(titles)}>")
    for name, calls in sorted(counts.items()):
        cells = calls.split(",") if isinstance(calls, str) else calls
        print(f"  {name:40}" + "".join(f"|  {cell!s:17}" for cell in cells))
    print(f"<{f' op count: {len(counts)} ':-^120}>\n")
