"""The settings of a model that `paddle.tensorrt.convert` saved, which a predictor takes without being told.

Paddle puts built engines in the program. Ours are built at the first run, so a file beside it holds their settings.
"""

import hashlib
import json
import os
from collections.abc import Collection, Mapping
from pathlib import Path

from .._formats.files import FormatError, writing
from .._formats.shape_ranges import ShapeRange
from .config import Config, InternalUtils, PrecisionType

_SUFFIX = ".tensorrt"


def _digest(program: bytes) -> str:
    return hashlib.sha256(program).hexdigest()


def save_settings(
    program_file: str,
    program: bytes,
    ranges: Mapping[str, ShapeRange],
    precision: PrecisionType,
    wide_ops: Collection[str],
    workspace_size: int,
    min_subgraph_size: int,
) -> None:
    settings = {
        "program": _digest(program),
        "ranges": ranges,
        "precision": precision.name,
        "wide_ops": sorted(wide_ops),
        "workspace_size": workspace_size,
        "min_subgraph_size": min_subgraph_size,
    }
    with writing(program_file + _SUFFIX) as file:
        file.write(json.dumps(settings, indent=1).encode())


def with_saved_settings(config: Config, program_file: str) -> Config:
    """The config itself, unless it names a converted model and has no TensorRT settings of its own."""
    if config.tensorrt_engine_enabled():
        return config
    if not os.path.isfile(path := program_file + _SUFFIX):
        return config
    try:
        saved = json.loads(Path(path).read_bytes())
        if saved["program"] != _digest(Path(program_file).read_bytes()):
            return config  # Another model has taken the converted one's place.
        config = Config(config)
        config.enable_tensorrt_engine(
            int(saved["workspace_size"]),
            1,
            int(saved["min_subgraph_size"]),
            PrecisionType[saved["precision"]],
        )
        least, usual, most = ({name: row[i] for name, row in saved["ranges"].items()} for i in range(3))
        config.set_trt_dynamic_shape_info(least, most, usual)
        config.enable_tuned_tensorrt_dynamic_shape()
        InternalUtils.disable_tensorrt_half_ops(config, saved["wide_ops"])
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise FormatError(f"{path} is damaged ({error!r}). Convert the model again.") from None
    return config
