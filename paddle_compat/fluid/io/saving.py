"""The 1.x functions that save and load parameters and inference models."""

import os
from typing import Any

import numpy as np

from ..._core.arrays import to_numpy
from ..._formats import parameters
from ..._formats.ends import append_fetch_ops, fetch_names, prepend_feed_ops
from ..._formats.files import together, writing
from ..._formats.program_writer import serialize
from ..._graph.block import Block
from ..._graph.operator import as_list
from ..._graph.program import Program
from ..._graph.scope import global_scope
from ..._graph.variable import Variable, is_variable
from ...static import inference_models, variable_io
from ...static.inference_models import _get_valid_program
from ...static.variable_io import load, load_program_state, load_vars, save, save_vars, set_program_state

__all__ = [
    "append_fetch_ops",
    "get_parameter_value",
    "get_parameter_value_by_name",
    "get_program_parameter",
    "get_program_persistable_vars",
    "is_belong_to_optimizer",
    "is_parameter",
    "is_persistable",
    "load",
    "load_inference_model",
    "load_params",
    "load_persistables",
    "load_program_state",
    "load_vars",
    "prepend_feed_ops",
    "save",
    "save_inference_model",
    "save_params",
    "save_persistables",
    "save_vars",
    "set_program_state",
]

load_inference_model = inference_models.load_from_folder
save_persistables, load_persistables = variable_io.save_persistables, variable_io.load_persistables
is_parameter, is_persistable = variable_io.is_parameter, parameters.is_persistable


def is_belong_to_optimizer(var: Variable) -> bool:
    return any(var is other for other in var.block.program._optimizer_vars())


def get_program_parameter(program: Program) -> list[Variable]:
    return program.all_parameters()


def get_program_persistable_vars(program: Program) -> list[Variable]:
    return parameters.persistables(program)


def get_parameter_value(para: Variable, executor: Any) -> np.ndarray:
    if not is_parameter(para):
        raise AssertionError(f"{para.name!r} is not a parameter.")
    return to_numpy(parameters.values_of([para], global_scope())[para.name]).copy()


def get_parameter_value_by_name(name: str, executor: Any, program: Program | None = None) -> np.ndarray:
    return get_parameter_value(_get_valid_program(program).global_block().var(name), executor)


def save_params(executor: Any, dirname: str, main_program: Any = None, filename: str | None = None) -> Any:
    return save_vars(executor, dirname, main_program, None, is_parameter, filename)


def load_params(executor: Any, dirname: str, main_program: Any = None, filename: str | None = None) -> None:
    load_vars(executor, dirname, main_program, None, is_parameter, filename)


def save_inference_model(
    dirname: str,
    feeded_var_names: Any,
    target_vars: Any,
    executor: Any,
    main_program: Any = None,
    model_filename: str | None = None,
    params_filename: str | None = None,
    export_for_deployment: bool = True,
    program_only: bool = False,
    clip_extra: bool = True,
    legacy_format: bool = False,
) -> list[str]:
    """Write `__model__` and a file for each parameter, or the two files named. Returns the results' names."""
    feeds, targets = as_list(feeded_var_names), as_list(target_vars)
    if not all(isinstance(name, str) for name in feeds):
        raise ValueError("feeded_var_names must be a list of str.")
    if not targets or not all(map(is_variable, targets)):
        raise ValueError("target_vars must be a list of Variables.")
    program = _get_valid_program(main_program)
    path = os.path.join(dirname, os.path.basename(model_filename or "__model__"))
    if export_for_deployment:
        program = inference_models.normalized(program, feeds, [var.name for var in targets])
    data = serialize(program, strict=export_for_deployment)
    with together():
        with writing(path if export_for_deployment else f"{path}.main_program") as file:
            file.write(data)
        if not program_only:
            save_persistables(
                executor, dirname, program, params_filename and os.path.basename(params_filename)
            )
    return fetch_names(program) if export_for_deployment else [var.name for var in targets]


def _clone_var_in_block_(block: Block, var: Any) -> Variable:
    """A declaration through which another program reaches the variable's value in the scope."""
    fields = {name: getattr(var, name) for name in ("name", "shape", "dtype", "type", "lod_level")}
    return block.create_var(persistable=True, **fields)
