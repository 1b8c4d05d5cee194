"""A worker of a parameter-server job.

Such a job's workers need not keep in step: they have different numbers of batches, and only the first may save or
evaluate. So they go in rounds. In each, every worker says what it wants, and all do the most urgent of those things.
A worker asks again until it has had its turn, so one that waits at a barrier, or has ended, still serves its rows and
makes each update.
"""

import atexit
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from enum import IntEnum
from functools import partial, reduce
from multiprocessing.util import Finalize
from typing import Any, NamedTuple

import numpy as np
import torch
import torch.distributed as dist

from ...._core import ranks
from ...._core.rank_failure import watch_for_errors
from ...._core.split_rows import SplitRows
from ...._executor.executor import Storage
from ...._formats import parameters
from ...._graph.program import Program
from ...._graph.scope import Scope, global_scope
from ...._graph.variable import GRAD
from ...._ops.updates.sharing import SENDERS
from ...communication.objects import gathered
from .meeting import Member
from .rewriting import Update, take_update


class _Want(IntEnum):
    """The most urgent first."""

    NOTHING, ROWS, UPDATE, GATHER, STOP, LEAVE = range(6)


class _Request(NamedTuple):
    want: _Want
    #: The table's name and the rows, or the update's index.
    detail: Any
    #: The shape and type of each shared value that the script has replaced, as a startup program or a load does.
    replaced: dict[str, tuple[torch.Size, torch.dtype]]


class _Packed(NamedTuple):
    """A tensor as arrays, which pickle many times quicker. A sparse one has the positions of its values."""

    data: np.ndarray
    dtype: torch.dtype
    shape: tuple[int, ...]
    positions: np.ndarray | None

    @staticmethod
    def of(x: torch.Tensor) -> "_Packed":
        x = (x.coalesce() if x.is_sparse else x).detach().cpu()
        data = (x.values() if x.is_sparse else x).flatten().contiguous().view(torch.uint8).numpy()
        return _Packed(data, x.dtype, tuple(x.shape), x.indices().numpy() if x.is_sparse else None)

    def tensor(self) -> torch.Tensor:
        values = (
            torch.tensor(self.data).view(self.dtype) if self.data.size else torch.empty(0, dtype=self.dtype)
        )
        if self.positions is None:
            return values.reshape(self.shape)
        rows = values.reshape(self.positions.shape[1], *self.shape[len(self.positions) :])
        positions = torch.from_numpy(self.positions)
        return torch.sparse_coo_tensor(positions, rows, self.shape, check_invariants=False, is_coalesced=True)


class _OwnRows(Storage):
    def load(self, name: str) -> Any:
        value = super().load(name)
        if isinstance(value, SplitRows):
            value = value.own = value.own.to(self.device)
        return value


