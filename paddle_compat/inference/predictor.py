"""Predictor: runs one exported model, through handles on its inputs and outputs."""

import copy
import os
import warnings
from collections.abc import Collection, Sequence
from enum import IntEnum
from functools import partial
from typing import Any

import numpy as np
import torch

from .. import _torch_private as private
from .._core import tensor as dygraph
from .._core.arrays import from_numpy, to_numpy
from .._core.checks import check_type
from .._core.dtype import FROM_TORCH, TO_TORCH, dtype_name
from .._core.errors import nearest
from .._core.lod import carry_lod, each_tensor, lod_of, with_lod
from .._core.place import CPUPlace, CUDAPlace, Place, gpu_count
from .._core.scalar_array import convertible
from .._core.state import state
from .._executor.executor import run_program
from .._formats import models
from .._formats.derivatives import has_derivatives
from .._formats.models import Model
from .._graph.dataflow import entry_type
from .._graph.operator import Operator
from .._graph.scope import LoDTensor, Scope
from .._ops import find_op
from .._passes import Stage, passes_at
from .._passes.applying import rewrite
from ..kernels.half_matmul import EMULATED_DTYPES
from . import tensorrt
from .config import LOW_PRECISIONS, Config, PrecisionType
from .converted import with_saved_settings
from .heap import keep_freed_memory, release_freed_memory
from .tuning import ShapeCollector

__all__ = [
    "DataType",
    "Predictor",
    "PredictorPool",
    "Tensor",
    "create_predictor",
    "get_num_bytes_of_data_type",
    "get_version",
]


#: The ops that oneDNN runs, with Paddle's names for what each stands for.
_PACKED = {
    "packed_conv2d": "conv2d depthwise_conv2d fused_conv2d",
    "packed_linear": "fc mul matmul matmul_v2 fused_matmul",
}


class DataType(IntEnum):
    FLOAT32, INT64, INT32, UINT8, INT8, FLOAT16, BOOL, FLOAT64, BFLOAT16 = range(9)


def get_num_bytes_of_data_type(dtype: DataType) -> int:
    return int(getattr(torch, DataType(dtype).name.lower()).itemsize)


def get_version() -> str:
    return f"version: {state.level.version}\n"


class Tensor:
    """A handle on one of a predictor's inputs or outputs."""

    def __init__(self, name: str, dtype: torch.dtype, device: torch.device) -> None:
        self._name, self._dtype, self._device = name, dtype, device
        self._value: Any = None
        self._shape: list[int] = []
        self._lod: Sequence[Sequence[int]] = ()

    def _hold(self, value: Any) -> None:
        self._value, self._lod = value, lod_of(value)
        if isinstance(value, torch.Tensor):
            self._shape, self._dtype = list(value.shape), value.dtype

    def _held(self) -> Any:
        if self._value is None:
            raise RuntimeError(
                f"{self._name!r} has no value. Set the inputs with copy_from_cpu, then call run."
            )
        return with_lod(self._value, self._lod) if self._lod else self._value

    def reshape(self, shape: Sequence[int]) -> None:
        """Announce the next value's shape. As in Paddle, `copy_from_cpu` takes the array's own."""
        self._shape = [int(size) for size in shape]

    def copy_from_cpu(self, data: np.ndarray) -> None:
        check_type(data, "data", np.ndarray)
        self._value = from_numpy(data).to(self._device)
        self._shape, self._dtype = list(data.shape), self._value.dtype

    def share_external_data(self, data: Any) -> None:
        check_type(data, "data", (LoDTensor, dygraph.Tensor))
        self._hold(carry_lod(data._t, data._t.detach().to(self._device)))

    def copy_to_cpu(self) -> Any:
        return each_tensor(lambda x: convertible(to_numpy(x)), self._held())

    def shape(self) -> list[int]:
        return list(self._shape)

    def type(self) -> DataType:
        return DataType[str(self._dtype).removeprefix("torch.").upper()]

    def lod(self) -> list[list[int]]:
        return [list(level) for level in self._lod]

    def set_lod(self, lod: Sequence[Sequence[int]]) -> None:
        self._lod = [list(level) for level in lod]


