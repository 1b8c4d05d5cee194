"""`paddle.save` and `paddle.load`."""

import copy
import os
import warnings
from collections import OrderedDict
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import numpy as np
import torch

from .._core.arrays import from_numpy, to_numpy
from .._core.checks import check_choice, check_type
from .._core.dtensors import whole
from .._core.dtype import FROM_TORCH, numpy_dtype
from .._core.lod import carry_lod
from .._core.place import current_device
from .._core.state import state
from .._core.tensor import Tensor, wrap
from .._formats.checkpoint import NAME_TABLE, read_checkpoint, write_arrays
from .._formats.drafts import files_in
from .._formats.files import FormatError, Location, Source, is_path, reading, writing
from .._formats.functions import read_functions
from .._formats.pickles import write_pickle
from .._formats.safetensors_files import read_table, write_safetensors
from .._formats.tensor_stream import read_rows, read_tensor, write_rows, write_tensor
from .._graph.program import Program
from .._graph.scope import LoDTensor, SelectedRows
from ..nn.base_layer import Layer

__all__ = ["async_save", "clear_async_save_task_queue", "load", "save"]

_TENSOR_TYPES = {numpy_dtype(code).name for code in FROM_TORCH.values()} - {"uint32", "uint64"}


def save(obj: Any, path: Location, protocol: int = 4, **configs: Any) -> None:
    """Write a state dict, a tensor, a program or any nest of Python values and tensors, as Paddle does."""
    for option in configs:
        check_choice(option, "An option of save", ("use_binary_format", "pickle_protocol", "safetensors"))
    if configs.get("safetensors") and _is_state_dict(obj):
        return write_safetensors(path, {key: whole(_value(tensor)) for key, tensor in obj.items()})
    binary = configs.get("use_binary_format", False)
    check_type(binary, "use_binary_format", bool)
    if configs.get("pickle_protocol") is not None:
        protocol = configs["pickle_protocol"]
    if not binary and _is_state_dict(obj):
        return save_state_dict(obj, path, protocol)
    with writing(path) as file:
        if binary and not isinstance(obj, Tensor | LoDTensor):
            raise NotImplementedError(f"use_binary_format saves one tensor, not a {type(obj).__name__}.")
        if binary and isinstance(obj, SelectedRows):
            write_rows(file, obj.rows(), obj.height(), _value(obj.get_tensor()))
        elif binary:
            write_tensor(file, _value(obj))
        elif isinstance(obj, Program):
            file.write(obj.desc.serialize_to_string())
        else:
            write_pickle(file, obj, protocol, _reduce)


def save_state_dict(tensors: dict[str, Any], path: Location, protocol: int) -> None:
    write_arrays(path, _as_arrays(tensors), protocol)


def _value(tensor: Any) -> torch.Tensor:
    value = getattr(tensor, "_t", None)
    if not isinstance(value, torch.Tensor):
        raise ValueError("A tensor to be saved has no value. For a static variable, save `var.get_value()`.")
    return value


def _leaves(obj: Any) -> Iterator[Any]:
    if isinstance(obj, dict | list | tuple) and not _is_named_array(obj):
        for item in obj.values() if isinstance(obj, dict) else obj:
            yield from _leaves(item)
    else:
        yield obj


def _is_state_dict(obj: Any) -> bool:
    """A dict of tensors, and of dicts without any, such as a schedule's state."""

    def fits(value: Any) -> bool:
        if isinstance(value, dict):
            return not any(isinstance(x, Tensor | LoDTensor | Layer | Program) for x in _leaves(value))
        return isinstance(value, Tensor | LoDTensor) and not isinstance(value, SelectedRows)

    return isinstance(obj, dict) and all(map(fits, obj.values()))


def _as_arrays(tensors: dict[str, Any]) -> dict[str, Any]:
    if not tensors:
        warnings.warn("The state dict to be saved is empty.", stacklevel=3)
    arrays = {
        key: to_numpy(_value(x), copy=False) if isinstance(x, Tensor | LoDTensor) else x
        for key, x in tensors.items()
    }
    if not state.static:
        arrays[NAME_TABLE] = {key: x.name for key, x in tensors.items() if isinstance(x, Tensor)}
    return arrays


def _reduce(obj: Any) -> Any:
    if isinstance(obj, Tensor):
        return tuple, ((obj.name, to_numpy(_value(obj), copy=False)),)
    if isinstance(obj, SelectedRows):
        raise NotImplementedError("A SelectedRows is saved alone, with use_binary_format=True.")
    if isinstance(obj, LoDTensor):
        return to_numpy(_value(obj)).__reduce__()
    if isinstance(obj, Layer):
        raise ValueError("A Layer can't be saved whole. Save its state_dict(), or use paddle.jit.save.")
    return NotImplemented


