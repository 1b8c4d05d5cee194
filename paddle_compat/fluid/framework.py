"""Programs, modes and their guards, under the names that 1.x code imports."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import wraps
from typing import Any

import numpy as np

from .._core import parameter as _parameter
from .._core.dtype import VarType, as_dtype, numpy_dtype
from .._core.namespace import lazy_names as _lazy_names
from .._core.place import as_place, current_place, on_place, set_place
from .._core.state import state
from .._core.tensor import Tensor
from .._core.unique_name import generate
from .._graph.modes import in_dynamic_mode
from .._graph.program import Program, default_main_program
from .._graph.variable import GRAD, StaticParameter
from ..utils.installation import require_version as require_version
from .op_protos import OpProtoHolder as OpProtoHolder
from .tracer import TRACER, Tracer

GRAD_VAR_SUFFIX = GRAD
Parameter = StaticParameter
EagerParamBase = ParamBase = _parameter.Parameter
in_dygraph_mode = _non_static_mode = _in_eager_without_dygraph_check = in_dynamic_mode
in_dynamic_or_pir_mode = in_dynamic_mode
_current_expected_place = _current_expected_place_ = current_place
_set_expected_place = set_place
_get_paddle_place, _dygraph_place_guard = as_place, on_place


def _in_legacy_dygraph() -> bool:
    return False


in_pir_mode = _in_legacy_dygraph


def use_pir_api() -> bool:
    """Whether an export is a `.json`. Programs ask this to find the file."""
    return state.level.exports_pir


def _enable_legacy_dygraph() -> None:
    """Chooses between Paddle's two dygraph engines. We have one."""


_disable_legacy_dygraph = _enable_legacy_dygraph


@contextmanager
def _test_eager_guard(place: Any = None) -> Iterator[None]:
    """Chooses between Paddle's two dygraph engines. We have one."""
    yield


@contextmanager
def _stride_in_no_check_dy2st_diff() -> Iterator[None]:
    """Allow a write through a view while tracing. Paddle refuses one elsewhere, and we never do."""
    yield


def _static_guard() -> AbstractContextManager[None]:
    return state.changed(static=True)


def _dygraph_tracer() -> Tracer | None:
    return None if state.static else TRACER


def _dygraph_guard(tracer: Any) -> AbstractContextManager[None]:
    """Static mode if `tracer` is None, and otherwise dygraph."""
    return state.changed(static=tracer is None)


def _only_when(static: bool) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    def decorate(func: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(func)
        def guarded(*args: Any, **kwargs: Any) -> Any:
            if state.static != static:
                raise AssertionError(
                    f"{func.__name__} works only in {'static' if static else 'dygraph'} mode."
                )
            return func(*args, **kwargs)

        return guarded

    return decorate


dygraph_only = _only_when(static=False)
static_only = dygraph_not_support = _only_when(static=True)


def non_static_only(func: Callable[..., Any]) -> Callable[..., Any]:
    """Like `dygraph_only`, but `to_static` may trace it."""
    in_dygraph = dygraph_only(func)
    return wraps(func)(lambda *args, **kwargs: (func if state.tracing else in_dygraph)(*args, **kwargs))


def deprecate_stat_dict(func: Callable[..., Any]) -> Callable[..., Any]:
    """Lets a function's `state_dict` be given as `stat_dict`, its name in 1.x."""

    @wraps(func)
    def renaming(*args: Any, **kwargs: Any) -> Any:
        return func(*args, **{"state_dict" if key == "stat_dict" else key: x for key, x in kwargs.items()})

    return renaming


def generate_control_dev_var_name() -> str:
    return generate("__control_var@")


def convert_np_dtype_to_dtype_(np_dtype: Any) -> VarType:
    return as_dtype(np.dtype(None) if np_dtype is None else np_dtype)


def _varbase_creator(
    type: Any = None, name: str | None = None, shape: Any = None, dtype: Any = None, persistable: Any = None
) -> Tensor:
    """An empty dygraph tensor, to receive an op's result."""
    return Tensor(np.empty(0, numpy_dtype(dtype)), name=name, persistable=bool(persistable))


_create_tensor = _varbase_creator


def _var_base_to_np(var_base: Tensor) -> Any:
    return var_base.numpy()


def _get_var(name: str, program: Program | None = None) -> Tensor:
    return (program or default_main_program()).global_block().var(name)


__getattr__ = _lazy_names(
    __name__,
    {
        "_graph.block": "Block",
        "static.ir_graph": "IrGraph IrNode IrOpNode IrVarNode",
        "_graph.operator": "Operator",
        "_graph.program": """default_startup_program device_guard name_scope
            program_guard switch_main_program switch_startup_program""",
        "_graph.variable": "Variable grad_var_name",
        "nn.layer_helper": "LayerHelper",
        "fluid": "core unique_name",
        "fluid.core": """is_compiled_with_cinn is_compiled_with_cuda is_compiled_with_npu is_compiled_with_rocm
            is_compiled_with_xpu""",
        "framework": "cpu_places cuda_pinned_places cuda_places get_flags set_flags",
    },
)
