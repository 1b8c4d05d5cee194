"""Replaying a function as a CUDA graph, once its shapes repeat, if nothing in it waits for the host."""

import threading
import warnings
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

from .._core.lod import lod_of
from .._torch_private import pytree
from .host_traffic import HostTraffic, memory_of

#: Each graph keeps the memory of a whole run.
MOST_GRAPHS = 4
_MOST_SHAPES = 64


class Cuda:
    """The calls that need a GPU."""

    device = "cuda"

    def __init__(self, device: torch.device) -> None:
        self._stream = torch.cuda.Stream(device)

    @staticmethod
    def is_capturing() -> bool:
        return torch.cuda.is_current_stream_capturing()

    def rehearse(self, run: Callable[[], object]) -> object:
        """Libraries set themselves up for each stream, which they can't do during a capture."""
        usual = torch.cuda.current_stream(self._stream.device)
        self._stream.wait_stream(usual)
        with torch.cuda.stream(self._stream):
            results = run()
        self._stream.synchronize()
        return results

    def capture(self, run: Callable[[], object]) -> tuple[object, Callable[[], None]]:
        """The results' tensors, still unset, and the function that does the work."""
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, stream=self._stream, capture_error_mode="thread_local"):
            results = run()
        return results, graph.replay


@dataclass
class _Graph:
    """What is known of one set of shapes. Its first call runs as usual, its second is watched, its third captured."""

    #: The first call's inputs, and then those that the graph reads.
    inputs: list[Any]
    #: The inputs that stay where they are from call to call, as weights do. The others are copied in.
    resident: list[int] | None = None
    replay: Callable[[], None] | None = None
    results: object = None
    kept_memory: set[int] = field(default_factory=set)


class Replayed:
    """`function`, which takes and gives tensors. It must depend on nothing else that changes."""

    backend = Cuda

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function, self._lock = function, threading.Lock()
        self._graphs: dict[Hashable, _Graph] = {}
        self._gpu: Cuda | None = None
        #: Why it isn't replayed, once that is known.
        self.refusal = ""

    def __call__(self, *values: Any) -> Any:
        leaves, layout = pytree.tree_flatten(values)
        tensors = [x for x in leaves if isinstance(x, Tensor)]
        is_plain = all(
            x.device.type == self.backend.device and not (x.is_sparse or lod_of(x)) for x in tensors
        )
        if self.refusal or not (tensors and is_plain) or self.backend.is_capturing():
            return self._function(*values)

        def run(inputs: list[Any]) -> Callable[[], object]:
            return lambda: self._function(*pytree.tree_unflatten(inputs, layout))

        key = tuple((x.shape, x.stride(), x.dtype) if isinstance(x, Tensor) else repr(x) for x in leaves)
        with self._lock:
            self._gpu = self._gpu or self.backend(tensors[0].device)
            graph = self._graphs.get(key)
            if graph is None or any(
                leaves[i].data_ptr() != graph.inputs[i].data_ptr() for i in graph.resident or ()
            ):
                self._remember(key, leaves)
            elif graph.resident is None:
                return self._watch(graph, leaves, run(leaves), self._gpu)
            elif graph.replay or self._capture(graph, leaves, run, self._gpu):
                return self._replay(graph, leaves)
        return self._function(*values)

    def _remember(self, key: Hashable, leaves: list[Any]) -> None:
        """Holding the inputs keeps their addresses from being used again, so an equal one is the same memory."""
        waiting = [old for old, graph in self._graphs.items() if graph.replay is None]
        for old in waiting[: 1 - _MOST_SHAPES]:
            del self._graphs[old]
        self._graphs[key] = _Graph(leaves)

    def _watch(self, graph: _Graph, leaves: list[Any], run: Callable[[], object], gpu: Cuda) -> object:
        with HostTraffic(gpu.device) as traffic:
            results = gpu.rehearse(run)
        places = [i for i, x in enumerate(leaves) if isinstance(x, Tensor)]
        graph.resident = [i for i in places if leaves[i].data_ptr() == graph.inputs[i].data_ptr()]
        copied = [leaves[i] for i in places if i not in graph.resident]
        if traffic.waits:
            self._refuse(f"{traffic.waits[0]} waits for the host")
        elif not traffic.written.isdisjoint(map(memory_of, copied)):
            self._refuse("it changes an input in place")
        return results

    def _capture(
        self, graph: _Graph, leaves: list[Any], run: Callable[[list[Any]], Callable[[], object]], gpu: Cuda
    ) -> bool:
        if sum(other.replay is not None for other in self._graphs.values()) >= MOST_GRAPHS:
            return False
        resident = set(graph.resident or ())
        graph.inputs = [
            x if i in resident or not isinstance(x, Tensor) else x.clone() for i, x in enumerate(leaves)
        ]
        graph.kept_memory = {memory_of(leaves[i]) for i in resident}
        try:
            graph.results, graph.replay = gpu.capture(run(graph.inputs))
        except RuntimeError as error:
            self._refuse(str(error).partition("\n")[0])
            warnings.warn(f"Some ops run without a CUDA graph: {self.refusal}", stacklevel=2)
        return graph.replay is not None

    def _replay(self, graph: _Graph, leaves: list[Any]) -> object:
        assert graph.replay is not None
        for own, given in zip(graph.inputs, leaves):
            if isinstance(own, Tensor) and own.data_ptr() != given.data_ptr():
                own.copy_(given)
        graph.replay()
        # The next replay overwrites the graph's own memory.
        return pytree.tree_map_only(
            Tensor, lambda x: x if memory_of(x) in graph.kept_memory else x.clone(), graph.results
        )

    def _refuse(self, why: str) -> None:
        self.refusal = why
        self._graphs.clear()
