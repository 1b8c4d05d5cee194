"""CUDA graphs that a program captures itself."""

import os
from contextlib import ExitStack

import torch

from ..._core.checks import check_choice
from ..._core.place import Place
from ..gpu import gpu_place

__all__ = ["CUDAGraph", "is_cuda_graph_supported"]

ALL_MODES = ["global", "thread_local", "relaxed"]
#: torch's handle for each `pool_id`.
_pools: dict[int, object] = {}


def is_cuda_graph_supported() -> bool:
    """Virtual GPUs have none."""
    return torch.cuda.is_available()


class CUDAGraph:
    """The GPU work between `capture_begin` and `capture_end` isn't done, but kept for each `replay`."""

    def __init__(
        self, place: Place | None = None, mode: str = "thread_local", pool_id: int | None = None
    ) -> None:
        assert is_cuda_graph_supported(), "A CUDAGraph needs a real GPU."
        check_choice(mode, "mode", ALL_MODES)
        self._device, self._mode, self._pool_id = gpu_place(place).device, mode, pool_id
        self._graph, self._capturing = torch.cuda.CUDAGraph(), ExitStack()

    def capture_begin(self) -> None:
        if self._pool_id is not None and self._pool_id not in _pools:
            _pools[self._pool_id] = torch.cuda.graph_pool_handle()
        pool = None if self._pool_id is None else _pools[self._pool_id]
        self._graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream(self._device)
        self._capturing.enter_context(torch.cuda.graph(self._graph, pool, stream, self._mode))  # type: ignore[arg-type]

    def capture_end(self) -> None:
        self._capturing.close()

    def replay(self) -> None:
        self._graph.replay()

    def reset(self) -> None:
        self._graph.reset()

    def print_to_dot_files(self, dirname: str | os.PathLike[str], flags: int | None = None) -> None:
        raise NotImplementedError("CUDAGraph.print_to_dot_files is not supported.")
