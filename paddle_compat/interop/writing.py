"""Writing a model as a `.pt2` or as ONNX, once the result has been checked against the original."""

import importlib.util
import io
import logging
import os
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr

import torch
from torch import Tensor
from torch.export import ExportedProgram

from .. import _torch_private as private
from .._core.collector import collector_paused
from .._core.place import CPUPlace, on_place
from .._formats.files import Location, writing
from .._formats.models import Model
from .._passes import Stage, passes_at
from .._passes.applying import rewrite
from .checking import ConversionError, Reference, first_line
from .tracing import pt2
from .tracing.forms import for_onnx
from .tracing.interpreter import SOURCE, Traced, refusal
from .tracing.symbolic import symbolic_len

#: The most that protobuf holds in one file.
_LARGEST_ONNX = 2**31 - 2**20


@contextmanager
def _converting(to_onnx: bool) -> Iterator[None]:
    """torch logs and prints whole graphs when it fails, and warns of its own insides when it doesn't."""
    token, level = for_onnx.set(to_onnx), logging.root.manager.disable
    logging.disable()
    try:
        with warnings.catch_warnings(), redirect_stderr(io.StringIO()), on_place(CPUPlace()):
            warnings.simplefilter("ignore")
            with collector_paused(), private.shape_cache_off(), torch.no_grad():
                yield
    except ConversionError:
        raise
    except Exception as error:
        raise refusal("This model", f"torch fails with: {first_line(_origin(error))}") from error
    finally:
        logging.disable(level)
        for_onnx.reset(token)


def _origin(error: BaseException) -> BaseException:
    return _origin(error.__cause__) if error.__cause__ else error


def _traced(model: Model, reference: Reference) -> tuple[ExportedProgram, list[str]]:
    """The flat trace, and the names of its results."""
    module, free = Traced(model), []
    for feed in reference.feeds:
        free.append({axis for axis, size in enumerate(feed.shape) if size < 0 or (feed.has_lod and not axis)})
        free += [{0}] * feed.has_lod
    # A size of 1 is traced as fixed, and so is one that happens to equal a size in the model.
    choices = [sample.inputs for sample in reference.samples] or [reference.inputs]
    choices.sort(key=lambda inputs: sum(x.shape[axis] < 2 for x, axes in zip(inputs, free) for axis in axes))
    fixed: list[str] = []
    for inputs in choices[:2]:
        sizes = tuple(dict.fromkeys(axes, torch.export.Dim.AUTO) for axes in free)
        try:
            with symbolic_len():
                program = torch.export.export(
                    module, tuple(inputs), dynamic_shapes=(sizes,) if sizes else None, strict=False
                )
        except ConversionError as error:
            if reference.samples:
                raise
            raise ConversionError(f"{first_line(error)}.\n{reference.why_unchecked}") from error
        traced = program.graph.find_nodes(op="placeholder")[-len(inputs) :]
        fixed = [
            f"axis {axis} of {name!r} at {inputs[i].shape[axis]}"
            for i, (name, axes) in enumerate(zip(reference.names, free))
            for axis in axes
            if str(traced[i].meta["val"].shape[axis]).isdecimal() and reference.varies(i, axis)
        ]
        if not fixed:
            return program, module.findings.output_names
    culprit = f" The op {module.findings.fixed_by} does that." if module.findings.fixed_by else ""
    raise ConversionError(
        f"Tracing fixes {' and '.join(fixed)}, which the model leaves free.{culprit}\n"
        "Nothing was written. To convert it for one size, pass --shape and --fixed, or try --to torch."
    )


def write_pt2(location: Location, model: Model, reference: Reference) -> str:
    """Gives the check's report."""
    with _converting(to_onnx=False):
        program, _ = _traced(model, reference)
        pt2.finish(program)
        torch.export.save(program, buffer := io.BytesIO())
        module = torch.export.load(io.BytesIO(buffer.getvalue())).module()
    first = {name: value.clone() for name, value in module.named_buffers()}

    def run(*inputs: Tensor) -> Tensor:
        for name, value in module.named_buffers():
            value.copy_(first[name])
        return module(*inputs)

    report = reference.check(run)
    with writing(location) as file:
        file.write(buffer.getbuffer())
    return report


def write_onnx(location: Location, model: Model, reference: Reference, opset: int | None = None) -> str:
    """Gives the check's report."""
    if not all(map(importlib.util.find_spec, ("onnx", "onnxscript", "onnxruntime"))):
        raise ImportError(
            "Writing ONNX needs onnx, onnxscript and onnxruntime: pip install 'paddle_compat[onnx]'."
        )
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnx_ir
    import onnxruntime

    from .tracing.onnx import translate

    with _converting(to_onnx=True):
        if sum(value.nbytes for value in model.values.values()) > _LARGEST_ONNX:
            raise refusal("This model", "its weights take more than the 2 GiB that one ONNX file holds")
        folded = Model(model.program.clone(), {name: x.detach().cpu() for name, x in model.values.items()})
        rewrite(folded.program.global_block(), passes_at(Stage.LOAD), folded.values)
        program, names = _traced(folded, reference)
        try:
            data = onnx_ir.to_proto(translate(program, reference.names, names, opset)).SerializeToString()
        except torch.onnx.OnnxExporterError as error:
            raise refusal(_blamed(program, error), first_line(_origin(error))) from error
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        try:
            session = onnxruntime.InferenceSession(data, options, ["CPUExecutionProvider"])
        except Exception as error:
            raise refusal("This model", f"ONNX Runtime refuses it: {first_line(error)}") from error

    def run(*inputs: Tensor) -> list[Tensor]:
        results = session.run(None, {name: x.numpy() for name, x in zip(reference.names, inputs)})
        return list(map(torch.from_numpy, results))

    report = reference.check(run)
    with writing(location) as file:
        file.write(data)
    return report


def _blamed(program: ExportedProgram, error: BaseException) -> str:
    """The op that torch's exporter stopped at, which it names by one of its own."""
    text = f"{error} {error.__cause__}"
    for name in re.findall(r"aten[.:]+_?(\w+)", text):
        for node in program.graph.nodes:
            if name in str(node.target) and SOURCE in node.meta.get("custom", {}):
                return f"The op {node.meta['custom'][SOURCE]}"
    return "This model"
