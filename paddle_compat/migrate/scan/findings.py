"""Reading each file, and gathering what was found in all of them."""

import json
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

from ..._core.choice import choice
from ..._core.level import LEVELS
from ..._core.names.hiding import names_of
from ..._formats.models import read_program
from ..._formats.program_reader import LackingOps, parse_program
from ..._old_libraries import is_old_proto
from ..._old_libraries.table import LAST_WITH_OLD_PROTOS
from .clues import ClueReader, pins, scalar_reads
from .files import Kind, Location, Unreadable, decode, files_under, read_bytes
from .meanings import SCALAR_READ, Meaning, meanings
from .old_spellings import SpellingFinder, may_have_old_spellings
from .outline import Outline
from .parsing import Parsed, cells, names_only, parse
from .reach import BUDGET, Reach
from .releases import Evidence, Guess
from .support import REFUSED, lookup, why_unsupported
from .uses import Use, UseFinder

#: A script's text, or each of a notebook's cells.
Code = list[tuple[Location, str]]


class Unsupported(NamedTuple):
    name: str
    reason: str
    at: Location
    guarded: bool = False
    stops: Literal["import", "call"] = "call"


class OldSpelling(NamedTuple):
    name: str
    today: str
    #: The newest level at which `run` puts it back.
    last: str
    at: Location


class Problem(NamedTuple):
    at: Location
    message: str


@dataclass
class Findings:
    files: Counter[Kind] = field(default_factory=Counter)
    #: How often each name that works is used.
    supported: Counter[str] = field(default_factory=Counter)
    unsupported: list[Unsupported] = field(default_factory=list)
    #: How many files of installed packages the code imports, and what is unsupported in them with no guard.
    installed_files: int = 0
    in_installed: list[Unsupported] = field(default_factory=list)
    old_spellings: list[OldSpelling] = field(default_factory=list)
    ops: int = 0
    lacking_ops: list[Unsupported] = field(default_factory=list)
    sensitive: dict[Meaning, list[Location]] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)
    guess: Guess = field(default_factory=Guess)

    @property
    def uses(self) -> int:
        return self.supported.total() + len(self.unsupported)

    @property
    def stopping_imports(self) -> list[Unsupported]:
        """In the code, or in the packages that it imports."""
        return [x for x in self.unsupported + self.in_installed if x.stops == "import" and not x.guarded]


def scan(paths: Sequence[Path], excluded: Sequence[str] = ()) -> Findings:
    found, evidence = Findings(), Evidence()
    project = list(_read_files(paths, excluded, found, evidence))
    outlines = [(at, Outline(text)) for code in project for at, text in code]
    _gather_clues(outlines, evidence, {str(path) for path in paths})
    found.guess = evidence.guess()
    installed = [
        [(Location(source.path), source.text)] for source in Reach.beyond(outlines) if source.package
    ]
    found.installed_files = len(installed)
    with names_of(
        choice.level or (LEVELS[found.guess.level] if found.guess.reason else None)
    ):  # As `run` would.
        _judge(project, installed, found)
    for at, outline in outlines:
        for position in scalar_reads(outline):
            found.sensitive.setdefault(SCALAR_READ, []).append(at._replace(line=outline.line_of(position)))
    return found


def _read_files(
    paths: Sequence[Path], excluded: Sequence[str], found: Findings, evidence: Evidence
) -> Iterator[Code]:
    seen, failures = set(), list[OSError]()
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
            code = (
                [(at._replace(cell=n), cell) for n, cell in cells(text)]
                if kind == "notebook"
                else [(at, text)]
            )
            evidence.clues += [pin for where, part in code if kind != "script" for pin in pins(part, where)]
            if kind != "requirements":
                yield code
        except Unreadable as error:
            found.problems.append(Problem(at, str(error)))
        except OSError as error:
            failures.append(error)
    found.problems += [Problem(Location(str(e.filename)), f"can't be read ({e.strerror})") for e in failures]


def _gather_clues(outlines: Sequence[tuple[Location, Outline]], evidence: Evidence, named: set[str]) -> None:
    readers: dict[str, ClueReader] = {}
    for at, outline in outlines:
        readers.setdefault(at.file, ClueReader("certain" if at.file in named else "listed")).read(outline, at)
    for reader in readers.values():
        evidence.add(reader)
    evidence.add_sources(Reach.beyond(outlines, BUDGET))


def _judge(project: Sequence[Code], installed: Sequence[Code], found: Findings) -> None:
    own: set[str] = set()
    uses = [use for code in project for use in _read_code(code, found, found.problems, own)]
    theirs = [use for code in installed for use in _read_code(code, found, [], own)]
    for use in (use for use in uses if _is_paddles_use(use, own)):
        if fault := _fault(use):
            found.unsupported.append(fault)
        else:
            found.supported[use.name] += 1
            for meaning in meanings(use):
                found.sensitive.setdefault(meaning, []).append(use.at)
    faults = (_fault(use) for use in theirs if not use.guarded and _is_paddles_use(use, own))
    found.in_installed = list(filter(None, faults))
    found.problems.sort(key=lambda problem: os.path.split(problem.at.file))


def _is_paddles_use(use: Use, own: set[str]) -> bool:
    """Not if the program itself sets the name where Paddle lacks it."""
    return not (lookup(use.name).reason and any(f"{use.name}.".startswith(f"{name}.") for name in own))


def _fault(use: Use) -> Unsupported | None:
    if not (reason := why_unsupported(use.name, use.call, use.as_module)):
        return None
    stops_import = use.at_import and (reason != REFUSED or use.call is not None)
    return Unsupported(use.name, reason, use.at, use.guarded, "import" if stops_import else "call")


def _read_code(code: Code, found: Findings, problems: list[Problem], own: set[str]) -> list[Use]:
    """Its uses of Paddle's names. Its old spellings go to `found`, and the names that it sets to `own`."""

    def uses_in(trees: Sequence[Parsed]) -> list[Use]:
        finder = UseFinder(own)
        for (at, _), parsed in zip(code, trees):
            finder.read(parsed.tree, at)
        return finder.finish()

    uses_paddle = any("paddle" in text for _, text in code)
    if not uses_paddle and not any(may_have_old_spellings(text) or "_pb" in text for _, text in code):
        return []
    try:
        trees = [parse(text) for _, text in code]
    except Unreadable as error:
        problems += [Problem(code[0][0]._replace(cell=None), str(error))] * uses_paddle
        return []
    found.old_spellings += _old_spellings(code, trees)
    if not uses_paddle:
        return []
    try:
        uses = uses_in(trees)
    except RecursionError:
        trees = [Parsed(names_only(text), "it is nested too deeply") for _, text in code]
        uses = uses_in(trees)
    for (at, _), parsed in zip(code, trees):
        if parsed.fault:
            message = f"doesn't parse ({parsed.fault}), so only its names were checked"
            problems.append(Problem(at._replace(line=parsed.line), message))
    return uses


def _old_spellings(code: Code, trees: Sequence[Parsed]) -> Iterator[OldSpelling]:
    finder = SpellingFinder()
    for (at, text), parsed in zip(code, trees):
        if at.file.endswith("_pb2.py") and is_old_proto(text.encode(errors="replace")):
            yield OldSpelling("an old _pb2 file", "protoc 3.19 or later", LAST_WITH_OLD_PROTOS, at)
        with suppress(RecursionError):
            for spelling, line in sorted(finder.find(parsed.tree), key=lambda item: item[1]):
                yield OldSpelling(spelling.path, spelling.today, spelling.last, at._replace(line=line))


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