def _place(config: Config) -> Place:
    if config.use_gpu():
        if gpu_count():
            return CUDAPlace(config.gpu_device_id())
        message = "enable_use_gpu was called, but there is no GPU, so the model runs on the CPU."
        warnings.warn(message, stacklevel=4)
    return CPUPlace()


def _drop_unused_feeds(model: Model) -> None:
    block = model.program.global_block()
    read = {name for op in block.ops for name in op.input_arg_names}
    for feed in [op for op in block.ops if op.type == "feed" and op.output("Out")[0] not in read]:
        block.erase(feed)


def _can_pack(device: torch.device) -> bool:
    """`torch.compile` can't take a packed filter."""
    has_onednn = private.has_onednn_convolution and private.has_onednn_linear
    is_usable = torch.backends.mkldnn.enabled and torch.backends.cpu.get_cpu_capability().startswith("AVX")
    return bool(device.type == "cpu" and has_onednn and is_usable and not state.compiles)


def _runner(model: Model, config: Config, place: Place) -> tensorrt.Runner:
    wants_tensorrt = config.tensorrt_engine_enabled() and not config.shape_range_info_collected()
    compiler = tensorrt.load_compiler(place.device) if wants_tensorrt else None
    precision, wide = config._settings.get("precision"), config._wide_ops
    if compiler and config.tensorrt_precision_mode() in LOW_PRECISIONS:
        precision, wide = config.tensorrt_precision_mode(), wide | config._wide_tensorrt_ops
    elif not isinstance(place, CUDAPlace):
        precision = None
    may_rewrite = not has_derivatives(model.program)  # A grad op needs its forward op as it is.
    if may_rewrite and config.ir_optim():
        packs = _can_pack(place.device) and not compiler and precision not in LOW_PRECISIONS
        passes = passes_at(Stage.LOAD) + passes_at(Stage.ONEDNN) * packs
        chosen = config.pass_builder().all_passes()
        rewrite(model.program.global_block(), [each for each in passes if each.name in chosen], model.values)
    if config._settings.get("bfloat16") and place.device.type == "cpu":
        _narrow_packed_ops(model, config._settings.get("bfloat16_ops"))
    if may_rewrite and precision in LOW_PRECISIONS:
        from .mixed_precision import lower_precision

        keep_io_types = not config._settings.get("low_io")
        lower_precision(model, PrecisionType(precision), keep_io_types, wide, config._narrow_ops)
    plain = partial(_torch_runner, model, place)
    run = tensorrt.Engines(model, config, place.device, compiler, plain) if compiler else plain()
    if config._settings.get("cuda_graph") and not any(map(_is_impure, model.program.global_block().ops)):
        from .._executor.replay import Replayed

        run = Replayed(run)
    if (threads := config._settings.get("threads")) is not None:
        run = partial(_on_threads, min(max(int(threads), 1), os.cpu_count() or 1), run)
    return run


def _is_impure(op: Operator) -> bool:
    return op.type not in ("feed", "fetch") and find_op(entry_type(op)).impure


def _on_threads(count: int, run: tensorrt.Runner, feeds: dict[str, Any]) -> list[Any]:
    """torch's count is the calling thread's, so it is put back after the run."""
    before = torch.get_num_threads()
    if before == count:
        return run(feeds)
    torch.set_num_threads(count)
    try:
        return run(feeds)
    finally:
        torch.set_num_threads(before)


def _narrow_packed_ops(model: Model, chosen: Collection[str] | None) -> None:
    """Their operands are rounded to bfloat16. Results, and all other ops, stay in float32."""
    packed = [op for op in model.program.global_block().ops if op.type in _PACKED]
    if torch.bfloat16 in EMULATED_DTYPES or not packed:
        why = "this CPU has no bfloat16 instructions" if packed else "no op of the model runs on oneDNN"
        warnings.warn(f"The model runs in float32: {why}.", stacklevel=5)
        return
    for op in packed:
        op._set_attr("bfloat16", not chosen or any(name in chosen for name in _PACKED[op.type].split()))


def _torch_runner(model: Model, place: Place) -> tensorrt.Runner:
    scope = Scope()
    for name, value in model.values.items():
        scope.store(name, carry_lod(value, value.to(place.device)))
    return partial(run_program, model.program, fetches=model.fetches, scope=scope, place=place)


