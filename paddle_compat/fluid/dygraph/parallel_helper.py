"""What 1.x programs call to set up data parallelism by hand."""

from collections.abc import Iterable

from ..._core import ranks
from ..._core.place import Place
from ..._core.tensor import Tensor
from ...distributed.environment import _is_parallel_ctx_initialized as _is_parallel_ctx_initialized
from ..layers.collective import _broadcast
from .parallel import ParallelStrategy, prepare_context


class NCCLParallelContext:
    def __init__(self, strategy: ParallelStrategy, place: Place) -> None:
        self._strategy = strategy

    def init(self) -> None:
        prepare_context(self._strategy)


_contexts: list[NCCLParallelContext] = []


def _set_parallel_ctx(context: NCCLParallelContext) -> None:
    assert not _contexts, "The parallel context can be set only once."
    _contexts.append(context)


def _init_parallel_ctx() -> None:
    assert _contexts, "Call _set_parallel_ctx first."
    _contexts[0].init()


def _is_data_parallel_mode() -> bool:
    return _is_parallel_ctx_initialized() and ranks.world_size() > 1


def _broadcast_parameters(parameters: Iterable[Tensor]) -> None:
    for parameter in parameters:
        if getattr(parameter, "trainable", False) and not getattr(parameter, "is_distributed", False):
            _broadcast(parameter, 0)
