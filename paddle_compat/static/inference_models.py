"""Exporting a static program with its parameters, and loading one."""

import io
import os
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

from .._core.checks import check_choice, check_type
from .._core.lod import carry_lod
from .._formats import models, parameters
from .._formats.drafts import finished
from .._formats.files import writing
from .._formats.program_reader import parse_program
from .._formats.program_writer import serialize
from .._graph.operator import as_list
from .._graph.program import Program, default_main_program
from .._graph.scope import global_scope
from .._graph.variable import is_variable

__all__ = [
    "deserialize_persistables",
    "deserialize_program",
    "load_from_file",
    "load_inference_model",
    "normalize_program",
    "save_inference_model",
    "save_to_file",
    "serialize_persistables",
    "serialize_program",
]


def _get_valid_program(program: Any) -> Program:
    """The default main program for None, and the Program inside a CompiledProgram."""
    program = default_main_program() if program is None else getattr(program, "_program", program)
    check_type(program, "program", Program)
    return program


def put_in_scope(values: Mapping[str, Any], executor: Any, program: Program | None = None) -> None:
    for name, value in values.items():
        if program is not None and name in program._captured:
            held = program._captured[name]._t
            held.data = value.to(held.device)
        else:
            global_scope().store(
                name, carry_lod(value, value.to(executor.place.device)) if executor else value
            )


def _names(variables: Any, what: str) -> list[str]:
    variables = as_list(variables)
    if not all(map(is_variable, variables)):
        raise ValueError(f"{what} must be a Variable or a list of them.")
    return [var.name for var in variables]


def _prefix(path_prefix: Any) -> str:
    if not isinstance(path_prefix, str | os.PathLike):
        raise ValueError(f"path_prefix must be a path, not {type(path_prefix).__name__}.")
    if not os.path.basename(path_prefix):
        raise ValueError(f"path_prefix must end in a prefix for the files' names, but is {path_prefix!r}.")
    return os.fspath(path_prefix)


def normalize_program(program: Program, feed_vars: Any, fetch_vars: Any, **kwargs: Any) -> Program:
    """A copy for inference, cut down to what `fetch_vars` need."""
    check_type(program, "program", Program)
    for name, variables in (("feed_vars", feed_vars), ("fetch_vars", fetch_vars)):
        if variables is None or not all(map(is_variable, as_list(variables))):
            raise TypeError(f"{name} must be a Variable or a list of them.")
    feeds, fetches = _names(feed_vars, "feed_vars"), _names(fetch_vars, "fetch_vars")
    return normalized(program, feeds, fetches, not kwargs.get("skip_prune_program"))


def normalized(program: Program, feeds: Sequence[str], fetches: Sequence[str], prune: bool = True) -> Program:
    if any(op.type == "auc" for op in program.global_block().ops):
        warnings.warn(
            "please ensure that you have set the auc states to zeros before saving inference model",
            stacklevel=3,
        )
    return models.for_inference(program, feeds, fetches, prune)


def _exported(feed_vars: Any, fetch_vars: Any, options: dict[str, Any]) -> Program:
    for option in options:
        check_choice(option, "An option", ("program", "clip_extra", "legacy_format", "skip_prune_program"))
    feeds, fetches = _names(feed_vars, "feed_vars"), _names(fetch_vars, "fetch_vars")
    return normalized(
        _get_valid_program(options.get("program")), feeds, fetches, not options.get("skip_prune_program")
    )


def serialize_program(feed_vars: Any, fetch_vars: Any, **kwargs: Any) -> bytes:
    return serialize(_exported(feed_vars, fetch_vars, kwargs), strict=True)


def serialize_persistables(feed_vars: Any, fetch_vars: Any, executor: Any, **kwargs: Any) -> bytes | None:
    """None if the program has no parameters."""
    return _serialize_persistables(_exported(feed_vars, fetch_vars, kwargs), executor)


def _serialize_persistables(program: Program, executor: Any) -> bytes | None:
    values = parameters.values_of(parameters.persistables(program), global_scope())
    parameters.write_combined(buffer := io.BytesIO(), values)
    return buffer.getvalue() or None


def deserialize_program(data: bytes) -> Program:
    return parse_program(data)


def deserialize_persistables(program: Program, data: bytes | None, executor: Any) -> Program:
    """Put the values in the global scope."""
    check_type(program, "program", Program)
    put_in_scope(
        parameters.read_combined(io.BytesIO(data or b""), parameters.persistables(program)), executor, program
    )
    return program


def save_to_file(path: str, content: bytes) -> None:
    if not isinstance(content, bytes):
        raise ValueError(f"content must be bytes, not {type(content).__name__}.")
    with writing(path) as file:
        file.write(content)


def load_from_file(path: str) -> bytes:
    with finished(path) as file:
        return file.read()


def save_inference_model(
    path_prefix: str, feed_vars: Any, fetch_vars: Any, executor: Any, **kwargs: Any
) -> None:
    """Write `path_prefix.pdmodel` and `path_prefix.pdiparams`. `program=` chooses the program."""
    prefix = _prefix(path_prefix)
    for suffix in (".pdmodel", models.PARAMS_SUFFIX):
        if os.path.isdir(prefix + suffix):
            raise ValueError(f"{prefix + suffix} is a folder.")
    program = _exported(feed_vars, fetch_vars, kwargs)
    models.write_model(
        prefix, program, parameters.values_of(parameters.persistables(program), global_scope())
    )


def load_inference_model(path_prefix: str | None, executor: Any, **kwargs: Any) -> list[Any]:
    """The program, the names to feed and the variables to fetch. Parameters go to the global scope.

    With `path_prefix=None`, `model_filename` and `params_filename` are the files' contents.
    """
    for option in kwargs:
        if option not in ("model_filename", "params_filename"):
            raise ValueError(f"load_inference_model has no option {option!r}.")
    if not isinstance(path_prefix, str | os.PathLike | None):
        raise ValueError(f"path_prefix must be a path, not {type(path_prefix).__name__}.")
    return _loaded(path_prefix, executor, kwargs.get("model_filename"), kwargs.get("params_filename"))


def _loaded(path: Any, executor: Any, program_file: Any, params_file: Any) -> list[Any]:
    if path is not None:
        model = models.read_model(*models.locate(path, program_file, params_file))
    elif isinstance(program_file, bytes) and isinstance(params_file, bytes | None):
        model = models.Model(models.read_program(io.BytesIO(program_file)), {})
        if params_file is None and parameters.persistables(model.program):
            raise ValueError("Without a path, params_filename must be the parameters' bytes.")
        model.values = models.read_values(
            parameters.persistables(model.program), io.BytesIO(params_file or b"")
        )
    else:
        raise ValueError("Without a path, model_filename and params_filename must be the files' bytes.")
    put_in_scope(model.values, executor)
    return [model.program, model.feeds, [model.program.global_block().var(name) for name in model.fetches]]


def load_from_folder(
    dirname: str | None,
    executor: Any,
    model_filename: Any = None,
    params_filename: Any = None,
    pserver_endpoints: Any = None,
) -> list[Any]:
    """`load_inference_model` as 1.x spelt it."""
    if pserver_endpoints:
        raise NotImplementedError("pserver_endpoints is not supported: there are no parameter servers.")
    if dirname is not None and not os.path.isdir(dirname):
        raise ValueError(f"There is no folder {dirname}.")
    return _loaded(dirname, executor, model_filename, params_filename)
