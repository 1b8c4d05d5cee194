"""Reading the model that is to be quantized, and writing the result."""

import os
from collections.abc import Sequence
from dataclasses import replace

from ..._core.state import state
from ..._formats import models, parameters
from ..._formats.files import together
from ..._graph.program import Program
from ..._graph.scope import Scope


def read(model_dir: str, model_filename: str | None, params_filename: str | None) -> models.Model:
    return models.read_model(*models.locate(model_dir, model_filename, params_filename))


def exported(program: Program, feeds: Sequence[str], fetches: Sequence[str], scope: Scope) -> models.Model:
    program = models.for_inference(program, feeds, fetches)
    return models.Model(program, parameters.values_of(parameters.persistables(program), scope))


def write_prefixed(prefix: str, model: models.Model) -> None:
    """Always a `.pdmodel`, since Paddle 3's format has no place for the thresholds."""
    with state.changed(level=replace(state.level, exports_pir=False)):
        models.write_model(prefix, model.program, model.values)


def write_folder(
    folder: str, model: models.Model, model_filename: str | None, params_filename: str | None
) -> None:
    if state.level.quantizes_in_fluid:
        write_as_fluid(folder, model, model_filename, params_filename)
    else:
        write_prefixed(os.path.join(folder, (model_filename or "model").removesuffix(".pdmodel")), model)


def write_as_fluid(
    folder: str, model: models.Model, model_filename: str | None, params_filename: str | None
) -> None:
    with together():
        models.write_program(
            os.path.join(folder, os.path.basename(model_filename or "__model__")), model.program
        )
        if params_filename:
            parameters.write_combined(os.path.join(folder, os.path.basename(params_filename)), model.values)
        else:
            parameters.write_separate(folder, model.values)
