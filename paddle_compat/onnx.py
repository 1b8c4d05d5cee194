"""Exporting a Layer to ONNX, through torch's exporter."""

import os
import warnings
from collections.abc import Sequence
from typing import Any

from .interop.checking import Reference
from .interop.writing import write_onnx
from .jit.saving import model_of

__all__ = ["export"]

#: The oldest opset that torch's exporter writes.
_OLDEST = 18


def export(
    layer: Any, path: str, input_spec: Sequence[Any] | None = None, opset_version: int = 9, **configs: Any
) -> None:
    """Write `path.onnx`. Paddle's default `opset_version`, 9, stands for the exporter's oldest."""
    if not os.path.basename(path):
        raise ValueError(f"path must end in a prefix for the file's name, but is {path!r}.")
    if unknown := configs.keys() - {"output_spec"}:
        raise ValueError(f"onnx.export has no option {min(unknown)!r}.")
    if opset_version != 9 and opset_version < _OLDEST:
        raise NotImplementedError(f"opset_version must be at least {_OLDEST}, not {opset_version}.")
    model = model_of(layer, input_spec, configs)
    reference = Reference(model)
    report = write_onnx(f"{path}.onnx", model, reference, max(opset_version, _OLDEST))
    if not reference.samples:
        warnings.warn(report.partition("\n")[0], stacklevel=2)
