"""Reading each file, and gathering what was found in all of them."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from ..._formats.models import read_program
from ..._formats.program_reader import LackingOps, parse_program
from . import releases
from .files import Kind, Location, Unreadable, decode, files_under, read_bytes
from .meanings import Meaning, meanings
from .parsing import Parsed, cells, names_only, parse
from .support import lookup, why_unsupported
from .uses import SCALAR_INDEX, Use, UseFinder


class Unsupported(NamedTuple):
    name: str
    reason: str
    at: Location
    guarded: bool = False


class Problem(NamedTuple):
    at: Location
    message: str


@dataclass
class Findings:
    files: Counter[Kind] = field(default_factory=Counter)
    #: How often each name that works is used.
    supported: Counter[str] = field(default_factory=Counter)
    unsupported: list[Unsupported] = field(default_factory=list)
    ops: int = 0
    lacking_ops: list[Unsupported] = field(default_factory=list)
    sensitive: dict[Meaning, list[Location]] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)
    guess: releases.Guess = field(default_factory=lambda: releases.guess((), ()))

    @property
    def uses(self) -> int:
        return self.supported.total() + len(self.unsupported)


def scan(paths: Sequence[Path], excluded: Sequence[str] = ()) -> Findings:
    found, uses, pins, seen = Findings(), [], [], set()
    failures: list[OSError] = []
    for file, kind in (item for path in paths for item in files_under(path, excluded, failures)):
        if file.resolve() in seen:
            continue
        seen.add(file.resolve())
        found.files[kind] += 1
        at = Location(str(file))
        try:
            if kind == "model":
                _read_model(file, found)
                continue
            text = decode(read_bytes(file, kind))
            parts = (
                [(at._replace(cell=n), code) for n, code in cells(text)]
                if kind == "notebook"
                else [(at, text)]
            )
            pins += [pin for where, code in parts if kind != "script" for pin in releases.pins(code, where)]
            if kind != "requirements" and any("paddle" in code for _, code in parts):
                uses += _read_code(parts, found.problems)
        except Unreadable as error:
            found.problems.append(Problem(at, str(error)))
        except OSError as error:
            failures.append(error)
    found.problems += [Problem(Location(str(e.filename)), f"can't be read ({e.strerror})") for e in failures]
    for use in uses:
        _judge(use, found)
    found.guess = releases.guess(uses, pins)
    return found


def _read_code(parts: Sequence[tuple[Location, str]], problems: list[Problem]) -> list[Use]:
    def uses_in(trees: Sequence[Parsed]) -> list[Use]:
        finder = UseFinder()
        for (at, _), parsed in zip(parts, trees):
            finder.read(parsed.tree, at)
        return finder.finish()

    trees = [parse(code) for _, code in parts]
    try:
        uses = uses_in(trees)
    except RecursionError:
        trees = [Parsed(names_only(code), "it is nested too deeply") for _, code in parts]
        uses = uses_in(trees)
    for (at, _), parsed in zip(parts, trees):
        if parsed.fault:
            message = f"doesn't parse ({parsed.fault}), so only its names were checked"
            problems.append(Problem(at._replace(line=parsed.line), message))
    return uses


def _judge(use: Use, found: Findings) -> None:
    if use.name != SCALAR_INDEX:
        if reason := why_unsupported(use.name, use.call, use.as_module):
            found.unsupported.append(Unsupported(use.name, reason, use.at, use.guarded))
            return
        if not lookup(use.name).is_open:
            found.supported[use.name] += 1
    for meaning in meanings(use):
        found.sensitive.setdefault(meaning, []).append(use.at)


def _read_model(file: Path, found: Findings) -> None:
    data, lacking = read_bytes(file, "model"), []
    try:
        read_program(file)
    except LackingOps as error:
        lacking = error.ops
    except (ValueError, NotImplementedError) as error:
        raise Unreadable(str(error).removeprefix(f"{file} ").rstrip(".")) from None
    found.ops += _count_ops(data)
    for text in lacking:
        type, _, part = text.partition(" with ")
        found.lacking_ops.append(
            Unsupported(type, f"has no {part}" if part else "missing", Location(str(file)))
        )


def _count_ops(data: bytes) -> int:
    if not data.startswith(b"{"):
        return sum(len(block.ops) for block in parse_program(data).blocks)
    counts = []

    def note(node: dict[str, Any]) -> None:
        if isinstance(node.get("ops"), list):
            counts.append(len(node["ops"]))

    json.loads(data, object_hook=note)
    return sum(counts)