class Predictor:
    def __init__(self, config: Config) -> None:
        check_type(config, "config", Config)
        program_file, params = config._sources()
        model, self._place = models.read_model(program_file, params), _place(config)
        if isinstance(program_file, str):
            config = with_saved_settings(config, program_file)
        self._collector = ShapeCollector(config._collected_file) if config._collected_file else None
        self._program, self._feeds, self._fetches = model.program, model.feeds, model.fetches
        _drop_unused_feeds(model)
        self._read = set(model.feeds)
        if self._place.device.type == "cpu":
            keep_freed_memory()
        self._run = _runner(model, config, self._place)
        self._make_handles()

    def _make_handles(self) -> None:
        block, device = self._program.global_block(), self._place.device
        self._inputs, self._outputs = (
            {name: Tensor(name, TO_TORCH[block.var(name).dtype], device) for name in names}
            for names in (self._feeds, self._fetches)
        )

    def clone(self, stream: Any = None) -> Any:
        """Another predictor with the same weights and its own handles, for another thread."""
        twin = copy.copy(self)
        twin._make_handles()
        return twin

    def get_input_names(self) -> list[str]:
        return list(self._feeds)

    def get_output_names(self) -> list[str]:
        return list(self._fetches)

    def get_input_handle(self, name: str) -> Tensor:
        return _handle(self._inputs, name, "input")

    def get_output_handle(self, name: str) -> Tensor:
        return _handle(self._outputs, name, "output")

    get_input_tensor, get_output_tensor = get_input_handle, get_output_handle

    def run(self, inputs: Sequence[Any] | None = None) -> Any:
        """Run on what the handles hold. Given a list of Tensors instead, it returns a list of Tensors."""
        if inputs is not None:
            if len(inputs) != len(self._feeds):
                raise ValueError(f"The model takes {len(self._feeds)} inputs, not {len(inputs)}.")
            for name, x in zip(self._feeds, inputs):
                handle = self._inputs[name]
                handle.copy_from_cpu(x) if isinstance(x, np.ndarray) else handle.share_external_data(x)
        self.zero_copy_run()
        if inputs is None:
            return True
        results = [self._outputs[name]._value for name in self._fetches]
        return each_tensor(lambda x: dygraph.wrap(x.clone()), results)

    def zero_copy_run(self) -> None:
        feeds = {name: handle._held() for name, handle in self._inputs.items() if name in self._read}
        try:
            results = self._run(feeds)
        except Exception as error:
            self._blame_inputs(feeds, error)
            raise
        for name, value in zip(self._fetches, results):
            self._outputs[name]._hold(value)
        if self._collector:
            self._collector.see(feeds)

    def _blame_inputs(self, feeds: dict[str, Any], error: Exception) -> None:
        """As in Paddle, an input needn't be as declared. After a failure, though, that is the likely cause."""
        for name, x in feeds.items():
            var = self._program.global_block().var(name)
            fits = x.ndim == var.ndim and all(size in (-1, n) for size, n in zip(var.shape, x.shape))
            if not fits or x.dtype is not TO_TORCH[var.dtype]:
                raise ValueError(
                    f"The model failed, and its input {name!r} is {dtype_name(FROM_TORCH[x.dtype])} {list(x.shape)} "
                    f"where it declares {dtype_name(var.dtype)} {list(var.shape)}: {error}"
                ) from error

    def clear_intermediate_tensor(self) -> None:
        """Each intermediate value is already freed after its last use."""

    def try_shrink_memory(self) -> int:
        if self._place.device.type == "cuda":
            torch.cuda.empty_cache()
        release_freed_memory()
        return 0


def _handle(handles: dict[str, Tensor], name: str, kind: str) -> Tensor:
    if name not in handles:
        raise ValueError(
            f"The model has no {kind} {name!r}, only {', '.join(handles)}.{nearest(name, handles)}"
        )
    return handles[name]


def create_predictor(config: Config) -> Predictor:
    return Predictor(config)


class PredictorPool:
    """Predictors that share one copy of the weights."""

    def __init__(self, config: Config, size: int = 1) -> None:
        if size < 1:
            raise ValueError(f"size must be at least 1, not {size}.")
        first = Predictor(config)
        self._predictors = [first, *(first.clone() for _ in range(size - 1))]

    def retrieve(self, index: int) -> Predictor:
        return self._predictors[index]

    retrive = retrieve
