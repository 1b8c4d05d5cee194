"""The compile switch: each stretch of a generated function that torch can trace goes through `torch.compile`.

Dynamo sees a stretch as one call, which it guards, and AOTAutograd traces through the call. So tapes and
entries need no support from dynamo. Between stretches run the ops that read values, communicate or update
weights.
"""

import builtins
import re
import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import count, groupby
from types import FunctionType
from typing import Any

import torch

from .._core.dtype import VarType
from .._ops import find_op
from .dataflow import entry_type
from .function import LOCAL, Compiled, Line
from .operator import Operator
from .tensor_attrs import supplied_attrs

#: A shorter stretch gains less than the call into compiled code costs.
_FEWEST_OPS = 2
#: Random ops draw as they do uncompiled.
_OPTIONS: dict[str, Any] = {"fallback_random": True}
_numbers = count()
_LOAD = re.compile(r"v\d+ = (feeds\[|storage\.(load|find)\()")

#: For each op that keeps a tape, the grad ops that replay it.
Tapes = Mapping[Operator, Sequence[Operator]]


def with_compiled_stretches(
    lines: list[Line], constants: dict[str, Any], tapes: Tapes, refused: frozenset[Operator] = frozenset()
) -> list[Line]:
    """The lines, with one call in place of each stretch. The ops in `refused` stay out of stretches."""
    ops = {op for _, op in lines if op is not None}
    numbers = _numbered(lines, {op for op in ops if op in refused or not _is_traceable(op)}, tapes)
    last_use = {name: i for i, (text, _) in enumerate(lines) for name in LOCAL.findall(text)}
    result: list[Line] = []
    defined: set[str] = set()
    for number, positions in groupby(range(len(lines)), numbers.__getitem__):
        span = list(positions)
        part = lines[span[0] : span[-1] + 1]
        body = [line for line in part if not _LOAD.match(line[0])]
        if number is None or len({op for _, op in body}) < _FEWEST_OPS:
            result += part
            defined.update(_locals(part))
            continue
        loads = [line for line in part if _LOAD.match(line[0])]
        defined.update(_locals(loads))
        takes = [name for name in _locals(body) if name in defined]
        assigned = _locals([(text.partition(" = ")[0], op) for text, op in body])
        gives = [name for name in assigned if last_use[name] > span[-1]]
        name = f"s{len(constants)}"
        constants[name] = _Stretch(body, takes, gives, constants, tapes, refused)
        result += [*loads, (f"[{', '.join(gives)}] = {name}({', '.join(takes)})", None)]
        defined.update(gives)
    return result


def _locals(lines: Sequence[Line]) -> list[str]:
    return list(dict.fromkeys(name for text, _ in lines for name in LOCAL.findall(text)))


def _is_traceable(op: Operator) -> bool:
    entry = find_op(entry_type(op))
    is_update = entry.overwritten and not entry.differentiable
    own_stream = op.attrs.get("seed") or op.attrs.get("fix_seed")  # A trace would not seed it again.
    is_early = op.type == "unpack_bucket"  # It makes views of a sum that may still be under way.
    if entry.impure or is_update or own_stream or is_early or any(supplied_attrs(op, entry)):
        return False
    found = map(op.block._find_var_recursive, op.input_arg_names + op.output_arg_names)
    return all(var is None or var.type is VarType.LOD_TENSOR for var in found)


def _numbered(lines: Sequence[Line], outside: set[Operator], tapes: Tapes) -> list[int | None]:
    """Each line's stretch, or None. A tape can't leave a stretch, so one that would is kept outside."""
    while True:
        numbers: list[int | None] = []
        stretch, places = 0, {}
        for text, op in lines:
            if op is None or op in outside or text == "yield" or "storage.store(" in text:
                stretch += 1
                numbers.append(None)
            else:
                numbers.append(stretch)
                places[op] = stretch
        split = {
            member
            for op, grads in tapes.items()
            if any(places.get(grad) != places.get(op) for grad in grads)
            for member in (op, *grads)
        }
        if not split:
            return numbers
        outside = outside | split


def _entry(*values: Any) -> Any:
    """What `torch.compile` is given. Each stretch has a copy, as dynamo tells functions by their code."""
    return traced(*values)  # type: ignore[name-defined]  # noqa: F821


class _Stretch:
    def __init__(
        self,
        body: list[Line],
        takes: list[str],
        gives: list[str],
        constants: dict[str, Any],
        tapes: Tapes,
        refused: frozenset[Operator],
    ) -> None:
        self._lines: list[Line] = [(f"[{', '.join(takes)}] = feeds", None), *body]
        self._lines.append((f"return [{', '.join(gives)}]", None))
        used = {word for text, _ in body for word in re.findall(r"\w+", text)}
        self._constants = {name: constants[name] for name in used & constants.keys()}
        self._resplit = partial(with_compiled_stretches, tapes=tapes)
        self._refused = refused
        #: The op at which tracing last failed.
        self._culprit: Operator | None = None
        self._compiled: Callable[..., Any] | None = None
        self._instead: Compiled | None = None

    def __call__(self, *values: Any) -> Any:
        if self._instead is not None:
            return self._instead(values, None)
        self._compiled = self._compiled or self._compile()
        try:
            return self._compiled(*values)
        except Exception as error:
            reason = str(error).strip().partition("\n")[0] or type(error).__name__
        culprit, self._culprit = self._culprit, None
        constants, lines = dict(self._constants), self._lines
        if culprit is not None:
            lines = self._resplit(lines, constants, refused=self._refused | {culprit})
        instead = Compiled(lines, constants)
        results = instead(values, None)  # If the fault is the program's, this reports it.
        self._instead, self._compiled = instead, None
        if culprit is None:
            warnings.warn(f"torch.compile failed, so some ops run uncompiled: {reason}", stacklevel=2)
        return results

    def _compile(self) -> Callable[..., Any]:
        # A trace must see a write to a batch norm's statistics, which `unversioned` would hide.
        function = Compiled(self._lines, self._constants | {"unversioned": lambda value: value})

        def traced(*values: Any) -> Any:
            try:
                return tuple(function.run(values, None))
            except Exception as error:
                self._culprit = function.failed_op(error)
                raise

        names = {"__builtins__": builtins, "traced": torch.compiler.allow_in_graph(traced)}
        entry = FunctionType(_entry.__code__.replace(co_name=f"stretch_{next(_numbers)}"), names)
        return torch.compile(entry, fullgraph=True, options=_OPTIONS)
