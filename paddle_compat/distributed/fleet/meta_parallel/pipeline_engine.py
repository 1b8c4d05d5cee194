"""Running a PipelineLayer's micro-batches on torch.distributed.pipelining.

torch's stages send flat tuples of tensors whose shapes they know beforehand, and Paddle's send any nest, of any
shape. So for each new shape of input, one real micro-batch first passes along the stages, to learn the others.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import torch
import torch.distributed as dist
from torch.torch_version import TorchVersion

from ...._core.place import current_device
from ...._core.state import state
from ...._core.tensor import Tensor
from ...._torch_private import pytree
from ....nn.twin import to_paddle, to_torch
from ...communication import Group
from ...model_wrapper import may_be_statistic
from ..random_streams import streams_restored
from .pipeline_layer import PipelineLayer

#: How many shapes of input are remembered.
_LAYOUTS = 256
#: Such a torch wants a gradient for all that a stage receives. Other types then travel as a float for each byte.
_ONLY_FLOATS = TorchVersion(torch.__version__) < "2.13"


class _Slot(NamedTuple):
    shape: tuple[int, ...]
    dtype: torch.dtype
    requires_grad: bool


def _layout(nest: Any) -> Any:
    """A nest of torch values with a _Slot for each tensor."""
    return pytree.tree_map_only(torch.Tensor, lambda x: _Slot(tuple(x.shape), x.dtype, x.requires_grad), nest)


def _is_slot(value: Any) -> bool:
    return isinstance(value, _Slot)


def _examples(layout: Any) -> tuple[torch.Tensor, ...]:
    slots = filter(_is_slot, pytree.tree_leaves(layout, _is_slot))
    return tuple(
        _sent(torch.empty(x.shape, dtype=x.dtype, device="meta", requires_grad=x.requires_grad))
        for x in slots
    )


def _sent(x: torch.Tensor) -> torch.Tensor:
    if _ONLY_FLOATS and not (x.is_floating_point() or x.is_complex()):
        return x.contiguous().flatten().view(torch.uint8).half()
    return x.contiguous()


def _received(x: torch.Tensor, slot: _Slot) -> torch.Tensor:
    if not _ONLY_FLOATS:
        return x
    if x.requires_grad and x.is_leaf:
        x.grad = torch.zeros_like(x)
    if x.dtype is not slot.dtype:
        return x.detach().to(torch.uint8).view(slot.dtype).reshape(slot.shape)
    return x if slot.requires_grad else x.detach()


def _precision_of_caller() -> Callable[[], Any]:
    """A context that puts back the caller's AMP mode. The backward passes run without it."""
    device, policy = current_device().type, state.cast_inputs
    dtype, enabled = torch.get_autocast_dtype(device), torch.is_autocast_enabled(device)

    @contextmanager
    def restored() -> Iterator[None]:
        with state.changed(cast_inputs=policy), torch.autocast(device, dtype, enabled, cache_enabled=False):
            yield

    return restored


class _Stage(torch.nn.Module):
    """A chunk of the model, as torch calls it. The first reads `feed`, and the last gives to `finish`."""

    feed: Callable[[], Any]
    finish: Callable[[Any], Tensor | None]
    precision: Callable[[], Any]

    def __init__(self, run: Callable[[Any], Any], takes: Any, gives: Any) -> None:
        super().__init__()
        self.run, self.takes, self.gives = run, takes, gives

    def forward(self, *received: torch.Tensor) -> Any:
        if self.takes is None:
            given = self.feed()
        else:
            values = iter(received)
            given = to_paddle(
                pytree.tree_map_only(_Slot, lambda slot: _received(next(values), slot), self.takes, _is_slot)
            )
        with self.precision():
            result = self.run(given)
            loss = self.finish(result) if self.gives is None else None
        if self.gives is None:
            return torch.zeros((), device=current_device()) if loss is None else loss._t.sum().float()
        if _layout(result := to_torch(result)) != self.gives:
            raise ValueError(
                f"A pipeline stage gave {_layout(result)}, but gave {self.gives} before, for inputs of the same "
                "shapes. What a stage sends may depend on the shapes of the inputs, but not on their values."
            )
        return tuple(_sent(x) for x in pytree.tree_leaves(result) if isinstance(x, torch.Tensor))


