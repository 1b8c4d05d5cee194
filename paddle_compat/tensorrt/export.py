"""`convert`: saving a model with the settings by which a predictor runs it through TensorRT."""

import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from enum import Enum
from pathlib import Path

import numpy as np

from .._formats import models
from .._formats.files import together, writing
from .._formats.parameters import write_combined
from .._formats.shape_ranges import ShapeRange
from .._graph.program import Program
from ..inference.config import PrecisionType
from ..inference.converted import Settings, save_settings

__all__ = ["Input", "PrecisionMode", "TensorRTConfig", "convert"]


class PrecisionMode(Enum):
    FP32, FP16, BF16, INT8 = "FP32", "FP16", "BF16", "INT8"


_PRECISIONS = {
    PrecisionMode.FP32: PrecisionType.Float32,
    PrecisionMode.FP16: PrecisionType.Half,
    PrecisionMode.BF16: PrecisionType.Bfloat16,
}


@dataclass(eq=False)
class Input:
    """The range of one input's shapes, as three shapes or as arrays: the least, the usual and the greatest."""

    warmup_data: Sequence[np.ndarray] | None = None
    min_input_shape: Sequence[int] | None = None
    max_input_shape: Sequence[int] | None = None
    optim_input_shape: Sequence[int] | None = None
    input_data_type: str | None = "float32"
    input_range: tuple[float, float] | None = None
    name: str | None = None

    def __post_init__(self) -> None:
        self._range()

    def _range(self) -> ShapeRange:
        given = (self.min_input_shape, self.optim_input_shape, self.max_input_shape)
        shapes = [tuple(map(int, shape)) for shape in given if shape is not None]
        if len(shapes) != (3 if self.warmup_data is None else 0):
            raise ValueError("An Input takes either warmup_data or its min, max and optim shapes.")
        if self.warmup_data is None:
            return ShapeRange(*shapes)
        shapes = [np.shape(array) for array in self.warmup_data]
        if len({len(shape) for shape in shapes}) != 1:
            raise ValueError("warmup_data must hold arrays of one rank.")
        found = ShapeRange(*[shapes[len(shapes) // 2]] * 3)
        for shape in shapes:
            found = found.widened(shape)
        return found


@dataclass(eq=False)
class TensorRTConfig:
    """The ops in `ops_run_float` and `disable_ops` keep float32."""

    inputs: Sequence[Input]
    min_subgraph_size: int = 3
    save_model_dir: str | None = None
    disable_ops: str | Collection[str] | None = None
    precision_mode: PrecisionMode = PrecisionMode.FP32
    ops_run_float: str | Collection[str] | None = None
    optimization_level: int = 3
    disable_passes: Collection[str] = ()
    workspace_size: int = 1 << 30
    use_cuda_graph: bool = False
    refit_params_path: str | None = None
    disable_loggling: bool = True


def _names(ops: str | Collection[str] | None) -> set[str]:
    return {ops} if isinstance(ops, str) else set(ops or ())


def convert(model_path: str | os.PathLike[str], config: TensorRTConfig) -> Program:
    """Save the model under the prefix `config.save_model_dir`. A predictor builds the engines at its first run."""
    if config.precision_mode not in _PRECISIONS:
        raise NotImplementedError(f"precision_mode={config.precision_mode} is not supported.")
    if config.refit_params_path:
        raise NotImplementedError(
            "refit_params_path is not supported: convert the model with its new weights."
        )
    if not config.save_model_dir:
        raise NotImplementedError(
            "convert needs save_model_dir, since only a predictor runs on TensorRT here."
        )
    program_file, params = models.locate(model_path)
    model = models.read_model(program_file, params)
    ranges = {given.name or name: given._range() for name, given in zip(model.feeds, config.inputs)}
    if len(config.inputs) != len(model.feeds) or ranges.keys() != set(model.feeds):
        raise ValueError(f"config.inputs must have one Input for each of {', '.join(model.feeds)}.")
    prefix, program = os.fspath(config.save_model_dir), Path(program_file).read_bytes()
    wide = _names(config.ops_run_float) | _names(config.disable_ops)
    precision = _PRECISIONS[config.precision_mode].name
    settings = Settings(ranges, precision, sorted(wide), config.workspace_size, config.min_subgraph_size)
    with together():
        with writing(f"{prefix}.json") as file:  # Programs look for this name, whatever the format.
            file.write(program)
        write_combined(prefix + models.PARAMS_SUFFIX, model.values)
        save_settings(f"{prefix}.json", program, settings)
    return model.program
