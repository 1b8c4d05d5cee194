"""The tracer of Paddle's older dygraph mode, with which PaddleSlim 2.2 gets the program of a Layer."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from ..._core.state import state
from ..._core.tensor import Tensor
from ..._graph.desc import ProgramDesc
from ...jit.dy2static.calls import convert_call
from ...jit.dy2static.values import each_leaf
from ...jit.static_function import StaticFunction
from ...static import InputSpec


class ProgramDescTracer:
    """Paddle notes each op as it runs. This notes the call of a Layer, and then traces it as `to_static` would."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._calls: list[tuple[Callable[..., Any], Any, Any]] = []

    def _noting(self, function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*args: Any, **kwargs: Any) -> Any:
            if getattr(function, "__name__", "") == "forward":
                self._calls.append((function, args, kwargs))
            with state.changed(convert=None):
                return function(*args, **kwargs)

        return call

    def create_program_desc(
        self,
        feed_vars: Sequence[Tensor],
        feed_prefix: str,
        fetch_vars: Any,
        fetch_prefix: str,
        tmp_prefix: str,
    ) -> tuple[ProgramDesc, list[str], list[str], list[Tensor]]:
        """The program, the names of its inputs and of its results, and its parameters."""
        if len(self._calls) != 1:
            raise NotImplementedError(f"The tracer takes one call of a Layer, and saw {len(self._calls)}.")
        forward, args, kwargs = self._calls[0]
        names = (f"{feed_prefix}{i}" for i in range(2**31))
        specs = each_leaf(
            lambda x: InputSpec(x.shape, x.dtype, next(names)) if isinstance(x, Tensor) else x, args
        )
        with state.changed(convert=None):
            traced = StaticFunction(lambda *inputs: forward(*inputs, **kwargs), list(specs)).concrete_program
        ends = [[var.name for var in variables] for variables in (traced.inputs, traced.outputs)]
        return traced.main_program.desc, ends[0], ends[1], traced.parameters


DESC_TRACER = ProgramDescTracer()


@contextmanager
def program_desc_tracing_guard(enable: bool) -> Iterator[None]:
    if state.static:
        yield
        return
    if enable:
        DESC_TRACER.reset()
    with state.changed(convert=DESC_TRACER._noting if enable else None):
        yield


@contextmanager
def _to_static_mode_guard_(is_to_static: bool = True) -> Iterator[None]:
    """In static mode, Layers that were made in dygraph mode record their ops as under `to_static`."""
    converts = is_to_static and state.static
    with state.changed(convert=convert_call if converts else None, tracing=converts):
        yield
