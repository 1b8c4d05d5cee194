"""What each Paddle release's ops and kernels take and give. `tools/signatures.py` writes the table.

A row has a name, a form, its releases and a JSON value. The forms are:

- `op`: an op of a ProgramDesc, with its slots and attributes.
- `legacy`: that op as a function of `_legacy_C_ops`.
- `test`: the order in which OpTest passes that op's arguments to a Python function.
- `call`: a kernel as a function of `_C_ops`.
- `pir`: a kernel as an op of Paddle 3's programs.
"""

import json
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import Any, Literal, NamedTuple

FILE = Path(__file__).with_suffix(".txt")
Form = Literal["op", "legacy", "test", "call", "pir"]
#: The default of an argument that has none.
REQUIRED: Any = object()
#: The releases that have kernels, and those that have PIR.
_RELEASES = {"call": ("2.4", "2.5", "2.6", "3.3"), "pir": ("3.0", "3.1", "3.2", "3.3")}


class Argument(NamedTuple):
    name: str
    #: What the kernel's op calls it in a ProgramDesc.
    older_name: str
    #: In a call, `tensor`, `tensors`, `scalar`, `ints`, `list`, `dtype`, `place` or `plain`. In PIR, its type there.
    kind: str
    optional: bool
    default: Any = REQUIRED

    @property
    def is_tensor(self) -> bool:
        return "tensor" in self.kind.lower()


class Kernel(NamedTuple):
    name: str
    #: Its op in a ProgramDesc.
    type: str
    #: In PIR, these are the operands, and the rest are `attrs`.
    arguments: tuple[Argument, ...]
    attrs: tuple[Argument, ...]
    results: tuple[Argument, ...]
    #: By result, the argument that holds it afterwards.
    in_place: Mapping[str, str]
    #: Known only in PIR.
    on_cpu: bool


class ArgumentOrder(NamedTuple):
    inputs: list[str]
    attrs: list[str]
    outputs: list[str]


@cache
def _lines() -> list[list[str]]:
    return [line.split("\t") for line in FILE.read_text().splitlines()]


@cache
def rows(form: Form, release: str) -> dict[str, str]:
    """The JSON text of each row, by name."""
    return {
        name: text for name, its_form, releases, text in _lines() if its_form == form and release in releases
    }


def row(name: str, form: Form, release: str) -> Any:
    """None if the release has no such name."""
    return json.loads(rows(form, release).get(name, "null"))


def _argument(word: str, kind: str, default: Any = REQUIRED) -> Argument:
    name, _, older = word.partition("=")
    return Argument(name, older or name, kind.rstrip("?"), kind.endswith("?"), default)


@cache
def kernel(name: str, form: Literal["call", "pir"], release: str) -> Kernel | None:
    if (found := row(name, form, release)) is None:
        return None
    arguments, attrs, results = (
        tuple(_argument(*item) for item in found.get(part, ())) for part in ("arguments", "attrs", "results")
    )
    return Kernel(
        name, found["type"], arguments, attrs, results, found["in_place"], found.get("on_cpu", False)
    )


def kernels_near(name: str, form: Literal["call", "pir"], release: str) -> list[Kernel]:
    """A kernel as a release has it, then as each later one does, and then as each earlier one does."""
    later = [other for other in _RELEASES[form] if other >= release]
    earlier = [other for other in reversed(_RELEASES[form]) if other < release]
    return [found for other in later + earlier if (found := kernel(name, form, other))]


def argument_order(type: str, release: str, holds: Callable[[str], bool]) -> ArgumentOrder | None:
    """OpTest's order for an op, if it has one. `holds` says whether an input is given or an attribute is set."""
    for condition, order in (row(type, "test", release) or {}).items():
        if not condition or holds(condition):
            return ArgumentOrder(*map(str.split, order.split("|")))
    return None


@cache
def legacy_order(type: str, release: str) -> list[list[str]] | None:
    """The inputs, the outputs that the caller passes or counts, and the results."""
    order = row(type, "legacy", release) or row(type, "legacy", "2.4")
    return order and [part.split() for part in order.split("|")]
