"""Data parallelism inside one process: replicas take parts of the batch in turn, and share one update."""

from collections.abc import Sequence
from functools import lru_cache, reduce
from typing import Any

import torch

from .._core.errors import at_user_line
from .._core.lod import lod_of
from .._core.place import Place, on_place
from .._core.samples import batch_size, joined, samples
from .._graph.dataflow import Dataflow, handed_over, values_in
from .._graph.feeds import check_feed, feed_values
from .._graph.operator import Operator
from .._graph.program import Program
from .._graph.scope import Scope
from .._ops.reading import EOFException, read
from .executor import CACHE_SIZE, Storage, uses_lod
from .function import Compiled


class Replicas:
    """Runs a program whose `c_allreduce_sum` ops stand for sums over the replicas."""

    def __init__(self, program: Program, count: int, is_training: bool) -> None:
        self.program, self.count, self.is_training = program, count, is_training
        flow = Dataflow(program.global_block().ops)
        self.sums = [op for op in flow.ops if op.type == "c_allreduce_sum"]
        shared: set[Operator | None] = set(self.sums)
        for op in flow.ops:
            if op._is_optimize_op() or any(value.writer in shared for value in values_in(flow.inputs[op])):
                shared.add(op)
        self.reads = [op for op in flow.ops if op.type == "read"]
        self.each = [op for op in flow.ops if op not in shared and op not in self.reads]
        self.once = [op for op in flow.ops if op in shared and op not in self.sums]
        #: What each replica writes for itself, such as batch norm's statistics. The first one's are the scope's.
        self.private = {name for op in self.each for name in op.output_arg_names}
        self.scopes = [Scope() for _ in range(count - 1)]
        self._plan = lru_cache(CACHE_SIZE)(self._compile)

    def _compile(
        self, feeds: tuple[str, ...], fetches: tuple[str, ...], lod: bool
    ) -> tuple[Compiled, list[str], Compiled, list[str], list[str]]:
        block, summed = self.program.global_block(), [op.inputs["X"][0] for op in self.sums]
        late = {name for op in self.once + self.sums for name in op.output_arg_names}
        passed = list(dict.fromkeys(summed + handed_over(self.each, self.once, feeds)))
        early, after = [n for n in fetches if n not in late], [n for n in fetches if n in late]
        lod = lod or uses_lod(self.program)
        each = Compiled(block, self.each, feeds, passed + early, lod=lod)
        return each, passed + early, Compiled(block, self.once, passed, after, lod=lod), passed, after

    def __call__(
        self, place: Place, feed: Any, fetches: Sequence[str], scope: Scope, merged: bool
    ) -> list[Any]:
        parts = self._with_reads(self._split(feed, place.device), place)
        lod = any(map(lod_of, parts[0].values()))
        each, names, once, passed, after = self._plan(tuple(parts[0]), tuple(fetches), lod)
        storages = [Storage(self.program, s, place.device) for s in (scope, *self._replica_scopes(scope))]
        with on_place(place), torch.no_grad():
            for prepare in self.program._before_run:
                prepare(scope)
            fed = [[part[name] for name in parts[0]] for part in parts]
            runs = [dict(zip(names, values)) for values in map(each, fed, storages)]
            totals = dict(runs[0])
            for op in self.sums:
                totals[op.inputs["X"][0]] = reduce(torch.add, (run[op.inputs["X"][0]] for run in runs))
            late = dict(zip(after, once([totals[name] for name in passed], storages[0])))
        results = [[late[name] if name in late else run[name] for run in runs] for name in fetches]
        return [joined(values) for values in results] if merged else results

    def _with_reads(self, parts: list[dict[str, Any]], place: Place) -> list[dict[str, Any]]:
        """Take every replica's batch from the readers before any replica runs."""
        for op in self.reads:
            for i, part in enumerate(parts):
                try:
                    with on_place(place):
                        part.update(zip(op.output("Out"), read(reader=op.attrs["reader"])))
                except EOFException:
                    if i == 0 or self.is_training or op.attrs["drop_last"]:
                        raise
                    parts = parts[:i]
                    break
        return parts

    def _replica_scopes(self, scope: Scope) -> list[Scope]:
        for own in self.scopes:
            own._parent = scope
            for name in self.private:
                if name not in own._vars and isinstance(value := scope.load(name), torch.Tensor):
                    own.var(name).holder._t = value.clone()
        return self.scopes

    def _split(self, feed: Any, device: torch.device) -> list[dict[str, Any]]:
        block = self.program.global_block()
        if isinstance(feed, list | tuple):
            parts = [feed_values(block, part, device) for part in feed]
        else:
            whole = feed_values(block, feed, device, check=False)
            batches = [x for name, x in whole.items() if not block.vars[name].persistable]
            sizes = set(map(batch_size, batches)) or {self.count}
            steps = {size: max(-(-size // self.count), 1) for size in sizes}
            counts = {-(-size // step) for size, step in steps.items()}
            if len(counts) > 1:
                message = f"Feeds with the batch sizes {sorted(sizes)} don't make equally many parts."
                raise ValueError(at_user_line(message))
            # A persistable feed that is not a batch goes whole to every replica.
            cut = {n: steps[batch_size(x)] for n, x in whole.items() if x.ndim and batch_size(x) in steps}
            parts = [
                {n: samples(x, i * cut[n], (i + 1) * cut[n]) if n in cut else x for n, x in whole.items()}
                for i in range(counts.pop())
            ]
            for part in parts:
                for name, value in part.items():
                    check_feed(block.vars[name], value)
        if not 0 < len(parts) <= self.count or (self.is_training and len(parts) < self.count):
            message = f"The batch makes {len(parts)} parts, but training needs one for each of {self.count} replicas."
            raise ValueError(at_user_line(message))
        return parts
