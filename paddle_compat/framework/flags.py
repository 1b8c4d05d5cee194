"""`set_flags` and `get_flags`. A few flags act, the tuning flags only keep their value, and others are errors."""

import os
from collections.abc import Callable, Iterator, Mapping, MutableMapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import torch

from .._core.errors import nearest
from .._core.lod import flattened
from .._core.op_table import Op
from .._core.state import state
from .._ops.watchers import nan_checks, statistics

__all__ = ["get_flags", "set_flags"]

_PREFIX = "FLAGS_"
#: These tune Paddle's allocator, executors, kernel libraries and logs. Each has its default.
_TUNING: dict[str, Any] = {
    **dict.fromkeys(
        """apply_pass_to_program benchmark check_kernel_launch conv2d_disable_cudnn cpu_deterministic
        cudnn_batchnorm_spatial_persistent enable_cublas_tensor_op_math enable_parallel_graph
        enable_pir_in_executor enable_unused_var_check free_idle_chunk free_when_no_cache_hit init_allocated_mem
        new_executor_serial_run new_executor_use_cuda_graph new_executor_use_inplace prim_all prim_backward
        prim_enable_dynamic prim_forward print_ir sort_sum_gradient use_autotune use_cinn use_cuda_managed_memory
        use_fast_math new_einsum enable_eager_mode print_extra_attrs new_executor_static_build
        new_executor_sequential_run use_mkldnn use_ngraph use_onednn
        use_system_allocator gemm_use_half_precision_compute_type
        """.split(),
        False,
    ),
    **dict.fromkeys(
        """fast_eager_deletion_mode new_executor_use_local_scope sync_nccl_allreduce use_pinned_memory
        use_stream_safe_cuda_allocator use_shm_cache""".split(),
        True,
    ),
    **dict.fromkeys(
        """embedding_deterministic gpu_memory_limit_mb initial_gpu_memory_in_mb inner_op_parallelism
        max_inplace_grad_add reallocate_gpu_memory_in_mb""".split(),
        0,
    ),
    "auto_growth_chunk_size_in_mb": 0,
    "allocator_strategy": "auto_growth",
    "call_stack_level": 1,
    "conv_workspace_size_limit": 512,
    "cudnn_exhaustive_search_times": -1,
    "eager_delete_tensor_gb": 0.0,
    "fraction_of_cpu_memory_to_use": 1.0,
    "fraction_of_cuda_pinned_memory_to_use": 0.5,
    "fraction_of_gpu_memory_to_use": 0.92,
    "fuse_parameter_groups_size": 1,
    "fuse_parameter_memory_size": -1.0,
    "initial_cpu_memory_in_mb": 500,
    "memory_fraction_of_eager_deletion": 1.0,
    "paddle_num_threads": 1,
    "reader_queue_speed_test_mode": False,
    "tracer_mkldnn_ops_off": "",
    "tracer_mkldnn_ops_on": "",
}


def _retain_gradients(op: Op, inputs: Sequence[Any], outputs: Sequence[Any]) -> None:
    for out in flattened(outputs):
        if out.requires_grad:
            out.retain_grad()


#: How to read an acting flag, and how to set it.
Switch = tuple[Callable[[], Any], Callable[[Any], None]]


def _observer(observer: Callable[..., None]) -> Switch:
    def write(on: bool) -> None:
        state.update(observers=(*(o for o in state.observers if o is not observer), *[observer] * on))

    return lambda: observer in state.observers, write


def _cudnn(field: str) -> Switch:
    return lambda: getattr(torch.backends.cudnn, field), lambda on: setattr(torch.backends.cudnn, field, on)


def _level(**when_on: bool) -> Switch:
    def write(on: bool) -> None:
        change: dict[str, Any] = {field: on == value for field, value in when_on.items()}
        state.update(level=replace(state.level, **change))

    return lambda: all(getattr(state.level, field) == value for field, value in when_on.items()), write


_ACTING: dict[str, Switch] = {
    "check_nan_inf": (nan_checks.is_checking, nan_checks.set_checking),
    "check_nan_inf_level": (
        lambda: nan_checks.settings.level,
        partial(setattr, nan_checks.settings, "level"),
    ),
    "low_precision_op_list": (lambda: int(statistics.is_counting()), statistics.set_counting),
    "retain_grad_for_all_tensor": _observer(_retain_gradients),
    "cudnn_deterministic": _cudnn("deterministic"),
    "cudnn_exhaustive_search": _cudnn("benchmark"),
    "set_to_1d": _level(
        numpy_keeps_one_axis=True, index_gives_zero_dim=False, one_element_index_is_position=True
    ),
    "enable_pir_api": _level(exports_pir=True),
    "use_stride_kernel": _level(strided_views=True),
}


class _Flags(MutableMapping[str, Any]):
    """Every flag by its full name, as `core.globals()` gives them."""

    def __init__(self) -> None:
        self._tuning = dict(_TUNING)
        for name in self:
            if text := os.environ.get(name):
                kind = type(self[name])
                self[name] = text.lower() in ("1", "true", "on") if kind is bool else kind(text)

    def _short(self, name: str) -> str:
        if name not in self:
            raise ValueError(f"The flag {name!r} is not supported.{nearest(str(name), self)}")
        return name.removeprefix(_PREFIX)

    def __contains__(self, name: object) -> bool:
        return name in list(self)

    def __getitem__(self, name: str) -> Any:
        short = self._short(name)
        return _ACTING[short][0]() if short in _ACTING else self._tuning[short]

    def __setitem__(self, name: str, value: Any) -> None:
        short, kind = self._short(name), type(self[name])
        if isinstance(value, str) != (kind is str):
            raise ValueError(f"{name} must be {kind.__name__}, not {value!r}.")
        if short in _ACTING:
            _ACTING[short][1](kind(value))
        else:
            self._tuning[short] = kind(value)

    def __delitem__(self, name: str) -> None:
        raise TypeError("A flag can't be removed.")

    def __iter__(self) -> Iterator[str]:
        return (_PREFIX + name for name in (*_ACTING, *_TUNING))

    def __len__(self) -> int:
        return len(_ACTING) + len(_TUNING)

    is_public = __contains__


FLAGS = _Flags()


def set_flags(flags: Mapping[str, Any]) -> None:
    if not isinstance(flags, Mapping):
        raise TypeError(f"flags must be a dict, not {type(flags).__name__}.")
    FLAGS.update(flags)


def get_flags(flags: str | Sequence[str]) -> dict[str, Any]:
    if not isinstance(flags, str | list | tuple):
        raise TypeError(f"flags must be a name or a list of names, not {type(flags).__name__}.")
    return {name: FLAGS[name] for name in ([flags] if isinstance(flags, str) else flags)}
