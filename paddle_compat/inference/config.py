"""Config: which model a predictor runs, and where."""

import copy
import io
import os
from collections.abc import Callable, Collection, Mapping, Sequence
from enum import IntEnum
from typing import Any, NoReturn

import torch

from .._core.checks import check_type
from .._formats import models
from .._formats.shape_ranges import ShapeRange
from .._passes import Stage, passes_at

__all__ = ["Config", "InternalUtils", "PlaceType", "PrecisionType"]

Shapes = Mapping[str, Sequence[int]]


class PrecisionType(IntEnum):
    Float32, Int8, Half, Bfloat16 = range(4)


LOW_PRECISIONS = {PrecisionType.Half: torch.float16, PrecisionType.Bfloat16: torch.bfloat16}


class PlaceType(IntEnum):
    UNK, CPU, GPU, XPU, CUSTOM = -1, 0, 1, 2, 5


class PassBuilder:
    """Paddle's names for the rewrites that we make at load. Deleting one turns it off."""

    def __init__(self) -> None:
        self._passes = [each.name for stage in (Stage.LOAD, Stage.ONEDNN) for each in passes_at(stage)]

    def all_passes(self) -> list[str]:
        return list(self._passes)

    def delete_pass(self, name: str) -> None:
        self._passes = [other for other in self._passes if other != name]

    def set_passes(self, passes: Sequence[str]) -> None:
        self._passes = list(passes)

    def append_pass(self, name: str) -> None:
        self._passes.append(name)

    def insert_pass(self, index: int, name: str) -> None:
        self._passes.insert(index, name)


def _switch(field: str, default: Any = True) -> Callable[..., None]:
    def switch(self: "Config", x: Any = default, *_: Any, **named: Any) -> None:
        self._settings[field] = next(iter(named.values()), x)

    return switch


def _setting(field: str, default: Any = False) -> Callable[..., Any]:
    return lambda self: self._settings.get(field, default)


def _hint(self: "Config", *args: Any, **kwargs: Any) -> None:
    """Tunes one of Paddle's engines, and can't change a result."""


def _unsupported(name: str, why: str) -> Callable[..., None]:
    def refuse(self: "Config", *args: Any, **kwargs: Any) -> NoReturn:
        raise NotImplementedError(f"Config.{name} is not supported: {why}.")

    return refuse


def _op_names(names: Collection[str]) -> frozenset[str]:
    check_type(names, "The op types", (set, frozenset, list, tuple))
    return frozenset(names)


