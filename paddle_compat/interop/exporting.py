"""A model with no loops or branches as one graph of torch's operators, for TensorRT."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch

from .._core.dtype import TO_TORCH
from .._formats.models import Model
from .._passes import Stage, passes_at
from .._passes.applying import rewrite
from .program_module import ProgramModule

Shapes = Mapping[str, Sequence[int]]


def examples(model: Model, shapes: Shapes, device: Any = "cpu") -> list[torch.Tensor]:
    """An input to trace with for each feed. Free sizes differ from each other, or the tracer would tie them."""
    if strangers := shapes.keys() - set(model.feeds):
        raise ValueError(f"The model has no input {min(strangers)!r}, only {', '.join(model.feeds)}.")
    inputs = []
    for var in map(model.program.global_block().var, model.feeds):
        guess = [size if size >= 0 else 32 * (axis + 1) if axis else 2 for axis, size in enumerate(var.shape)]
        inputs.append(
            torch.zeros(list(shapes.get(var.name, guess)), dtype=TO_TORCH[var.dtype], device=device)
        )
    return inputs


def exported_program(
    model: Model, shapes: Shapes | None = None, device: Any = "cpu", ranges: Any = None
) -> Any:
    """A `torch.export.ExportedProgram`, in which the sizes that the model leaves free stay free.

    `ranges` narrows those to a least, usual and greatest shape for each input.
    """
    if loops := {op.type for op in model.program.global_block().ops if op.sub_block}:
        raise NotImplementedError(
            f"A model with {' and '.join(sorted(loops))} ops can't be exported to one graph."
        )
    inputs, auto = examples(model, shapes or {}, device), torch.export.Dim.AUTO
    if ranges is None:
        declared = (model.program.global_block().var(name).shape for name in model.feeds)
        free = [{axis: auto for axis, size in enumerate(shape) if size < 0} for shape in declared]
    else:
        bounds = (enumerate(zip(least, most)) for least, _, most in ranges)
        free = [{axis: auto(min=a, max=b) for axis, (a, b) in sizes if a < b} for sizes in bounds]
    model = Model(model.program.clone(), {name: value.detach().cpu() for name, value in model.values.items()})
    rewrite(model.program.global_block(), passes_at(Stage.LOAD), model.values)
    module = ProgramModule(model).eval().to(device)
    with torch.no_grad():
        return torch.export.export(module, tuple(inputs), dynamic_shapes=(tuple(free),), strict=False)
