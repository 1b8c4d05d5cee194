"""The API level to try when a program dies of a known difference between Paddle's releases."""

import re
import traceback
from collections.abc import Callable
from typing import NamedTuple

from .._core.errors import is_ours
from .._core.level import Level
from .._core.state import state


class _Symptom(NamedTuple):
    #: Patterns for the error's message and for the user's line.
    message: str
    line: str
    #: Whether a level can be the cause.
    occurs_at: Callable[[Level], bool]
    level: str
    reason: str


def _scalars(message: str, line: str = "") -> _Symptom:
    reason = "Before Paddle 2.5, a loss or any other scalar had shape [1]."
    return _Symptom(message, line, lambda level: level.zero_dim, "2.4", reason)


def _torch_spelling(message: str, line: str) -> _Symptom:
    reason = "Paddle 3 takes sizes and axes as torch does."
    return _Symptom(message, line, lambda level: not level.sizes_as_in_torch, "3.3", reason)


_SYMPTOMS = (
    _scalars("array is 0-dimensional|iteration over a 0-d array|len.. of unsized object"),
    _scalars("tensor of 0 dimensions|0-D tensor|zero-dimensional (tensor|arrays)"),
    _scalars("'(float|int)' object is not subscriptable", r"\.tolist\(\)\s*\["),
    _scalars(
        "(list|tuple) index out of range", r"(?i)(loss|cost|acc|(mean|sum)\(\))[\w.()]*\.shape\[(0|-1)\]"
    ),
    _torch_spelling("must be a list, a tuple or a Tensor, not int", r"\.(reshape|transpose|expand|tile)\("),
    _torch_spelling("'int' object is not callable", r"\.size\("),
    _torch_spelling("'list' object has no attribute 'numel'", r"\.shape\b"),
    _Symptom(
        "weight_decay must be float",
        "",
        lambda level: not level.weight_decay_may_be_int,
        "3.3",
        "Paddle 3 takes a whole number for weight_decay.",
    ),
    _Symptom(
        r"The operands are b?float\d+ and b?float\d+",
        "",
        lambda level: level.promotion == "left",
        "2.6",
        "From Paddle 2.6, two float types give the wider.",
    ),
    _Symptom(
        "The operands are",
        r"[-+*/%<>]|[=!]=",
        lambda level: level.promotion == "strict",
        "2.6",
        "Before Paddle 3, an operator cast its right side to the type of its left.",
    ),
    _Symptom(
        "has no value (until|while)|needs dygraph mode|dygraph mode only",
        "",
        lambda level: level.starts_static and state.static,
        "2.6",
        "Paddle 1.x starts in static mode, and later releases in dygraph mode.",
    ),
    _Symptom(
        "has no value while",
        r"\b(if|and|or|not|assert)\b",
        lambda level: not level.variable_is_true,
        "2.6",
        "Before Paddle 3, a static variable was always true.",
    ),
    _Symptom(
        "must be list or tuple, not",
        r"layers\.stack\(",
        lambda level: not level.stack_takes_bare_tensor,
        "1.8",
        "Paddle 1.x stacks a bare variable.",
    ),
)


_NUMPY_HINT = (
    "paddle-compat: From 2.4, NumPy refuses float() of a one-element array that has an axis. "
    "If that is the cause, use .item(), or run `pip install 'numpy<2.4'`."
)


def hint_for(error: BaseException) -> str | None:
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if not is_ours(frame.filename)]
    line, message = (frames[-1].line or "") if frames else "", "".join(traceback.format_exception_only(error))
    if "only 0-dimensional arrays can be converted" in message:
        return _NUMPY_HINT
    for symptom in _SYMPTOMS:
        if (
            symptom.occurs_at(state.level)
            and re.search(symptom.message, message)
            and re.search(symptom.line, line)
        ):
            return (
                f"paddle-compat: {symptom.reason} This ran as {state.level.name}. Try --api {symptom.level}"
            )
    return None