class Config:
    """`Config(folder or prefix)`, `Config(program file, parameters file)` or `Config(other config)`."""

    Precision = PrecisionType
    Float32, Int8, Half, Bfloat16 = PrecisionType

    def __init__(self, model: Any = None, params: Any = None) -> None:
        self._folder = self._program_file = self._params_file = ""
        self._buffers: tuple[bytes, bytes] | None = None
        self._settings: dict[str, Any] = {}
        self._passes = PassBuilder()
        #: The least, usual and greatest shape of each input, for TensorRT.
        self._shape_ranges: dict[str, ShapeRange] = {}
        self._tuned_file = self._collected_file = ""
        #: Op types to keep in float32 and to run in 16 bits, and those for TensorRT to keep in float32.
        self._wide_ops = self._narrow_ops = self._wide_tensorrt_ops = frozenset[str]()
        if isinstance(model, Config):
            vars(self).update(copy.deepcopy(vars(model)))
        elif model is not None:
            self.set_model(model, params)

    def set_model(self, model: Any, params: Any = None) -> None:
        if params is None:
            self._folder, self._program_file, self._params_file = os.fspath(model), "", ""
        else:
            self._folder, self._program_file, self._params_file = "", os.fspath(model), os.fspath(params)

    def set_prog_file(self, path: Any) -> None:
        self._program_file = os.fspath(path)

    def set_params_file(self, path: Any) -> None:
        self._params_file = os.fspath(path)

    def set_model_buffer(self, program: bytes, program_size: int, params: bytes, params_size: int) -> None:
        self._buffers = program[:program_size], params[:params_size]

    def model_dir(self) -> str:
        return self._folder

    def prog_file(self) -> str:
        return self._program_file

    def params_file(self) -> str:
        return self._params_file

    def model_from_memory(self) -> bool:
        return self._buffers is not None

    def _sources(self) -> Sequence[str | io.BytesIO]:
        """Those of the program and of its parameters."""
        return list(map(io.BytesIO, self._buffers)) if self._buffers else self._files()

    def _files(self) -> tuple[str, str]:
        if os.path.isdir(self._program_file) and self._params_file:  # Paddle 3 takes a folder and a prefix.
            return models.locate(os.path.join(self._program_file, self._params_file))
        if self._program_file and self._params_file:
            if not os.path.isfile(self._program_file):
                raise ValueError(f"The model file {self._program_file} doesn't exist.")
            return self._program_file, self._params_file
        if not (self._program_file or self._folder):
            raise ValueError("The Config names no model. Call set_model.")
        return models.locate(self._program_file or self._folder)

    def enable_use_gpu(
        self,
        memory_pool_init_size_mb: int = 100,
        device_id: int = 0,
        precision_mode: Any = PrecisionType.Float32,
    ) -> None:
        if precision_mode == PrecisionType.Int8:
            raise NotImplementedError("precision_mode=Int8 is not supported.")
        self._settings |= {"gpu": True, "pool": memory_pool_init_size_mb, "device_id": device_id}
        self._settings["precision"] = PrecisionType(precision_mode)

    def enable_tensorrt_engine(
        self,
        workspace_size: int = 1 << 30,
        max_batch_size: int = 1,
        min_subgraph_size: int = 3,
        precision_mode: Any = PrecisionType.Float32,
        use_static: bool = False,
        use_calib_mode: bool = True,
        use_cuda_graph: bool = False,
    ) -> None:
        """Compile through torch-tensorrt. Without that or a GPU, the predictor says so and runs on torch."""
        if precision_mode == PrecisionType.Int8:
            raise NotImplementedError("precision_mode=Int8 is not supported.")
        self._settings |= {"tensorrt": True, "workspace": workspace_size, "cuda_graph": use_cuda_graph}
        self._settings |= {"min_subgraph": min_subgraph_size, "trt_precision": PrecisionType(precision_mode)}

    def set_trt_dynamic_shape_info(
        self,
        min_input_shape: Shapes | None = None,
        max_input_shape: Shapes | None = None,
        optim_input_shape: Shapes | None = None,
        disable_trt_plugin_fp16: bool = False,
    ) -> None:
        """Only the shapes of the model's inputs are used. Those of inner variables follow from them."""
        least, usual, most = min_input_shape or {}, optim_input_shape or {}, max_input_shape or {}
        if not least.keys() == usual.keys() == most.keys():
            raise ValueError("The three dicts of shapes must have the same keys.")
        self._shape_ranges = {
            name: ShapeRange(*(tuple(map(int, shapes[name])) for shapes in (least, usual, most)))
            for name in least
        }

    def collect_shape_range_info(self, path: str | os.PathLike[str]) -> None:
        """A predictor then runs on torch, and keeps the range of its inputs' shapes in this file."""
        if not os.fspath(path):
            raise ValueError("The path of the file of shape ranges must not be empty.")
        self._collected_file = os.fspath(path)

    def shape_range_info_collected(self) -> bool:
        return bool(self._collected_file)

    def shape_range_info_path(self) -> str:
        return self._tuned_file or self._collected_file

    def enable_tuned_tensorrt_dynamic_shape(
        self, shape_range_info_path: str | os.PathLike[str] = "", allow_build_at_runtime: bool = True
    ) -> None:
        """Take the ranges from a collected file, or without one from the inputs as they come.

        A shape outside them widens them and builds the engine again, if that is allowed.
        """
        self._tuned_file = os.fspath(shape_range_info_path)
        self._settings |= {"tuned": True, "rebuild": allow_build_at_runtime}

    def exp_disable_mixed_precision_ops(self, black_list: Collection[str]) -> None:
        self._wide_ops = _op_names(black_list)

    def exp_enable_mixed_precision_ops(self, white_list: Collection[str]) -> None:
        self._narrow_ops = _op_names(white_list)

    def set_bfloat16_op(self, op_list: Collection[str]) -> None:
        """The only op types for `enable_mkldnn_bfloat16` to change."""
        self._settings["bfloat16_ops"] = _op_names(op_list)

    def tensorrt_dynamic_shape_enabled(self) -> bool:
        return bool(self._shape_ranges)

    def pass_builder(self) -> PassBuilder:
        return self._passes

    def delete_pass(self, name: str) -> None:
        self._passes.delete_pass(name)

    def summary(self) -> str:
        rows = {"model": self._program_file or self._folder, "params": self._params_file, **self._settings}
        return "".join(f"{name:<16}{value}\n" for name, value in rows.items())

    disable_gpu, use_gpu = _switch("gpu", False), _setting("gpu")
    gpu_device_id, memory_pool_init_size_mb = _setting("device_id", 0), _setting("pool", 100)
    switch_ir_optim, ir_optim = _switch("ir_optim"), _setting("ir_optim", True)
    enable_mkldnn_bfloat16 = enable_onednn_bfloat16 = _switch("bfloat16")
    enable_low_precision_io = _switch("low_io")
    tuned_tensorrt_dynamic_shape, trt_allow_build_at_runtime = _setting("tuned"), _setting("rebuild")
    tensorrt_engine_enabled = _setting("tensorrt")
    tensorrt_precision_mode = _setting("trt_precision", PrecisionType.Float32)
    set_cpu_math_library_num_threads = _switch("threads")
    cpu_math_library_num_threads = _setting("threads", 1)

    # Switches that only tune Paddle's engines, with the getters that read them back.
    enable_mkldnn = enable_onednn = _switch("mkldnn")
    disable_mkldnn = disable_onednn = _switch("mkldnn", False)
    mkldnn_enabled = onednn_enabled = _setting("mkldnn")
    disable_glog_info, glog_info_disabled = _switch("quiet"), _setting("quiet")
    switch_use_feed_fetch_ops, use_feed_fetch_ops_enabled = _switch("feed_ops"), _setting("feed_ops", True)
    switch_specify_input_names, specify_input_name = _switch("named_inputs"), _setting("named_inputs")
    enable_onnxruntime, onnxruntime_enabled = _switch("onnxruntime"), _setting("onnxruntime")
    disable_onnxruntime = _switch("onnxruntime", False)
    enable_new_ir, new_ir_enabled = _switch("new_ir"), _setting("new_ir")
    enable_memory_optim = enable_new_executor = enable_ort_optimization = enable_cinn = enable_cudnn = _hint
    set_mkldnn_cache_capacity = set_onednn_cache_capacity = set_mkldnn_op = disable_mkldnn_fc_passes = _hint
    set_optimization_level = _hint
    switch_ir_debug = enable_profile = set_optim_cache_dir = enable_save_optim_model = _hint
    enable_tensorrt_memory_optim = enable_tensorrt_inspector = exp_disable_tensorrt_ops = _hint
    disable_onednn_fc_passes = set_onednn_op = _hint
    set_tensorrt_optimization_level = exp_enable_use_cutlass = use_optimized_model = _hint
    exp_disable_tensorrt_subgraph = exp_disable_tensorrt_dynamic_shape_ops = _hint
    use_xpu = use_npu = use_ipu = lite_engine_enabled = openvino_engine_enabled = _setting("refused")
    mkldnn_int8_enabled = onednn_int8_enabled = tensorrt_dla_enabled = _setting("refused")


class InternalUtils:
    @staticmethod
    def disable_tensorrt_half_ops(config: Config, ops: Collection[str]) -> None:
        config._wide_tensorrt_ops = _op_names(ops)


for _names, _why in {
    "enable_xpu enable_npu enable_mlu enable_ipu enable_custom_device": "only CPUs and CUDA GPUs are",
    "enable_lite_engine enable_dlnne enable_openvino_engine enable_tensorrt_dla": "models run on torch or TensorRT",
    "enable_mkldnn_int8 enable_onednn_int8 enable_quantizer": "a predictor doesn't quantize a model",
}.items():
    for _name in _names.split():
        setattr(Config, _name, _unsupported(_name, _why))
