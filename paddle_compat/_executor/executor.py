"""Executor: runs a program, through a graph that is lowered once for each feed and fetch."""

import time
from collections.abc import Sequence
from typing import Any

import torch

from .. import _torch_private as private
from .._core.checks import check_type
from .._core.errors import at_user_line, nearest
from .._core.lod import carry_lod, each_tensor, lod_of
from .._core.place import Place, as_place, current_place, on_place
from .._core.state import state
from .._graph.dataflow import Dataflow
from .._graph.feeds import feed_values, fetch_targets, fetched
from .._graph.operator import Operator
from .._graph.program import Program, default_main_program
from .._graph.scope import Scope, global_scope
from .._ops import load_all
from .function import Compiled

#: The lowered graphs that a program keeps.
CACHE_SIZE = 32


class UnsetVariable(ValueError, RuntimeError):
    """A variable was read that nothing had fed, written or initialized."""


class Storage:
    """Where a lowered graph finds persistable values: the program's captured tensors, then the scope."""

    def __init__(self, program: Program, scope: Scope, device: torch.device) -> None:
        self.program, self.captured, self.scope, self.device = program, program._captured, scope, device

    def find(self, name: str) -> Any:
        if name in self.captured:
            return self.captured[name]._t
        value = self.scope.load(name)
        if isinstance(value, torch.Tensor) and value.device != self.device:
            value = carry_lod(value, value.to(self.device))
            self.scope.store(name, value)
        return value

    def load(self, name: str) -> Any:
        found = self.scope._vars.get(name)
        # The usual case, without a call: it runs for every weight.
        if found is not None and not self.captured:
            value = found.holder._t
            if isinstance(value, torch.Tensor) and value.device == self.device:
                return value
        value = self.find(name)
        if value is None:
            raise UnsetVariable(at_user_line(self._why_unset(name)))
        return value

    def _why_unset(self, name: str) -> str:
        block = self.program.global_block()
        if name not in block.vars:
            return f"The program has no variable {name!r}.{nearest(name, block.vars)}"
        if block.vars[name].persistable and not block.vars[name].is_data:
            return f"{name!r} has no value in the scope. Run the startup program, or load parameters, first."
        return f"{name!r} is not fed, and no op computes it."

    def store(self, name: str, value: Any, fresh: bool = False) -> Any:
        """Save a value, copied unless nothing else holds it. Returns what was saved."""
        if value is None or value is self.find(name):
            return value
        if not fresh:
            value = each_tensor(lambda x: carry_lod(x, x.detach().clone()), value)
        if name in self.captured:
            self.captured[name]._t.data = value
            return self.captured[name]._t
        self.scope.store(name, value)
        return value


def uses_lod(program: Program) -> bool:
    table = load_all()
    types = {op.type for op in program._all_ops()} & table.keys()
    return any(table[type].makes_lod for type in types) or any(var.lod_level for var in program.list_vars())


def compiled(
    program: Program,
    feeds: dict[str, Any],
    fetches: Sequence[str],
    *,
    prune_to: Sequence[Operator] | None = None,
    connected: bool = False,
) -> Compiled:
    """The program's function for these feeds and fetches. `prune_to` runs only what those ops and fetches need."""
    fed_lod = any(map(lod_of, feeds.values()))
    pruning = None if prune_to is None else tuple(op.id for op in prune_to)
    key: tuple[Any, ...] = (program._version, tuple(feeds), tuple(fetches), fed_lod, pruning, connected)
    key += (state.observers, state.compiles)
    cache = program._compiled
    if key not in cache:
        stale = [old for old in cache if old[0] != program._version]
        for old in stale or list(cache)[: 1 - CACHE_SIZE]:
            del cache[old]
        block = program.global_block()
        ops = block.ops
        if pruning is not None:
            ops = Dataflow(ops).needed_for(fetches, [op for op in ops if op.id in pruning], feeds)
        lod = fed_lod or uses_lod(program)
        cache[key] = Compiled(block, ops, list(feeds), fetches, lod=lod, connected=connected)
    return cache[key]


