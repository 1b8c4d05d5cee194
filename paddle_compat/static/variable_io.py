"""Saving and loading the values of a static program's variables, to resume training."""

import io
import os
import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from .._core.arrays import from_numpy, to_numpy
from .._core.checks import check_choice, check_type
from .._core.dtype import VarType, numpy_dtype
from .._core.parameter import Trainable
from .._formats import parameters
from .._formats.checkpoint import NAME_TABLE, read_checkpoint, write_arrays
from .._formats.drafts import files_in
from .._formats.files import FormatError, reading, together, writing
from .._formats.parameters import is_persistable
from .._formats.program_writer import serialize
from .._formats.tensor_stream import read_tensor
from .._graph.program import Program
from .._graph.scope import global_scope
from .._graph.variable import Variable, is_variable
from .inference_models import _get_valid_program, put_in_scope

__all__ = [
    "is_persistable",
    "load",
    "load_program_state",
    "load_vars",
    "save",
    "save_vars",
    "set_program_state",
]

Predicate = Callable[[Variable], bool]


def is_parameter(var: Variable) -> bool:
    return isinstance(var, Trainable)


def _held_by(program: Any) -> Program:
    """The program whose variables this rank has, which in a pipeline is its stage's."""
    program = _get_valid_program(program)
    return program._own_share or program


def _warn_if_partial(program: Any) -> None:
    if _held_by(program)._own_share:
        warnings.warn(
            "This saves only this rank's share of the model. Every rank must save, each to a path of its own.",
            stacklevel=3,
        )


def _chosen(
    program: Any, variables: Iterable[Variable] | None, predicate: Predicate | None
) -> list[Variable]:
    variables = list(filter(predicate, _held_by(program).list_vars()) if variables is None else variables)
    if not all(map(is_variable, variables)):
        raise TypeError("vars must be a list of Variables.")
    return [var for var in variables if var.type is not VarType.RAW]


def save_vars(
    executor: Any,
    dirname: str | None,
    main_program: Program | None = None,
    vars: Iterable[Variable] | None = None,
    predicate: Predicate | None = None,
    filename: str | None = None,
) -> bytes | None:
    """One file a variable, or all in `filename`. With neither a folder nor a file name, returns the bytes."""
    values = parameters.values_of(_chosen(main_program, vars, predicate), global_scope())
    if not values:
        warnings.warn(
            "no variable in your model, please ensure there are any variables in your model to save",
            stacklevel=2,
        )
    elif dirname is None and filename is None:
        parameters.write_combined(buffer := io.BytesIO(), values)
        return buffer.getvalue()
    elif filename is None:
        parameters.write_separate(dirname, values)
    else:
        _warn_if_partial(main_program)
        parameters.write_combined(os.path.join(dirname or "", filename), values)
    return None


def load_vars(
    executor: Any,
    dirname: str | None,
    main_program: Program | None = None,
    vars: Iterable[Variable] | None = None,
    predicate: Predicate | None = None,
    filename: str | bytes | None = None,
) -> None:
    """Read what `save_vars` wrote into the global scope."""
    program, variables = _held_by(main_program), _chosen(main_program, vars, predicate)
    if isinstance(filename, bytes):
        values = parameters.read_combined(io.BytesIO(filename), variables)
    elif filename is not None:
        values = parameters.read_combined(os.path.join(dirname or "", filename), variables)
    elif dirname is None:
        raise ValueError("load_vars needs dirname or filename.")
    else:
        values = parameters.read_separate(dirname, variables)
    put_in_scope(values, executor, program)


def _arrays(variables: Iterable[Variable]) -> dict[str, np.ndarray]:
    return {name: to_numpy(value) for name, value in parameters.values_of(variables, global_scope()).items()}


def save(program: Program, model_path: str, protocol: int = 4, **configs: Any) -> None:
    """Write the parameters to `.pdparams`, the optimizer's state to `.pdopt` and the program to `.pdmodel`."""
    for option in configs:
        check_choice(option, "An option of save", ("pickle_protocol",))
    protocol = configs.get("pickle_protocol", protocol)
    if not os.path.basename(model_path):
        raise AssertionError(f"model_path must end in a prefix for the files' names, but is {model_path!r}.")
    program = _held_by(program)
    _warn_if_partial(program)
    with together():
        write_arrays(f"{model_path}.pdparams", _arrays(program.all_parameters()), protocol)
        write_arrays(f"{model_path}.pdopt", _arrays(program._optimizer_vars()), protocol)
        with writing(f"{model_path}.pdmodel") as file:
            file.write(serialize(program))


def _stem(model_path: Any) -> str:
    stem, suffix = os.path.splitext(model_path)
    return stem if suffix in (".pdparams", ".pdopt", ".pdmodel") else os.fspath(model_path)


def _read_arrays(path: str) -> dict[str, np.ndarray]:
    with reading(path) as source:
        content = read_checkpoint(source)
    if not isinstance(content, dict):
        raise source.error(f"holds a {type(content).__name__}, not a dict of arrays")
    return content


