"""`fluid.core`'s functions for one tensor in one binary file. Each returns the bytes that it wrote or read."""

import os
from typing import Any

from .._core.state import state
from .._formats.files import is_path
from ..io.checkpoints import load, save


def _save_lod_tensor(tensor: Any, file_name: Any) -> int:
    _check_location(file_name)
    save(tensor, file_name, use_binary_format=True)
    return _position(file_name)


def _load_lod_tensor(file_name: Any) -> tuple[Any, int]:
    _check_location(file_name)
    with state.changed(static=True):
        return load(file_name), _position(file_name)


def _position(location: Any) -> int:
    return os.path.getsize(location) if is_path(location) else location.tell()


def _check_location(location: Any) -> None:
    try:
        is_path(location)
    except ValueError as error:
        raise NotImplementedError(*error.args) from None


def save_lod_tensor(tensor: Any, path: str) -> int:
    if not os.path.isdir(os.path.dirname(path) or "."):
        raise RuntimeError(f"The folder of {path} doesn't exist.")
    return _save_lod_tensor(tensor, path)


def load_lod_tensor(tensor: Any, path: str) -> int:
    if not os.path.isfile(path):
        raise RuntimeError(f"{path} doesn't exist.")
    loaded, size = _load_lod_tensor(path)
    tensor._t = loaded._t
    return size


save_selected_rows, load_selected_rows = save_lod_tensor, load_lod_tensor
_save_selected_rows, _load_selected_rows = _save_lod_tensor, _load_lod_tensor