class Worker:
    def __init__(self, member: Member) -> None:
        self.member, self._pid = member, os.getpid()
        self._updates: list[Update] = []
        self._scope: Scope | None = None
        self._device = torch.device("cpu")
        #: Each shared value as the last round left it.
        self._agreed: dict[str, Any] = {}
        self._is_warm = self._is_joined = self._has_left = False
        os.environ.update(PADDLE_TRAINER_ID=str(member.index), PADDLE_TRAINERS_NUM=str(member.workers))

    @property
    def scope(self) -> Scope:
        return self._scope or global_scope()

    def share(self, program: Program) -> None:
        """Make the program's update the job's."""
        self._updates.append(take_update(program, len(SENDERS)))
        SENDERS.append(partial(self._send, len(self._updates) - 1))
        options = vars(program).setdefault("_fleet_opt", {})

        def prepare(scope: Scope) -> None:
            if options.get("dump_fields") or options.get("dump_param"):
                raise NotImplementedError("dump_fields and dump_param are not supported.")
            self.start(scope)

        program._before_run.append(prepare)

    def start(self, scope: Scope) -> None:
        """Agree on the values that the script has set."""
        self._scope = scope
        if self._replaced():
            self._ask(_Want.NOTHING)

    def gather(self, value: Any) -> list[Any]:
        """The values of the workers that have not stopped."""
        return self._ask(_Want.GATHER, payload=value)

    def stop(self) -> None:
        self._ask(_Want.STOP)

    def load(self, folder: str) -> None:
        """Read every parameter from its file, and the optimizer's state that has one."""
        for update in self._updates:
            block = update.program.global_block()
            wanted = {p.name for p in block.all_parameters()}
            wanted |= {name for name in update.shared if os.path.exists(parameters.file_of(folder, name))}
            for name, value in parameters.read_separate(folder, list(map(block.var, wanted))).items():
                self.scope.store(name, value)

    def _leave(self) -> None:
        error = sys.exc_info()[1] or getattr(sys, "last_value", None)
        has_failed = bool(error.code) if isinstance(error, SystemExit) else error is not None
        if self._has_left or has_failed or os.getpid() != self._pid:
            return
        self._has_left = True
        self._ask(_Want.LEAVE)
        with suppress(dist.DistNetworkError):
            self.member.store.add("left", 1)

    def _send(self, index: int, values: Sequence[torch.Tensor]) -> None:
        self._device = values[0].device
        self._ask(_Want.UPDATE, index, list(map(_Packed.of, values)))

    def _pull(self, name: str, ids: torch.Tensor) -> torch.Tensor:
        return self._ask(_Want.ROWS, (name, _Packed.of(ids)))

    def _replaced(self) -> dict[str, Any]:
        values = {name: self.scope.load(name) for update in self._updates for name in update.shared}
        if not values or any(value is None for value in values.values()):
            return {}
        if self.member.index == 0 and not self._is_warm:
            self._is_warm = True
            if folder := self.member.store.get("warm_start").decode():
                self.load(folder)
                return self._replaced()
        new = {name: x for name, x in values.items() if x is not self._agreed.get(name)}
        return {name: (x.shape, x.dtype) for name, x in new.items()}

    def _ask(self, want: _Want, detail: Any = None, payload: Any = None) -> Any:
        if not self._is_joined:
            watch_for_errors()
            if not dist.is_initialized():
                ranks.join(dist.PrefixStore("workers", self.member.store), "gloo")
            self._is_joined = True
            atexit.register(self._leave)  # It must run before the group is released.
            Finalize(None, self._leave, exitpriority=0)  # For a forked process, in which atexit does not run.
        while True:
            requests: list[_Request] = gathered(_Request(want, detail, self._replaced()))
            self._agree(requests)
            urgent = min(request.want for request in requests)
            asking = {i: request.detail for i, request in enumerate(requests) if request.want == urgent}
            result: Any = None
            if urgent == _Want.ROWS:
                result = self._serve_rows(asking)
            elif urgent == _Want.UPDATE:
                index = min(asking.values())
                asking = {i: index for i in asking if asking[i] == index}
                sent = gathered(payload if self.member.index in asking else None)
                self._update(self._updates[index], [[x.tensor() for x in sent[i]] for i in asking])
            elif urgent == _Want.GATHER:
                sent = gathered(payload if want == urgent else None)
                result = [sent[i] for i in asking]
            if self.member.index in asking:
                return result

    def _agree(self, requests: list[_Request]) -> None:
        """Every worker takes each replaced value from the first worker that has replaced it."""
        sources = {name: i for i in reversed(range(len(requests))) for name in requests[i].replaced}
        for name, source in sorted(sources.items()):
            shape, dtype = requests[source].replaced[name]
            is_mine = source == self.member.index
            value = self.scope.load(name).cpu().contiguous() if is_mine else torch.empty(shape, dtype=dtype)
            dist.broadcast(value, source)
            if self.member.workers > 1 and any(name in update.split for update in self._updates):
                own = value[self.member.index :: self.member.workers].clone()
                value = SplitRows(own, len(value), partial(self._pull, name))
            self.scope.store(name, value.to(self._device) if isinstance(value, torch.Tensor) else value)
            self._agreed[name] = self.scope.load(name)

    def _serve_rows(self, asking: dict[int, tuple[str, _Packed]]) -> torch.Tensor | None:
        me, count, result = self.member.index, self.member.workers, None
        for asker, (name, packed) in asking.items():
            ids = packed.tensor()
            own, owners = self._agreed[name].own, ids % count
            if asker != me:
                if len(wanted := ids[owners == me]):
                    dist.send(own[wanted // count].cpu(), asker)
                continue
            result = torch.empty(len(ids), own.shape[1], dtype=own.dtype)
            for owner in owners.unique().tolist():
                part = own[ids[owners == me] // count].cpu() if owner == me else result[owners == owner]
                if owner != me:
                    dist.recv(part, owner)
                result[owners == owner] = part
        return result

    @torch.no_grad()
    def _update(self, update: Update, sent: list[list[torch.Tensor]]) -> None:
        """Gradients are averaged over the workers that sent some. Of another value, the first worker's counts."""
        values = [
            (reduce(torch.add, parts) / len(parts) if GRAD in name else parts[0]).to(self._device)
            for name, *parts in zip(update.takes, *sent)
        ]
        update.function(values, _OwnRows(update.program, self.scope, self._device))
        self._agreed |= {name: self.scope.load(name) for name in update.shared}


_workers: dict[int, Worker] = {}


def become_worker(member: Member) -> Worker:
    """A process is one worker, however often its script says so."""
    if (known := current_worker()) is None or known.member != member:
        _workers[os.getpid()] = Worker(member)
    return _workers[os.getpid()]


def current_worker() -> Worker | None:
    return _workers.get(os.getpid())
