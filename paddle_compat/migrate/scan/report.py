"""The findings as a table for people, and as JSON."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from ..terminal import counted, printable, table
from .files import Location
from .findings import Findings, OldSpelling, Unsupported

#: How many places are shown for a call that depends on the level. JSON has them all.
_EXAMPLES = 2


def _share(good: int, total: int) -> float:
    """A percentage that is 100 only if nothing is missing."""
    return math.floor(1000 * good / total) / 10 if total else 100.0


def share_needed(found: Findings) -> float:
    """The supported share of names and ops together, leaving out the names that code can do without."""
    needed = [item for item in found.unsupported if not item.guarded]
    good = found.supported.total() + found.ops - len(found.lacking_ops)
    return _share(good, good + len(needed) + len(found.lacking_ops))


def _levels(levels: Sequence[str]) -> str:
    return f"{levels[0]} to {levels[-1]}" if len(levels) > 2 else " and ".join(levels)


def _listing(title: str, items: Iterable[Unsupported], most: int | None = None) -> list[str]:
    groups: dict[tuple[str, str], Counter[Location]] = {}
    for item in items:
        groups.setdefault((item.name, item.reason), Counter())[item.at] += 1
    lines = []
    for (name, reason), places in sorted(groups.items()):
        shown = list(places.items())[:most]
        lines.append(printable(f"  {name}: {reason}"))
        lines += [printable(f"      {at}" + (f" ({n} times)" if n > 1 else "")) for at, n in shown]
        lines += [f"      and {len(places) - len(shown)} more"] * (len(places) > len(shown))
    return ["", title, *lines] if lines else []


def _examples(places: Sequence[Location]) -> str:
    more = f" and {len(places) - _EXAMPLES} more" if len(places) > _EXAMPLES else ""
    return ", ".join(map(str, places[:_EXAMPLES])) + more


def _old_spellings(found: Findings) -> list[str]:
    groups: dict[tuple[str, str, str], list[Location]] = {}
    for name, today, last, at in found.old_spellings:
        groups.setdefault((name, today, last), []).append(at)
    lines = []
    for (name, today, last), places in sorted(groups.items()):
        fate = "run puts it back" if found.guess.level <= last else f"gone at {found.guess.level}"
        lines += [f"  {name}: {fate}. Today: {today}", printable(f"      {_examples(places)}")]
    return ["", "Old spellings of other libraries", *lines] if lines else []


def _level_reasons(found: Findings) -> list[str]:
    rows = []
    for levels, clues in found.guess.clues.items():
        first = max(clues, key=lambda clue: clue.weight)
        more = f", and {counted(len(clues) - 1, 'such clue')} more" if len(clues) > 1 else ""
        side = "for" if found.guess.level in levels else "against"
        rows.append((side, _levels(levels), f"{first.at} {first.text}{more}"))
    return table(sorted(rows, key=lambda row: row[0] != "for")) or [
        "  Nothing points to a release. This is the default."
    ]


def as_text(found: Findings) -> str:
    """The worst comes first. The summary is last, so that it is what stays on the screen."""
    own, theirs = (
        [item for item in items if item.stops == "call" and not item.guarded]
        for items in (found.unsupported, found.in_installed)
    )
    lines = _listing("Would stop an import", found.stopping_imports)
    lines += _listing("Would stop a call", own)
    lines += _listing("Would stop a call, in installed packages", theirs, _EXAMPLES)
    lines += _listing("Unsupported ops in saved models", found.lacking_ops)
    lines += _listing("Unsupported, but behind a guard", (item for item in found.unsupported if item.guarded))
    lines += _old_spellings(found)
    if found.sensitive:
        lines += ["", "Calls whose meaning depends on the level"]
        for meaning, places in sorted(found.sensitive.items()):
            lines.append(f"  {meaning.name} {meaning.effect} at {_levels(meaning.levels)}")
            lines.append(printable(f"      {_examples(places)}"))
    if found.problems:
        lines += [
            "",
            "Files that weren't fully read",
            *(printable(f"  {at} {text}") for at, text in found.problems),
        ]
    if found.uses or found.guess.clues:
        lines += ["", f"Looks written for --api {found.guess.level}", *_level_reasons(found)]
    rows = [("", "found", "supported", "share")]
    names = {*found.supported, *(item.name for item in found.unsupported)}
    for title, good, total in (
        ("Uses of Paddle's names", found.supported.total(), found.uses),
        ("Different names", len(names - {item.name for item in found.unsupported}), len(names)),
        ("Ops in saved models", found.ops - len(found.lacking_ops), found.ops),
    ):
        rows += [(title, f"{total:,}", f"{good:,}", f"{_share(good, total)}%")] if total else []
    kinds = (
        counted(count, f"{kind} file" if kind == "requirements" else kind)
        for kind, count in found.files.items()
    )
    followed = f", and {counted(found.installed_files, 'file')} of installed packages" * bool(
        found.installed_files
    )
    lines += ["", f"Scanned {', '.join(kinds)}{followed}"]
    lines += table(rows, numbers=True) if rows[1:] else ["  No use of Paddle was found."]
    if stoppers := {item.name for item in found.stopping_imports}:
        lines.append(f"  {counted(len(stoppers), 'name')} would stop an import.")
    return "\n".join(lines[1:])


def as_json(found: Findings) -> dict[str, Any]:
    def listed(items: Sequence[Unsupported] | Sequence[OldSpelling]) -> list[dict[str, Any]]:
        return [{k: v for k, v in item._asdict().items() if k != "at"} | item.at._asdict() for item in items]

    def totals(total: int, missing: Sequence[Unsupported]) -> dict[str, Any]:
        good = total - len(missing)
        return {
            "found": total,
            "supported": good,
            "percent": _share(good, total),
            "unsupported": listed(missing),
        }

    clues = [clue for group in found.guess.clues.values() for clue in group]
    return {
        "files": dict(found.files),
        "calls": totals(found.uses, found.unsupported)
        | {"supported_names": dict(sorted(found.supported.items()))},
        "ops": totals(found.ops, found.lacking_ops),
        "installed": {"files": found.installed_files, "unsupported": listed(found.in_installed)},
        "old_spellings": listed(found.old_spellings),
        "api": found.guess.level,
        "api_clues": [{"clue": clue.text, "levels": clue.levels, **clue.at._asdict()} for clue in clues],
        "level_dependent": [
            meaning._asdict() | at._asdict()
            for meaning, places in sorted(found.sensitive.items())
            for at in places
        ],
        "problems": [{"problem": text, **at._asdict()} for at, text in found.problems],
    }
