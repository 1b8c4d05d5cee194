"""Writes `paddle_compat/_editor/_ops.py`: each op's signature, from the table, so that mypy checks calls of `ops`.

python tools/op_stubs.py
"""

import inspect
import re
from collections.abc import Iterator
from keyword import iskeyword
from pathlib import Path

from paddle_compat._core.op_table import Op, Slot, parameter_name
from paddle_compat._ops import load_all

FILE = Path(__file__).resolve().parents[1] / "paddle_compat" / "_editor" / "_ops.py"
_HEAD = """# Written by tools/op_stubs.py.
# mypy: disable-error-code=empty-body
from collections.abc import Sequence
from typing import Any

import torch

from .._core.tensor import Tensor

# A tensor may stand for any number in an attribute.
Int = int | Tensor
Float = float | Tensor
Bool = bool | Tensor
Ints = Sequence[Int] | Tensor
Floats = Sequence[Float] | Tensor
DType = int | str | torch.dtype | None
#: An output that is None only for some attributes, which the caller knows.
Optional = Tensor | Any

class Ops:"""
#: What a caller may give, by what the entry is to get.
_GIVEN = {
    "int": "Int",
    "float": "Float",
    "bool": "Bool",
    "str": "str",
    "int | None": "Int | None",
    "float | None": "Float | None",
    "Sequence[int]": "Ints",
    "list[int] | tuple[int, ...]": "Ints",
    "Sequence[float]": "Floats",
    "Sequence[str]": "Sequence[str]",
}


def _inputs(op: Op) -> Iterator[str]:
    """They are given by position, so an optional one has a default only after the last that is required."""
    for i, slot in enumerate(op.inputs):
        kind = ("Sequence[Tensor]" if slot.many else "Tensor") + " | None" * slot.optional
        default = " = ..." * all(later.optional for later in op.inputs[i:])
        yield f"{re.sub('[^A-Za-z0-9]', '_', slot.name)}_: {kind}{default}"


def _attrs(op: Op) -> Iterator[str]:
    declared = inspect.signature(op.fn).parameters
    for attr, default in op.attrs.items():
        found = declared.get(name := parameter_name(attr))
        wanted = inspect.formatannotation(found.annotation if found else type(default))
        kind = _GIVEN.get(wanted.removeprefix("collections.abc."), "Any")
        if kind == "Int" and attr.endswith("dtype"):
            kind = "DType"
        is_required = found is not None and found.default is found.empty
        yield f"{name}: {kind}{'' if is_required else ' = ...'}"


def _output(slot: Slot) -> str:
    return "list[Tensor]" if slot.many else "Optional" if slot.optional else "Tensor"


def _method(op: Op) -> str:
    attrs, outputs = list(_attrs(op)), list(map(_output, op.outputs))
    parameters = ", ".join(["self", *_inputs(op), "/", *["*"] * bool(attrs), *attrs])
    result = f"tuple[{', '.join(outputs)}]" if len(outputs) > 1 else "".join(outputs) or "None"
    return f"    def {op.type}({parameters}) -> {result}: ..."


def stub() -> str:
    named = (op for name, op in sorted(load_all().items()) if not iskeyword(name))
    return "\n".join([_HEAD, *map(_method, named), ""])


if __name__ == "__main__":
    FILE.write_text(stub())
