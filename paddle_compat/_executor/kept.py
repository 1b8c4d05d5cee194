"""Keeping a compiled stretch on disk, as a library that a later process loads without torch's compilers.

Importing those, and tracing the stretch again to find it in their own cache, takes several seconds.
"""

import hashlib
import io
import json
import os
import pickle
import tempfile
import warnings
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.fx import GraphModule

from .. import _torch_private as private
from .. import kernels
from .._core.dtype import get_default_dtype
from .._core.op_table import TABLE
from .._core.place import current_place
from .._graph.program import Program

FOLDER = "PADDLE_COMPAT_COMPILE_CACHE"
#: Past this many libraries, those that were used longest ago are deleted.
_MOST = 512
Signature = tuple[object, ...]


def folder() -> Path | None:
    named = os.environ.get(FOLDER) or "~/.cache/paddle_compat/compiled"
    return None if named == "0" else Path(named).expanduser()


def signature(values: Sequence[object]) -> Signature | None:
    """What a library is built for, or None for values that it can't take."""
    found, is_tracking = [], torch.is_grad_enabled()
    for x in values:
        if not isinstance(x, Tensor) or not x.is_cpu or x.is_sparse or (is_tracking and x.requires_grad):
            return None
        found.append((x.shape, x.stride(), x.dtype))
    return tuple(found) or None


@cache
def _software() -> str:
    """Any change to this package, to torch or to the processor makes the libraries stale."""
    folders = Path(__file__).parents[1], Path(kernels.__file__).parent
    files = [file for home in folders for file in sorted(home.rglob("*.py"))]
    digest = hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest()
    processor = torch.backends.cpu.get_cpu_capability(), sorted(private.cpu_features().items())
    return f"{digest} {torch.__version__} {processor}"


def _described(program: Program) -> list[object] | None:
    """All that lowering reads. None if an op is the user's own, whose code may change unseen."""
    found: list[object] = []
    for block in program.blocks:
        for op in (x for own in block.ops for x in (own, *own.elided)):
            entry = TABLE.get(op.type.replace("_grad", "")) or TABLE.get(op.type)
            if entry and not str(getattr(entry.fn, "func", entry.fn).__module__).startswith("paddle_compat."):
                return None
            attrs = {name: x for name, x in op.attrs.items() if name not in ("op_callstack", "sub_block")}
            found.append((op.type, op.inputs, op.outputs, attrs))
        found += [(var.name, var._shape, int(var.dtype), var.stop_gradient) for var in block.vars.values()]
    return found


def _name(module: GraphModule, shapes: Signature) -> str | None:
    op = next(node.meta["op"] for node in module.graph.nodes if node.meta.get("op"))
    if (program := _described(op.block.program)) is None:
        return None
    machine = _software(), torch.get_num_threads(), repr(current_place()), kernels.selected_path("cpu")
    pickler = pickle.Pickler(pickled := io.BytesIO())
    pickler.fast = True  # Equal values give equal bytes, whichever of them are one object.
    pickler.dump((machine, get_default_dtype(), module.code, repr(shapes), program))
    return hashlib.sha256(pickled.getbuffer()).hexdigest()[:40]


def _layout(results: object, inputs: Sequence[object], tensors: list[Tensor]) -> Any:
    """The results as JSON. A tensor is its place among the inputs and then `tensors`, which it may join."""
    if isinstance(results, Tensor):
        known = [*inputs, *tensors]
        if (at := next((i for i, x in enumerate(known) if x is results), None)) is None:
            tensors.append(results)
        return len(known) if at is None else at
    if results is None:
        return None
    if type(results) not in (list, tuple):
        raise TypeError(f"A library can't give a {type(results).__name__}.")
    return [_layout(item, inputs, tensors) for item in results]  # type: ignore[attr-defined]


def _filled(layout: Any, values: Sequence[object]) -> object:
    if isinstance(layout, list):
        return [_filled(item, values) for item in layout]
    return None if layout is None else values[layout]


def _build(module: GraphModule, values: Sequence[Tensor], path: Path, options: dict[str, Any]) -> None:
    from torch.fx.experimental.proxy_tensor import make_fx

    layouts = []

    def flat(*inputs: Tensor) -> list[Tensor]:
        tensors: list[Tensor] = []
        layouts.append(_layout(module.forward(*inputs), inputs, tensors))
        return tensors

    # Each input gets memory of its own, or the trace would take two that happen to be one for the same.
    examples = tuple(torch.empty_strided(x.shape, x.stride(), dtype=x.dtype) for x in values)
    program = torch.export.export(make_fx(flat, tracing_mode="fake")(*examples), examples)
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    # Other processes see it whole, or not at all.
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        built = private.build_library(program, os.path.join(scratch, path.name), options)
        Path(scratch, "layout").write_text(json.dumps(layouts[0]), encoding="utf-8")
        os.replace(Path(scratch, "layout"), path.with_suffix(".json"))
        os.replace(built, path)
    for old in sorted(path.parent.glob("stretch-*.pt2"), key=os.path.getmtime)[:-_MOST]:
        old.unlink(missing_ok=True)
        old.with_suffix(".json").unlink(missing_ok=True)


def kept(
    module: GraphModule, values: Sequence[Tensor], options: dict[str, Any]
) -> Callable[..., object] | None:
    """The module for values like these, from disk if it was built before. None if it can't be kept."""
    home, shapes = folder(), signature(values)
    if home is None or shapes is None or (name := _name(module, shapes)) is None:
        return None
    path = home / f"stretch-{name}.pt2"
    if not path.exists():
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", FutureWarning)  # They are about torch's own code.
            _build(module, values, path, options)
    try:
        layout, run = json.loads(path.with_suffix(".json").read_bytes()), private.load_library(str(path))
        path.touch()
    except (OSError, RuntimeError, ValueError):
        path.unlink(missing_ok=True)  # It is damaged. The next process builds it again.
        raise
    return lambda *inputs: _filled(layout, [*inputs, *run(list(inputs))])