def run_program(
    program: Program,
    feeds: dict[str, Any],
    fetches: Sequence[str],
    scope: Scope,
    place: Place,
    prune_to: Sequence[Operator] | None = None,
) -> list[Any]:
    """Run on torch values, and return torch values."""
    # `on_place` and `torch.no_grad` take as long as several small ops.
    if place != current_place():
        with on_place(place):
            return run_program(program, feeds, fetches, scope, place, prune_to)
    function = compiled(program, feeds, fetches, prune_to=prune_to)
    tracking = torch.is_grad_enabled()
    private.set_grad_enabled(False)
    try:
        for prepare in program._before_run:
            prepare(scope)
        return function(list(feeds.values()), Storage(program, scope, place.device))
    finally:
        private.set_grad_enabled(tracking)


class FetchHandler:
    """Every `period_secs` of `train_from_dataset`, `handler` gets the values of some persistable variables."""

    def __init__(self, var_dict: dict[str, Any], period_secs: float = 60) -> None:
        self.var_dict, self.period_secs = var_dict, period_secs

    def handler(self, res_dict: dict[str, Any]) -> None:
        for key, value in res_dict.items():
            print(f"{key}: {value}")


class Executor:
    def __init__(self, place: Any = None) -> None:
        self.place = as_place(place)
        self._closed = False

    def close(self) -> None:
        self._closed = True

    def run(
        self,
        program: Any = None,
        feed: Any = None,
        fetch_list: Any = None,
        feed_var_name: str = "feed",
        fetch_var_name: str = "fetch",
        scope: Scope | None = None,
        return_numpy: bool = True,
        use_program_cache: bool = False,
        return_merged: bool = True,
        use_prune: bool = False,
    ) -> list[Any]:
        """Run every op of the program once, and return copies of the fetched variables."""
        if self._closed:
            raise RuntimeError("This Executor has been closed.")
        program = default_main_program() if program is None else program
        scope = global_scope() if scope is None else scope
        # A CompiledProgram has a `_program`, and perhaps its own way to run it.
        source = getattr(program, "_program", program)
        check_type(source, "program", Program)
        block = source.global_block()
        names, ops = fetch_targets(block, fetch_list)
        # As in Paddle, asking for an update op asks for that update alone.
        # The ranks of a split model have different updates, and would wait for each other's dropped messages.
        use_prune = (use_prune or bool(ops)) and not source._own_share
        if use_prune and not ops:
            ops = [op for op in block.ops if op._is_optimize_op()]
        if use_prune and program is not source and not source._runner:
            program = program._pruned(feed or {}, names, ops)
        if runner := program._runner or source._runner:
            values = runner(self.place, feed or {}, names, scope, return_merged)
        else:
            feeds = feed_values(block, feed or {}, self.place.device)
            values = run_program(source, feeds, names, scope, self.place, ops if use_prune else None)
        return [fetched(name, value, return_numpy) for name, value in zip(names, values)]

    def train_from_dataset(
        self,
        program: Any = None,
        dataset: Any = None,
        scope: Scope | None = None,
        thread: int = 0,
        debug: bool = False,
        fetch_list: Any = None,
        fetch_info: Sequence[str] | None = None,
        print_period: int = 100,
        fetch_handler: FetchHandler | None = None,
    ) -> None:
        """Run the program on each batch of a dataset of slot files, and print the fetches now and then."""
        if dataset is None:
            raise RuntimeError("dataset is needed, and should be initialized.")
        fetch_list, fetch_info, scope = fetch_list or [], fetch_info or [], scope or global_scope()
        assert len(fetch_list) == len(fetch_info), "fetch_info must have a label for each item of fetch_list."
        names, handled = [var.name for var in dataset.use_var], time.monotonic()
        for step, batch in enumerate(dataset._batches(), 1):
            values = self.run(program, dict(zip(names, batch)), fetch_list, scope=scope, return_numpy=False)
            if values and step % print_period == 0:
                shown = (f"{label}: {x.__array__().ravel()}" for label, x in zip(fetch_info, values))
                print(f"batch: [{step}]", *shown, sep=", ")
            if fetch_handler and time.monotonic() - handled >= fetch_handler.period_secs:
                watched = fetch_handler.var_dict.items()
                fetch_handler.handler({key: fetched(key, scope.load(var.name), True) for key, var in watched})
                handled = time.monotonic()

    def infer_from_dataset(self, program: Any = None, *args: Any, **kwargs: Any) -> None:
        """As in Paddle, it differs from `train_from_dataset` only in a parameter-server job: it sends no gradients."""
        source = getattr(program, "_program", program) or default_main_program()
        if any(op.type == "send_to_update" for op in source.global_block().ops):
            program = source._copy(lambda op: op.type != "send_to_update")
        self.train_from_dataset(program, *args, **kwargs)