def _binary_values(path: Any, variables: list[Variable] | None) -> parameters.Values:
    """What `save_vars` wrote: a folder, of which every file is read unless variables are named, or one file."""
    if os.path.isfile(path):
        if variables is None:
            raise ValueError(
                f"{path} holds tensors without their names, so var_list must say which they are."
            )
        return parameters.read_combined(path, variables)
    if not os.path.isdir(path):
        raise ValueError(f"Neither {_stem(path)}.pdparams nor {path} exists.")
    if variables is not None:
        return parameters.read_separate(path, variables)
    values = {}
    for name in files_in(path):
        try:
            with reading(os.path.join(path, name)) as source:
                values[name] = read_tensor(source)
        except FormatError as error:
            warnings.warn(f"Skipped: {error}", stacklevel=3)
    return values


def load(
    program: Program, model_path: str, executor: Any = None, var_list: list[Variable] | None = None
) -> None:
    """Read what `save`, `save_params` or `save_persistables` wrote into the global scope."""
    program, stem = _held_by(program), _stem(model_path)
    if not os.path.exists(f"{stem}.pdparams"):
        if executor is None:
            raise ValueError(f"{stem}.pdparams doesn't exist, and files of the 1.x form need an executor.")
        if os.path.isdir(model_path):
            files = set(files_in(model_path))
            var_list = [
                var for var in (program.list_vars() if var_list is None else var_list) if var.name in files
            ]
            if unused := files - {var.name for var in var_list}:
                warnings.warn(
                    f"The program doesn't use these files: {', '.join(sorted(unused))}.", stacklevel=2
                )
        elif strangers := {var.name for var in var_list or ()} - {var.name for var in program.list_vars()}:
            raise LookupError(
                f"var_list has variables that the program doesn't: {', '.join(sorted(strangers))}."
            )
        return put_in_scope(_binary_values(model_path, var_list), executor, program)
    values = {}
    for suffix, variables in (
        (".pdparams", program.all_parameters()),
        (".pdopt", program._optimizer_vars()),
    ):
        if variables and not os.path.exists(stem + suffix):
            raise AssertionError(f"{stem + suffix} doesn't exist.")
        arrays = _read_arrays(stem + suffix) if variables else {}
        for var in variables:
            if var.name not in arrays:
                raise AssertionError(f"{stem + suffix} has no {var.name!r}.")
            values[var.name] = _fitted(var, arrays.pop(var.name), copy=False)
    put_in_scope(values, executor, program)


def _fitted(var: Variable, given: Any, copy: bool) -> Any:
    array = np.asarray(given)
    if var.shape in ((), (1,)) and array.size == 1:  # Releases differ on a scalar's shape.
        array = array.reshape(var.shape)
    if array.shape != var.shape and -1 not in var.shape:
        raise AssertionError(f"{var.name!r} has shape {list(var.shape)}, but is given {list(array.shape)}.")
    return from_numpy(array, copy=copy or not array.flags.writeable)


def load_program_state(model_path: str, var_list: list[Variable] | None = None) -> dict[str, np.ndarray]:
    """The saved arrays by variable name, for `set_program_state`."""
    stem = _stem(model_path)
    if not os.path.exists(f"{stem}.pdparams"):
        chosen = None if var_list is None else _chosen(None, var_list, None)
        return {name: to_numpy(value) for name, value in _binary_values(model_path, chosen).items()}
    arrays = _read_arrays(f"{stem}.pdparams")
    return arrays | (_read_arrays(f"{stem}.pdopt") if os.path.exists(f"{stem}.pdopt") else {})


def set_program_state(program: Program, state_dict: Mapping[str, Any]) -> None:
    """Set those of the program's persistable variables that the dict names."""
    check_type(state_dict, "state_dict", Mapping)
    program, values = _held_by(program), {}
    for var in parameters.persistables(program):
        if var.name in state_dict:
            held = (
                program._captured[var.name]._t
                if var.name in program._captured
                else global_scope().load(var.name)
            )
            if held is None:
                raise AssertionError(f"{var.name!r} is not in the scope. Run the startup program first.")
            array = np.asarray(state_dict[var.name])
            if array.dtype != (wanted := numpy_dtype(held.dtype)):
                raise AssertionError(f"{var.name!r} is {wanted}, but is given {array.dtype}.")
            values[var.name] = _fitted(var, array, copy=True).to(held.device)
    put_in_scope(values, None, program)
    if unused := state_dict.keys() - values.keys() - {NAME_TABLE}:
        warnings.warn(f"The program has no variables for these: {', '.join(sorted(unused))}.", stacklevel=2)


def save_persistables(
    executor: Any, dirname: str, main_program: Any = None, filename: str | None = None
) -> Any:
    return save_vars(executor, dirname, main_program, None, is_persistable, filename)


def load_persistables(
    executor: Any, dirname: str, main_program: Any = None, filename: str | None = None
) -> None:
    load_vars(executor, dirname, main_program, None, is_persistable, filename)
