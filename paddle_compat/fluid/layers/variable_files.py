"""Ops that save and load variables while a program runs."""

import os
from collections.abc import Sequence
from typing import Any

from ..._graph.program import default_main_program
from ..._graph.variable import Variable

__all__ = ["load", "load_combine", "save", "save_combine"]


def _append(type: str, inputs: Any, outputs: Any, file_path: str, **attrs: Any) -> None:
    attrs["file_path"] = os.fspath(file_path)
    default_main_program().current_block().append_op(type, inputs, outputs, attrs)


def load(out: Variable, file_path: str, load_as_fp16: bool | None = None) -> None:
    """At each run, read `out` from a file such as `save_vars` writes."""
    _append("load", {}, {"Out": out}, file_path, load_as_fp16=bool(load_as_fp16))


def load_combine(out: Sequence[Variable], file_path: str) -> None:
    _append("load_combine", {}, {"Out": list(out)}, file_path)


def save(x: Variable, file_path: str, overwrite: bool = True) -> None:
    _append("save", {"X": x}, {}, file_path, overwrite=overwrite)


def save_combine(x: Sequence[Variable], file_path: str, overwrite: bool = True) -> None:
    _append("save_combine", {"X": list(x)}, {}, file_path, overwrite=overwrite)