class Engine:
    def __init__(self, model: PipelineLayer, group: Group, mode: str) -> None:
        self.model, self.group, self.mode = model, group, mode
        self.total = group.nranks * model.get_num_virtual_stages()
        #: The numbers of this rank's stages, virtual ones included.
        self.own = range(group.rank, self.total, group.nranks)
        self.layouts: dict[Any, list[tuple[Any, Any]]] = {}
        self.latest: tuple[Any, Any, list[_Stage]] | None = None

    def run(self, inputs: Sequence[Any], finish: Callable[[int, Any], Tensor | None]) -> None:
        """Pass each input, which only the first rank needs, through the stages.

        The last stage calls `finish(index, result)`. If gradients are on, it gives the loss to differentiate.
        """
        trainable = hash(tuple(p._t.requires_grad for p in self.model.parameters()))
        policy = state.cast_inputs and torch.get_autocast_dtype(current_device().type)
        mode = trainable, self.model.training, torch.is_grad_enabled(), str(policy)
        gathered: list[Any] = [None] * self.group.nranks
        shapes = [repr(_layout(to_torch(x))) for x in inputs]
        dist.all_gather_object(gathered, (shapes, mode), self.group.process_group)
        alike: dict[Any, list[int]] = {}
        for index, shape in enumerate(gathered[0][0]):
            alike.setdefault((shape, *(each for _, each in gathered)), []).append(index)
        for key, indices in alike.items():
            self._run_alike(key, indices, inputs, finish)

    def _run_alike(self, key: Any, indices: list[int], inputs: Sequence[Any], finish: Any) -> None:
        if key not in self.layouts:
            if len(self.layouts) >= _LAYOUTS:
                self.layouts.clear()
            self.layouts[key] = self._probe(inputs[indices[0]])
        if self.latest is None or self.latest[0] != (key, len(indices)):
            self.latest = ((key, len(indices)), *self._schedule(self.layouts[key], len(indices)))
        _, schedule, stages = self.latest
        fed, finished = iter(indices), iter(indices)
        for stage in stages:
            stage.precision = _precision_of_caller()
            stage.feed = lambda: inputs[next(fed)]
            stage.finish = lambda result: finish(next(finished), result)
        tokens = torch.zeros(len(indices), device=current_device())
        step = schedule.step if torch.is_grad_enabled() else schedule.eval
        with state.changed(cast_inputs=None), torch.autocast(current_device().type, enabled=False):
            try:
                step(*([] if self.group.rank else [tokens]), target=tokens, return_outputs=False)
            except RuntimeError as error:
                self.latest = None
                raise error.__cause__ or error from None  # torch hides the model's error inside its own.

    def _chunk(self, index: int) -> Callable[[Any], Any]:
        is_virtual = len(self.own) > 1
        return lambda x: self.model.forward(x, chunk_id=index if is_virtual else None)

    def _probe(self, first_input: Any) -> list[tuple[Any, Any]]:
        """What each of this rank's stages takes and gives. Running statistics and random streams are put back."""
        ranks, group, found = self.group.ranks, self.group.process_group, []
        statistics = list(filter(may_be_statistic, self.model.parameters()))
        buffers = [(x, x._t, x._t.detach().clone()) for x in self.model.buffers() + statistics]

        def moved(nest: Any, device: Any) -> Any:
            move = lambda x: x.detach().to(device).requires_grad_(x.requires_grad)  # noqa: E731
            return pytree.tree_map_only(torch.Tensor, move, nest)

        with streams_restored():
            for chunk, number in enumerate(self.own):
                given, takes, gives = first_input, None, None
                if number:
                    dist.recv_object_list(message := [None], ranks[(number - 1) % len(ranks)], group)
                    given, takes = to_paddle(moved(message[0], current_device())), _layout(message[0])
                if number < self.total - 1:
                    result = moved(to_torch(self._chunk(chunk)(given)), "cpu")
                    if not _examples(gives := _layout(result)):
                        raise TypeError(f"Stage {number} of the pipeline must give a Tensor, not {gives!r}.")
                    dist.send_object_list([result], ranks[(number + 1) % len(ranks)], group)
                found.append((takes, gives))
        for buffer, value, before in buffers:
            buffer._t, value.data = value, before
        return found

    def _schedule(self, layouts: list[tuple[Any, Any]], count: int) -> tuple[Any, list[_Stage]]:
        from torch.distributed import pipelining

        modules = [_Stage(self._chunk(chunk), *layout) for chunk, layout in enumerate(layouts)]
        token, loss = _Slot((1,), torch.float32, False), _Slot((), torch.float32, torch.is_grad_enabled())
        stages: list[Any] = [
            pipelining.PipelineStage(
                module,
                number,
                self.total,
                current_device(),
                _examples(token if module.takes is None else module.takes),
                _examples(loss if module.gives is None else module.gives),
                group=self.group.process_group,
            )
            for number, module in zip(self.own, modules)
        ]
        alternates = self.mode == "1F1B" and count >= self.group.nranks and torch.is_grad_enabled()
        options: dict[str, Any] = {"loss_fn": lambda loss, _: loss, "scale_grads": False}
        if len(stages) == 1:
            single = pipelining.Schedule1F1B if alternates else pipelining.ScheduleGPipe
            return single(stages[0], count, **options), modules
        alternates &= count % self.group.nranks == 0
        several = pipelining.ScheduleInterleaved1F1B if alternates else pipelining.ScheduleLoopedBFS
        return several(stages, count, **options), modules