def load(path: Location, **configs: Any) -> Any:
    """Read what `save` wrote, here or in Paddle.

    The options are `return_numpy`, `keep_name_table`, `safetensors` and `trusted`. Only a trusted file may hold objects
    other than data, such as instances of your own classes, because loading those can run any code.
    """
    known = ("return_numpy", "keep_name_table", "trusted", "model_filename", "params_filename", "safetensors")
    for option in configs:
        check_choice(option, "An option of load", known)
    as_numpy = bool(configs.get("return_numpy"))
    if is_path(path) and not os.path.isfile(path):
        return _load_folder(os.fspath(path), configs)
    if configs.get("safetensors") and isinstance(path, str | os.PathLike):
        values = {key: entry.read() for key, entry in read_table(path).items()}
        return {key: to_numpy(x) if as_numpy else wrap(x.to(current_device())) for key, x in values.items()}
    with reading(path) as source:
        if source.peek(4) == bytes(4):
            return _load_binary(source, as_numpy, alone=is_path(path))
        if source.peek(1) == b"\n":
            return Program.parse_from_string(source.read(source.remaining))
        content = read_checkpoint(source, bool(configs.get("trusted")))
    convert = (lambda array, _: array) if as_numpy else _tensor_maker()
    if isinstance(content, dict) and NAME_TABLE in content:
        _restore_state_dict(content, convert, source)
        if not configs.get("keep_name_table"):
            del content[NAME_TABLE]
        return content
    try:
        # Beside tensors, which are (name, array) pairs, a bare array was an array when it was saved.
        if any(map(_is_named_array, _leaves(content))):
            return _replaced(content, _is_named_array, lambda pair: convert(pair[1], pair[0]))
        return _replaced(content, lambda x: isinstance(x, np.ndarray), lambda array: convert(array, None))
    except RecursionError:
        raise source.error("holds a container that holds itself") from None


def _load_binary(source: Source, as_numpy: bool, alone: bool) -> Any:
    start = source.file.tell()
    try:
        value = read_tensor(source)
    except FormatError as error:  # Nothing marks a SelectedRows, other than that it isn't a tensor.
        source.file.seek(start)
        try:
            numbers, height, values = read_rows(source)
        except FormatError:
            raise error from None
        rows = SelectedRows(numbers, height)
        rows.get_tensor()._t = values.to(current_device())
        return rows
    if alone and source.remaining:
        raise source.error("holds several tensors without names. Load it with its model's program")
    return to_numpy(value) if as_numpy else _holder(value)


def _restore_state_dict(content: dict[str, Any], convert: Callable[..., Any], source: Source) -> None:
    if not isinstance(content[NAME_TABLE], dict):
        raise source.error("is damaged: its table of names is not a dict")
    for key, name in content[NAME_TABLE].items():
        if isinstance(content.get(key), np.ndarray):
            content[key] = convert(content[key], name)


def _is_named_array(obj: Any) -> bool:
    return type(obj) is tuple and len(obj) == 2 and isinstance(obj[0], str) and isinstance(obj[1], np.ndarray)


def _replaced(obj: Any, matches: Callable[[Any], bool], convert: Callable[[Any], Any]) -> Any:
    if matches(obj):
        return convert(obj)
    if type(obj) in (dict, OrderedDict):
        return type(obj)((key, _replaced(item, matches, convert)) for key, item in obj.items())
    if type(obj) in (list, tuple):
        return type(obj)(_replaced(item, matches, convert) for item in obj)
    return obj


def _holder(value: torch.Tensor, name: str | None = None) -> Any:
    if state.static:
        return LoDTensor(carry_lod(value, value.to(current_device())))
    tensor = Tensor(value, name=name)
    carry_lod(value, tensor._t)
    return tensor


def _tensor_maker() -> Callable[[np.ndarray, str | None], Any]:
    """Tensors take over their arrays' memory, except where two would then share it."""
    taken: set[int] = set()

    def make(array: np.ndarray, name: str | None) -> Any:
        if array.dtype.name not in _TENSOR_TYPES:
            return array
        shared = array.ctypes.data in taken
        taken.add(array.ctypes.data)
        value = from_numpy(array, copy=shared or not array.flags.c_contiguous)
        return _holder(value if value.ndim or state.level.zero_dim else value.reshape(1), name)

    return make


def exported_arrays(path: str, configs: dict[str, Any]) -> dict[str, np.ndarray]:
    """An exported model's parameters, under the keys of the Layer that it came from, where those are known."""
    models, details = read_functions(path, configs.get("model_filename"), configs.get("params_filename"))
    values = {name: value for model in models.values() for name, value in model.values.items()}
    return {
        details.get(name, {}).get("structured_name", name): to_numpy(value) for name, value in values.items()
    }


def _load_folder(path: str, configs: dict[str, Any]) -> dict[str, np.ndarray]:
    """The arrays in a folder with one binary file for each variable."""
    model = os.path.join(path, configs.get("model_filename") or "__model__")
    if any(map(os.path.isfile, (f"{path}.pdmodel", f"{path}.json", model))) or configs.get("params_filename"):
        return exported_arrays(path, configs)
    if not os.path.isdir(path):
        near = [path + suffix for suffix in (".pdparams", ".pdopt") if os.path.isfile(path + suffix)]
        raise ValueError(f"{path} doesn't exist." + (f" Give the whole name, {near[0]}." if near else ""))
    arrays = {}
    for name in files_in(path):
        with reading(os.path.join(path, name)) as source:
            if source.peek(4) != bytes(4):
                raise ValueError(f"{path} is a folder. Name a file in it, such as {source.name}.")
            arrays[name] = to_numpy(read_tensor(source))
    return arrays


_background = ThreadPoolExecutor(1)
_pending: list[Future[None]] = []


def async_save(
    obj: Any, path: Location, protocol: int = 4, sync_other_task: bool = False, **configs: Any
) -> None:
    """Copy `obj` now, and save the copy in a thread."""
    check_type(obj, "obj", (dict, Tensor))
    if state.static:
        raise ValueError("async_save needs dygraph mode.")
    if sync_other_task:
        clear_async_save_task_queue()
    copies = {id(x): Tensor(np.array(x), "cpu", name=x.name) for x in _leaves(obj) if isinstance(x, Tensor)}
    _pending.append(_background.submit(save, copy.deepcopy(obj, copies), path, protocol, **configs))


def clear_async_save_task_queue() -> None:
    """Wait for the saves under way, and raise any error that they met."""
    while _pending:
        _pending.pop(0).result()
