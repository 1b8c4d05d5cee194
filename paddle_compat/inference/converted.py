"""The settings of a model that `paddle.tensorrt.convert` saved, which a predictor takes without being told.

Paddle puts built engines in the program. Ours are built at the first run, so a file beside it holds their settings.
"""

import hashlib
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from .._formats.files import FormatError, writing
from .._formats.shape_ranges import ShapeRange
from .config import Config, InternalUtils, PrecisionType

_SUFFIX = ".tensorrt"


def _digest(program: bytes) -> str:
    return hashlib.sha256(program).hexdigest()


class Settings(NamedTuple):
    ranges: Mapping[str, ShapeRange]
    #: The name of a PrecisionType.
    precision: str
    wide_ops: list[str]
    workspace_size: int
    min_subgraph_size: int


def save_settings(program_file: str, program: bytes, settings: Settings) -> None:
    with writing(program_file + _SUFFIX) as file:
        file.write(json.dumps({"program": _digest(program), **settings._asdict()}, indent=1).encode())


def with_saved_settings(config: Config, program_file: str) -> Config:
    """The config itself, unless it names a converted model and has no TensorRT settings of its own."""
    path = program_file + _SUFFIX
    if config.tensorrt_engine_enabled() or not os.path.isfile(path):
        return config
    try:
        saved = json.loads(Path(path).read_bytes())
        if saved["program"] != _digest(Path(program_file).read_bytes()):
            return config  # Another model has taken the converted one's place.
        config = Config(config)
        workspace, least_ops = int(saved["workspace_size"]), int(saved["min_subgraph_size"])
        config.enable_tensorrt_engine(workspace, 1, least_ops, PrecisionType[saved["precision"]])
        least, usual, most = ({name: row[i] for name, row in saved["ranges"].items()} for i in range(3))
        config.set_trt_dynamic_shape_info(least, most, usual)
        config.enable_tuned_tensorrt_dynamic_shape()
        InternalUtils.disable_tensorrt_half_ops(config, saved["wide_ops"])
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise FormatError(f"{path} is damaged ({error!r}). Convert the model again.") from None
    return config
