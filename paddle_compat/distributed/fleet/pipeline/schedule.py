"""One training step of a stage: its micro-batches' forward and backward passes, then one update."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import torch

from ...._core.errors import at_user_line
from ...._core.place import Place, on_place
from ...._core.samples import batch_size, joined, samples
from ...._executor.executor import CACHE_SIZE, Storage, uses_lod
from ...._executor.function import Compiled
from ...._executor.halves import Halves
from ...._graph.dataflow import handed_over
from ...._graph.feeds import check_feed, feed_values
from ...._graph.operator import OpRole
from ...._graph.scope import Scope
from ...._ops.collective import finish_sends, receive, reduced, send
from ..grid import Grid
from .sections import Section


class _Plan(NamedTuple):
    #: The forward and the backward pass, and the names of their results.
    micro_batch: Halves
    results: list[str]
    update: Compiled
    passed: list[str]
    updated: list[str]


class PipelineRunner:
    def __init__(self, section: Section, grid: Grid, steps: int, schedule: str) -> None:
        self.program, self.steps = section.program, steps
        self.grads = {grad.name for _, grad in section.pairs}
        # How many micro-batches may wait for their backward pass. 1F1B keeps only enough to fill the pipeline.
        self.in_flight = grid.stages - grid.stage if schedule == "1F1B" and section.is_one_way else steps
        self._grid, self._links, self._is_open = grid, section.links, False
        self._plan = lru_cache(CACHE_SIZE)(self._compile)

    def _open_channels(self, device: torch.device) -> None:
        """Use each ring and link once, one at a time, in one order on all ranks.

        NCCL makes a communicator at its first use, and that can wait for a send which is pending on another.
        """
        grid, token = self._grid, torch.zeros(1, device=device)
        for ring in grid.part_ring, grid.shard_ring, grid.replica_ring, grid.layers_ring, grid.model_ring:
            reduced(token, ring).item()
        for source, target in self._links:
            if grid.stage == source:
                send(token, ring_id=grid.ring_between(source, target), peer=target, wait=True)
            elif grid.stage == target:
                receive(ring_id=grid.ring_between(source, target), peer=source)
            token.item()  # On a GPU, the calls above only queue their work.
        self._is_open = True

    def _compile(self, version: int, feeds: tuple[str, ...], fetches: tuple[str, ...]) -> _Plan:
        block = self.program.global_block()
        once = [op for op in block.ops if op.attrs["op_role"] & (OpRole.Optimize | OpRole.LRSched)]
        each = [op for op in block.ops if not op.attrs["op_role"] & (OpRole.Optimize | OpRole.LRSched)]
        passed = handed_over(each, once, feeds)
        computed = {name for op in each for folded in (op, *op.elided) for name in folded.output_arg_names}
        late = {name for op in once for name in op.output_arg_names} | self.grads
        late |= {name for op in each + once for name in op.input_arg_names if name not in computed} - set(
            feeds
        )
        early = [name for name in fetches if name not in late and (name in computed or name in feeds)]
        updated = [name for name in fetches if name in late]
        lod = uses_lod(self.program)
        micro_batch = Halves(block, each, feeds, passed + early, lod=lod)
        return _Plan(
            micro_batch, passed + early, Compiled(block, once, passed, updated, lod=lod), passed, updated
        )

    def __call__(
        self, place: Place, feed: Any, fetches: Sequence[str], scope: Scope, merged: bool
    ) -> list[Any]:
        """Scalars are averaged over the micro-batches, and the rest joined. Another stage's variable is None."""
        parts = self._micro_batches(feed, place.device)
        plan = self._plan(self.program._version, tuple(parts[0]), tuple(fetches))
        storage = Storage(self.program, scope, place.device)
        totals: dict[str, Any] = {}
        kept: dict[str, list[Any]] = {name: [] for name in fetches if name not in plan.updated}
        with on_place(place), torch.no_grad():
            if not self._is_open:
                self._open_channels(place.device)
            for prepare in self.program._before_run:
                prepare(scope)
            for results in self._passes(plan.micro_batch, parts, storage):
                for name, value in dict(zip(plan.results, results)).items():
                    totals[name] = totals[name] + value if name in self.grads and name in totals else value
                    if name in kept:
                        kept[name].append(value)
            finish_sends()
            updated = dict(zip(plan.updated, plan.update([totals[name] for name in plan.passed], storage)))
        return [updated[name] if name in updated else self._merged(name, kept[name]) for name in fetches]

    def _passes(self, function: Halves, parts: list[dict[str, Any]], storage: Storage) -> Iterator[list[Any]]:
        waiting: deque[Callable[[], list[Any]]] = deque()
        for part in parts:
            waiting.append(function(list(part.values()), storage))
            if len(waiting) == self.in_flight:
                yield waiting.popleft()()
        while waiting:
            yield waiting.popleft()()

    def _merged(self, name: str, values: list[Any]) -> Any:
        var = self.program.global_block().vars.get(name)
        if not values or var is None:
            return None
        if var.shape in ((), (1,)) and values[0].is_floating_point():
            return torch.stack(values).mean(0)
        return joined(values)

    def _micro_batches(self, feed: Any, device: torch.device) -> list[dict[str, Any]]:
        """Equal parts of each feed. One that already has its declared, fixed shape goes to all of them."""
        block = self.program.global_block()
        parts: list[dict[str, Any]] = [{} for _ in range(self.steps)]
        for name, value in feed_values(block, feed, device, check=False).items():
            is_whole = value.ndim == 0 or tuple(value.shape) == block.vars[name].shape
            size, rest = (0, 0) if is_whole else divmod(batch_size(value), self.steps)
            if rest or not (is_whole or size):
                message = (
                    f"{name!r} has {batch_size(value)} samples: no multiple of accumulate_steps={self.steps}."
                )
                raise ValueError(at_user_line(message))
            for i, part in enumerate(parts):
                part[name] = value if is_whole else samples(value, i * size, (i + 1) * size)
            check_feed(block.vars[name], parts[0][name])
        return parts
