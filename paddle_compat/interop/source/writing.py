"""The files: `model.py`, and `model.safetensors` beside it. Nothing is written until they have been run."""

import importlib.util
import os
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from ruff.__main__ import find_ruff_bin

from ..._core.lod import lod_of
from ..._formats.files import together, writing
from ..._formats.models import Model
from ..._formats.safetensors_files import write_safetensors
from ..checking import ConversionError, Reference
from .building import Details, Original, build, from_file
from .classes import ClassWriter
from .copying import Library
from .entry_calls import with_copies
from .grouping import steps
from .outlining import outline

_HEAD = '''"""{name}, converted from PaddlePaddle. `load()` gives it with its weights, in evaluation mode."""

from pathlib import Path
import torch
import torch.nn.functional as F
from safetensors.torch import load_file
from torch import Tensor, nn
'''
_LOAD = """WEIGHTS = Path(__file__).with_name("model.safetensors")

def load(weights: str | Path = WEIGHTS) -> {name}:
    model = {name}()
    model.load_state_dict(load_file(weights))
{frozen}    return model.eval()
"""
_FROZEN = """    for name in {names!r}:
        model.get_parameter(name).requires_grad_(False)
"""


def _formatted(text: str) -> str:
    for command in (["check", "--fix-only", "--extend-select", "I,UP034,PIE790"], ["format"]):
        ruff = [find_ruff_bin(), *command, "--isolated", "--no-cache", "-"]
        text = subprocess.run(ruff, input=text, capture_output=True, encoding="utf-8", check=True).stdout
    return text


def source_of(original: Original, is_strict: bool = False) -> tuple[str, dict[str, torch.Tensor]]:
    """The text of `model.py`, and the state dict that it loads."""
    functions, _, placement = build(original, is_strict)
    library = Library()
    root = outline(with_copies(functions, library), placement.made)
    root.kind = original.kind
    classes = ClassWriter(root, library.names)
    keys = {path: ".".join(steps(root, path)) for path in placement.tensors}
    frozen = _FROZEN.format(names=[keys[path] for path in placement.frozen]) if placement.frozen else ""
    head = _HEAD.format(name=classes.name) + "\n".join(sorted(library.imports))
    parts = [head, *library.definitions, *classes.texts, _LOAD.format(name=classes.name, frozen=frozen)]
    return _formatted("\n\n".join(parts)), {keys[path]: value for path, value in placement.tensors.items()}


def _write(folder: Path, text: str, tensors: Mapping[str, torch.Tensor]) -> None:
    with together():
        write_safetensors(folder / "model.safetensors", tensors)
        with writing(folder / "model.py") as file:
            file.write(text.encode())


def _checked(text: str, tensors: Mapping[str, torch.Tensor], reference: Reference) -> str:
    with tempfile.TemporaryDirectory() as scratch, torch.random.fork_rng(devices=[]):
        _write(Path(scratch), text, tensors)
        spec = importlib.util.spec_from_file_location("model", Path(scratch, "model.py"))
        assert spec and spec.loader
        spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
        model = module.load()
    buffers = {name: value.clone() for name, value in model.named_buffers()}

    def run(*inputs: torch.Tensor) -> Any:
        model.load_state_dict(buffers, strict=False)  # The original starts afresh at each size too.
        return model(*inputs)

    return reference.check(run)


def write_original(folder: str | os.PathLike[str], original: Original, reference: Reference) -> str:
    if os.path.exists(folder) and not os.path.isdir(folder):
        raise ConversionError(f"{os.fspath(folder)} is a file, and torch source needs a folder.")
    for sample in reference.samples[:1]:
        original.sequence_results = [i for i, result in enumerate(sample.results) if lod_of(result)]
    text, tensors = source_of(original)
    try:
        report = _checked(text, tensors, reference)
    except ConversionError:
        # A few of torch's functions part from Paddle's at sizes or values that the model may turn out to have.
        text, tensors = source_of(original, is_strict=True)
        report = _checked(text, tensors, reference)
    _write(Path(folder), text, tensors)
    return report


def write_source(folder: str | os.PathLike[str], model: Model, details: Details, reference: Reference) -> str:
    """Gives the report of the check. `details` is what `jit.save` noted of each weight."""
    return write_original(folder, from_file(model, details), reference)
