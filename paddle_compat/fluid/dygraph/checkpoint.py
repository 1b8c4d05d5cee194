"""Checkpoints as 1.x dygraph programs save them: one prefix for `.pdparams` and `.pdopt`."""

import os
from typing import Any

from ..._core.parameter import Trainable
from ...io import checkpoints

__all__ = ["load_dygraph", "save_dygraph"]


def save_dygraph(state_dict: dict[str, Any], model_path: str) -> None:
    """A dict with a parameter in it goes to `.pdparams`, and any other to `.pdopt`."""
    if not os.path.basename(model_path):
        raise AssertionError(f"model_path must end in a prefix for the file's name, but is {model_path!r}.")
    if not state_dict:
        raise AssertionError("state_dict is empty.")
    has_parameter = any(isinstance(value, Trainable) for value in state_dict.values())
    checkpoints.save_state_dict(state_dict, f"{model_path}.{'pdparams' if has_parameter else 'pdopt'}", 2)


def load_dygraph(model_path: str, keep_name_table: bool = False, **configs: Any) -> tuple[Any, Any]:
    """The parameters and the optimizer's state, as arrays. One whose file is absent is None."""
    stem, suffix = os.path.splitext(model_path)
    stem = stem if suffix in (".pdparams", ".pdopt") else os.fspath(model_path)
    files = [f"{stem}.pdparams", f"{stem}.pdopt"]
    options = {"return_numpy": True, "keep_name_table": keep_name_table, **configs}
    if not any(map(os.path.exists, files)):
        return checkpoints.load(model_path, **options), None
    params, optimizer = (
        checkpoints.load(path, **options) if os.path.exists(path) else None for path in files
    )
    return params, optimizer
