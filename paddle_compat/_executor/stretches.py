"""The compile switch: each stretch of a graph that torch can trace goes through `torch.compile`.

Dynamo sees a stretch as one call, which it guards, and AOTAutograd traces through the call. So tapes and
entries need no support from dynamo. Between stretches run the ops that read values, communicate or update
weights.
"""

import builtins
import copy
import warnings
from collections.abc import Callable
from itertools import count, groupby
from types import FunctionType
from typing import Any

import torch
from torch.fx import GraphModule, Node

from .._core.dtype import VarType
from .._fx.effects import unversioned
from .._fx.module import failed_ops
from .._fx.nodes import Bound
from .._graph.dataflow import entry_type
from .._graph.operator import Operator
from .._graph.tensor_attrs import supplied_attrs
from .._ops import find_op
from .kept import Signature, kept, signature
from .replay import Replayed
from .splitting import split

#: A shorter stretch gains less than the call into compiled code costs.
_FEWEST_OPS = 2
#: Random ops draw as they do uncompiled.
_OPTIONS: dict[str, Any] = {"fallback_random": True}
#: A stretch is built ahead of time for this many shapes. Others go to `torch.compile`, which leaves sizes free.
_KEPT_SHAPES = 1
_numbers = count()


def compile_stretches(module: GraphModule, refused: frozenset[Operator] = frozenset()) -> None:
    """Put one call in place of each stretch. The ops in `refused` stay out of stretches."""
    _replace_stretches(module, refused, lambda part: _Stretch(part, refused))


def replay_stretches(module: GraphModule) -> None:
    """The same stretches, as CUDA graphs."""
    _replace_stretches(module, frozenset(), lambda part: Replayed(part.forward))


def _replace_stretches(
    module: GraphModule, refused: frozenset[Operator], make: Callable[[GraphModule], Callable[..., Any]]
) -> None:
    nodes = [node for node in module.graph.nodes if node.op not in ("placeholder", "output")]
    ops = {node.meta.get("op") for node in nodes}
    outside = {op for op in ops if op is None or op in refused or not _is_traceable(op)}
    tapes = [(tape, user) for tape in module.graph.nodes if "is_tape" in tape.meta for user in tape.users]
    parts, traced = _parts(nodes, outside, tapes)
    if traced:
        for call, part in split(module, parts.__getitem__):
            is_traced = int(str(call.target).rpartition("_")[2]) in traced
            run = make(part) if is_traced else part.forward
            call.op, call.target = "call_function", Bound(run).named("stretch" if is_traced else "part")


def _is_traceable(op: Operator) -> bool:
    entry = find_op(entry_type(op))
    is_update = entry.overwritten and not entry.differentiable
    own_stream = op.attrs.get("seed") or op.attrs.get("fix_seed")  # A trace would not seed it again.
    if entry.impure or is_update or own_stream or any(supplied_attrs(op, entry)):
        return False
    found = map(op.block._find_var_recursive, op.input_arg_names + op.output_arg_names)
    return all(var is None or var.type is VarType.LOD_TENSOR for var in found)


def _parts(
    nodes: list[Node], outside: set[Operator | None], tapes: list[tuple[Node, Node]]
) -> tuple[dict[Node, int], set[int]]:
    """Each node's part, and the parts that are stretches. A tape that would leave one is kept outside."""
    while True:
        parts, traced = dict[Node, int](), set[int]()
        apart = {node: node.meta.get("op") in outside or "is_store" in node.meta for node in nodes}
        for number, (is_outside, run) in enumerate(groupby(nodes, apart.__getitem__)):
            parts |= (members := dict.fromkeys(run, number))
            if not is_outside and len({node.meta["op"] for node in members}) >= _FEWEST_OPS:
                traced.add(number)
        crossing = {n.meta.get("op") for pair in tapes if len(set(map(parts.get, pair))) > 1 for n in pair}
        if crossing <= outside:
            return parts, traced
        outside |= crossing


def _entry(*values: Any) -> Any:
    """What `torch.compile` is given. Each stretch has a copy, as dynamo tells functions by their code."""
    return traced(*values)  # type: ignore[name-defined]  # noqa: F821


class _Stretch:
    def __init__(self, module: GraphModule, refused: frozenset[Operator]) -> None:
        self._module, self._refused = module, refused
        #: The op at which tracing last failed.
        self._culprit: Operator | None = None
        self._compiled: Callable[..., Any] | None = None
        self._instead: Callable[..., Any] | None = None
        #: For the first shapes that came: a library that is kept on disk, or None.
        self._libraries: dict[Signature | None, Callable[..., Any] | None] = {None: None}

    def __call__(self, *values: Any) -> Any:
        shapes = signature(values)
        if shapes not in self._libraries and len(self._libraries) <= _KEPT_SHAPES:
            self._libraries[shapes] = self._library(values)
        if library := self._libraries.get(shapes):
            try:
                return library(*values)
            except RuntimeError:  # The ops say what is wrong with the values.
                return self._module.forward(*values)
        if self._instead is not None:
            return self._instead(*values)
        self._compiled = self._compiled or self._compile()
        try:
            return self._compiled(*values)
        except Exception as error:
            reason = str(error).strip().partition("\n")[0] or type(error).__name__
        culprit, self._culprit, instead = self._culprit, None, copy.deepcopy(self._module)
        if culprit is not None:
            compile_stretches(instead, self._refused | {culprit})
            instead.recompile()
        results = instead.forward(*values)  # If the fault is the program's, this reports it.
        self._instead, self._compiled = instead.forward, None
        if culprit is None:
            warnings.warn(f"torch.compile failed, so some ops run uncompiled: {reason}", stacklevel=2)
        return results

    def _library(self, values: tuple[Any, ...]) -> Callable[..., Any] | None:
        try:
            return kept(self._for_tracing(), values, _OPTIONS)
        except Exception:  # `torch.compile` then tries, and says what is wrong.
            return None

    def _for_tracing(self) -> GraphModule:
        """A trace must see a write to a batch norm's statistics, which `unversioned` would hide."""
        module = copy.deepcopy(self._module)
        for node in module.graph.find_nodes(op="call_function", target=unversioned):
            node.target = _same
        module.recompile()
        return module

    def _compile(self) -> Callable[..., Any]:
        module = self._for_tracing()

        def traced(*values: Any) -> Any:
            try:
                return module.forward(*values)
            except Exception as error:
                self._culprit = next(failed_ops(error.__traceback__), None)
                raise

        names = {"__builtins__": builtins, "traced": torch.compiler.allow_in_graph(traced)}
        entry = FunctionType(_entry.__code__.replace(co_name=f"stretch_{next(_numbers)}"), names)
        return torch.compile(entry, fullgraph=True, options=_OPTIONS)


def _same(value: object) -> object:
    return value
