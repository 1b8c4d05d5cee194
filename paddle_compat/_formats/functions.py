"""The files of `jit.save`: a model for each function, and notes on its variables."""

import glob
import os
from typing import Any

from .._graph.program import Program
from .._graph.scope import Scope
from . import models, parameters
from .files import reading, together, writing
from .pickles import read_pickle, write_pickle

#: For each variable, such facts as its key in the layer and whether it trains.
Details = dict[str, dict[str, Any]]
_STRANGERS = "not_functions"


def write_functions(path: str, programs: dict[str, Program], details: Details, combined: bool) -> None:
    values = {name: parameters.values_of(parameters.persistables(p), Scope()) for name, p in programs.items()}
    found = {name for suffix in models.PROGRAM_SUFFIXES for name in _other_functions(path, suffix)}
    # They may be an earlier export's functions, or models of their own, so they stay and `load` passes over them.
    if strangers := sorted(found - programs.keys()):
        details = {name: item | {_STRANGERS: strangers} for name, item in details.items()}
    with together():
        prefixes = {name: path if name == "forward" else f"{path}.{name}" for name in programs}
        own = {name: {} if combined else values[name] for name in programs}
        suffix = models.write_models({prefixes[f]: models.Model(programs[f], own[f]) for f in programs})
        if combined:
            merged = {name: value for part in values.values() for name, value in part.items()}
            parameters.write_combined(path + models.PARAMS_SUFFIX, merged)
        if details and (suffix != ".json" or strangers):  # Paddle 3's program says what is frozen.
            with writing(f"{path}{models.PARAMS_SUFFIX}.info") as file:
                write_pickle(file, details, 2)


def _other_functions(prefix: str, suffix: str) -> dict[str, str]:
    """The files that are named as the model's other functions are."""
    paths = sorted(glob.glob(f"{glob.escape(prefix)}.*{suffix}"))
    return {name: path for path in paths if (name := path[len(prefix) + 1 : -len(suffix)]).isidentifier()}


def read_functions(
    path: str, program_name: str | None, params_name: str | None
) -> tuple[dict[str, models.Model], Details]:
    """Each saved function's model, and what `jit.save` noted of each variable."""
    program_file, params = models.locate(path, program_name, params_name)
    stem, suffix = os.path.splitext(program_file)
    files = {"forward": (program_file, params)}
    details = _read_details(f"{params}.info")
    first = next(iter(details.values()), {})
    strangers = first.get(_STRANGERS, ())
    for name, other in _other_functions(stem, suffix).items() if suffix in models.PROGRAM_SUFFIXES else ():
        if name not in strangers:
            files[name] = other, other.removesuffix(suffix) + models.PARAMS_SUFFIX
    programs = {name: models.read_program(file) for name, (file, _) in files.items()}
    variables = {name: parameters.persistables(program) for name, program in programs.items()}
    if suffix == ".json" and not details:
        frozen = (var for part in variables.values() for var in part if var.stop_gradient)
        details = {var.name: {"trainable": False, "stop_gradient": True} for var in frozen}
    # With `combine_params`, functions that have no file of their own share that of `forward`.
    sharing = [name for name, (_, file) in files.items() if file == params or not os.path.exists(file)]
    shared = models.read_values([var for name in sharing for var in variables[name]], params)
    found = {
        name: models.Model(
            program, shared if name in sharing else models.read_values(variables[name], files[name][1])
        )
        for name, program in programs.items()
    }
    return found, details


def _read_details(path: str) -> Details:
    if not os.path.isfile(path):
        return {}
    with reading(path) as source:
        details = read_pickle(source)
    if not (isinstance(details, dict) and all(isinstance(item, dict) for item in details.values())):
        raise source.error("is damaged: it should describe each of the model's variables")
    return details
